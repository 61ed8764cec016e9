"""The features of a column of numbers, dates or categories."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import (
    Array,
    FeatureIndex,
    Sample,
    SparseRows,
    check_types,
    commonest_first,
    commonest_names,
    counted,
    known_entries,
    pooled_moments,
)


def moments_of(values: Array) -> tuple[int, float, float, float]:
    """The number of values that are not missing, their mean, their deviation and their largest size."""
    values = values[~np.isnan(values)]
    if not len(values):
        return 0, 0.0, 0.0, 0.0
    peak = float(np.abs(values).max()) or 1.0  # keeps the squares of huge values finite
    shrunk = values / peak
    return len(values), float(shrunk.mean()) * peak, float(shrunk.std()) * peak, peak


@dataclass
class Numbers:
    """Two features: the value in standard deviations from the training mean, and whether it is missing."""

    mean: float
    deviation: float
    size = 2

    @classmethod
    def fit(cls, parts: Iterable[tuple[int, float, float, float]]) -> Self:
        """From the `moments_of` each part of the data."""
        moments = np.array([own for own in parts if own[0]])
        counts, means, deviations, peaks = moments.T
        mean, deviation = (means[0], deviations[0]) if len(moments) == 1 else pooled_moments(counts, means, deviations)
        return cls(mean=float(mean), deviation=float(deviation or peaks.max()))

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
        if isinstance(cells, Sample):
            categories = cls(commonest_names(counted(iter, cells)))
            return categories, categories.encode(cells)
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
