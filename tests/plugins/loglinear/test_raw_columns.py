"""Columns as they were measured: the CRF converges on them, and says so only when it is true."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings, strategies as st
from scipy.special import logsumexp
from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.svm import LinearSVC

import svmstruct
from helpers.uneven import Uneven, uneven_problems


def objective(problem, w, l1, l2):
    scores = problem.x @ w
    surprises = logsumexp(scores, axis=1) - scores[np.arange(len(scores)), problem.y]
    return problem.weights @ surprises + l1 * np.abs(w).sum() + l2 / 2 * (w**2).sum()


def optimum(problem, l1, l2):
    """The true objective of the w that Clarabel finds on rescaled columns, which is never below the optimum."""
    import cvxpy

    scales = np.maximum(np.sqrt((problem.x**2).mean(axis=0)), 1)[:, None]
    is_gold = np.eye(problem.y.max() + 1)[problem.y]
    v = cvxpy.Variable((len(scales), is_gold.shape[1]))
    scores, w = problem.x / scales.T @ v, cvxpy.multiply(v, 1 / scales)
    surprises = cvxpy.log_sum_exp(scores, axis=1) - cvxpy.sum(cvxpy.multiply(scores, is_gold), axis=1)
    total = problem.weights @ surprises + l1 * cvxpy.sum(cvxpy.abs(w)) + l2 / 2 * cvxpy.sum_squares(w)
    cvxpy.Problem(cvxpy.Minimize(total)).solve(solver="CLARABEL", accept_unknown=True)
    return objective(problem, v.value / scales, l1, l2)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize(("l1", "l2"), [(0, 1), (1, 0), (0.1, 0.01)])
@given(problem=uneven_problems(), empty_columns=st.sampled_from([0, 0, 0, 10_000]))
def test_what_a_run_claims_is_true(problem, empty_columns, l1, l2):
    # Empty columns leave the optimum as it is, but bring in the memory and the forecast of large problems.
    x = np.pad(problem.x, [(0, 0), (0, empty_columns)])
    options = {"l1": l1, "l2": l2, "weights": problem.weights, "max_passes": 100 if empty_columns else None}
    model = svmstruct.learn(zip(x, problem.y.tolist(), strict=True), "multiclass", learner="crf", **options)
    summary, best = model.summary, optimum(problem, l1, l2)
    w = model.w.reshape(-1, problem.y.max() + 1)[: problem.x.shape[1]]
    assert summary.primal == pytest.approx(objective(problem, w, l1, l2), rel=1e-6, abs=1e-9)
    assert summary.primal - summary.gap <= best * (1 + 1e-6) + 1e-9
    assert summary.converged or empty_columns
    assert not summary.converged or summary.primal <= best * 1.002 + 1e-7


@pytest.mark.parametrize("penalty", [{"l1": 1}, {"l2": 1}])
def test_a_large_column_among_words_does_not_hide_the_optimum(penalty):
    random = np.random.default_rng(0)
    y = random.integers(2, size=300)
    words = sp.random(300, 11_000, density=0.002, random_state=0) != 0
    hint = np.eye(2)[np.where(random.random(300) < 0.15, 1 - y, y)]
    prices = random.lognormal(0, 0.5, (300, 2)) * (1 + y[:, None])

    def fit(scale):
        x = sp.hstack([words, hint, scale * prices]).tocsr()
        return svmstruct.learn(zip(x, y.tolist(), strict=True), "multiclass", learner="crf", **penalty).summary

    large = fit(1e5)  # enlarging a column cannot raise the optimum
    assert large.converged and large.primal <= fit(1).primal * 1.002


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["wine", "breast_cancer", "digits"])
def test_defaults_converge_to_a_good_model(name):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    x, x_test, y, y_test = train_test_split(x, y, test_size=0.3, random_state=0, stratify=y)
    model = svmstruct.learn(zip(x, y, strict=True), "multiclass", learner="crf")
    assert model.summary.converged and model.summary.certified
    assert np.mean(model.predict(x_test) == y_test) >= LinearSVC(random_state=0).fit(x, y).score(x_test, y_test) - 0.03


@pytest.mark.parametrize("penalty", [{}, {"l2": 1}, {"l1": 1}], ids=str)
@pytest.mark.parametrize("optimizer", ["batch", "sgd", "minibatch"])
def test_gradient_ascent_learns_raw_wine(optimizer, penalty):
    x, y = datasets.load_wine(return_X_y=True)
    x, x_test, y, y_test = train_test_split(x, y, test_size=0.3, random_state=0, stratify=y)
    model = svmstruct.learn(zip(x, y, strict=True), "multiclass", learner="crf", optimizer=optimizer, **penalty)
    assert np.mean(model.predict(x_test) == y_test) >= 0.9
    if optimizer == "batch" and penalty:
        best = optimum(Uneven(x, y, np.ones(len(y))), penalty.get("l1", 0), penalty.get("l2", 0))
        assert model.summary.primal == pytest.approx(best, rel=0.002)


@pytest.mark.parametrize("optimizer", ["batch", "sgd", "minibatch"])
@settings(max_examples=8)
@given(problem=uneven_problems())
def test_gradient_ascent_never_diverges_at_its_own_rate(problem, optimizer):
    options = {"l2": 1, "weights": problem.weights, "optimizer": optimizer, "max_passes": 12}
    summary = svmstruct.learn(problem.examples, "multiclass", learner="crf", **options).summary
    assert summary.primal <= problem.weights.sum() * np.log(problem.y.max() + 1) * (1 + 1e-9)
