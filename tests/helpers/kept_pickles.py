"""The pickles in models/pickles, which every later release must open, and the questions that they answer.

`python -m helpers.kept_pickles`, run in tests/ with a release installed, writes those that are missing. Never write an
existing one again: add a case under a new name.
"""

import contextlib
import importlib
import json
import pickle
import sys

import numpy as np

import svmstruct
from helpers.kept_models import CASES, MODELS, open_model
from svmstruct.blocks import import_file

PICKLES = MODELS / "pickles"
WORDS = ["a", "an", "the", "marmalade", "tangerine", "watermelon"]
LENGTHS = ["short", "short", "short", "long", "long", "long"]
POINTS = [[2.0, 0.0], [1.5, 0.5], [0.0, 2.0], [0.5, 1.0], [-1.0, -1.0], [-2.0, 0.0]]
FRUIT = ["fig", "fig", "plum", "plum", "pear", "pear"]
SENTENCES = [
    [{"word": word, "length": len(word) / 4} for word in text.split()] for text in ("the owl sleeps", "owls fly")
]
TAGS = [["DET", "NOUN", "VERB"], ["NOUN", "VERB"]]

OWN_PLUGINS = ["plugin-file", "plugin-module", "plugin-object"]
ESTIMATOR_INPUTS = {
    "classifier-svm": POINTS,
    "classifier-crf": POINTS,
    "sequence-tagger": SENTENCES,
    "structured-estimator": WORDS,
}


def open_pickle(name):
    """Those with a plugin of their own need PICKLES as the working folder and on `sys.path`."""
    return pickle.loads((PICKLES / f"{name}.pickle").read_bytes())


def answers(name, opened):
    """The predictions, and the scores or probabilities behind them."""
    if name in OWN_PLUGINS:
        return {"predictions": opened.predict(WORDS), "figures": [opened.score(word, "long") for word in WORDS]}
    inputs = ESTIMATOR_INPUTS[name]
    if name == "classifier-svm":
        figures = opened.decision_function(inputs)
    elif name == "classifier-crf":
        figures = opened.predict_proba(inputs)
    elif name == "sequence-tagger":
        figures = [token["NOUN"] for sentence in opened.predict_marginals(inputs) for token in sentence]
    else:
        figures = [opened.model_.score(word, "long") for word in inputs]
    predictions = [np.asarray(y).tolist() for y in opened.predict(inputs)]
    return {"predictions": predictions, "figures": np.ravel(figures).tolist()}


def _trained():
    from svmstruct.sklearn import MulticlassClassifier, SequenceTagger, StructuredEstimator

    module = importlib.import_module("word_lengths")
    plugins = {"plugin-file": "word_lengths.py", "plugin-module": module, "plugin-object": module.Lengths(3)}
    examples = list(zip(WORDS, LENGTHS, strict=True))
    trained = {name: svmstruct.learn(examples, plugin, C=10, qp="block") for name, plugin in plugins.items()}
    # A pickle names a plugin file by its whole path. A relative one lets it open in any checkout.
    import_file("word_lengths.py").__file__ = "word_lengths.py"
    return trained | {
        "classifier-svm": MulticlassClassifier().fit(POINTS, FRUIT),
        "classifier-crf": MulticlassClassifier(learner="crf").fit(POINTS, FRUIT),
        "sequence-tagger": SequenceTagger(c2=0.1).fit(SENTENCES, TAGS),
        "structured-estimator": StructuredEstimator(module.Lengths(3), C=10).fit(WORDS, LENGTHS),
    }


def _keep(name, content):
    with contextlib.suppress(FileExistsError), open(PICKLES / name, "xb") as file:
        file.write(content)


if __name__ == "__main__":
    sys.path.append(str(PICKLES))
    # Protocol 4 is the default up to Python 3.13, and numpy 1.26 reads the arrays that numpy 2 writes with it.
    for name in CASES:
        _keep(f"{name}.pickle", pickle.dumps(open_model(name), protocol=4))
    with contextlib.chdir(PICKLES):
        for name, trained in _trained().items():
            _keep(f"{name}.pickle", pickle.dumps(trained, protocol=4))
            _keep(f"{name}.json", json.dumps(answers(name, trained)).encode() + b"\n")
