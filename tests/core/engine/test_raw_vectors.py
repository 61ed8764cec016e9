"""Vectors as they were measured: the default C suits them, and the solvers converge and tell the truth."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.svm import LinearSVC

import svmstruct
from helpers.reference import FORMULATIONS, chain_problem, chain_psi, hamming, tag_sequences, written_out_optimum
from helpers.uneven import svm_objective, svm_optimum, uneven_problems
from svmstruct.blocks import SparseRows, evened_squared_lengths


@given(uneven_problems(), st.sampled_from([0.1, 10, 1000]), st.sampled_from([1, 2]), st.data())
def test_what_a_run_claims_is_true(problem, c, slack_norm, data):
    qp = data.draw(st.sampled_from(["auto", "auto", "interior", "osqp", "block"]))
    options = {"C": c, "slack_norm": slack_norm, "weights": problem.weights, "qp": qp}
    model = svmstruct.learn(
        problem.examples, "multiclass", max_passes=12 if qp in ("osqp", "block") else None, **options
    )
    summary, optimum = model.summary, svm_optimum(problem, c, slack_norm)
    w = model.w.reshape(problem.x.shape[1], -1)
    assert summary.certified == summary.converged
    assert summary.primal == pytest.approx(svm_objective(problem, w, c, slack_norm), rel=1e-5)
    assert summary.dual <= optimum * (1 + 1e-6)
    assert summary.converged or qp in ("osqp", "block")
    assert not summary.converged or summary.primal <= optimum * 1.0102


@pytest.mark.parametrize("flags", [*FORMULATIONS.values(), {"one_slack": True}])
def test_the_interior_solver_reaches_the_written_out_optimum(flags):
    examples, formulation = chain_problem(), {name: value for name, value in flags.items() if name != "one_slack"}
    summary = svmstruct.learn(examples, "chain", C=5, epsilon=1e-6, qp="interior", **flags).summary
    optimum = written_out_optimum(examples, tag_sequences("abc"), chain_psi, hamming, 5, **formulation)
    assert summary.converged and summary.primal == pytest.approx(optimum, rel=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize("name", ["wine", "breast_cancer", "digits", "iris"])
def test_defaults_come_near_liblinear(name, as_file, tmp_path):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    x, x_test, y, y_test = train_test_split(x, y, test_size=0.3, random_state=0, stratify=y)
    if as_file:
        datasets.dump_svmlight_file(x, y, str(tmp_path / "train"), zero_based=False)
        datasets.dump_svmlight_file(x_test, y_test, str(tmp_path / "test"), zero_based=False)
        model = svmstruct.learn(tmp_path / "train", "multiclass")
        accuracy = svmstruct.classify(model, tmp_path / "test").metrics["accuracy"]
    else:
        model = svmstruct.learn(zip(x, y, strict=True), "multiclass")
        accuracy = np.mean(model.predict(x_test) == y_test)
    assert model.summary.converged and accuracy >= LinearSVC(random_state=0).fit(x, y).score(x_test, y_test) - 0.03


def test_a_resumed_run_with_the_interior_solver_is_the_unbroken_one(tmp_path):
    examples = [(x * [1, 100, 1e4] + 50, y) for x, y in chain_problem(count=20)]
    whole = svmstruct.learn(examples, "chain", qp="interior")
    svmstruct.learn(examples, "chain", qp="interior", max_passes=3, checkpoint=tmp_path / "state")
    resumed = svmstruct.learn(examples, "chain", qp="interior", checkpoint=tmp_path / "state", resume=True)
    assert whole.summary.iterations > 3 and np.array_equal(resumed.w, whole.w)


@pytest.mark.parametrize("flags", [{}, {"slack_norm": 2}, {"one_slack": True}])
def test_a_resumed_run_keeps_the_default_c_that_it_began_with(flags, tmp_path, monkeypatch):
    options = {"checkpoint": tmp_path / "state", "weights": [0, 1, 2, 1, 3, 1], **flags}
    first = svmstruct.learn(chain_problem(), "chain", max_passes=2, **options)
    monkeypatch.setattr("svmstruct.engine.problem.default_c", lambda training: 123.0)
    assert svmstruct.learn(chain_problem(), "chain", resume=True, **options).summary.C == first.summary.C


def lengths(x):
    rows = SparseRows.from_lengths([x.shape[1]] * len(x), np.tile(np.arange(x.shape[1]), len(x)), x.ravel())
    return evened_squared_lengths(rows)


def test_evened_lengths_ignore_an_offset_and_a_huge_column():
    x = np.random.default_rng(0).normal(size=(500, 7))
    assert lengths(x + 1000).mean() == pytest.approx(7, rel=0.1)
    assert lengths((x + 1000) * [1e6, 1, 1, 1, 1, 1, 1]).mean() == pytest.approx(7, rel=0.1)
    assert np.array_equal(lengths(1.0 * (x > 0)), (x > 0).sum(axis=1))
