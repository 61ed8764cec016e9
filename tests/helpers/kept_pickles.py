"""The estimators, and models of users' own plugins, that each release pickled, and the questions that they answer.

Earlier releases run this file too. Never change a case: add another.
"""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import svmstruct
from helpers.kept_releases import CASES, FIRST, SCALED, SECOND, examples_of
from svmstruct.blocks import import_file

WORDS = ["a", "an", "the", "marmalade", "tangerine", "watermelon"]
LENGTHS = ["short", "short", "short", "long", "long", "long"]
POINTS = [[2.0, 0.0], [1.5, 0.5], [0.0, 2.0], [0.5, 1.0], [-1.0, -1.0], [-2.0, 0.0]]
FRUIT = ["fig", "fig", "plum", "plum", "pear", "pear"]
SENTENCES = [
    [{"word": word, "length": len(word) / 4} for word in text.split()] for text in ("the owl sleeps", "owls fly")
]
TAGS = [["DET", "NOUN", "VERB"], ["NOUN", "VERB"]]
OWN_PLUGINS = ["plugin-file", "plugin-module", "plugin-object"]


def words():
    return WORDS, LENGTHS


def points():
    return POINTS, FRUIT


def sentences():
    return SENTENCES, TAGS


def uneven_matrix():
    xs, ys = zip(*examples_of(CASES["multiclass-arrays"]), strict=True)
    return np.array(xs), list(ys)


def uneven_frame():
    import pandas

    X, y = uneven_matrix()
    return pandas.DataFrame(X, columns=["drift", "width", "tilt", "grams"]), y


def frame_and_indicators():
    X, y = uneven_frame()
    return X, np.column_stack([np.array(y) == "box", X["grams"] > 1500]).astype(int)


def decisions(estimator, X, y):
    return estimator.decision_function(X)


def probabilities(estimator, X, y):
    return estimator.predict_proba(X)


def noun_marginals(estimator, X, y):
    return [token["NOUN"] for sentence in estimator.predict_marginals(X) for token in sentence]


def scores_of_long(estimator, X, y):
    return [estimator.model_.score(word, "long") for word in X]


def weights(estimator, X, y):
    return estimator.model_.w


def lengths_plugin():
    return importlib.import_module("word_lengths").Lengths(3)


class Estimator(NamedTuple):
    """`make` is given `svmstruct.sklearn`, `data` gives X and y, and `figures` the numbers behind the predictions."""

    make: Callable[[Any], Any]
    data: Callable[[], tuple]
    figures: Callable[..., Any]
    since: str = FIRST


ESTIMATORS = {
    "classifier-svm": Estimator(lambda ours: ours.MulticlassClassifier(), points, decisions),
    "classifier-crf": Estimator(lambda ours: ours.MulticlassClassifier(learner="crf"), points, probabilities),
    "classifier-frame": Estimator(lambda ours: ours.MulticlassClassifier(C=0.01), uneven_frame, decisions),
    "classifier-kernel": Estimator(
        lambda ours: ours.MulticlassClassifier(options={"kernel": "rbf"}), points, decisions, SECOND
    ),
    "classifier-scaled": Estimator(
        lambda ours: ours.MulticlassClassifier(options={"standardize": True}), uneven_matrix, decisions, SECOND
    ),
    "sequence-tagger": Estimator(lambda ours: ours.SequenceTagger(c2=0.1), sentences, noun_marginals),
    "sequence-tagger-svm": Estimator(lambda ours: ours.SequenceTagger(learner="svm"), sentences, weights),
    "crf": Estimator(lambda ours: ours.CRF(c1=0.01, c2=0.1), sentences, noun_marginals, SECOND),
    "crf-perceptron": Estimator(lambda ours: ours.CRF(algorithm="ap"), sentences, weights, SECOND),
    "structured-estimator": Estimator(
        lambda ours: ours.StructuredEstimator(lengths_plugin(), C=10), words, scores_of_long
    ),
    "structured-multiclass": Estimator(lambda ours: ours.StructuredEstimator("multiclass"), uneven_matrix, weights),
    "structured-scaled": Estimator(
        lambda ours: ours.StructuredEstimator("multiclass", options=SCALED), uneven_frame, weights, SECOND
    ),
    "structured-multilabel": Estimator(
        lambda ours: ours.StructuredEstimator("multilabel"), frame_and_indicators, weights, SECOND
    ),
}


def train(name):
    """This and unpickling need word_lengths.py in the working folder, and that on `sys.path`."""
    if name in ESTIMATORS:
        return ESTIMATORS[name].make(importlib.import_module("svmstruct.sklearn")).fit(*ESTIMATORS[name].data())
    module = importlib.import_module("word_lengths")
    plugins = {"plugin-file": "word_lengths.py", "plugin-module": module, "plugin-object": lengths_plugin()}
    return svmstruct.learn(list(zip(WORDS, LENGTHS, strict=True)), plugins[name], C=10, qp="block")


def name_relatively(plugin_file):
    """A pickle names a plugin file by its whole path. A relative one lets it open in any checkout."""
    import_file(plugin_file).__file__ = plugin_file


def answers(name, opened):
    """The predictions, and the scores or probabilities behind them."""
    if name in OWN_PLUGINS:
        return {"predictions": opened.predict(WORDS), "figures": [opened.score(word, "long") for word in WORDS]}
    X, y = ESTIMATORS[name].data()
    predictions = [sorted(one) if isinstance(one, set | frozenset) else one for one in opened.predict(X)]
    return {
        "predictions": [np.asarray(one).tolist() for one in predictions],
        "figures": np.ravel(ESTIMATORS[name].figures(opened, X, y)).tolist(),
    }
