"""Classification problems with wild scales, offsets, outliers and weights of zero, and their optima."""

import warnings
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st


class Uneven(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray

    @property
    def examples(self):
        return list(zip(self.x, self.y.tolist(), strict=True))


@st.composite
def uneven_problems(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    count, classes = draw(st.sampled_from([12, 40])), draw(st.integers(2, 3))
    scales = 10.0 ** np.array(draw(st.lists(st.integers(-6, 6), min_size=2, max_size=4)))
    y = np.arange(count) % classes
    x = random.normal(size=(classes, len(scales)))[y] + random.normal(size=(count, len(scales)))
    x[:, 0] += draw(st.sampled_from([0, 10, 1000]))
    x[random.integers(count), -1] *= draw(st.sampled_from([1, 1000]))
    weights = random.choice(draw(st.sampled_from([[1.0], [0.0, 1.0, 2.5]])), count)
    weights[:classes] = 1
    return Uneven(x * scales, y, weights)


def svm_objective(problem, w, c, slack_norm=1):
    """Of the weights [feature, class], with the 0/1 loss."""
    scores, is_gold = problem.x @ w, np.eye(w.shape[1])[problem.y]
    slacks = (scores + 1 - is_gold).max(axis=1) - (scores * is_gold).sum(axis=1)
    return (w**2).sum() / 2 + c * np.mean(problem.weights * slacks**slack_norm / slack_norm)


def svm_optimum(problem, c, slack_norm=1):
    """The true objective of the w that Clarabel finds on rescaled columns, which is never below the optimum."""
    import cvxpy

    scales = np.maximum(np.median(np.abs(problem.x), axis=0), 1)[:, None]
    is_gold = np.eye(problem.y.max() + 1)[problem.y]
    v = cvxpy.Variable((len(scales), is_gold.shape[1]))
    scores = problem.x / scales.T @ v
    slacks = cvxpy.pos(cvxpy.max(scores + 1 - is_gold, axis=1) - cvxpy.sum(cvxpy.multiply(scores, is_gold), axis=1))
    penalties = slacks if slack_norm == 1 else cvxpy.square(slacks) / 2
    objective = cvxpy.sum_squares(cvxpy.multiply(v, 1 / scales)) / 2 + c / len(is_gold) * problem.weights @ penalties
    with warnings.catch_warnings(action="ignore"):
        cvxpy.Problem(cvxpy.Minimize(objective)).solve(solver="CLARABEL")
    return svm_objective(problem, v.value / scales, c, slack_norm)
