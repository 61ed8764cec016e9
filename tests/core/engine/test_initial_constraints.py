import numpy as np
import pytest

import svmstruct
from helpers.plugins import plugin
from helpers.reference import class_problem, class_psi, written_out_optimum, zero_one
from svmstruct import Constraint

SOLVERS = [{"qp": "osqp"}, {"qp": "block"}, {"qp": "block", "slack_norm": 2}, {"one_slack": True}]


@pytest.mark.parametrize("flags", SOLVERS)
def test_weights_that_must_not_be_negative(flags):
    layer = plugin(initial_constraints=lambda: [Constraint(row, 0) for row in np.eye(9)])
    model = svmstruct.learn(class_problem(), ["multiclass", layer], C=10, epsilon=1e-6, **flags)
    structure = lambda x: "abc", class_psi, zero_one
    optimum = written_out_optimum(class_problem(), *structure, 10, flags.get("slack_norm", 1), extra=lambda w: [w >= 0])
    assert (
        model.summary.certified and model.summary.primal == pytest.approx(optimum, rel=1e-4) and model.w.min() > -1e-9
    )


@pytest.mark.parametrize("qp", ["osqp", "block"])
def test_soft_constraints_on_names_share_a_slack(qp):
    """Two weights that nothing else touches: w² + (C/n)·(3 − w) is least at w = C/2n."""
    hooks = {"psi": class_psi, "outputs": lambda: "abc"}
    stated = plugin(**hooks, initial_constraints=lambda: [Constraint({name: 1}, 3, "shared") for name in "uv"])
    free, bound = (
        svmstruct.learn(class_problem(), one, C=12, epsilon=1e-7, qp=qp) for one in (plugin(**hooks), stated)
    )
    assert bound.w["u"] == pytest.approx(0.5, abs=1e-2)
    assert bound.summary.primal - free.summary.primal == pytest.approx(2.75, abs=1e-4)


@pytest.mark.parametrize("qp", ["osqp", "block"])
def test_contradictory_constraints(qp):
    layer = plugin(initial_constraints=lambda: [Constraint(sign * np.eye(9)[0], 1) for sign in (1, -1)])
    with pytest.raises(svmstruct.TrainingError, match="cannot be met"):
        svmstruct.learn(class_problem(), ["multiclass", layer], qp=qp, max_passes=4)
