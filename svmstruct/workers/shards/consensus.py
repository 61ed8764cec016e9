"""Merging what the shards have changed, feature by feature.

Feature j has the weights `bounds[j]:bounds[j + 1]`. If m shards have changed it, by Δ in all, then
    u ← u + Δ          w ← soft(m·w + u + Δ) / (1 + m)
where soft moves a number towards 0 by the shrinkage. The hosts own the features in turn, a range at a time.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from svmstruct.base.arrays import NO_VALUES, Array, offsets
from svmstruct.compiled.decorators import borrowing_kernel, unsigned
from svmstruct.structure.parts.blocks import Packed

# Short ranges even out the work, since the commonest features come first.
_RANGE = 32


class Change(NamedTuple):
    """Some features in rising order, and the numbers for all their weights."""

    features: Array
    values: Array

    def aligned(self) -> Change:
        """As kernels take it. Dask leaves an array wherever it lay in the message."""
        return Change(*(np.require(array, requirements=["A", "W"]) for array in self))


def bounds_of_parts(packed: Packed) -> Array:
    """A feature has the weights of its row in a table. Each shared weight is a feature of its own."""
    firsts = []
    for kind in packed.kinds.values():
        table = kind.table
        if kind.is_shared:
            firsts.append(np.arange(table.offset, table.end))
        else:
            firsts.append(
                table.offset + (np.arange(table.height) * table.width if table.is_full else table.starts[:-1])
            )
    return np.concatenate([*firsts, [packed.size]], dtype=np.int64)


def features_in(packed: Packed, examples: Array) -> Array:
    """Booleans for the features of `bounds_of_parts`: whether these examples can change them."""
    marks = [np.empty(0, bool)]
    for kind in packed.kinds.values():
        if kind.is_shared:
            marks.append(np.ones(kind.table.end - kind.table.offset, bool))
            continue
        marks.append(np.zeros(kind.table.height, bool))
        parts = kind.features
        marks[-1][kind.table.height - parts.dense.shape[1] :] = True
        if len(parts.sparse):
            _mark(parts.starts, parts.sparse.starts, parts.sparse.indices, examples, marks[-1])
    return np.concatenate(marks)


@borrowing_kernel
def _mark(part_starts: Array, row_starts: Array, features: Array, examples: Array, marks: Array) -> None:
    for i in examples:
        for entry in range(unsigned(row_starts[part_starts[i]]), unsigned(row_starts[part_starts[i + 1]])):
            marks[features[entry]] = True


@borrowing_kernel
def _take_back(bounds: Array, candidates: Array, copy: Array, base: Array, change: Change) -> tuple[int, int]:
    """Put copy − base into `change` for the candidates that differ, and set copy = base. An empty base stands for 0.

    Returns how many features and values there are.
    """
    count = at = 0
    for feature in candidates:
        first, length = unsigned(bounds[feature]), unsigned(bounds[feature + 1] - bounds[feature])
        differing = 0
        for label in range(length):
            before = base[first + label] if len(base) else 0.0
            difference = copy[first + label] - before
            change.values[unsigned(at) + label], copy[first + label] = difference, before
            differing += difference != 0
        if differing:
            change.features[count] = feature
            count, at = count + 1, at + bounds[feature + 1] - bounds[feature]
    return count, at


@borrowing_kernel
def _spread(bounds: Array, change: Change, places: Array, target: Array, adds: bool) -> None:
    """Add or write each feature's values to `target`, from `places[feature]`."""
    at = unsigned(0)
    for feature in change.features:
        first, length = unsigned(places[feature]), unsigned(bounds[feature + 1] - bounds[feature])
        for label in range(length):
            target[first + label] = change.values[at + label] + (target[first + label] if adds else 0.0)
        at += length


@borrowing_kernel
def _soft(value: float, shrinkage: float) -> float:
    return value - min(max(value, -shrinkage), shrinkage)


@borrowing_kernel
def _update(bounds: Array, total: Change, counts: Array, shrinkage: float, u: Array, w: Array) -> None:
    """The rule above, with Δ in `total`, which gets the new w in its place."""
    at = unsigned(0)
    for feature in total.features:
        first, length = unsigned(bounds[feature]), unsigned(bounds[feature + 1] - bounds[feature])
        m = float(counts[feature])
        share = 1 / (1 + m)
        for label in range(length):
            delta = total.values[at + label]
            u[first + label] += delta
            total.values[at + label] = _soft(m * w[first + label] + u[first + label] + delta, shrinkage) * share
        at += length


