"""What users of scikit-learn expect of any estimator."""

import pickle

import numpy as np
import pytest
from scipy import sparse

pytest.importorskip("sklearn")
pytest.importorskip("pandas")

import pandas as pd
from sklearn.datasets import load_iris, load_wine, make_circles
from sklearn.model_selection import cross_val_predict

from svmstruct.sklearn import MulticlassClassifier, SequenceTagger, StructuredEstimator, inputs

FRAME, CLASSES = load_iris(return_X_y=True, as_frame=True)
REVERSED = FRAME[FRAME.columns[::-1]]


@pytest.mark.parametrize(("n_jobs", "threads"), [(None, 1), (3, 3), (-1, None), (-2, 7), (-20, 1)])
def test_negative_jobs_count_back_from_the_cores(n_jobs, threads, monkeypatch):
    monkeypatch.setattr(inputs, "available_cores", lambda: 8)
    assert inputs.thread_count(n_jobs) == threads


def test_no_jobs_is_a_mistake():
    with pytest.raises(ValueError, match="n_jobs must be"):
        MulticlassClassifier(n_jobs=0).fit(FRAME, CLASSES)


def test_raw_measurements_converge():
    assert MulticlassClassifier().fit(*load_wine(return_X_y=True)).model_.summary.converged


def test_score_weighs_the_samples():
    estimator = StructuredEstimator("multiclass").fit(np.eye(2), ["a", "b"])
    assert estimator.score(np.eye(2), ["a", "a"], sample_weight=[1, 3]) == -0.75


@pytest.mark.parametrize("estimator", [SequenceTagger(), StructuredEstimator("chain")])
@pytest.mark.parametrize("lengths", [[2, 1] * 3, [1, 1, 2, 2, 3, 3], [2] * 6])
def test_cross_val_predict_on_sequences(estimator, lengths):
    ys = [["A", "B", "A"][:length] for length in lengths]
    xs = [[{"word": tag} for tag in y] for y in ys]
    assert [list(y) for y in cross_val_predict(estimator, xs, ys, cv=3)] == ys


def test_predictions_are_a_list_to_numpy_and_pickle():
    xs, ys = [[["a"], ["b"]]] * 2, [["A", "B"]] * 2
    predicted = SequenceTagger().fit(xs, ys).predict(xs)
    assert isinstance(predicted, list) and pickle.loads(pickle.dumps(predicted)) == ys
    assert np.array(predicted).shape == np.shape(predicted) == (2, 2)
    assert np.concatenate(predicted).tolist() == np.ravel(predicted).tolist() == ["A", "B"] * 2


def test_bytes_name_the_same_features_as_strings():
    tagger = SequenceTagger().fit([[["w=é".encode()], {"w": b"runs"}]], [["N", "V"]])
    assert tagger.predict([[["w=runs"]], [{"w": "é"}]]) == [["V"], ["N"]]


@pytest.mark.parametrize("learner", ["svm", "crf"])
@pytest.mark.parametrize("names", [["in", "out"], ["c", "b", "a"]])
def test_a_kernel_separates_rings(learner, names):
    X, ring = make_circles(80, factor=0.3, noise=0.03, random_state=0)
    y = np.array(names)[np.where((ring == 0) & (X[:, 0] > 0), len(names) - 1, ring) if len(names) == 3 else ring]
    estimator = MulticlassClassifier(10, learner=learner).fit(X, y)
    assert estimator.score(X, y) < 0.9
    estimator.set_params(options__kernel="rbf").fit(X, y)
    assert estimator.score(sparse.csr_array(X), y) > 0.95 and not hasattr(estimator, "coef_")
    rows = np.column_stack([X, np.ones(len(X))])
    assert estimator.predict(X).tolist() == estimator.classes_[estimator.model_.predict(rows)].tolist()


def test_columns_count_by_name():
    estimator = StructuredEstimator("multiclass", C=100).fit(FRAME, CLASSES)
    assert estimator.predict(REVERSED) == estimator.predict(FRAME.to_numpy())
    assert estimator.score(REVERSED, CLASSES) > -0.1
    assert estimator.feature_names_in_.tolist() == list(FRAME.columns)
    with pytest.raises(ValueError, match=r"missing: \['sepal length"):
        estimator.predict(FRAME.iloc[:, 1:])
    assert not hasattr(estimator.fit(FRAME.to_numpy(), CLASSES), "feature_names_in_")
    with pytest.raises(ValueError, match="same order"):
        MulticlassClassifier().fit(FRAME, CLASSES).predict(REVERSED)


def test_the_columns_of_each_sequence_count_by_name():
    frame, tags = pd.DataFrame({"a": [1.0, 0.0], "b": [0.0, 1.0]}), ["A", "B"]
    tagger = SequenceTagger(order=0, options={"boundary": False}).fit([frame, frame[["b", "a"]]], [tags, tags])
    assert tagger.predict([frame[["b", "a"]], frame]) == [tags, tags]
    assert tagger.predict_marginals([frame[["b", "a"]]]) == tagger.predict_marginals([frame])
