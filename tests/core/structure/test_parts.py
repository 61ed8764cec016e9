"""Plugins of parts, against the same structure written out by hand."""

import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, strategies as st

import svmstruct
from helpers import parts as toy
from helpers.plugins import plugin
from helpers.reference import class_problem, class_psi, with_random_weights, written_out_optimum, zero_one
from svmstruct import Parts, PluginError
from svmstruct.testing import check

EXACT = {"C": 3, "epsilon": 1e-5}
SOLVERS = [{"qp": "osqp"}, {"qp": "block"}, {"qp": "interior"}, {"one_slack": True}, {"slack_norm": 2}]


@pytest.mark.parametrize("form", toy.FORMS)
@pytest.mark.parametrize("options", SOLVERS, ids=str)
def test_parts_reach_the_optimum_of_the_written_out_qp(form, options):
    examples = toy.problem(binary=form == "lists")
    optimum = written_out_optimum(examples, toy.outputs, toy.psi, toy.loss, 3, options.get("slack_norm", 1))
    summary = svmstruct.learn(examples, plugin(**toy.hooks(form)), **EXACT, **options).summary
    assert summary.certified and summary.dual - 1e-6 <= optimum <= summary.primal + 1e-6 <= optimum + 1e-4


@pytest.mark.parametrize("form", toy.FORMS)
def test_the_crf_of_parts_is_that_of_enumeration(form):
    examples = toy.problem(binary=form == "lists")
    options = {"learner": "crf", "l2": 0.5, "tolerance": 1e-8, "weights": [1, 2, 0, 1, 0.5, 1]}
    listed = svmstruct.learn(examples, plugin(psi=toy.psi, outputs=toy.outputs, loss=toy.loss), **options)
    model = svmstruct.learn(examples, plugin(**toy.hooks(form)), **options)
    assert model.summary.primal == pytest.approx(listed.summary.primal, rel=1e-5)
    x, y = examples[-1]
    assert model.probability(x, y) == pytest.approx(listed.probability(x, y), rel=1e-2)
    assert model.marginals(x)["item"].sum(axis=1) == pytest.approx(1)
    distribution = listed.marginals(x)
    risks = {guess: sum(p * toy.loss(other, guess) for other, p in distribution) for guess in toy.outputs(x)}
    assert risks[model._structure.predict_by_marginals(model.w, x)] == pytest.approx(min(risks.values()), abs=1e-3)


@pytest.fixture(scope="module")
def model():
    return svmstruct.learn(toy.problem(), plugin(**toy.hooks()), **EXACT)


@given(seed=st.integers(0, 10**6))
def test_the_derived_loss_and_searches_match_enumeration(model, seed):
    model = with_random_weights(model, seed)
    x, y = toy.problem(seed, count=3)[seed % 3]
    scores = {output: model.score(x, output) for output in toy.outputs(x)}
    assert scores[model.predict_one(x)] == pytest.approx(max(scores.values()))
    found = model._structure.most_violated(model.w, x, y, None)
    assert model._structure.loss(y, found, x) == toy.loss(y, found)
    assert scores[found] + toy.loss(y, found) == pytest.approx(max(scores[one] + toy.loss(y, one) for one in scores))


def test_parts_is_called_once_for_each_example(tmp_path):
    calls, examples = Counter(), toy.problem()

    def parts(x):
        calls[id(x)] += 1
        return toy.parts_in("dense")(x)

    model = svmstruct.learn(examples, plugin(**toy.hooks(parts=parts)), checkpoint=tmp_path / "checkpoint")
    assert list(calls.values()) == [1] * len(examples)
    model.predict_one(examples[0][0])
    assert calls[id(examples[0][0])] == 2  # a model remembers no input, which may have changed since


