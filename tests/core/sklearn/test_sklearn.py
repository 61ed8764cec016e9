"""The scikit-learn estimators, and the pickling of models that they rest on."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import svmstruct

pytest.importorskip("sklearn")

from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from svmstruct.sklearn import MulticlassClassifier, SequenceTagger, StructuredEstimator

X, Y = scale(load_iris().data), load_iris().target
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(Y))
WORDS, PARITIES = ["a", "bb", "ccc", "dddd"] * 3, [1, 0] * 6
PLUGIN = """
import svmstruct

@svmstruct.hookimpl
def psi(x, y):
    return {(x, y): 1.0}

@svmstruct.hookimpl
def outputs():
    return [0, 1]
"""


class Parity:
    @svmstruct.hookimpl
    def psi(self, x, y):
        return {(x, y): 1.0}

    @svmstruct.hookimpl
    def outputs(self):
        return [0, 1]

    @svmstruct.hookimpl
    def loss(self, y, y_hat):
        return 3.0 * (y != y_hat)


def sentences():
    rng = np.random.default_rng(0)
    tags = [rng.integers(3, size=rng.integers(1, 7)) for _ in range(40)]
    xs = [[{"word": f"w{tag + rng.integers(2)}", "size": tag + rng.normal()} for tag in row] for row in tags]
    return xs, [["ABC"[tag] for tag in row] for row in tags]


@pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::sklearn.exceptions.SkipTestWarning"
)
@pytest.mark.parametrize("learner", ["svm", "crf"])
def test_check_estimator(learner):
    results = check_estimator(MulticlassClassifier(learner=learner), on_fail=None)
    assert [(one["check_name"], one["exception"]) for one in results if one["status"] == "failed"] == []


@pytest.mark.parametrize("form", [np.asarray, sparse.coo_array])
def test_svm_matches_liblinear(form):
    ours = MulticlassClassifier(0.3, intercept_scaling=2, tol=1e-7).fit(form(X), Y)
    theirs = LinearSVC(C=0.3, intercept_scaling=2, multi_class="crammer_singer", tol=1e-8).fit(X, Y)
    np.testing.assert_allclose(ours.decision_function(form(X)), theirs.decision_function(X), atol=0.01)
    assert not hasattr(ours, "predict_proba")


@pytest.mark.parametrize("classes", [2, 3])
def test_crf_matches_logistic_regression(classes):
    y, shared = np.minimum(Y, classes - 1), {"fit_intercept": False, "tol": 1e-9, "class_weight": {0: 2}}
    ours = MulticlassClassifier(0.5, learner="crf", **shared).fit(X, y, WEIGHTS)
    theirs = LogisticRegression(C=1.0 if classes == 2 else 0.5, **shared).fit(X, y, WEIGHTS)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-3)


def test_unused_columns_get_no_weight():
    wide = MulticlassClassifier().fit(np.insert(X, 1, 0, axis=1), Y)
    np.testing.assert_allclose(wide.coef_, np.insert(MulticlassClassifier().fit(X, Y).coef_, 1, 0, axis=1))


def test_grid_search_over_a_pipeline_and_its_options():
    grid = {"multiclassclassifier__C": [0.1, 1], "multiclassclassifier__options__slack_norm": [2]}
    pipeline = make_pipeline(StandardScaler(), MulticlassClassifier())
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, Y)
    assert search.best_score_ > 0.9
    assert search.best_estimator_[-1].model_.options.slack_norm == 2


def test_an_early_stop_warns():
    with pytest.warns(ConvergenceWarning):
        MulticlassClassifier(max_iter=1).fit(X, Y)


@pytest.mark.parametrize("c1", [0.0, 0.3])
def test_tagger_matches_crfsuite(c1, tmp_path):
    crfsuite = pytest.importorskip("pycrfsuite")
    xs, ys = sentences()
    trainer, theirs = crfsuite.Trainer(verbose=False), crfsuite.Tagger()
    for x, y in zip(xs, ys, strict=True):
        trainer.append(x, y)
    every_pair = {"feature.possible_states": 1, "feature.possible_transitions": 1, "feature.minfreq": -1e9}
    trainer.set_params({"c1": c1, "c2": 0.7, "epsilon": 1e-8, "delta": 1e-10, **every_pair})
    trainer.train(str(tmp_path / "model"))
    theirs.open(str(tmp_path / "model"))
    ours = SequenceTagger(c1=c1, c2=0.7, tol=1e-8, options={"boundary": False}).fit(xs, ys)
    for x, tokens in zip(xs, ours.predict_marginals(xs), strict=True):
        assert ours.predict_single(x) == theirs.tag(x)
        for place, token in enumerate(tokens):
            assert token == pytest.approx({tag: theirs.marginal(tag, place) for tag in "ABC"}, abs=2e-3)


@pytest.mark.parametrize("learner", ["crf", "svm"])
def test_tagger_on_lists_of_strings_and_empty_sequences(learner):
    xs, ys = [[["the", "short"], ["dog"]], [], [["dog"], ["barks"]]] * 4, [["D", "N"], [], ["N", "V"]] * 4
    search = GridSearchCV(SequenceTagger(learner=learner), {"order": [0, 1]}, cv=2, error_score="raise").fit(xs, ys)
    tagger = pickle.loads(pickle.dumps(search.best_estimator_))
    assert tagger.predict(xs) == ys
    assert sorted(tagger.classes_) == ["D", "N", "V"]
    assert tagger.score(xs[:3], [["D", "N"], [], ["N", "new"]]) == 0.75
    assert hasattr(tagger, "predict_marginals_single") == (learner == "crf")


def test_structured_estimator_scores_by_the_loss():
    fitted = clone(StructuredEstimator(Parity(), C=100)).fit(WORDS, PARITIES)
    for estimator in (fitted, copy.deepcopy(fitted), pickle.loads(pickle.dumps(fitted))):
        assert estimator.score(WORDS[:4], [1, 0, 1, 1]) == -0.75


def test_a_model_from_a_plugin_file_unpickles_in_a_new_process(tmp_path):
    (tmp_path / "parity.py").write_text(PLUGIN)
    model = StructuredEstimator(tmp_path / "parity.py").fit(WORDS, PARITIES).model_
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).predict(['a', 'bb']))"
    result = subprocess.run([sys.executable, "-c", code], input=pickle.dumps(model), capture_output=True, check=True)
    assert result.stdout.strip() == b"[1, 0]"


@pytest.mark.parametrize(
    ("estimator", "xs", "ys", "message"),
    [
        (MulticlassClassifier(C=0), X, Y, "C must be a finite number above 0"),
        (MulticlassClassifier(options={"C": 2}), X, Y, "sets 'C' itself"),
        (SequenceTagger(c2=-1), [[["a"]]], [["A"]], "c2 must be"),
        (SequenceTagger(), [[["a"]]], [["A", "B"]], "sequence 1 has 1 tokens, but 2 tags"),
        (SequenceTagger(), [{"word": "a"}], ["A"], "one item for each token"),
        (StructuredEstimator(Parity), WORDS, [0], "X has 12 examples, but y has 1"),
    ],
)
def test_mistakes_are_named(estimator, xs, ys, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(xs, ys)


def test_a_missing_scikit_learn_names_its_install_command():
    code = "import sys; sys.modules['sklearn'] = None; import svmstruct.sklearn"
    assert (
        b"pip install 'svmstruct[sklearn]'" in subprocess.run([sys.executable, "-c", code], capture_output=True).stderr
    )
