"""The confidence of a CRF's brackets."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmstruct.blocks import Array
from svmstruct_pcfg.batches import NO_TREES, Scored, best_trees
from svmstruct_pcfg.searches.inputs import all_spans
from svmstruct_pcfg.state import PcfgState
from svmstruct_pcfg.trees import Bracket, Tree

# Rules and words only break ties between trees with the same brackets.
_TIE_BREAK = 1e-6


class BracketChances:
    """The distribution over one sentence's trees."""

    def __init__(self, state: PcfgState, w: Array, x: Any) -> None:
        (block,) = state.layout.blocks(w, state.batch([(x, None)]), 1)
        (self.log_z,), tables = state.marginals(block)
        self._state, self._sentence, self._brackets = state, block.data.sentences[0], tables["span"]
        self._scores = state.scored(block).scores

    def brackets(self) -> dict[Bracket, float]:
        """The expected count of each possible bracket: its probability, unless a unary chain can repeat its label."""
        starts, ends = all_spans(len(self._scores.tags))
        names = self._state.grammar.names[len(self._state.grammar.tags) :]
        found = zip(*np.nonzero(self._brackets), strict=True)
        return {
            Bracket(names[label], int(starts[row]), int(ends[row])): float(self._brackets[row, label])
            for row, label in found
        }

    def fewest_wrong_brackets(self) -> Tree:
        """The grammar's tree with the fewest wrong and missed brackets in expectation: each is worth its chance − ½."""
        rules, tags, _ = self._scores
        gains = np.minimum(self._brackets, 1) - 0.5
        scored = Scored.of(self._state.grammar.tables, [len(tags)], _TIE_BREAK * rules, _TIE_BREAK * tags, gains)
        found, _ = best_trees(scored, NO_TREES, False)
        return self._state.tree(self._sentence, found.parts_of(0))