@borrowing_kernel
def _measure(bounds: Array, ranges: Array, shrinkage: float, u: Array, w: Array, squares: Array) -> None:
    """squares [range, 2] = ‖soft(u)‖² and ‖w − soft(u)‖²."""
    for k in range(len(ranges)):
        first, stop = bounds[ranges[k] * _RANGE], bounds[min((ranges[k] + 1) * _RANGE, len(bounds) - 1)]
        length = distance = 0.0
        for place in range(unsigned(first), unsigned(stop)):
            shrunk = _soft(u[place], shrinkage)
            length += shrunk * shrunk
            distance += (w[place] - shrunk) * (w[place] - shrunk)
        squares[k, 0], squares[k, 1] = length, distance


class Features:
    """The features of w, and which of so many hosts owns each."""

    def __init__(self, bounds: Array, hosts: int) -> None:
        self.bounds, self.hosts = bounds, hosts
        self.lengths = np.diff(bounds)
        self.owners = (np.arange(len(self.lengths)) // _RANGE % hosts).astype(np.uint16)
        self._places = np.empty(len(self.lengths), np.int64)

    def take_back(self, candidates: Array, copy: Array, base: Array = NO_VALUES) -> list[Change]:
        """For each owner, how a copy differs from its base in these features. Afterwards it does not."""
        if self.hosts == 1:
            return [self._taken_back(candidates, copy, base)]
        owners = self.owners[candidates]
        candidates, cuts = candidates[np.argsort(owners, kind="stable")], offsets(np.bincount(owners, None, self.hosts))
        return [self._taken_back(candidates[cuts[owner] : cuts[owner + 1]], copy, base) for owner in range(self.hosts)]

    def _taken_back(self, candidates: Array, copy: Array, base: Array) -> Change:
        room = Change(np.empty(len(candidates), np.uint32), np.empty(self.lengths[candidates].sum()))
        features, values = _take_back(self.bounds, candidates, copy, base, room)
        return Change(room.features[:features], room.values[:values])

    def summed(self, changes: Sequence[Change], also: Array | bool = False) -> tuple[Change, Array]:
        """The sum of the changes in their order, and how many have each feature. It `also` has these, as zeros."""
        counts = np.zeros(len(self.lengths), np.int32)
        for change in changes:
            counts[change.features] += 1
        features = np.flatnonzero((counts > 0) | also)
        places = offsets(self.lengths[features])
        self._places[features] = places[:-1]
        total = Change(features.astype(np.uint32), np.zeros(places[-1]))
        for change in changes:
            _spread(self.bounds, change.aligned(), self._places, total.values, True)
        return total, counts

    def write(self, change: Change, target: Array) -> None:
        _spread(self.bounds, change.aligned(), self.bounds, target, False)


class Consensus:
    """One host's share: all of `w`, and `u` = Σ α·a / λ for the features that it owns."""

    def __init__(self, shrinkage: float) -> None:
        self.shrinkage = shrinkage
        self.w, self.u = np.zeros(0), np.zeros(0)
        self._is_unsettled = np.zeros(0, bool)  # where w may not be soft(u)

    def lay_out(self, features: Features, place: int) -> None:
        """For more features than before, or other owners."""
        self._features, self._place = features, place
        size = int(features.bounds[-1])
        self.w, self.u = (np.pad(one[:size], (0, size - len(one[:size]))) for one in (self.w, self.u))
        self._is_unsettled = features.owners == place

    def merge(self, changes: Sequence[Change]) -> Change:
        """Takes the shards' changes to our features, and returns the new w of those."""
        total, counts = self._features.summed(changes, also=self._is_unsettled)
        _update(self._features.bounds, total, counts, self.shrinkage, self.u, self.w)
        self._is_unsettled = counts > 0
        return total

    def set_sums(self, total: Change) -> None:
        self.u.fill(0)
        self._features.write(total, self.u)
        self._is_unsettled = self._features.owners == self._place

    def own_sums(self) -> Change:
        features = self._features
        return features.take_back(np.flatnonzero(features.owners == self._place), self.u.copy())[self._place]

    def squares(self) -> Array:
        """See `_measure`. Summed by ranges, they do not depend on the number of hosts."""
        features = self._features
        ranges = np.arange(self._place, -(-len(features.lengths) // _RANGE), features.hosts)
        squares = np.empty((len(ranges), 2))
        _measure(features.bounds, ranges, self.shrinkage, self.u, self.w, squares)
        return squares
