"""Spanning trees, against enumeration and against the Laplacian's determinant."""

import functools
import itertools

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.special import logsumexp

from svmstruct import UsageError
from svmstruct_spanning import best_spanning_tree, spanning_tree_marginals


def is_tree(heads):
    nodes = range(1, len(heads) + 1)
    for _ in heads:
        nodes = [heads[node - 1] for node in nodes if node]
    return not any(nodes)


@functools.cache
def all_trees(n, single_root):
    trees = filter(is_tree, itertools.product(range(n + 1), repeat=n))
    return np.array([heads for heads in trees if heads.count(0) == 1 or not single_root])


@pytest.mark.parametrize("single_root", [False, True])
@pytest.mark.parametrize("forbidden", [0, 0.5])
@given(st.integers(0, 10**6), st.integers(1, 5), st.sampled_from([1, 1000]), st.booleans())
def test_agrees_with_enumeration(single_root, forbidden, seed, n, scale, has_ties):
    random = np.random.default_rng(seed)
    scores = scale * random.normal(size=(n + 1, n + 1)).round(0 if has_ties else 9)
    scores[random.random(scores.shape) < forbidden] = -np.inf
    trees, dependents = all_trees(n, single_root), np.arange(1, n + 1)
    totals = scores[trees, dependents].sum(axis=1)
    heads, score = best_spanning_tree(scores, single_root)
    log_z, marginals = spanning_tree_marginals(scores, single_root)
    expected = np.zeros_like(scores)
    if totals.max() == -np.inf:
        assert (heads.tolist(), score, log_z) == ([], -np.inf, -np.inf)
    else:
        assert heads.tolist() in trees.tolist()
        assert [score, scores[heads, dependents].sum()] == pytest.approx([totals.max()] * 2)
        assert log_z == pytest.approx(logsumexp(totals))
        np.add.at(expected, (trees, dependents), np.exp(totals - logsumexp(totals))[:, None])
    assert marginals == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("single_root", [False, True])
def test_a_large_graph_has_the_tree_that_sharp_marginals_point_to(single_root):
    scores = np.random.default_rng(0).normal(size=(60, 60))
    scores += scores.T  # which makes for many cycles, and cycles of cycles
    heads, score = best_spanning_tree(scores, single_root)
    log_z, marginals = spanning_tree_marginals(1e6 * scores, single_root)
    assert is_tree(heads.tolist()) and log_z / 1e6 == pytest.approx(score)
    assert marginals.sum(axis=0)[1:] == pytest.approx(1, abs=1e-5)


def test_log_z_is_that_of_the_laplacian():
    scores = np.random.default_rng(0).normal(size=(40, 40))
    laplacian = np.diag(np.exp(scores).sum(axis=0)) - np.exp(scores)
    assert spanning_tree_marginals(scores)[0] == pytest.approx(np.linalg.slogdet(laplacian[1:, 1:])[1])


@pytest.mark.parametrize("search", [best_spanning_tree, spanning_tree_marginals])
@pytest.mark.parametrize("scores", [[1, 2], [[0]], np.zeros((3, 2)), [[0, np.nan], [0, 0]], [[0, np.inf], [0, 0]]])
def test_bad_scores_are_refused(search, scores):
    with pytest.raises(UsageError, match="scores"):
        search(scores)
