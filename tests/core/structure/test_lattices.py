"""Every query of a lattice, against a list of all its derivations."""

import inspect
import os
import subprocess
import sys
from collections import Counter, namedtuple

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.special import logsumexp, softmax
from scipy.stats import chisquare

import svmstruct
from helpers import lattices as toy
from helpers.plugins import plugin
from helpers.reference import ROOT, with_random_weights, written_out_optimum
from svmstruct import InputError, PluginError, UsageError
from svmstruct.blocks import kernel
from svmstruct.structure.lattices import loops
from svmstruct.structure.searches import violation
from svmstruct.structure.shard import Shard
from svmstruct.testing import assert_conforms, check

seeds, tails = st.integers(0, 10**6), st.sampled_from([1, 2])
# Δ does not tell the labels 0 and 1 apart, so which of the two a node has is hidden.
HIDING = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [1, 1, 0, 1], [1, 1, 1, 0.0]])


def one_less_f1(right, wrong, missed):
    return 1 - 2 * right / (2 * right + wrong + missed)


def f1_loss(y, y_hat):
    return 1 - 2 * len(set(y) & set(y_hat)) / (len(y) + len(y_hat))


def hiding_loss(y, y_hat):
    gold, found = dict(y), dict(y_hat)
    return sum(HIDING[gold[node], found[node]] if node in gold.keys() & found.keys() else 1 for node in gold | found)


LOSSES = {
    "costs": (toy.on_lattice(), toy.differing_parts),
    "f1": (toy.on_lattice(counted_loss=lambda: ("node", one_less_f1)), f1_loss),
}


@pytest.fixture(scope="module")
def models():
    own = {name: own for name, (own, _) in LOSSES.items()} | {
        "hiding": toy.on_lattice(HIDING, hidden=lambda: "unknown")
    }
    return {name: svmstruct.learn(toy.examples(4), one, learner="crf", max_passes=1) for name, one in own.items()}


def scored(model, seed, tails, scale=1.0):
    model, x = with_random_weights(model, seed, scale), toy.random_problem(seed, tails)
    weights = dict(zip(model.weight_names(range(len(model.w))), model.w, strict=True))

    def weight(name):
        return weights["rule", str(name[1])] if name[0] == "rule" else weights[f"node {name[0]}", str(name[1])]

    return model, x, {y: sum(weight(name) * value for name, value in toy.psi(x, y).items()) for y in toy.outputs(x)}


@given(seeds, tails, st.sampled_from([0, 1, 1000]))
def test_best_k_best_and_marginals(models, seed, tails, scale):
    model, x, scores = scored(models["costs"], seed, tails, scale)
    ranked = sorted(scores.values(), reverse=True)
    assert scores[model.predict_one(x)] == pytest.approx(ranked[0])
    listed = model._structure.k_best(model.w, x, 12)
    assert len(set(listed)) == len(listed) and [scores[y] for y in listed] == pytest.approx(ranked[:12])
    assert model._structure.log_partition(model.w, x) == pytest.approx(logsumexp(ranked))
    of_nodes, of_rules = np.zeros((len(x.features), toy.LABELS)), np.zeros(toy.SHARED)
    for y, probability in zip(scores, softmax(list(scores.values())), strict=True):
        np.add.at(of_nodes, tuple(zip(*y, strict=True)), probability)
        np.add.at(of_rules, toy.chosen(x, y)["rule"], probability)
    marginals = model.marginals(x)
    assert marginals["node"] == pytest.approx(of_nodes, abs=1e-9) and marginals["rule"] == pytest.approx(of_rules)


@pytest.mark.parametrize("name", LOSSES)
@given(seeds, tails, st.sampled_from([None, 1.0, 0.5, 0.0]), st.sampled_from([0, 0.1, 1]))
def test_the_oracles(models, name, seed, tails, power, scale):
    model, x, scores = scored(models[name], seed, tails, scale)
    loss, y = LOSSES[name][1], max(scores, key=scores.get) if seed % 2 else list(scores)[seed % len(scores)]
    worth = {one: 0 if one == y else violation(loss(y, one), scores[y] - scores[one], power) for one in scores}
    found = model._structure.most_violated(model.w, x, y, power)
    assert worth[found] == pytest.approx(max(worth.values()), abs=1e-9)
    assert model._structure.loss(y, found, x) == pytest.approx(loss(y, found))


