"""A chain as a CRF: the likelihood, marginals and confidences."""

from __future__ import annotations

import math
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct.blocks import Array, SparseRows
from svmstruct_chain import lattice, psi, simple_sums, sums, viterbi
from svmstruct_chain.chains import Chains, Packed, Tags
from svmstruct_chain.frequent import Split

_WORTH_SPREADING = 200
_SPLITTING = threading.Lock()


class Marginals(NamedTuple):
    """`tags[t][tag]`, and `pairs[t][tag, next tag]` for the tokens t and t + 1."""

    tags: list[dict[Any, float]]
    pairs: list[dict[tuple[Any, Any], float]]


def add_likelihood(state: Chains, w: Array, data: Packed, indices: Array, weights: Array, gradient: Array) -> float:
    state.check_chart(int(data.lengths(indices).max()), 4, "forward-backward on")
    total, layout = 0.0, state.layout
    if state.is_simple(data):
        total, indices = _add_simple(state, w, data, indices, weights, gradient)
    if len(indices):
        total += sums.add_expectations(layout, w, data.tokens, indices, weights, gradient)
        total -= psi.subtract_golds(layout, w, data.tokens, data.golds, indices, weights, gradient)
    return total


def _add_simple(
    state: Chains, w: Array, data: Packed, indices: Array, weights: Array, gradient: Array
) -> tuple[float, Array]:
    emission, rows = state.tables.emission, SparseRows(*data.tokens.features)
    split = Split.none(emission.width, rows)
    if len(emission.starts) and len(indices) >= _WORTH_SPREADING:
        with _SPLITTING:
            split = data.derived.get("split") or data.derived.setdefault("split", Split.of(emission, rows))
    own_w, own_gradient = np.zeros((2, split.table.end))
    own_w[split.cells] = w[split.positions]
    own_w.flags.writeable = False
    tokens = data.tokens._replace(features=split.rare.arrays)
    frequent = split.table.arrays, split.frequent.arrays, own_w, own_gradient
    result = simple_sums.add_likelihood(
        state.layout, w, tokens, data.golds, indices, weights, gradient, frequent, split.listed.arrays
    )
    gradient[split.positions] += own_gradient[split.cells]
    return result


def expectation(state: Chains, w: Array, data: Packed) -> tuple[float, Array]:
    expected = np.zeros(state.size)
    return sums.add_expectations(state.layout, w, data.tokens, np.arange(1), np.ones(1), expected), expected


def support(state: Chains, data: Packed, indices: Array) -> Array:
    (emission, edge, runs), tokens = state.tables, data.tokens
    bounds = tokens.starts[indices], tokens.starts[indices + 1]
    parts = emission.positions(tokens.features, *bounds), edge.positions(tokens.edges, *bounds)
    return np.concatenate([*parts, np.arange(runs.offset, runs.end)])


class Posterior:
    """The distribution over one sequence's tags. Those here are the searched tags, which `ner` may write otherwise."""

    def __init__(self, state: Chains, w: Array, x: Any) -> None:
        self._state, self._w, self._tokens = state, w, state.pack([(x, None)]).tokens
        self._scores = lattice.emission_scores(state.layout, w, self._tokens, 0)
        state.check_chart(len(self._scores), 4, "forward-backward on")
        self._lattice = lattice.new_lattice(state.layout, w, self._scores, 0)
        self.tags: Array = np.zeros(self._scores.shape)
        self.log_z = sums.tag_marginals(state.layout, w, self._tokens, self._lattice, self.tags, np.zeros((0, 0, 0)))

    def marginals(self) -> Marginals:
        (length, count), names = self.tags.shape, self._state.tags.shown()
        pairs = np.zeros((max(length - 1, 0), count, count))
        sums.tag_marginals(self._state.layout, self._w, self._tokens, self._lattice, np.zeros(self.tags.shape), pairs)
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

    def of_event(self, choices: Mapping[int, Sequence[int]]) -> float:
        """The probability that each of these tokens has one of its listed tags."""
        layout, scores = self._state.layout._replace(beam=0), self._scores.copy()
        for token, listed in choices.items():
            scores[token, np.isin(np.arange(scores.shape[1]), listed, invert=True)] = -np.inf
        narrowed = lattice.new_lattice(layout, self._w, scores, 0)
        log_z = sums.forward(layout, self._w, self._tokens, narrowed, lattice.new_workspace(self._state.layout))[0]
        return math.exp(min(log_z - self.log_z, 0.0))

    def most_right_tags(self) -> Tags:
        """The legal sequence whose marginals have the largest sum."""
        layout, path = self._state.layout._replace(order=0, beam=0), np.empty(len(self.tags), np.int32)
        tokens = self._tokens._replace(edges=(np.zeros(1, np.int64), *self._tokens.edges[1:]))
        found = lattice.new_lattice(layout, self._w, np.where(np.isfinite(self._scores), self.tags, -np.inf), 0)
        viterbi.best_path(layout, self._w, tokens, found, lattice.new_workspace(layout), path)
        return self._state.named(path)


def _summed(names: Sequence[Any], values: Sequence[float]) -> dict[Any, float]:
    sums = dict.fromkeys(names, 0.0)
    for name, value in zip(names, values, strict=True):
        sums[name] += value
    return sums
