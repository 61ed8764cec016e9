"""Δ for tag sequences."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array


@dataclass
class TagLoss:
    """The number of wrong tags to some power, or 0/1 for the whole sequence. A subclass may set other token costs."""

    name: str
    exponent: float = field(default=1.0, kw_only=True)

    @property
    def unit(self) -> float:
        """What a token cost of 1 adds to Δ. Costs are whole, so that slack rescaling can search by their sum."""
        return 1.0

    def matrix(self) -> Array:
        """Token costs [gold, tag], or an empty matrix if every wrong tag costs 1."""
        return np.empty((0, 0), np.int64)

    def __call__(self, y: Sequence[Any], y_hat: Sequence[Any]) -> float:
        if len(y) != len(y_hat):
            raise InputError(f"{len(y)} tags cannot be compared with {len(y_hat)}")
        wrong = sum(map(operator.ne, y, y_hat))
        if self.name == "zero-one":
            return 1.0 if wrong > 0 else 0.0
        return float(wrong**self.exponent)
