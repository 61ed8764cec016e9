"""A run that says `converged` on a forecast is within its tolerance."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

import svmstruct

CLASSES, WORDS = 4, 9000


def texts(seed):
    """Wide and ill-conditioned: repeated texts with other labels, and uneven weights."""
    random = np.random.default_rng(seed)
    count = 500
    y = random.integers(CLASSES, size=count)
    hints = np.where(random.random(count) < 0.3, random.integers(CLASSES, size=count), y)
    columns = np.c_[random.integers(CLASSES, WORDS, size=(count, 20)), hints]
    columns[-60:] = columns[:60]
    x = sp.csr_matrix((np.ones(columns.size), columns.ravel(), np.arange(count + 1) * 21), (count, WORDS))
    return x[:, np.unique(columns)], y, random.choice([0, 1, 1, 30.0], count)


def optimum(x, y, weights, l2, start):
    """By scipy, which goes on from our w."""

    def objective(flat):
        w = flat.reshape(-1, CLASSES)
        scores, is_gold = x @ w, np.eye(CLASSES)[y]
        value = weights @ (logsumexp(scores, axis=1) - (scores * is_gold).sum(axis=1)) + l2 / 2 * flat @ flat
        return value, (x.T @ (weights[:, None] * (softmax(scores, axis=1) - is_gold)) + l2 * w).ravel()

    return minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 150, "ftol": 1e-9}).fun


@pytest.mark.parametrize("optimizer", ["auto", "lbfgs"])
@pytest.mark.parametrize(("seed", "l2"), [(1, 0.01), (2, 0.05)])
def test_converged_keeps_its_tolerance(seed, l2, optimizer):
    x, y, weights = texts(seed)
    options = {"l2": l2, "weights": weights, "optimizer": optimizer, "pairs": "all"}
    model = svmstruct.learn(zip(x, y.tolist(), strict=True), "multiclass", learner="crf", **options)
    assert model.summary.converged
    assert model.summary.primal == pytest.approx(optimum(x, y, weights, l2, model.w), rel=0.001)
