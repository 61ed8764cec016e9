"""The searches against enumeration."""

import itertools

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.special import logsumexp

from svmstruct import InputError
from svmstruct_graph import GraphSearch
from svmstruct_graph.searches.message_passing import Adjacency, good_labels


@st.composite
def scored_graphs(draw):
    """With isolated nodes, repeated edges and edges in both directions."""
    nodes, labels = draw(st.integers(1, 7)), draw(st.integers(2, 3))
    pairs = list(itertools.permutations(range(nodes), 2))
    edges = np.array(draw(st.lists(st.sampled_from(pairs), max_size=16)) if pairs else [], int).reshape(-1, 2)
    random, scale = np.random.default_rng(draw(st.integers(0, 999))), draw(st.sampled_from([0, 0.3, 1, 300]))
    return edges, random.normal(size=(nodes, labels)), scale * random.normal(size=(len(edges), labels, labels))


def scores_of(labellings, edges, unary, pairwise):
    ys = np.atleast_2d(labellings)
    of_edges = pairwise[np.arange(len(edges)), ys[:, edges[:, 0]], ys[:, edges[:, 1]]]
    return unary[np.arange(len(unary)), ys].sum(axis=1) + of_edges.sum(axis=1)


def all_labellings(unary):
    return np.array(list(itertools.product(range(unary.shape[1]), repeat=len(unary))))


@given(scored_graphs())
def test_small_graphs_are_searched_and_summed_exactly(graph):
    edges, unary, pairwise = graph
    search, ys = GraphSearch(len(unary), edges, unary.shape[1]), all_labellings(unary)
    scores = scores_of(ys, *graph)
    found, excess = search.best(unary, pairwise)
    assert search.is_exact and excess == 0
    assert scores_of(found, *graph)[0] == pytest.approx(scores.max())

    log_z, of_nodes, of_edges = search.marginals(unary, pairwise)
    chances, indicators = np.exp(scores - logsumexp(scores)), np.eye(unary.shape[1])[ys]
    assert log_z == pytest.approx(logsumexp(scores))
    assert np.allclose(of_nodes, np.einsum("y,yna->na", chances, indicators))
    firsts, seconds = indicators[:, edges[:, 0]], indicators[:, edges[:, 1]]
    assert np.allclose(of_edges, np.einsum("y,yea,yeb->eab", chances, firsts, seconds))


@given(scored_graphs(), st.sampled_from([1, 2, 40]))
def test_message_passing_bounds_the_best_score(graph, sweeps):
    edges, unary, pairwise = graph
    found, excess = good_labels(Adjacency.of(len(unary), edges), unary, pairwise, sweeps)
    assert scores_of(found, *graph)[0] + excess >= scores_of(all_labellings(unary), *graph).max() - 1e-8


def test_message_passing_is_exact_on_a_long_chain_and_elimination_on_any_forest():
    random, nodes = np.random.default_rng(0), 5000
    unary, pairwise = random.normal(size=(nodes, 4)), random.normal(size=(nodes - 1, 4, 4))
    chain = np.column_stack([np.arange(nodes - 1), np.arange(1, nodes)])
    found, excess = good_labels(Adjacency.of(nodes, chain), unary, pairwise, 40)
    assert excess < 1e-6
    assert (found == GraphSearch(nodes, chain, 4).best(unary, pairwise)[0]).all()
    tree = np.column_stack([random.integers(np.arange(1, nodes)), np.arange(1, nodes)])
    assert GraphSearch(nodes, random.permutation(nodes)[tree], 200).is_exact


@pytest.mark.parametrize(("nodes", "labels"), [(19, 2), (12, 3)])
def test_the_stated_sizes_are_exact(nodes, labels):
    assert GraphSearch(nodes, list(itertools.combinations(range(nodes), 2)), labels).is_exact
    larger = GraphSearch(nodes + 1, list(itertools.combinations(range(nodes + 1), 2)), labels)
    assert not larger.is_exact
    with pytest.raises(InputError, match="exact sums"):
        larger.marginals(np.zeros(1), np.zeros(1))
