import itertools

import numpy as np
import pytest

import svmstruct
from helpers.reference import (
    chain_problem,
    chain_psi,
    class_problem,
    class_psi,
    hamming,
    tag_sequences,
    written_out_optimum,
    zero_one,
)


def monomials(x):
    """The features whose inner product is (⟨a, b⟩ + 1)²."""
    return np.array([a * b for a, b in itertools.product([1, *x], repeat=2)])


def square(left, right):
    return (left @ right.T + 1) ** 2


@pytest.mark.parametrize("options", [{"kernel": "poly", "degree": 2, "gamma": 1}, {"kernel_function": square}])
def test_a_kernel_is_its_explicit_features(options, tmp_path):
    examples, exact = class_problem(), {"C": 5, "epsilon": 1e-6, "qp": "block"}
    model = svmstruct.learn(examples, "multiclass", **options, **exact)
    optimum = written_out_optimum(examples, lambda x: "abc", lambda x, y: class_psi(monomials(x), y), zero_one, 5)
    assert model.summary.primal == pytest.approx(optimum, rel=1e-4) and "exact" in model.summary.kernel
    model.save(tmp_path / "model")
    loaded = svmstruct.load(tmp_path / "model", kernel_function=options.get("kernel_function"))
    assert loaded.score(np.ones(3), "a") == model.score(np.ones(3), "a")

    optimum = written_out_optimum(
        chain_problem(), tag_sequences("abc"), lambda x, y: chain_psi(list(map(monomials, x)), y), hamming, 5
    )
    assert svmstruct.learn(chain_problem(), "chain", **options, **exact).summary.primal == pytest.approx(
        optimum, rel=1e-4
    )


def test_large_data_needs_the_approximation():
    points = np.random.default_rng(0).normal(size=(3001, 2))
    examples = [(x, bool(x[0] * x[1] > 0)) for x in points]
    with pytest.raises(svmstruct.InputError, match="--nystroem"):
        svmstruct.learn(examples, "multiclass", kernel="rbf")
    summary = svmstruct.learn(examples, "multiclass", kernel="rbf", nystroem=30).summary
    assert "Nyström" in summary.kernel and summary.training_loss < 0.05


def test_refusals():
    with pytest.raises(svmstruct.InputError, match="positive semi-definite"):
        svmstruct.learn(class_problem(), "multiclass", kernel="sigmoid", gamma=2)
    with pytest.raises(svmstruct.UsageError, match="--degree has no effect"):
        svmstruct.learn(class_problem(), "multiclass", kernel="rbf", degree=2)
