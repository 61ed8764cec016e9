"""The ready searches share one interface. Each is tested against a list of all its outputs."""

import itertools

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.special import logsumexp, softmax

from svmstruct_chain import ChainSearch
from svmstruct_graph import GraphSearch
from svmstruct_pcfg import TreeSearch
from svmstruct_spanning import SpanningSearch

# Each case gives a search, the shapes of its scores, and for each output the (array, cell)s that it uses.


def chain(n):
    cells = {
        y: [*((0, cell) for cell in enumerate(y)), *((1, pair) for pair in itertools.pairwise(y))]
        for y in itertools.product(range(3), repeat=n)
    }
    return ChainSearch(), [(n, 3), (3, 3)], cells


def graph(n):
    edges = list(itertools.combinations(range(n), 2))
    cells = {
        y: [*((0, cell) for cell in enumerate(y)), *((1, (e, y[a], y[b])) for e, (a, b) in enumerate(edges))]
        for y in itertools.product(range(2), repeat=n)
    }
    return GraphSearch(n, edges, 2), [(n, 2), (len(edges), 2, 2)], cells


def spanning(n):
    def reaches_root(heads, node):
        for _ in heads:
            node = node and heads[node - 1]
        return node == 0

    lists = itertools.product(range(n + 1), repeat=n)
    trees = [heads for heads in lists if heads.count(0) == 1 and all(reaches_root(heads, k + 1) for k in range(n))]
    cells = {heads: [(0, (head, node)) for node, head in enumerate(heads, 1)] for heads in trees}
    return SpanningSearch(single_root=True), [(n + 1, n + 1)], cells


def tree(n):
    def below(symbol, start, end):
        node, span = (symbol, start, end), (2, (start, end, symbol))
        if end == start + 1:
            yield (node,), [span, (0, (start, symbol))]
        for middle, left, right in itertools.product(range(start + 1, end), range(2), range(2)):
            for (first, some), (second, more) in itertools.product(
                below(left, start, middle), below(right, middle, end)
            ):
                yield (node, *first, *second), [span, (1, (symbol, left, right)), *some, *more]

    return TreeSearch(root=1), [(n, 2), (2, 2, 2), (n, n + 1, 2)], dict(below(1, 0, n))


@pytest.mark.parametrize("case", [chain, graph, spanning, tree])
@given(seed=st.integers(0, 10**6), n=st.integers(1, 4), forbids=st.booleans())
def test_best_k_best_and_marginals_agree_with_enumeration(case, seed, n, forbids):
    (search, shapes, cells), random = case(n), np.random.default_rng(seed)
    scores = [random.normal(size=shape) for shape in shapes]
    kept = list(cells.values())[seed % len(cells)]
    for number, table in enumerate(scores):
        for cell in np.ndindex(table.shape):
            if forbids and random.random() < 0.2 and (number, cell) not in kept:
                table[cell] = -np.inf
    totals = {y: sum(scores[number][cell] for number, cell in used) for y, used in cells.items()}
    ranked = sorted((total for total in totals.values() if total > -np.inf), reverse=True)

    best = search.best(*scores)
    assert best.excess == 0 and totals[tuple(best.output)] == pytest.approx(ranked[0])
    listed = search.k_best(*scores, k=6)
    assert len({tuple(y) for y, _ in listed}) == len(listed)
    assert [score for _, score in listed] == pytest.approx(ranked[:6])
    assert [totals[tuple(y)] for y, _ in listed] == pytest.approx(ranked[:6])

    expected = [np.zeros(shape) for shape in shapes]
    for used, probability in zip(cells.values(), softmax(list(totals.values())), strict=True):
        for number, cell in used:
            expected[number][cell] += probability
    log_z, *counts = search.marginals(*scores)
    assert log_z == pytest.approx(logsumexp(ranked))
    for found, right in zip(counts, expected, strict=True):
        assert found == pytest.approx(right, abs=1e-9)


def test_message_passing_keeps_to_what_is_allowed():
    edges, random = list(itertools.combinations(range(30), 2)), np.random.default_rng(0)
    search, unary = GraphSearch(30, edges, 3), random.normal(size=(30, 3))
    is_forbidden = np.arange(3) == unary.argmax(axis=1)[:, None]
    unary[is_forbidden] = -np.inf
    labels, excess = search.best(unary, np.zeros((len(edges), 3, 3)))
    assert not search.is_exact and labels.tolist() == unary.argmax(axis=1).tolist() and excess < 1e-6
