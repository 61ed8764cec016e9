"""The parser as a CRF: the likelihood, and the confidence of brackets."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmstruct.blocks import Array, PairTable, SparseRows
from svmstruct_pcfg import search, sums
from svmstruct_pcfg.parser import FIRST, Packed, Parser, within_limits
from svmstruct_pcfg.trees import Bracket, Tree

# Rules and words only break ties between trees with the same brackets.
_TIE_BREAK = 1e-6


def add_expectations(
    state: Parser, w: Array, data: Packed, indices: Array, weights: Array, gradient: Array
) -> tuple[float, Array]:
    with within_limits(data, indices):
        return sums.add_expectations(state.layout, w, data.arrays, indices, weights, gradient)


def add_likelihood(state: Parser, w: Array, data: Packed, indices: Array, weights: Array, gradient: Array) -> float:
    log_z, _ = add_expectations(state, w, data, indices, weights, gradient)
    gold = state.gold_psi(data, indices)
    values = gold.explicit_values() * weights[indices][gold.row_numbers()]
    np.subtract.at(gradient, gold.indices, values)
    return log_z - float((values * w[gold.indices]).sum())


def support(state: Parser, data: Packed, indices: Array) -> Array:
    starts = data.arrays.span_starts
    spans = state.span_table.positions(data.arrays.spans, starts[indices], starts[indices + 1])
    return np.concatenate([np.arange(state.span_table.offset), spans])


class Posterior:
    """The distribution over one sentence's trees."""

    def __init__(self, state: Parser, w: Array, x: Any) -> None:
        self._state, self._w, self._data = state, w, state.pack([(x, None)])
        self.log_z, self._brackets = add_expectations(state, w, self._data, FIRST, np.ones(1), np.empty(0))

    def brackets(self) -> dict[Bracket, float]:
        """The expected count of each possible bracket: its probability, unless a unary chain can repeat its label."""
        lasts, starts = np.tril_indices(int(self._data.lengths(FIRST)[0]))
        names = self._state.grammar.names[len(self._state.grammar.tags) :]
        found = zip(*np.nonzero(self._brackets), strict=True)
        return {
            Bracket(names[label], int(starts[row]), int(lasts[row]) + 1): float(self._brackets[row, label])
            for row, label in found
        }

    def fewest_wrong_brackets(self) -> Tree:
        """The grammar's tree with the fewest wrong and missed brackets in expectation: each is worth its chance − ½."""
        state, (spans, labels) = self._state, self._brackets.shape
        table = PairTable.full(state.span_table.offset, spans, labels)
        w = np.concatenate([_TIE_BREAK * self._w[: table.offset], np.minimum(self._brackets, 1).ravel() - 0.5])
        w.flags.writeable = False
        data = self._data.arrays._replace(spans=SparseRows.from_lengths(np.ones(spans), np.arange(spans)).arrays)
        starts, parts, _ = found = state.room(self._data, FIRST)
        search.best_trees(state.layout._replace(spans=table.arrays), w, data, FIRST, False, found)
        return state.tree(self._data.sentences[0], parts[: starts[1]])
