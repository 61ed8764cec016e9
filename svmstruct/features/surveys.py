"""Fitting on training data that lies with other processes.

A fit then gets a `Sample`. What must be complete, such as the labels and the features, it takes from `surveyed` or
`counted`, which go through all the data. With an ordinary list, they go through that.
"""

from __future__ import annotations

import functools
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from svmstruct.base.arrays import Array, Example

T = TypeVar("T")
Survey = Callable[[Callable[[Any], Any]], Iterable[Any]]


class Sample(list[Any]):
    """Some of `total` items. `survey(work)` gives the work's result for each shard of them all."""

    def __init__(self, items: Iterable[Any], total: int, survey: Survey) -> None:
        super().__init__(items)
        self.total, self.survey = total, survey


def mapped(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """The function's value for each item. Of a sample, that is a sample again."""
    values = list(map(function, items))
    if not isinstance(items, Sample):
        return values
    return Sample(values, items.total, lambda work: items.survey(functools.partial(_on_values, function, work)))


def inputs_and_outputs(examples: Sequence[Example]) -> tuple[list[Any], list[Any]]:
    return mapped(operator.itemgetter(0), examples), mapped(operator.itemgetter(1), examples)


def _on_values(function: Callable[[Any], Any], work: Callable[[Any], Any], items: Sequence[Any]) -> Any:
    return work(list(map(function, items)))


def surveyed(work: Callable[[Any], T], items: Sequence[Any]) -> Iterable[T]:
    """The work's result for each shard of the data. It may run in another process, and must change nothing."""
    return items.survey(work) if isinstance(items, Sample) else [work(items)]


def counted(keys_of: Callable[[Any], Iterable[Any]], items: Sequence[Any]) -> Counter[Any]:
    """How often each key occurs in all the data. `keys_of` takes a list of items, and gives keys or their counts."""
    counts = Counter[Any]()
    for own in surveyed(lambda some: Counter(keys_of(some)), items):
        counts.update(own)
    return counts


def pooled_moments(counts: Array, means: Array, deviations: Array) -> tuple[Array, Array]:
    """The mean and the standard deviation of a whole, from those of its parts along the first axis."""
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    units = np.maximum(np.abs(means), deviations).max(axis=0)  # in which no square overflows
    units = np.where(units > 0, units, 1.0)
    means, deviations = means / units, deviations / units
    mean = means[0] + (shares * (means - means[0])).sum(axis=0)  # which is exact for a constant
    return mean * units, np.sqrt((shares * (deviations**2 + (means - mean) ** 2)).sum(axis=0)) * units
