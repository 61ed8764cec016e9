"""The SVM with development data: the result is the w of the pass that scored best there."""

from __future__ import annotations

import math
from typing import Any

from svmstruct.base.arrays import Array
from svmstruct.base.errors import InputError
from svmstruct.io.archive import pack_weights, unpack_weights
from svmstruct.training.development import Development


class BestPass:
    """`w` is packed, and `since` is the pass that first reached its `rank`."""

    def __init__(self, development: Development) -> None:
        self.development = development
        self.w: dict[str, Any] | None = None
        self.rank, self.since = math.inf, 0
        self.figures: dict[str, Any] = {}

    def offer(self, w: Array, iteration: int) -> bool:
        """Keep w unless an earlier one scored better, and say whether it was kept."""
        self.development.measure(w)
        if self.development.rank > self.rank:
            return False
        if self.development.rank < self.rank:
            self.since = iteration
        self.w, self.rank, self.figures = pack_weights(w), self.development.rank, self.development.figures
        return True

    def stop_reason(self, iteration: int) -> str | None:
        return self.development.stop_reason(iteration - self.since)

    def save(self) -> list[Any]:
        return [self.w, self.rank, self.since, self.figures]

    def restore(self, saved: list[Any], size: int) -> None:
        self.w, self.rank, self.since, self.figures = saved[0], float(saved[1]), int(saved[2]), dict(saved[3])
        if self.w is not None and len(unpack_weights(self.w)) > size:
            raise InputError("its state does not fit this run")
