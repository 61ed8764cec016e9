"""The confidence of a CRF's brackets."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmstruct.blocks import Array
from svmstruct_pcfg.batches import scores_of
from svmstruct_pcfg.parser import Parser
from svmstruct_pcfg.searches.inputs import PART, Scores, all_spans
from svmstruct_pcfg.searches.viterbi import write_best_tree
from svmstruct_pcfg.trees import Bracket, Tree

# Rules and words only break ties between trees with the same brackets.
_TIE_BREAK = 1e-6


class BracketChances:
    """The distribution over one sentence's trees."""

    def __init__(self, state: Parser, w: Array, x: Any) -> None:
        (block,) = state.layout.blocks(w, state.batch([(x, None)]), 1)
        (self.log_z,), tables = state.marginals(block)
        self._state, self._sentence, self._brackets = state, block.data.sentences[0], tables["span"]
        self._scores = scores_of(state.scored(block), 0)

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
        state, (rules, tags, _) = self._state, self._scores
        faint_rules = _TIE_BREAK * rules
        faint_rules.flags.writeable = False  # as a model's are, so that CKY is compiled only once
        scores = Scores(faint_rules, _TIE_BREAK * tags, np.minimum(self._brackets, 1) - 0.5)
        parts = np.empty(state.most_parts(len(tags)), PART)
        return state.tree(self._sentence, parts[: write_best_tree(state.grammar.tables, scores, parts)])