@pytest.mark.parametrize("form", toy.FORMS)
def test_saving_warm_starts_and_checkpoints(form, tmp_path, notices):
    examples, own = toy.problem(binary=True), plugin(**toy.hooks(form))
    model = svmstruct.learn(examples, own, qp="block", **EXACT)
    model.save(tmp_path / "model")
    xs = [x for x, _ in toy.problem(seed=1, binary=True)]
    for again in (svmstruct.load(tmp_path / "model", own), pickle.loads(pickle.dumps(model))):
        assert again.predict(xs) == model.predict(xs)
    assert {"item low", "item high", "flags 0"} <= set(model.strongest_weights())

    started = svmstruct.learn(examples[::-1], own, warm_start=tmp_path / "model", max_passes=1, **EXACT)
    assert started.summary.primal == pytest.approx(model.summary.primal)
    resumable = {"qp": "block", "checkpoint": tmp_path / "checkpoint", **EXACT}
    svmstruct.learn(examples, own, max_passes=3, **resumable)
    assert np.array_equal(svmstruct.learn(examples, own, resume=True, **resumable).w, model.w)
    assert "resuming after pass" in notices.text


PLUGIN_FILE = """
import numpy as np
from svmstruct import Parts, hookimpl

@hookimpl
def parts(x):
    return {"class": Parts([{f"f{k}": value for k, value in enumerate(x)}], 3)}

@hookimpl
def chosen(y):
    return {"class": ["abc".index(y)]}

@hookimpl
def decode(scores):
    return "abc"[scores["class"].argmax()]
"""


@pytest.mark.parametrize("options", [{"jobs": 2}, {"cluster": "local", "jobs": 2, "shards": 2}], ids=str)
def test_processes_and_a_cluster(options, write):
    optimum = written_out_optimum(class_problem(), lambda x: "abc", class_psi, zero_one, 3)
    summary = svmstruct.learn(class_problem(), write("classes.py", PLUGIN_FILE), **EXACT, **options).summary
    assert summary.primal == pytest.approx(optimum, abs=1e-4)


def test_other_losses_and_rescalings_need_outputs_or_a_search():
    examples, own = toy.problem(), plugin(**toy.hooks())
    for layers, options in [(own, {"rescaling": "slack"}), (own, {"hard_margin": True})]:
        with pytest.raises(PluginError, match=r"most_violated_slack or .*outputs.*decode serves only"):
            svmstruct.learn(examples, layers, **options)
    for layers in (plugin(**toy.hooks(loss=lambda y, y_hat: y != y_hat)), [own, plugin(loss=lambda: 1)]):
        with pytest.raises(PluginError, match="with the loss that parts give"):
            svmstruct.learn(examples, layers)

    listed = plugin(**toy.hooks(outputs=toy.outputs))
    optimum = written_out_optimum(examples, toy.outputs, toy.psi, toy.loss, 3, rescaling="slack")
    primal = svmstruct.learn(examples, listed, rescaling="slack", **EXACT).summary.primal
    assert primal == pytest.approx(optimum, abs=1e-4)

    def most_violated(x, y, scores):
        return max(toy.outputs(x), key=lambda other: toy.total(x, other, scores) + (other != y))

    on_top = plugin(loss=lambda y, y_hat: y != y_hat, most_violated=most_violated)
    optimum = written_out_optimum(examples, toy.outputs, toy.psi, zero_one, 3)
    assert svmstruct.learn(examples, [own, on_top], **EXACT).summary.primal == pytest.approx(optimum, abs=1e-4)


def test_parts_on_a_bundled_plugin_and_psi_on_parts(write):
    optimum = written_out_optimum(class_problem(), lambda x: "abc", class_psi, zero_one, 3)
    own = write("classes.py", PLUGIN_FILE)
    for layers in (["multiclass", own], [own, plugin(psi=class_psi, outputs=lambda: "abc")]):
        assert svmstruct.learn(class_problem(), layers, **EXACT).summary.primal == pytest.approx(optimum, abs=1e-4)


def test_evaluate_needs_no_model(write):
    reader = plugin(read_examples=lambda: class_problem(count=3))
    layers = [write("classes.py", PLUGIN_FILE), reader]
    assert svmstruct.evaluate(write("gold", "x"), write("found", "a\nb\na\n"), layers).metrics["loss"] == 1 / 3


def changing(hook, kind, change):
    """The toy's hooks, with one kind's answer changed for the examples of three items."""
    sound = toy.hooks()

    def changed(x, answer):
        return answer | {kind: change(answer.get(kind))} if len(x) == 3 else answer

    faulty = {
        "parts": lambda x: changed(x, sound["parts"](x)),
        "chosen": lambda x, y: changed(x, toy.chosen(x, y)),
        "part_marginals": lambda x, scores: (lambda z, tables: (z, changed(x, tables)))(*toy.part_marginals(x, scores)),
    }
    return plugin(**sound | {hook: faulty[hook]})


