"""A chain's marginals and confidences."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct import Block
from svmstruct.blocks import Array
from svmstruct_chain.arcs import new_arc_scorer
from svmstruct_chain.chains import Chains, Tags
from svmstruct_chain.lattice import new_lattice
from svmstruct_chain.search import CELLS_FOR_SUMS
from svmstruct_chain.searches import forward_backward, viterbi
from svmstruct_chain.steps import Steps

_NO_PAIRS = np.zeros((0, 0, 0))


class Marginals(NamedTuple):
    """`tags[t][tag]`, and `pairs[t][tag, next tag]` for the tokens t and t + 1."""

    tags: list[dict[Any, float]]
    pairs: list[dict[tuple[Any, Any], float]]


class Posterior:
    """The distribution over one sequence's tags. Those here are the searched tags, which `ner` may write otherwise."""

    def __init__(self, state: Chains, w: Array, x: Any) -> None:
        (block,) = state.scored(w, [(x, None)])
        self._find(state, block, state.search.steps(block), 0)

    @classmethod
    def of_each(cls, state: Chains, w: Array, xs: Sequence[Any]) -> Iterator[Posterior]:
        """It is quicker to find the features of many sequences at once."""
        for block in state.scored(w, [(x, None) for x in xs]):
            steps = state.search.steps(block)
            for k in range(len(block)):
                posterior = cls.__new__(cls)
                posterior._find(state, block, steps, k)
                yield posterior

    def _find(self, state: Chains, block: Block, steps: Steps, k: int) -> None:
        first, stop = block.starts["token"][k : k + 2].tolist()
        state.search.check_chart(stop - first, CELLS_FOR_SUMS, "forward-backward on")
        self._state, self._scores = state, block.scores["token"][first:stop]
        self._lattice = new_lattice(steps, self._scores, first)  # which leaves −∞ outside the beam in the scores
        self._scorer = new_arc_scorer(steps)
        self._chart = forward_backward.forward(self._scorer, self._lattice)
        self.log_z = self._chart.log_z
        self.tags: Array = np.zeros(self._scores.shape)
        self._of_states = forward_backward.marginals(self._scorer, self._lattice, self._chart, self.tags, _NO_PAIRS)

    def marginals(self) -> Marginals:
        length, count = self.tags.shape
        pairs = np.zeros((max(length - 1, 0), count, count))
        forward_backward.marginals(self._scorer, self._lattice, self._chart, np.zeros(self.tags.shape), pairs)
        names = self._state.tags.shown()
        pair_names = [(first, second) for first in names for second in names]
        return Marginals(
            [_summed(names, row) for row in self.tags.tolist()],
            [_summed(pair_names, matrix.ravel().tolist()) for matrix in pairs],
        )

    def of_tags(self, y: Sequence[Any]) -> list[float]:
        """The marginal of each token's tag, which is 0 for a tag that training never saw."""
        names = np.array(self._state.tags.shown(), object)
        numbers = self._state.tags.numbers(self._state.tags.inward(y))
        return [
            0.0 if tag < 0 else min(float(row[names == names[tag]].sum()), 1.0)
            for row, tag in zip(self.tags, numbers, strict=True)
        ]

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
        probability = forward_backward.event(self._scorer, self._lattice, self._chart, self._of_states, first, listed)
        return min(float(probability), 1.0)

    def most_right_tags(self) -> Tags:
        """The legal sequence whose marginals have the largest sum."""
        # Order 0 without edges leaves no score on an arc, and keeps only the rule of which pairs are legal.
        rules, runs, (edge_starts, pairs, edge_scores) = self._scorer.steps
        steps = Steps(rules._replace(order=0, beam=0), runs, (np.zeros_like(edge_starts), pairs, edge_scores))
        scores = np.where(np.isfinite(self._scores), self.tags, -np.inf)
        path = np.empty(len(scores), np.int32)
        viterbi.best_path(new_arc_scorer(steps), new_lattice(steps, scores, 0), path)
        return self._state.named(path)


def _summed(names: Sequence[Any], values: Sequence[float]) -> dict[Any, float]:
    sums = dict.fromkeys(names, 0.0)
    for name, value in zip(names, values, strict=True):
        sums[name] += value
    return sums
