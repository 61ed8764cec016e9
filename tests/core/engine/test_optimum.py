"""Every formulation, with every solver, reaches the optimum of the fully written-out QP."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.sparse import csr_array

import svmstruct
from helpers.reference import (
    FORMULATIONS,
    chain_problem,
    chain_psi,
    class_problem,
    class_psi,
    hamming,
    tag_sequences,
    written_out_optimum,
    zero_one,
)

COSTS = {(a, b): 0.0 if a == b else 0.5 + (ord(a) * 2 + ord(b)) % 4 for a in "abc" for b in "abc"}
PROBLEMS = {
    "classes": ("multiclass", {}, class_problem, lambda x: "abc", class_psi, zero_one),
    "costs": ("multiclass", {"costs": COSTS}, class_problem, lambda x: "abc", class_psi, lambda a, b: COSTS[a, b]),
    "chain": ("chain", {}, chain_problem, tag_sequences("abc"), chain_psi, hamming),
    "chain-0/1": (
        "chain",
        {"loss": "zero-one", "boundary": False},
        chain_problem,
        tag_sequences("abc"),
        lambda x, y: chain_psi(x, y, boundary=False),
        zero_one,
    ),
}


def assert_encloses(summary, optimum):
    assert summary.converged and summary.certified
    assert summary.dual <= optimum * (1 + 1e-6) and summary.primal >= optimum * (1 - 1e-6)
    assert summary.primal == pytest.approx(optimum, rel=1e-4)


@pytest.mark.parametrize("qp", ["osqp", "block"])
@pytest.mark.parametrize("formulation", FORMULATIONS)
@pytest.mark.parametrize("problem", PROBLEMS)
def test_soft_margin(problem, formulation, qp):
    plugin, options, make, *structure = PROBLEMS[problem]
    flags = FORMULATIONS[formulation]
    summary = svmstruct.learn(make(), plugin, C=10, epsilon=1e-6, qp=qp, **options, **flags).summary
    assert_encloses(summary, written_out_optimum(make(), *structure, C=10, **flags))
    assert summary.qp == qp and summary.gap <= 1e-5
    assert summary.training_loss <= summary.loss_bound


@pytest.mark.parametrize("iterations", [1, 10])
@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_short_early_solves_do_not_change_the_optimum(monkeypatch, formulation, iterations):
    monkeypatch.setattr("svmstruct.engine.solvers.joint._MANY_ROWS", 0)
    monkeypatch.setattr("svmstruct.engine.solvers.joint._EARLY_ITERATIONS", iterations)
    test_soft_margin("chain", formulation, "osqp")


@pytest.mark.parametrize("qp", ["osqp", "block"])
@pytest.mark.parametrize("problem", ["classes", "chain"])
def test_hard_margin(problem, qp):
    plugin, _, make, *structure = PROBLEMS[problem]
    examples = make(features=20)
    summary = svmstruct.learn(examples, plugin, hard_margin=True, epsilon=1e-5, qp=qp).summary
    assert_encloses(summary, written_out_optimum(examples, *structure))
    assert summary.training_loss == 0


@pytest.mark.parametrize("qp", ["auto", "block"])
@pytest.mark.parametrize("rescaling", ["margin", "slack"])
@pytest.mark.parametrize("problem", ["costs", "chain"])
def test_one_slack(problem, rescaling, qp):
    plugin, options, make, *structure = PROBLEMS[problem]
    flags = {"C": 5, "rescaling": rescaling}
    summary = svmstruct.learn(make(), plugin, epsilon=1e-5, one_slack=True, qp=qp, **flags, **options).summary
    assert_encloses(summary, written_out_optimum(make(), *structure, **flags))
    assert summary.qp == ("osqp" if qp == "auto" else qp) and summary.constraints <= summary.iterations


class WrittenOut:
    """The same structure through the simple hooks, whose rows name every weight."""

    def __init__(self, model):
        self.model = model

    @svmstruct.hookimpl
    def psi(self, x, y):
        return self.model.psi(x, y)

    @svmstruct.hookimpl
    def loss(self, y, y_hat):
        return hamming(y, y_hat)

    @svmstruct.hookimpl
    def outputs(self, x):
        return tag_sequences("abc")(x) if np.ndim(x) == 2 else "abc"


@pytest.mark.parametrize("flags", [{"qp": "osqp"}, {"qp": "block"}, {"qp": "interior"}, {"one_slack": True}])
@pytest.mark.parametrize("form", [np.array, csr_array])
@pytest.mark.parametrize("problem", ["classes", "chain"])
def test_rows_by_reference_and_written_out_give_one_optimum(problem, form, flags):
    plugin, _, make, *_ = PROBLEMS[problem]
    settings = {"C": 5, "epsilon": 1e-6, **flags}
    by_reference = svmstruct.learn([(form(np.atleast_2d(x)), y) for x, y in make()], plugin, **settings)
    written_out = svmstruct.learn(make(), WrittenOut(by_reference), **settings)
    assert_encloses(by_reference.summary, written_out.summary.primal)
    for x, y in make():
        assert by_reference.score(x, y) == pytest.approx(written_out.score(x, y), abs=0.02)


@pytest.mark.parametrize("flags", [{"qp": "osqp"}, {"qp": "block", "slack_norm": 2}, {"one_slack": True}])
def test_example_weights(flags):
    weights = [0, 3, 1, 0.5] * 3
    summary = svmstruct.learn(class_problem(), "multiclass", C=4, epsilon=1e-6, weights=weights, **flags).summary
    norm = flags.get("slack_norm", 1)
    assert_encloses(summary, written_out_optimum(class_problem(), *PROBLEMS["classes"][3:], 4, norm, weights=weights))


def test_balanced_classes_are_weights():
    examples = class_problem(count=4)
    summary = svmstruct.learn(examples, "multiclass", C=4, epsilon=1e-6, class_weight="balanced").summary
    weights = [2 / 3, 4 / 3, 4 / 3, 2 / 3]
    assert_encloses(summary, written_out_optimum(examples, *PROBLEMS["classes"][3:], 4, weights=weights))


@given(st.integers(0, 10**6), st.sampled_from(list(FORMULATIONS)), st.sampled_from([0.1, 3, 50]), st.integers(1, 4))
def test_bounds_hold_even_when_training_is_cut_short(seed, formulation, c, passes):
    examples, flags = chain_problem(seed, longest=3), FORMULATIONS[formulation]
    summary = svmstruct.learn(examples, "chain", C=c, epsilon=1e-9, qp="block", max_passes=passes, **flags).summary
    optimum = written_out_optimum(examples, *PROBLEMS["chain"][3:], C=c, **flags)
    assert summary.dual - 1e-6 <= optimum <= summary.primal + 1e-6
    assert summary.training_loss <= summary.loss_bound + 1e-12


def test_the_primal_is_that_of_the_returned_weights():
    examples = class_problem(count=400)
    model = svmstruct.learn(examples, "multiclass", C=50)
    slacks = [max((y != other) + model.score(x, other) - model.score(x, y) for other in "abc") for x, y in examples]
    assert model.summary.primal == pytest.approx(model.w @ model.w / 2 + 50 * np.mean(slacks))
    assert model.summary.qp == "block" and model.summary.gap <= 0.01 * model.summary.primal


@pytest.mark.parametrize("qp", ["auto", "osqp", "block"])
@pytest.mark.parametrize(
    "examples", [class_problem(count=40), [([1.0], "a"), ([1.0], "b")], [([0.0], "a"), ([1.0], "b")]]
)
def test_inseparable_data_is_reported(examples, qp):
    with pytest.raises(svmstruct.TrainingError, match="cannot be separated"):
        svmstruct.learn(examples, "multiclass", hard_margin=True, qp=qp)


def test_auto_leaves_osqp_when_the_rows_outgrow_it(notices):
    model = svmstruct.learn(chain_problem(count=250, features=12, longest=9), "chain", C=500, epsilon=1e-3)
    assert model.summary.qp == "block" and model.summary.converged and "outgrown OSQP" in notices.text


def test_working_sets_give_the_weights():
    examples = class_problem()
    model = svmstruct.learn(examples, "multiclass", C=10, epsilon=1e-7, qp="block", keep_working_sets=True)
    rebuilt = np.zeros((3, 3))
    for (x, y), (outputs, alphas, slack) in zip(examples, model.working_sets, strict=True):
        assert sum(alphas) <= 10 / 12 + 1e-12 and slack >= 0
        for output, alpha in zip(outputs, alphas, strict=True):
            rebuilt[:, "abc".index(y)] += alpha * x
            rebuilt[:, "abc".index(output)] -= alpha * x
    assert rebuilt.ravel() == pytest.approx(model.w, abs=1e-3)


def test_a_limit_is_reported(notices):
    summary = svmstruct.learn(chain_problem(), "chain", C=100, epsilon=1e-9, max_passes=2).summary
    assert not summary.converged and summary.iterations == 2 and "did not converge" in notices.text