@given(seeds, tails)
def test_fixed_and_forbidden_cells(models, seed, tails):
    model, x, scores = scored(models["costs"], seed, tails)
    cells = [tuple(cell) for cell in np.random.default_rng(seed).permutation(x.arcs[:, [0, 3]])[:3].tolist()]
    legal = [score for y, score in scores.items() if cells[0] in y and not set(cells[1:]) & set(y)]
    fixed, *forbidden = (("node", *cell) for cell in cells)
    if legal:
        assert scores[model.predict_one(x, fixed=[fixed], forbidden=forbidden)] == pytest.approx(max(legal))
    else:
        with pytest.raises(InputError, match="no output"):
            model.predict_one(x, fixed=[fixed], forbidden=forbidden)
    with pytest.raises(UsageError, match="is no cell"):
        model.predict_one(x, fixed=[("node", -1, 0)])


@given(seeds, tails)
def test_imputing_and_summing_over_what_is_hidden(models, seed, tails):
    model, x, scores = scored(models["hiding"], seed, tails)
    y = list(scores)[seed % len(scores)]
    agreeing = [score for one, score in scores.items() if hiding_loss(y, one) == 0]
    assert scores[model._structure.impute(model.w, x, y)] == pytest.approx(max(agreeing))

    def likelihood(w):
        return Shard(model._structure, [(x, y)]).likelihood(w, np.arange(1), np.ones(1), is_marginal=True)

    (value, gradient), step = likelihood(model.w), np.random.default_rng(seed).normal(0, 1e-4, len(model.w))
    assert value == pytest.approx(logsumexp(list(scores.values())) - logsumexp(agreeing), abs=1e-8)
    assert (likelihood(model.w + step)[0] - likelihood(model.w - step)[0]) / 2 == pytest.approx(
        gradient @ step, abs=1e-9
    )


@pytest.mark.parametrize("tails", [1, 2])
def test_samples_have_the_frequencies_of_the_model(models, tails):
    model, x, scores = scored(models["costs"], 5, tails, 0.3)
    drawn = Counter(model.sample(x, 6000, seed=1))
    assert len(scores) > 5 and drawn.keys() <= scores.keys()
    assert chisquare([drawn[y] for y in scores], 6000 * softmax(list(scores.values()))).pvalue > 0.01
    assert model.sample(x, 20, seed=1) == model.sample(x, 20, seed=1) != model.sample(x, 20, seed=2)


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("rescaling", ["margin", "slack"])
def test_training_reaches_the_optimum_of_the_written_out_qp(name, rescaling):
    (own, loss), examples = LOSSES[name], toy.examples(5)
    optimum = written_out_optimum(examples, toy.outputs, toy.psi, loss, 3, rescaling=rescaling)
    summary = svmstruct.learn(examples, own, C=3, epsilon=1e-5, rescaling=rescaling, qp="block").summary
    assert summary.certified and summary.dual - 1e-6 <= optimum <= summary.primal + 1e-6 <= optimum + 1e-3


def test_a_batch_search_that_declines_leaves_it_to_the_lattice():
    examples, declining = toy.examples(4), plugin(decode_batch=lambda: None, marginals_batch=lambda: None)
    alone, layered = (
        svmstruct.learn(examples, [toy.on_lattice(), *top], learner="crf", l2=1) for top in ([], [declining])
    )
    xs = [x for x, _ in examples]
    assert np.array_equal(layered.w, alone.w) and layered.predict(xs) == alone.predict(xs)


def test_sums_beyond_the_range_of_floats(models):
    """A chain of nodes, each with three ways to reach it."""
    rows = [(node, node - 1, -1, label, 0) for node in range(1000) for label in range(3)]
    model, x = with_random_weights(models["costs"], 0, 0), toy.Problem(np.ones((1000, 2)), np.array(rows))
    assert model._structure.log_partition(model.w, x) == pytest.approx(1000 * np.log(3))
    assert model.marginals(x)["node"][:, :3] == pytest.approx(1 / 3)


def test_the_marginal_likelihood_is_that_of_a_list_of_outputs():
    examples, options = toy.examples(6), {"learner": "crf", "l2": 1, "tolerance": 1e-7}
    common = {"hidden": lambda: "guessed"}
    listed = plugin(psi=toy.psi, outputs=lambda x: toy.outputs(x), loss=hiding_loss, **common)
    found, expected = (
        svmstruct.learn(examples, one, **options).summary for one in (toy.on_lattice(HIDING, **common), listed)
    )
    assert found.primal == pytest.approx(expected.primal, rel=1e-5)
    assert found.converged and not found.certified and found.gap is None


