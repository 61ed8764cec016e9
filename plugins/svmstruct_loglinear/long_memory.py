"""The memory of L-BFGS for few weights, where it can be long and exact.

Raw measurements have offsets and move together. No scaling of single weights undoes that, but a long memory learns it.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from svmstruct.blocks import Array
from svmstruct_loglinear.vectors import dot

_PAIRS = 100


class LongMemory:
    """The last steps s and changes y of the gradient, oldest first. With L1, weights held at 0 are left out."""

    def __init__(self, scaling: Array, has_l1: bool) -> None:
        self._scaling, self._has_l1 = scaling, has_l1
        self._pairs: list[Array] = []

    def clear(self) -> bool:
        """Forget everything, and say whether there was anything."""
        had_pairs, self._pairs = bool(self._pairs), []
        return had_pairs

    def add(self, old: tuple[Array, Array], new: tuple[Array, Array], steepest: Array) -> None:
        self._pairs = [*self._pairs[1 - _PAIRS :], np.subtract(new, old)]

    def direction(self, w: Array, steepest: Array, out: Array) -> bool:
        """Put the inverse Hessian times `steepest` into `out`, if anything is known of it."""
        free = (w != 0) | (steepest != 0) | (not self._has_l1)
        while self._two_loops(free, steepest, out):
            # The line search keeps such a weight at 0, so the others must not count on its moving.
            blocked = free & (w == 0) & (out * steepest <= 0)
            if not (self._has_l1 and blocked.any()):
                return True
            free &= ~blocked
        return False

    def _two_loops(self, free: Array, steepest: Array, out: Array) -> bool:
        # A step that moved a weight which is now held says nothing exact about the others, but is near enough.
        restricted = [pair * free for pair in self._pairs]
        pairs = [(step, change, product) for step, change in restricted if (product := dot(step, change)) > 1e-300]
        if not pairs:
            return False
        np.multiply(steepest, free, out=out)
        shares = []
        for step, change, product in reversed(pairs):
            shares.append(dot(step, out) / product)
            out -= shares[-1] * change
        _, change, product = pairs[-1]
        out *= self._scaling * (product / max(dot(change, change * self._scaling), 1e-300))
        for (step, change, product), share in zip(pairs, reversed(shares), strict=True):
            out += (share - dot(change, out) / product) * step
        return bool(np.isfinite(out).all())

    def save(self) -> dict[str, Any]:
        return {"pairs": self._pairs}

    def restore(self, saved: dict[str, Any]) -> None:
        self._pairs = [np.array(pair, np.float64).reshape(2, len(self._scaling)) for pair in saved["pairs"]]
