"""log Z, marginals and gradients of every bundled structure, against enumeration and finite differences."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given, strategies as st
from scipy.special import logsumexp, softmax

import svmstruct
from helpers import tag_schemes, treebanks
from helpers.reference import chain_problem, class_problem, tag_sequences, with_random_weights
from svmstruct.blocks import exponentiate
from svmstruct.structure.shard import Shard
from svmstruct_ner import entities

CRF = {"learner": "crf", "max_passes": 1}
seeds = st.integers(0, 10**6)


def distribution(model, x, y, outputs):
    """Each output's probability by enumeration, having checked log Z and the gradient against it."""
    outputs, structure, w = list(outputs), model._structure, np.array(model.w)
    scores = [model.score(x, output) for output in outputs]
    assert structure.log_partition(model.w, x) == pytest.approx(logsumexp(scores))
    assert model.probability(x, y) == pytest.approx(softmax(scores)[outputs.index(y)], rel=1e-6)

    def dense(vector):
        return np.bincount(vector.indices, vector.values, len(w))

    expected = sum(p * dense(structure.psi(x, output)) for p, output in zip(softmax(scores), outputs, strict=True))
    assert dense(structure.expectation(model.w, x)[1]) == pytest.approx(expected, abs=1e-7)

    def likelihood(at):
        at.flags.writeable = False
        return Shard(structure, [(x, y)]).likelihood(at, np.arange(1), np.array([2.0]))

    (value, gradient), step = likelihood(w), np.random.default_rng(0).normal(0, 1e-5, len(w))
    assert value == pytest.approx(2 * (logsumexp(scores) - model.score(x, y)), abs=1e-7)
    assert gradient == pytest.approx(2 * (expected - dense(structure.psi(x, y))), abs=1e-7)
    assert (likelihood(w + step)[0] - likelihood(w - step)[0]) / 2 == pytest.approx(gradient @ step, abs=1e-9)
    support = Shard(structure, [(x, y)]).pack().support(np.arange(1))
    assert set(np.flatnonzero(gradient)) <= set(support) and len(set(support)) == len(support)
    return dict(zip(outputs, softmax(scores), strict=True))


def chance(probabilities, event):
    return pytest.approx(sum(p * event(y) for y, p in probabilities.items()), abs=1e-7)


@given(st.lists(st.floats(-800, 0) | st.just(-np.inf), max_size=20))
def test_the_vectorised_exponential(numbers):
    array = np.array([*numbers, 5.0])
    exponentiate(array, len(numbers))
    assert array == pytest.approx([*np.exp(numbers), 5.0], rel=1e-14, abs=1e-300)


@given(seeds, st.sampled_from(["multiclass", "taxonomy"]), st.sampled_from(["all", "seen"]))
def test_classes(seed, plugin, pairs):
    labels = ["a/x", "a/y", "a", "b/z"]
    examples = [(x * (x > 0), y) for x, y in class_problem(seed, 8, classes=labels)]
    model = with_random_weights(svmstruct.learn(examples, plugin, pairs=pairs, **CRF), seed)
    assert model.marginals(examples[0][0]) == pytest.approx(distribution(model, *examples[0], labels))


@given(
    seeds, st.integers(0, 2), st.booleans(), st.booleans(), st.sampled_from(["all", "seen"]), st.sampled_from([1, 300])
)
def test_chains(seed, order, boundary, edges, pairs, scale):
    examples = chain_problem(seed, count=2)
    options = {"order": order, "boundary": boundary, "edge_features": edges and order > 0, "pairs": pairs}
    model = with_random_weights(svmstruct.learn(examples, "chain", **options, **CRF), seed, scale)
    x, y = examples[1]
    probabilities, marginals = distribution(model, x, y, tag_sequences("abc")(x)), model.marginals(x)
    for t, row in enumerate(marginals.tags):
        assert row == {tag: chance(probabilities, lambda y, t=t, tag=tag: y[t] == tag) for tag in "abc"}
    for t, row in enumerate(marginals.pairs):
        assert all(
            p == chance(probabilities, lambda y, t=t, pair=pair: y[t : t + 2] == pair) for pair, p in row.items()
        )
    assert model._structure.predict_by_marginals(model.w, x) == tuple(max(row, key=row.get) for row in marginals.tags)


