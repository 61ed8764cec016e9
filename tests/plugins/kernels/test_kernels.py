import itertools

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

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
from helpers.uneven import Uneven, svm_optimum, uneven_problems
from svmstruct_kernels import Kernel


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


def explicit_features(x, kernel, gamma):
    if kernel == "poly":
        return np.array([monomials(row * gamma**0.5) for row in x])
    values, vectors = np.linalg.eigh(np.exp(-gamma * cdist(x, x, "sqeuclidean")))
    return vectors * np.sqrt(np.maximum(values, 0))


@given(uneven_problems(), st.sampled_from(["poly", "rbf"]), st.sampled_from([None, 1.0]), st.sampled_from([1, 1000]))
def test_what_a_kernel_run_claims_is_true(problem, kernel, gamma, c):
    options = {"kernel": kernel, "gamma": gamma, "degree": 2 if kernel == "poly" else None}
    model = svmstruct.learn(problem.examples, "multiclass", C=c, weights=problem.weights, max_passes=100, **options)
    summary = model.summary
    if gamma is None or kernel == "rbf":
        assert summary.converged and summary.certified
    if not summary.certified:
        assert not summary.converged and summary.gap is None and "exact" not in summary.kernel
        return
    features = explicit_features(problem.x, kernel, model.state.encoder.kernel.gamma)
    optimum = svm_optimum(problem._replace(x=features), c)
    assert summary.dual <= optimum * 1.001
    assert not summary.converged or summary.primal <= optimum * 1.012


def signal_beside_noise(count=60):
    random = np.random.default_rng(0)
    y = np.arange(count) % 2
    return Uneven(np.c_[random.normal(size=count), 2 * y - 1 + 0.1 * random.normal(size=count)], y, np.ones(count))


def test_an_outlier_hides_no_direction():
    problem = signal_beside_noise()
    problem.x[0, 0] = 5000
    summary = svmstruct.learn(problem.examples, "multiclass", C=100, kernel="poly", degree=2, gamma=1).summary
    optimum = svm_optimum(problem._replace(x=explicit_features(problem.x, "poly", 1)), 100)
    assert summary.certified and "exact" in summary.kernel and summary.primal == pytest.approx(optimum, rel=0.011)


@pytest.mark.parametrize(("plugin", "learner"), [("multiclass", "svm"), ("multiclass", "crf"), ("chain", "svm")])
def test_a_kernel_spoilt_by_rounding_claims_nothing(plugin, learner, caplog):
    x, y, _ = signal_beside_noise()
    x = x * [1e6, 1]
    examples = list(zip(x, y, strict=True)) if plugin == "multiclass" else [(x[:30], y[:30]), (x[30:], y[30:])]
    options = {"kernel": "poly", "gamma": 1, "learner": learner, "max_passes": 20}
    options |= {"C": 10} if learner == "svm" else {"l2": 1}
    summary = svmstruct.learn(examples, plugin, **options).summary
    assert not summary.certified and not summary.converged and "approximation" in summary.kernel
    assert "--standardize" in caplog.text
    assert "exact" in svmstruct.learn(examples, plugin, standardize=True, **options).summary.kernel


@pytest.mark.parametrize("shift", [1e5, 1e9])
def test_rbf_and_its_default_gamma_ignore_a_shift(shift):
    x, y, _ = signal_beside_noise()
    shifted = x + np.array([shift, 0])
    options = {"kernel": "rbf", "standardize": False}
    plain, moved = (svmstruct.learn(zip(z, y, strict=True), "multiclass", **options) for z in (x, shifted))
    assert moved.state.encoder.kernel.gamma == pytest.approx(1 / x.var(axis=0).sum(), rel=1e-6)
    assert moved.summary.primal == pytest.approx(plain.summary.primal, rel=0.011)
    assert plain.summary.C == moved.summary.C == 2 * len(x)


def test_rbf_is_accurate_within_clusters_that_lie_far_apart():
    x = np.random.default_rng(0).normal(size=(30, 3)) + np.repeat([[0, 0, 0], [1e8, 0, 0], [-1e8, 1e4, 0]], 10, axis=0)
    values = Kernel("rbf", 0.5).matrix(sparse.csr_array(x[::2]), sparse.csr_array(x))
    assert values == pytest.approx(np.exp(-0.5 * cdist(x[::2], x, "sqeuclidean")), abs=1e-12)


@pytest.mark.parametrize("kernel", ["poly", "rbf"])
def test_a_run_from_before_outliers_were_scaled_keeps_its_features(kernel, tmp_path, monkeypatch):
    problem = signal_beside_noise()
    problem.x[0, 0] = 300
    problem.x[:, 1] += 0 if kernel == "poly" else 1e4
    options = {"kernel": kernel, "C": 1000, "epsilon": 1e-6, "qp": "block", "checkpoint": tmp_path / "state"}
    today = svmstruct.learn(problem.examples, "multiclass", max_passes=2, **options).state.encoder
    with monkeypatch.context() as earlier:
        earlier.setattr(svmstruct.Options, "_release", "0.0.0")
        begun = svmstruct.learn(problem.examples, "multiclass", max_passes=2, **options).state.encoder
    resumed = svmstruct.learn(problem.examples, "multiclass", max_passes=3, resume=True, **options).state.encoder
    assert np.array_equal(resumed.projection, begun.projection)
    assert not np.array_equal(resumed.projection, today.projection)
