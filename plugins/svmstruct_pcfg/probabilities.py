"""The parser as a CRF: the likelihood, and the confidence of brackets."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmstruct.blocks import Array
from svmstruct_pcfg import batches
from svmstruct_pcfg.features.scoring import score_sentence
from svmstruct_pcfg.parser import FIRST, Packed, Parser, within_limits
from svmstruct_pcfg.searches.inputs import all_spans
from svmstruct_pcfg.searches.viterbi import write_best_tree
from svmstruct_pcfg.trees import Bracket, Tree

# Rules and words only break ties between trees with the same brackets.
_TIE_BREAK = 1e-6


def add_expectations(state: Parser, w: Array, data: Packed, indices: Array, weights: Array, gradient: Array) -> float:
    with within_limits(data, indices):
        return batches.add_expectations(state.layout, w, data.arrays, indices, weights, gradient)


def add_likelihood(state: Parser, w: Array, data: Packed, indices: Array, weights: Array, gradient: Array) -> float:
    log_z = add_expectations(state, w, data, indices, weights, gradient)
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
        with within_limits(self._data, FIRST):
            self.log_z, self._brackets = batches.expected_brackets(state.layout, w, self._data.arrays, 0)

    def brackets(self) -> dict[Bracket, float]:
        """The expected count of each possible bracket: its probability, unless a unary chain can repeat its label."""
        starts, ends = all_spans(int(self._data.lengths(FIRST)[0]))
        names = self._state.grammar.names[len(self._state.grammar.tags) :]
        found = zip(*np.nonzero(self._brackets), strict=True)
        return {
            Bracket(names[label], int(starts[row]), int(ends[row])): float(self._brackets[row, label])
            for row, label in found
        }

    def fewest_wrong_brackets(self) -> Tree:
        """The grammar's tree with the fewest wrong and missed brackets in expectation: each is worth its chance − ½."""
        state, data = self._state, self._data
        faint_w = _TIE_BREAK * self._w[: state.span_table.offset]
        faint_w.flags.writeable = False  # as w is, so that CKY is compiled only once
        scores = score_sentence(state.layout._replace(has_spans=False), faint_w, data.arrays, 0)
        scores = scores._replace(spans=np.minimum(self._brackets, 1) - 0.5)
        parts = state.room(data, FIRST).parts
        size = write_best_tree(state.grammar.tables, scores, parts)
        return state.tree(data.sentences[0], parts[:size])