@given(seeds, st.sampled_from(["iob2", "bioes", "plain"]), st.sampled_from(["iob2", "bioes"]), st.integers(0, 2))
def test_entities(seed, name, inner, order):
    assume((name, inner) != ("bioes", "iob2"))
    examples = [(list("abcod"), tag_schemes.WRITTEN[name].split())]
    model = with_random_weights(svmstruct.learn(examples, "ner", inner_scheme=inner, order=order, **CRF), seed, 0.15)
    legal, x, scheme = tag_schemes.legal_sequences(name, 3), list("bod"), model.state.tags.scheme
    probabilities = distribution(model, x, legal[seed % len(legal)], legal)
    assert all(
        p == chance(probabilities, lambda y, tag=tag: y[1] == tag) for tag, p in model.marginals(x).tags[1].items()
    )
    for entity in entities(model, x):
        span = entity.type, entity.tokens.start, entity.tokens.stop
        assert entity.confidence == chance(probabilities, lambda y, span=span: span in scheme.spans(y))
    assert model._structure.predict_by_marginals(model.w, x) in legal


@given(seeds, st.sampled_from([0.1, 1, 3, 30, 300]), st.booleans())
def test_scaled_sums_equal_those_in_logarithms(seed, scale, boundary):
    words, tags = list("abcod") * 8, tag_schemes.WRITTEN["iob2"].split() * 8
    templates = ["word[0]", "tag[-1] word[0]", "tag[-1] word[1]"]
    model = svmstruct.learn([(words, tags)], "ner", templates=templates, boundary=boundary, **CRF)
    model = with_random_weights(model, seed, scale)
    structure = model._structure
    value, gradient = Shard(structure, [(words, tags)]).likelihood(model.w, np.arange(1), np.ones(1))
    (log_z, expected), gold = structure.expectation(model.w, words), structure.psi(words, tags)
    np.add.at(gradient, gold.indices, gold.values)
    assert value == pytest.approx(log_z - model.score(words, tags), rel=1e-9, abs=1e-8)
    assert gradient == pytest.approx(np.bincount(expected.indices, expected.values, len(gradient)), abs=1e-8)


@given(seeds, st.booleans())
def test_going_feature_by_feature_changes_no_sum(seed, binary):
    """A single example is scored row by row."""
    examples = [((x > 0.5) * (1.0 if binary else x), y) for x, y in chain_problem(seed, features=8)]
    examples = [([dict(enumerate(row.tolist(), 1)) for row in x], y) for x, y in examples]
    model = with_random_weights(svmstruct.learn(examples, "chain", pairs="seen", **CRF), seed)
    order, weights = np.arange(len(examples))[::-1].copy(), np.arange(1.0, len(examples) + 1)
    shard = Shard(model._structure, examples)
    value, gradient = shard.likelihood(model.w, order, weights)
    assume(shard.pack().kinds["token"].features.turned is not None)
    alone = [
        Shard(model._structure, [example]).likelihood(model.w, np.arange(1), weights[[k]])
        for k, example in enumerate(examples)
    ]
    assert value == pytest.approx(sum(own for own, _ in alone))
    assert gradient == pytest.approx(sum(own for _, own in alone), abs=1e-9)


@given(seeds, st.sampled_from(["rules", "spans"]), st.booleans())
def test_trees(seed, features, lexical):
    bank = treebanks.random_bank(seed)
    trees, model = treebanks.train(bank, features=features, lexical=lexical, **CRF)
    model, tree = with_random_weights(model, seed, 0.3), max(trees, key=lambda tree: len(tree.words))
    outputs = treebanks.all_trees(bank, tree, lexical)
    assume(len(outputs) < 300)
    probabilities, marginals = distribution(model, tree.sentence, tree, outputs), model.marginals(tree.sentence)
    assert all(p == chance(probabilities, lambda y, one=one: Counter(y.brackets)[one]) for one, p in marginals.items())

    def worth(y):
        return sum(min(marginals[bracket], 1) - 0.5 for bracket in y.brackets[1:])

    assert worth(model._structure.predict_by_marginals(model.w, tree.sentence)) == pytest.approx(
        max(map(worth, outputs)), abs=1e-4
    )


@pytest.mark.parametrize("length", [1, 100_000])
@pytest.mark.parametrize("scale", [1, 1e6])
def test_extreme_scores_and_lengths_give_proper_marginals(length, scale):
    model = with_random_weights(svmstruct.learn(chain_problem(), "chain", **CRF), 0, scale)
    x = np.random.default_rng(0).normal(size=(length, 3))
    tags = np.array([list(row.values()) for row in model.marginals(x).tags])
    assert np.isfinite(tags).all() and np.allclose(tags.sum(axis=1), 1)
    value, gradient = Shard(model._structure, [(x, "a" * length)]).likelihood(model.w, np.arange(1), np.ones(1))
    assert np.isfinite(gradient).all() and value == pytest.approx(
        model._log_partition(x) - model.score(x, "a" * length), abs=1e-6, rel=1e-9
    )
