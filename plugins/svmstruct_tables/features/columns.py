"""The features of a column of numbers, dates or categories."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, FeatureIndex, SparseRows, check_types, commonest_first, known_entries


@dataclass
class Numbers:
    """Two features: the value in standard deviations from the training mean, and whether it is missing."""

    mean: float
    deviation: float
    size = 2

    @classmethod
    def fit(cls, values: Array) -> Self:
        present = values[~np.isnan(values)]
        peak = float(np.abs(present).max()) or 1.0  # keeps the squares of huge values finite
        shrunk = present / peak
        deviation = float(shrunk.std()) * peak
        return cls(mean=float(shrunk.mean()) * peak, deviation=deviation or peak)

    def encode(self, values: Array) -> SparseRows:
        missing = np.isnan(values)
        scaled = np.where(missing, 1.0, values / self.deviation - self.mean / self.deviation)
        return SparseRows(np.arange(len(values) + 1), missing.astype(np.uint32), scaled)

    def name(self, feature: int) -> str:
        return "<missing>" if feature else ""

    def save(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Self:
        check_types(saved, mean=float, deviation=float)
        column = cls(**saved)
        if not (math.isfinite(column.mean) and 0 < column.deviation < math.inf):
            raise InputError("the scale of one of its columns is damaged")
        return column


class Dates(Numbers):
    """Dates as the numbers of their days."""


class Categories(FeatureIndex):
    """A binary feature for each value of the training data, the empty one included."""

    @classmethod
    def fit(cls, cells: Sequence[str]) -> tuple[Categories, SparseRows]:
        as_met = cls(cells)
        names, rows = commonest_first(as_met.names, as_met.encode(cells))
        return cls(names), rows

    @property
    def size(self) -> int:
        return len(self)

    def encode(self, cells: Sequence[str]) -> SparseRows:
        return known_entries(np.arange(len(cells) + 1), self.numbers(cells))

    def name(self, feature: int) -> str:
        return str(self.names[feature]) or "<missing>"

    def save(self) -> dict[str, Any]:
        return {"values": self.names}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Categories:
        check_types(saved, values=list[str])
        return cls(saved["values"])
