"""A plugin on top never leaves a hook in use below it that no longer fits."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse

import svmstruct
from helpers.plugins import plugin
from helpers.reference import DATA, class_problem, class_psi, written_out_optimum
from svmstruct import hookimpl
from svmstruct.loading.plugins import Plugin, load_plugins
from svmstruct.structure.dependencies import HOOK_ARGUMENTS
from svmstruct.structure.layers import Hooks

ORACLES = {"most_violated", "most_violated_slack", "best_per_loss"}
SEARCHES = {"predict", "k_best", "expectation", "log_partition", "marginals", "predict_by_marginals"} | ORACLES
# Written by hand from the manual: the hooks that one on top puts out of use.
IGNORED_BELOW = {
    "psi": SEARCHES | {"impute", "psi_size", "weight_names", "initial_constraints", "default_c"},
    "loss": ORACLES | {"oracle_batch", "default_c", "counted_loss"},
    "counted_loss": {"oracle_batch", "default_c"},
    "outputs": SEARCHES,
    "draw": {"legend"},
    "impute": {"hidden"},
    "init_state": {"save_state", "load_state"},
    "expectation": {"log_partition"},
}


def layer(name, hooks):
    return Plugin(name, SimpleNamespace(**{hook: hookimpl(lambda: None) for hook in hooks}))


# What is derived from parts is layered in test_parts.py.
WRITTEN_HOOKS = [hook for hook in HOOK_ARGUMENTS if hook not in ("parts", "parts_batch")]


@pytest.mark.parametrize("top", WRITTEN_HOOKS)
def test_every_hook_under_every_other(top):
    others = set(WRITTEN_HOOKS) - {top}
    hooks = Hooks([layer("below", others), layer("top", [top])])
    assert {hook for hook in others if not hooks.has(hook)} == IGNORED_BELOW.get(top, set())
    upside_down = Hooks([layer("below", [top]), layer("top", others)])
    assert all(map(upside_down.has, others))


@pytest.mark.parametrize("name", ["multiclass", "taxonomy", "chain", "tagger", "ner", "pcfg", "ranking"])
def test_no_bundled_hook_gets_the_weights_of_another_psi(name):
    hooks = Hooks([*load_plugins(name), layer("top", ["psi"])])
    for hook, implementations in hooks._valid.items():
        assert all("w" not in found.arguments or found.blanked == "w" for found in implementations), hook


def shifted(base):
    """The Ψ of a bundled plugin, in another layout."""
    below = Hooks(load_plugins(base))

    def psi(state, x, y):
        indices, values, size = below.answer("psi", state=state, x=x, y=y)
        return scipy.sparse.coo_array((values, (indices + 7,)), shape=(size + 7,))

    return psi


def test_multiclass_under_another_psi(write, tmp_path):
    train = write("points.dat", "a 1:1\nb 2:1\nc 3:1\n")
    layers = ["multiclass", plugin(psi=shifted("multiclass"))]
    svmstruct.classify(svmstruct.learn(train, layers, C=100), train, tmp_path / "out")
    assert (tmp_path / "out").read_text() == "a\nb\nc\n"

    svmstruct.learn(train, layers, learner="crf", l2=0.5).save(tmp_path / "model")
    svmstruct.classify(svmstruct.load(tmp_path / "model", layers[1], probabilities=True), train, tmp_path / "out")
    expected = svmstruct.learn(train, "multiclass", learner="crf", l2=0.5).probability(np.eye(4)[1], "a")
    assert float((tmp_path / "out").read_text().split()[1]) == pytest.approx(expected, abs=0.02)


def test_a_tagger_under_another_psi_keeps_its_layout_and_refuses_foreign_figures(write, tmp_path):
    train = write("train", "Ein\tDET\nHaus\tNOUN\n")
    top = plugin(psi=shifted("tagger"), outputs=lambda x: itertools.product(["DET", "NOUN"], repeat=len(x)))
    svmstruct.learn(train, ["tagger", top]).save(tmp_path / "model")
    svmstruct.classify(svmstruct.load(tmp_path / "model", top), train, tmp_path / "out")
    assert (tmp_path / "out").read_text().split() == ["Ein", "DET", "DET", "Haus", "NOUN", "NOUN"]
    with pytest.raises(svmstruct.UsageError, match="your own write_predictions"):
        svmstruct.classify(svmstruct.load(tmp_path / "model", top, k_best=2), train, tmp_path / "out")


def test_counting_rules_does_not_go_with_another_psi():
    top = plugin(psi=shifted("pcfg"), predict=lambda x: x)
    with pytest.raises(svmstruct.UsageError, match="another psi"):
        svmstruct.learn(DATA / "toy.train.trees", ["pcfg", top], learner="mle")


def test_a_psi_size_on_top_must_agree():
    with pytest.raises(svmstruct.PluginError, match="psi_size is 2 in Custom"):
        svmstruct.learn(class_problem(), ["multiclass", plugin(psi_size=lambda: 2)])


def test_what_one_init_state_prepared_does_not_reach_the_parts_of_another():
    state = svmstruct.learn(class_problem(), "multiclass", C=1).state
    top = plugin(init_state=lambda: svmstruct.Prepared(state, "no rows"), save_state=lambda: {"classes": 3})
    assert svmstruct.learn(class_problem(), ["multiclass", top], C=1).summary.certified


def test_an_override_without_the_decorator_is_used():
    class Parent:
        psi = hookimpl(lambda self, x, y: class_psi(x, y))
        outputs = hookimpl(lambda self: "abc")
        loss = hookimpl(lambda self, y, y_hat: 5 * (y != y_hat))

    class Child(Parent):
        def loss(self, y, y_hat):
            return 7 * (y != y_hat)

    optimum = written_out_optimum(class_problem(), lambda x: "abc", class_psi, Child().loss, 5)
    assert svmstruct.learn(class_problem(), Child(), C=5, epsilon=1e-6).summary.primal == pytest.approx(
        optimum, rel=1e-4
    )