def with_arcs(change):
    return {"arcs": lambda x: toy.listed(len(x.features), change(x.arcs))}


def changed(row, column, value):
    def change(arcs):
        arcs = arcs.copy()
        arcs[row, column] = value
        return arcs

    return with_arcs(change)


def line_of(text):
    lines, first = inspect.getsourcelines(toy.listed)
    return first + next(number for number, line in enumerate(lines) if text in line)


@pytest.mark.parametrize(
    ("hooks", "line", "cause"),
    [
        (changed(0, 3, 4), "g.start", r"the index \[0, 4\] is outside the shape"),
        (changed(0, 4, -1), "g.start", r"the index \[-1\] is outside the shape \[3\]"),
        (with_arcs(lambda arcs: np.vstack([arcs, arcs[:1]])), "g.start", "the arc is out of order"),
        (with_arcs(lambda arcs: arcs[:, :4]), "arcs[k, 4]", "index 4 is out of bounds"),
        ({"arcs": lambda x: toy.listed(len(x.features) + 1, x.arcs)}, "g.kind", "the shape must have as many cells"),
    ],
)
def test_a_fault_in_the_loop_names_its_line(hooks, line, cause):
    with pytest.raises(
        PluginError, match=rf"lattices.py:{line_of(line)}: in the lattice listed, {cause}.*\(example \d\)"
    ):
        svmstruct.learn(toy.examples(3, tails=1), toy.on_lattice(**hooks), C=1)


@svmstruct.lattice
def uncompilable(g, n):
    return g.nodes(len(str(object())))[0]


@pytest.mark.parametrize(
    ("hooks", "cause"),
    [
        pytest.param(
            {"arcs": lambda x: uncompilable(1)},
            "numba cannot compile the loop",
            marks=pytest.mark.skipif(os.environ.get("NUMBA_DISABLE_JIT") == "1", reason="nothing is compiled"),
        ),
        ({"arcs": lambda x: toy.listed("many", x.arcs)}, "the argument 'many'"),
        ({"arcs": lambda x: 3}, "must call one and the same"),
        (
            with_arcs(lambda arcs: arcs[arcs[:, 3] != 1]),
            "no derivation uses the cells that `chosen` gives for the gold",
        ),
    ],
)
def test_other_faults_are_named(hooks, cause):
    with pytest.raises(PluginError, match=cause):
        svmstruct.learn(toy.examples(3), toy.on_lattice(**hooks), C=1)


def test_too_many_nodes_are_refused():
    x = toy.random_problem(0)
    own = toy.on_lattice(arcs=lambda x: toy.listed(loops.LIMITS["nodes"] ** 2, x.arcs))
    with pytest.raises(InputError, match="more than the limit of 16,777,216 nodes"):
        svmstruct.learn([(x, toy.outputs(x)[0])], own, C=1)


def test_a_lattice_is_compiled_once_for_all_processes(write):
    source = (ROOT / "examples/plugins/alignment.py").read_text(encoding="utf-8")
    data = ROOT / "examples/plugins/data/cognates.train.txt"

    def learn(text):
        own = write("own.py", text)
        command = [
            sys.executable,
            "-m",
            "svmstruct",
            "learn",
            "--plugin",
            own,
            "--qp",
            "block",
            data,
            own.with_name("m"),
        ]
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout

    learn(source)
    again = learn(source)
    assert "Training converged" in again and "compiling" not in again
    assert "is outside the shape" in learn(source.replace("return node[n, m]", "return node[n, m + 1]"))


def test_other_named_tuples_keep_fields_with_the_names_of_its_methods():
    fields = namedtuple("Fields", "nodes kind cost start arc join")(*range(6))
    assert kernel(lambda f: f.nodes + f.kind + f.cost + f.start + f.arc + f.join)(fields) == 15


def test_check_finds_a_missing_and_a_doubled_derivation():
    examples, listing = toy.examples(3, tails=1), {"outputs": lambda x: toy.outputs(x)}
    assert_conforms(toy.on_lattice(**listing), examples, rounds=2)
    doubled = check(toy.on_lattice(**with_arcs(lambda arcs: np.vstack([arcs, arcs[-1:]]))), examples, rounds=2)
    assert "two derivations give one output" in str(doubled)
    missing = check(toy.on_lattice(**listing, **with_arcs(lambda arcs: arcs[:-1])), examples, rounds=2)
    assert "no derivation gives this output" in str(missing)
