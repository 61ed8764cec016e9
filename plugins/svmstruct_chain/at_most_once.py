"""The best sequences that use each of some groups of tags at most once, by branch and bound.

Where a sequence has a group twice, any legal one lacks it before the second use, or from there on. Each branch
forbids it on one side, and is searched as usual. The branch with the best illegal sequence is split next.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from svmstruct.blocks import Array

MAX_BRANCHES = 500
Ranked = list[tuple[float, tuple[int, ...]]]  # scores with their tags, best first
Bans = tuple[tuple[int, int, int], ...]  # each a group, with the first token and the stop of a stretch that lacks it


class Unproven(tuple[Any, ...]):
    """Legal tags from a search that reached its limit, so that better ones may exist."""


class AtMostOnce:
    def __init__(self, groups: Sequence[Sequence[int]], tags: int) -> None:
        self._groups = [list(group) for group in groups]
        self._group_of = np.full(tags, -1)
        for number, group in enumerate(self._groups):
            self._group_of[group] = number

    def offenders(self, starts: Array, tags: Array) -> list[int]:
        """Those of some sequences, end to end, that use a group twice."""
        groups = self._group_of[tags]
        sequences = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        uses, counts = np.unique((sequences * len(self._groups) + groups)[groups >= 0], return_counts=True)
        return np.unique(uses[counts > 1] // len(self._groups)).tolist()

    def _repeat(self, path: Sequence[int]) -> tuple[int, Array] | None:
        """A group that is used twice, and where it is used."""
        groups = self._group_of[list(path)]
        counts = np.bincount(groups + 1, minlength=2)[1:]
        return (int(counts.argmax()), np.flatnonzero(groups == counts.argmax())) if counts.max() > 1 else None

    def search(self, scores: Array, best: Callable[[], Ranked], k: int) -> tuple[Ranked, bool]:
        """Up to k legal sequences, and whether they are proven to be the best.

        `best()` gives the k best for the tokens' `scores`, which are changed in place meanwhile.
        """
        legal: dict[tuple[int, ...], float] = {}
        illegal: list[tuple[float, int, Bans, int, Array]] = []
        numbers = itertools.count()

        def open_branch(bans: Bans) -> None:
            for score, path in self._under(bans, scores, best):
                if (repeat := self._repeat(path)) is not None:
                    heapq.heappush(illegal, (-score, next(numbers), bans, *repeat))
                    return
                legal[path] = score

        def is_settled() -> bool:
            return not illegal or (len(legal) >= k and heapq.nlargest(k, legal.values())[-1] >= -illegal[0][0])

        open_branch(())
        for _ in range(MAX_BRANCHES // 2):
            if is_settled():
                break
            _, _, bans, group, uses = heapq.heappop(illegal)
            middle = int(uses[len(uses) // 2])
            open_branch((*bans, (group, 0, middle)))
            open_branch((*bans, (group, middle, len(scores))))
        is_proven = is_settled()
        if not is_proven:
            legal.update((path, score) for score, path in self._keeping_first_uses(scores, best))
        return heapq.nlargest(k, ((score, path) for path, score in legal.items())), is_proven

    def _under(self, bans: Bans, scores: Array, best: Callable[[], Ranked]) -> Ranked:
        whole = scores.copy()
        for group, first, stop in bans:
            scores[first:stop, self._groups[group]] = -np.inf
        try:
            return [(score, path) for score, path in best() if score > -np.inf]
        finally:
            scores[:] = whole

    def _keeping_first_uses(self, scores: Array, best: Callable[[], Ranked]) -> Ranked:
        """A legal sequence in few searches, unless pins leave none."""
        bans: Bans = ()
        while ranked := self._under(bans, scores, best)[:1]:
            if (repeat := self._repeat(ranked[0][1])) is None:
                break
            group, (first, *_) = repeat
            bans = (*bans, (group, 0, first), (group, first + 1, len(scores)))
        return ranked