@pytest.mark.parametrize(
    ("hook", "kind", "change", "cause"),
    [
        ("parts", "item", lambda parts: parts.features, "must give svmstruct.Parts"),
        ("parts", "item", lambda parts: parts._replace(labels=3), "3 labels here"),
        ("parts", "item", lambda parts: parts._replace(cost=-1), "the cost"),
        ("parts", "item", lambda parts: parts._replace(features=np.ones(3)), "a row for each part"),
        ("parts", "item", lambda parts: parts._replace(features=np.ones((3, 4))), "4 features here"),
        ("parts", "item", lambda parts: parts._replace(features=parts.features * np.nan), "NaN"),
        ("parts", "item", lambda parts: parts._replace(features=[["a"]] * 3), "matrix of numbers"),
        ("chosen", "item", lambda labels: labels[:2], r"shape \(2,\)"),
        ("chosen", "item", lambda labels: [0, 2, 0], "the label 2"),
        ("chosen", "item", lambda labels: [0, -2, 0], "the label -2"),
        ("chosen", "item", lambda labels: [0.0, 1.0, 0.0], "whole numbers"),
        ("chosen", "tie", lambda used: np.ones(3, int), "give booleans"),
        ("chosen", "tie", lambda used: None, "missing"),
        ("chosen", "arc", lambda absent: [0], "no such kind"),
        ("part_marginals", "item", lambda table: table.T, "shape"),
        ("part_marginals", "item", lambda table: table + 1, "no probability"),
    ],
)
def test_a_faulty_answer_names_the_hook_the_kind_and_the_example(hook, kind, change, cause):
    with pytest.raises(PluginError, match=rf"hook {hook}, for the kind '{kind}'.*{cause}.*\(example 3\)"):
        svmstruct.learn(toy.problem(count=4), changing(hook, kind, change), learner="crf")


def test_a_decoded_label_out_of_range_is_refused():
    def decode(x, scores):
        return ((0, 0, 7), None, (False, False)) if len(x) == 3 else toy.decode(x, scores)

    with pytest.raises(PluginError, match=r"chosen, for the kind 'item': the label 7.*\(example 3\)"):
        svmstruct.learn(toy.problem(count=4), plugin(**toy.hooks(decode=decode)))


def test_missing_hooks_are_named():
    without = {
        name: plugin(**{hook: function for hook, function in toy.hooks().items() if hook != name})
        for name in ("chosen", "decode", "part_marginals")
    }
    for name, incomplete in without.items():
        with pytest.raises(PluginError, match=f"needs the hook {name}"):
            svmstruct.learn(toy.problem(), incomplete, learner="crf")


def test_a_kind_may_be_absent_or_empty():
    def parts(x):
        return {"all": Parts(np.ones((1, 1)), 2), "never": Parts([])} | ({"some": Parts([["a"]], 2)} if x else {})

    own = plugin(
        parts=parts,
        chosen=lambda x, y: {"all": [y]} | ({"some": [y]} if x else {}),
        decode=lambda scores: int(np.argmax(scores["all"].sum(axis=0) + scores["some"].sum(axis=0))),
    )
    assert svmstruct.learn([(0, 0), (1, 1)], own, C=100).predict([0, 1]) == [0, 1]


def greedy(x, scores):
    return toy.decode(x, scores)[0], None, toy.decode(x, scores)[2]


def miscounted(x, scores):
    log_z, tables = toy.part_marginals(x, scores)
    return log_z, tables | {"flags": tables["flags"] / 2}


@pytest.mark.parametrize("listing", [{}, {"outputs": toy.outputs}], ids=["unlisted", "listed"])
def test_check_names_the_faulty_hook(listing):
    def faulty_hooks(**hooks):
        report = check(plugin(**toy.hooks(**listing, **hooks)), toy.problem(count=9), rounds=6)
        return {failure.hook for failure in report.failures}

    assert faulty_hooks() == set()
    assert faulty_hooks(decode=greedy) == {"decode"}
    assert faulty_hooks(part_marginals=miscounted) == {"part_marginals"}
    assert faulty_hooks(chosen=lambda x, y: toy.chosen(x, y) | {"item": [0]}) == {"chosen"}
