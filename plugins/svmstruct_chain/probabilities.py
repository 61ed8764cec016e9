"""A chain as a CRF: the likelihood, marginals and confidences."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct import Gradients
from svmstruct.blocks import Array, SparseRows, cached_attribute
from svmstruct_chain import psi
from svmstruct_chain.arcs import new_arc_scorer
from svmstruct_chain.chains import Chains, Packed, Tags
from svmstruct_chain.expectations import add_expectations
from svmstruct_chain.first_order_likelihood import add_first_order_likelihood, first_order_gradients
from svmstruct_chain.frequency_split import FrequencySplit
from svmstruct_chain.inputs import NO_ROWS
from svmstruct_chain.lattice import new_lattice
from svmstruct_chain.layout import Tokens, emission_scores
from svmstruct_chain.searches import forward_backward, viterbi

# A batch of fewer sequences does not repay the copying of weights into the dense table of a `FrequencySplit`.
_WORTH_SPLITTING = 200
_CELLS_PER_STATE = 4


class Marginals(NamedTuple):
    """`tags[t][tag]`, and `pairs[t][tag, next tag]` for the tokens t and t + 1."""

    tags: list[dict[Any, float]]
    pairs: list[dict[tuple[Any, Any], float]]


def add_likelihood(state: Chains, w: Array, data: Packed, indices: Array, weights: Array, gradient: Array) -> float:
    """Add the gradient of the weighted negative log-likelihood of these sequences, and return its value."""
    state.check_chart(int(data.lengths(indices).max()), _CELLS_PER_STATE, "forward-backward on")
    total, remaining = 0.0, indices
    if state.is_plain_first_order(data):
        split = _frequency_split(state, data, len(indices))
        features = split.with_weights(w)
        total, remaining = add_first_order_likelihood(
            state.layout, w, data.tokens, features, data.golds, indices, weights, gradient
        )
        gradient[split.positions] += features.dense_gradient[split.cells]
    if len(remaining):
        total += add_expectations(state.layout, w, data.tokens, remaining, weights, gradient)
        total -= psi.subtract_golds(state.layout, w, data.tokens, data.golds, remaining, weights, gradient)
    return total


def gradients(state: Chains, w: Array, data: Packed, indices: Array) -> Gradients | None:
    """Only a plain first-order chain has them by reference."""
    if not state.is_plain_first_order(data):
        return None
    if "emissions" not in data.derived:  # this is called for every few sequences
        state.check_chart(int(np.diff(data.tokens.starts).max()), _CELLS_PER_STATE, "forward-backward on")
        data.derived["emissions"] = state.part_features(data)
    table = data.derived["emissions"].scores(w, indices)
    losses, entropies, rest = first_order_gradients(state.layout, w, data.tokens, data.golds, indices, table)
    return Gradients(losses, entropies, [table], SparseRows(*rest))


def _frequency_split(state: Chains, data: Packed, batch_size: int) -> FrequencySplit:
    emission, rows = state.tables.emission, SparseRows(*data.tokens.features)
    has_all_pairs = len(emission.starts) == 0
    if has_all_pairs or batch_size < _WORTH_SPLITTING:
        return FrequencySplit.unsplit(emission.width, rows)
    with data.derived.setdefault("splitting", threading.Lock()):  # a global lock could be held in a forked child
        if "split" not in data.derived:
            data.derived["split"] = FrequencySplit.of(emission, rows)
        return data.derived["split"]


def expectation(state: Chains, w: Array, data: Packed) -> tuple[float, Array]:
    """log Z and E[Ψ] of a single packed sequence."""
    expected = np.zeros(state.size)
    log_z = add_expectations(state.layout, w, data.tokens, np.arange(1), np.ones(1), expected)
    return log_z, expected


def support(state: Chains, data: Packed, indices: Array) -> Array:
    """The positions in w where these sequences can have a gradient."""
    tables, tokens = state.tables, data.tokens
    firsts, stops = tokens.starts[indices], tokens.starts[indices + 1]
    of_emissions = tables.emission.positions(tokens.features, firsts, stops)
    of_edges = tables.edge.positions(tokens.edges, firsts, stops)
    of_dense = np.arange(tokens.dense.offset, tokens.dense.end)
    return np.concatenate([of_emissions, of_dense, of_edges, np.arange(tables.runs.offset, tables.runs.end)])


class Posterior:
    """The distribution over one sequence's tags. Those here are the searched tags, which `ner` may write otherwise."""

    def __init__(self, state: Chains, w: Array, x: Any) -> None:
        self._find(state, w, state.pack([(x, None)]).tokens, 0)

    @classmethod
    def of_each(cls, state: Chains, w: Array, xs: Sequence[Any]) -> Iterator[Posterior]:
        """It is quicker to find the features of many sequences at once."""
        tokens = state.pack([(x, None) for x in xs]).tokens
        for number in range(len(xs)):
            posterior = cls.__new__(cls)
            posterior._find(state, w, tokens, number)
            yield posterior

    def _find(self, state: Chains, w: Array, tokens: Tokens, number: int) -> None:
        self._state, self._w, self._tokens, self._first = state, w, tokens, int(tokens.starts[number])
        self._scores = emission_scores(state.layout, w, tokens, number)
        state.check_chart(len(self._scores), _CELLS_PER_STATE, "forward-backward on")
        # This leaves −∞ outside the beam in the scores.
        self._lattice = new_lattice(state.layout, w, self._scores, self._first)
        self._scorer = new_arc_scorer(state.layout, w, self._tokens)
        self.tags: Array = np.zeros(self._scores.shape)
        no_pairs = np.zeros((0, 0, 0))
        self.log_z = forward_backward.marginals(self._scorer, self._lattice, self.tags, no_pairs)

    def marginals(self) -> Marginals:
        length, count = self.tags.shape
        pairs = np.zeros((max(length - 1, 0), count, count))
        forward_backward.marginals(self._scorer, self._lattice, np.zeros(self.tags.shape), pairs)
        names = self._state.tags.shown()
        pair_names = [(first, second) for first in names for second in names]
        return Marginals(
            [_summed(names, row) for row in self.tags.tolist()],
            [_summed(pair_names, matrix.ravel().tolist()) for matrix in pairs],
        )

    def of_tags(self, y: Sequence[Any]) -> list[float]:
        """The marginal of each token's tag."""
        names = np.array(self._state.tags.shown(), object)
        numbers = self._state.tags.numbers(self._state.tags.inward(y))
        return [min(float(row[names == names[tag]].sum()), 1.0) for row, tag in zip(self.tags, numbers, strict=True)]

    @cached_attribute
    def _for_events(self) -> tuple[forward_backward.Forward, Array, Array, Array]:
        """The chart, buffers for arcs, the marginals of the states, and room for a copy of those."""
        chart = forward_backward.forward(self._scorer, self._lattice)
        buffers = np.empty((2, int((self._lattice.states[:-1] * self._lattice.width[1:]).max())))
        of_states = forward_backward.state_marginals(self._scorer, self._lattice, chart, buffers)
        return chart, buffers, of_states, np.empty_like(of_states)

    def of_event(self, choices: Mapping[int, Sequence[int]]) -> float:
        """The probability that each of these tokens has one of its listed tags."""
        if not choices:
            return 1.0
        tokens = range(len(self._scores))  # which checks them, since kernels do not
        by_token = {tokens[token]: tags for token, tags in choices.items()}
        first, last = min(by_token), max(by_token)
        listed = np.ones((last + 1 - first, self._scores.shape[1]), bool)
        for token, tags in by_token.items():
            listed[token - first] = np.isin(np.arange(listed.shape[1]), tags)
        chart, buffers, of_states, copy = self._for_events
        position = last + self._lattice.depth
        at_last = slice(*self._lattice.first_state[position : position + 2])
        copy[at_last] = of_states[at_last]
        return min(float(forward_backward.event(self._scorer, self._lattice, chart, buffers, copy, first, listed)), 1.0)

    def most_right_tags(self) -> Tags:
        """The legal sequence whose marginals have the largest sum."""
        # Order 0 without edge features leaves no score on an arc, and keeps only the rule of which pairs are legal.
        layout = self._state.layout._replace(order=0, beam=0)
        scorer = new_arc_scorer(layout, self._w, self._tokens._replace(edges=NO_ROWS.arrays))
        scores = np.where(np.isfinite(self._scores), self.tags, -np.inf)
        path = np.empty(len(scores), np.int32)
        viterbi.best_path(scorer, new_lattice(layout, self._w, scores, self._first), path)
        return self._state.named(path)


def _summed(names: Sequence[Any], values: Sequence[float]) -> dict[Any, float]:
    sums = dict.fromkeys(names, 0.0)
    for name, value in zip(names, values, strict=True):
        sums[name] += value
    return sums
