"""Values too large to square are refused in plain words, and those short of it are learnt."""

import numpy as np
import pytest

import svmstruct

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
RUNS = [
    *({"C": 1, "qp": name} for name in ("osqp", "block", "interior")),
    {"C": 1, "one_slack": True},
    {"C": 1, "slack_norm": 2},
    {"C": 1, "kernel": "rbf"},
    *({"learner": "crf", "l2": 1, "optimizer": name} for name in ("lbfgs", "batch", "sgd")),
]


def learn(x, plugin, options):
    y = [0, 1, 2] * 3
    examples = list(zip(x, y, strict=True)) if plugin == "multiclass" else [(x, y)]
    return svmstruct.learn(examples, plugin, max_passes=5, **options)


@pytest.mark.parametrize("options", RUNS, ids=str)
@pytest.mark.parametrize("plugin", ["multiclass", "chain"])
def test_extreme_values(plugin, options):
    x = np.random.default_rng(3).normal(size=(9, 2))
    assert np.isfinite(learn(x * 1e-140, plugin, options).w).all()
    x[4, 0] = 1e100
    assert np.isfinite(learn(x, plugin, options).w).all()
    x[4, 0] = -1e170
    with pytest.raises(svmstruct.Error, match=r"too large (for a kernel )?to square"):
        learn(x, plugin, options)


def test_the_dual_ascent_keeps_finite_weights_beside_such_a_value():
    x = np.random.default_rng(3).normal(size=(9, 2))
    x[4, 0] = -1e170
    assert np.isfinite(learn(x, "multiclass", {"learner": "crf", "l2": 1, "optimizer": "dual"}).w).all()
