"""On hard problems the result is either certified, and then right, or says that it is not."""

from fractions import Fraction

import numpy as np
import pytest

import svmstruct
from helpers.reference import class_problem
from svmstruct.engine.solvers import joint

PLAIN = class_problem()
PROBLEMS = {
    "tiny features": ([(x * 1e-6, y) for x, y in PLAIN], 1),
    "huge features": ([(x * 1e6, y) for x, y in PLAIN], 1),
    "mixed scales": ([(x * [1e6, 1, 1e-6], y) for x, y in PLAIN], 1),
    "contradictions": (PLAIN + PLAIN + [(x, "a") for x, _ in PLAIN], 10),
    "empty vectors": ([(x * (n % 2), y) for n, (x, y) in enumerate(PLAIN)], 10),
    "nothing but empty vectors": ([(x * 0, y) for x, y in PLAIN], 10),
    "huge C": (PLAIN, 1e12),
    "tiny C": (PLAIN, 1e-12),
}


def assert_honest(examples, c, **options):
    """Recompute both bounds in exact arithmetic, from the weights and from α."""
    model = svmstruct.learn(examples, "multiclass", C=c, max_passes=15, keep_working_sets=True, **options)
    summary, exact = model.summary, np.vectorize(Fraction, otypes=[object])
    w = exact(np.pad(model.w, (0, 9 - len(model.w)))).reshape(3, 3)
    slacks, from_alphas, total = [], np.zeros((3, 3), object), 0
    for (x, y), (outputs, alphas, _) in zip(examples, model.working_sets, strict=True):
        scores, gold = exact(x) @ w, "abc".index(y)
        slacks.append(max((label != gold) + scores[label] - scores[gold] for label in range(3)))
        assert min(alphas, default=0) >= 0 and sum(alphas) <= c / len(examples) * (1 + 1e-12)
        for output, alpha in zip(outputs, map(Fraction, alphas), strict=True):
            from_alphas += alpha * np.outer(
                exact(x), np.eye(3, dtype=int)[gold] - np.eye(3, dtype=int)["abc".index(output)]
            )
            total += alpha
    primal = (w * w).sum() / 2 + Fraction(c) * sum(slacks) / len(slacks)
    assert summary.primal == pytest.approx(float(primal), rel=1e-4, abs=0)
    if summary.converged:
        assert summary.certified and primal - (total - (from_alphas**2).sum() / 2) <= 0.0101 * primal
    return summary


@pytest.mark.parametrize("qp", ["auto", "osqp", "block", "interior"])
@pytest.mark.parametrize("problem", PROBLEMS)
def test_hard_problems(notices, problem, qp):
    summary = assert_honest(*PROBLEMS[problem], qp=qp)
    assert summary.converged or "did not converge" in notices.text
    assert summary.converged or "huge" in problem or "mixed" in problem


def test_auto_rescues_unscaled_measurements():
    random = np.random.default_rng(0)
    xs = random.normal(size=(400, 3))
    ys = ["abc"[label] for label in (xs + random.normal(size=xs.shape) / 2).argmax(axis=1)]
    examples = list(zip(xs * [1, 30, 300] + [0, 100, 1000], ys, strict=True))
    assert not assert_honest(examples, 400, qp="block").converged
    summary = assert_honest(examples, 400)
    assert summary.converged and summary.qp == "interior"


def test_osqp_stopping_early(monkeypatch):
    monkeypatch.setattr(joint, "_MAX_ITERATIONS", 2)
    assert not assert_honest(PLAIN, 100, qp="osqp").converged
    assert assert_honest(PLAIN, 100, qp="auto").qp == "block"


@pytest.mark.parametrize("options", [{}, {"l1": 0.1}, {"l1": 0.1, "optimizer": "batch"}])
@pytest.mark.parametrize("problem", ["offset", "mixed scales"])
def test_a_crf_that_crawls_has_not_converged(problem, options):
    """The offset's first feature less its second, and the scaled features, can do all that the plain ones do."""
    plain = [(x[1:] * [1, 0], y) for x, y in PLAIN]
    shifted = [(np.array([x[1] + 1e4, 1e4]), y) for x, y in PLAIN]
    examples = shifted if problem == "offset" else [(x[:2] * [1e6, 1], y) for x, y in PLAIN]
    options = {"learner": "crf", "l2": 0 if options else 1e-3, **options}
    reachable = svmstruct.learn(plain, "multiclass", **options | {"optimizer": "lbfgs"}).summary.primal
    summary = svmstruct.learn(examples, "multiclass", max_passes=200, **options).summary
    assert not summary.converged or summary.primal <= 1.05 * reachable


@pytest.mark.parametrize("passes", [1, 2, 4, 8, 1000])
@pytest.mark.parametrize("options", [{"C": 500, "qp": "block"}, {"C": 500, "one_slack": True}, {"learner": "crf"}])
def test_certified_means_within_the_target(options, passes):
    random = np.random.default_rng(0)
    examples = list(zip(random.normal(size=(80, 4)), random.integers(3, size=80).tolist(), strict=True))
    summary = svmstruct.learn(examples, "multiclass", max_passes=passes, **options).summary
    assert summary.gap == pytest.approx(summary.primal - summary.dual) and "gap_bound" not in summary
    assert summary.certified == (summary.gap <= (0.01 if "C" in options else 0.001) * summary.primal)
    assert summary.certified or passes < 1000
