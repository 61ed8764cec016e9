"""The decoders on plain arrays, against enumeration."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.special import logsumexp

from svmstruct import UsageError
from svmstruct_chain import ChainSearch, best_path, forward_backward, k_best_paths
from svmstruct_pcfg import best_tree


@pytest.mark.parametrize("per_position", [False, True])
@given(st.integers(0, 10**6), st.integers(1, 4), st.sampled_from([1, 2, 3, 9]))
def test_chains(per_position, seed, length, tags):
    random = np.random.default_rng(seed)
    emissions, transitions, (start, stop) = (random.normal(size=(rows, tags)) for rows in (length, tags, 2))
    if per_position:
        transitions = random.normal(size=(length - 1, tags, tags))
    transitions[..., 1:, 0] = -np.inf
    steps = np.broadcast_to(transitions, (length - 1, tags, tags))
    paths = np.array(list(itertools.product(range(tags), repeat=length)))
    scores = emissions[range(length), paths].sum(1) + steps[np.arange(length - 1), paths[:, :-1], paths[:, 1:]].sum(1)
    scores += start[paths[:, 0]] + stop[paths[:, -1]]
    path, score = best_path(emissions, transitions, start, stop)
    assert path.tolist() == paths[scores.argmax()].tolist() and score == pytest.approx(scores.max())
    assert k_best_paths(emissions, transitions, 5, start, stop)[1] == pytest.approx(
        sorted(scores[scores > -np.inf])[::-1][:5]
    )
    log_z, marginals, pairs = forward_backward(emissions, transitions, start, stop)
    assert log_z == pytest.approx(logsumexp(scores)) and pairs.sum(axis=2) == pytest.approx(marginals[:-1])
    assert marginals[-1, 0] == pytest.approx(np.exp(scores - log_z)[paths[:, -1] == 0].sum())


@pytest.mark.parametrize(("emissions", "transitions"), [((3, 2), (3, 2, 2)), ((3, 2), (1, 2, 2)), ((0, 2), (2, 2))])
def test_shapes_that_do_not_fit_are_refused(emissions, transitions):
    with pytest.raises(UsageError, match="must be"):
        best_path(np.zeros(emissions), np.zeros(transitions))


def test_a_block_is_refused_a_list_of_no_paths():
    block = SimpleNamespace(scores={"token": np.zeros((3, 2)), "step": np.zeros(4)}, starts={"token": np.array([0, 3])})
    with pytest.raises(UsageError, match="k must be at least 1"):
        ChainSearch().k_best_batch(block, 0)


@given(st.integers(0, 10**6), st.integers(1, 4))
def test_trees(seed, length):
    random = np.random.default_rng(seed)
    tokens, rules, spans = (random.normal(size=shape) for shape in [(length, 2), (2, 2, 2), (length, length + 1, 2)])
    for scores in (tokens, rules, spans):
        scores[random.random(scores.shape) < 0.1] = -np.inf

    def trees(symbol, i, j):
        if j == i + 1:
            yield tokens[i, symbol] + spans[i, j, symbol], [(symbol, i, j)]
        for k, left, right in itertools.product(range(i + 1, j), range(2), range(2)):
            for (a, first), (b, second) in itertools.product(trees(left, i, k), trees(right, k, j)):
                yield a + b + rules[symbol, left, right] + spans[i, j, symbol], [(symbol, i, j), *first, *second]

    score, nodes = max(trees(1, 0, length))
    assert best_tree(tokens, rules, spans, root=1) == (nodes if score > -np.inf else [], pytest.approx(score))
