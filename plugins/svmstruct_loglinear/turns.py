"""Whose turn it is in the dual ascent: examples with larger gaps come more often."""

from __future__ import annotations

import math

import numpy as np

from svmstruct.blocks import Array

# This share of the turns goes round evenly, since a gap that was small may have grown.
_EVEN_SHARE = 0.2
# A gap is noisy, so an example keeps this share of its last priority.
_MEMORY = 0.3


class Turns:
    """Each example earns credit by its priority, and a whole credit buys a turn.

    Random draws would leave some examples unvisited for many passes, and those then hold most of the gap.
    """

    def __init__(self, takes_part: Array, random: np.random.Generator) -> None:
        self._even = takes_part / max(takes_part.sum(), 1)
        self._credits, self._priorities = random.random(len(takes_part)), np.zeros(len(takes_part))

    def note(self, examples: Array, gaps: Array) -> None:
        self._priorities[examples] = np.maximum(gaps, _MEMORY * self._priorities[examples])

    def next_examples(self, turns: int) -> Array:
        """About this many examples, in order and with repeats."""
        total = self._priorities.sum()
        by_priority = self._priorities / total if 0 < total < math.inf else self._even
        self._credits += turns * (_EVEN_SHARE * self._even + (1 - _EVEN_SHARE) * by_priority)
        bought = self._credits.astype(np.int64)
        self._credits -= bought
        return np.repeat(np.arange(len(bought)), bought)

    def save(self) -> list[Array]:
        return [self._credits, self._priorities]

    def restore(self, saved: list[Array]) -> None:
        self._credits[:], self._priorities[:] = saved
