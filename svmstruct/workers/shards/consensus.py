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
from svmstruct.compiled.decorators import borrowing_kernel, inlined_kernel, signed, unsigned
from svmstruct.compiled.lanes import LANES, choose, load, prefetch, prefetch_stretch, splat, store, total
from svmstruct.structure.parts.blocks import Packed

# Short ranges even out the work, since the commonest features come first.
_RANGE = 32
_AHEAD = 8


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


def features_in(packed: Packed, examples: Array, copy: Array, base: Array) -> Array:
    """Booleans for the features of `bounds_of_parts`: whether these examples may have moved a copy from its base."""
    marks = [np.empty(0, bool)]
    for kind in packed.kinds.values():
        if kind.is_shared:
            place = slice(kind.table.offset, kind.table.end)
            marks.append(copy[place] != (base[place] if len(base) else 0))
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


@inlined_kernel
def _ask_ahead(bounds: Array, places: Array, features: Array, k: int, weights: Array) -> None:
    """The features that a round touches lie far apart, and waiting for each would take most of the time."""
    if k + 2 * _AHEAD < len(features) and len(weights):
        prefetch(places, features[k + 2 * _AHEAD])
        feature = signed(features[k + _AHEAD])
        length = min(bounds[feature + 1] - bounds[feature], 4 * LANES)
        prefetch_stretch(weights, places[feature], places[feature] + length)


@borrowing_kernel
def _take_back(bounds: Array, candidates: Array, copy: Array, base: Array, change: Change) -> tuple[int, int]:
    """Put copy − base into `change` for the candidates that differ, and set copy = base. An empty base stands for 0.

    Returns how many features and values there are.
    """
    count = at = 0
    for k in range(len(candidates)):
        _ask_ahead(bounds, bounds, candidates, k, copy)
        _ask_ahead(bounds, bounds, candidates, k, base)
        feature = candidates[k]
        first, length = bounds[feature], bounds[feature + 1] - bounds[feature]
        sizes = splat(0.0)
        for done in range(0, length, LANES):
            before = load(base, first + done, length - done) if len(base) else splat(0.0)
            difference = load(copy, first + done, length - done) - before
            store(change.values, at + done, length - done, difference)
            sizes = sizes + choose(difference, splat(0.0), difference, splat(0.0) - difference)
        if total(sizes) != 0:
            for done in range(0, length, LANES):
                before = load(base, first + done, length - done) if len(base) else splat(0.0)
                store(copy, first + done, length - done, before)
            change.features[count] = feature
            count, at = count + 1, at + length
    return count, at


@borrowing_kernel
def _spread(bounds: Array, change: Change, places: Array, target: Array, adds: bool) -> None:
    """Add or write each feature's values to `target`, from `places[feature]`."""
    at = 0
    for k in range(len(change.features)):
        _ask_ahead(bounds, places, change.features, k, target)
        feature = signed(change.features[k])
        first, length = places[feature], bounds[feature + 1] - bounds[feature]
        for done in range(0, length, LANES):
            values = load(change.values, at + done, length - done)
            if adds:
                values = values + load(target, first + done, length - done)
            store(target, first + done, length - done, values)
        at += length


@borrowing_kernel
def _update(bounds: Array, summed: Change, counts: Array, shrinkage: float, u: Array, w: Array) -> None:
    """The rule above, with Δ in `summed`, which gets the new w in its place."""
    at, low, high = 0, splat(-shrinkage), splat(shrinkage)
    for k in range(len(summed.features)):
        _ask_ahead(bounds, bounds, summed.features, k, u)
        _ask_ahead(bounds, bounds, summed.features, k, w)
        feature = signed(summed.features[k])
        first, length = bounds[feature], bounds[feature + 1] - bounds[feature]
        m, share = splat(float(counts[feature])), splat(1 / (1.0 + counts[feature]))
        for done in range(0, length, LANES):
            delta = load(summed.values, at + done, length - done)
            sums = load(u, first + done, length - done) + delta
            store(u, first + done, length - done, sums)
            pulled = m * load(w, first + done, length - done) + sums + delta
            shrunk = pulled - choose(pulled, high, high, choose(low, pulled, low, pulled))
            store(summed.values, at + done, length - done, shrunk * share)
        at += length


@borrowing_kernel
def _measure(bounds: Array, ranges: Array, shrinkage: float, u: Array, w: Array, squares: Array) -> None:
    """squares [range, 2] = ‖soft(u)‖² and ‖w − soft(u)‖²."""
    for k in range(len(ranges)):
        first, stop = bounds[ranges[k] * _RANGE], bounds[min((ranges[k] + 1) * _RANGE, len(bounds) - 1)]
        length = distance = 0.0
        for place in range(unsigned(first), unsigned(stop)):
            shrunk = u[place] - min(max(u[place], -shrinkage), shrinkage)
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
        room = Change(np.empty(len(candidates), np.uint32), np.empty(self.lengths[candidates].sum()))
        owners, changes = self.owners[candidates], []
        for owner in range(self.hosts):
            own = candidates if self.hosts == 1 else candidates[owners == owner]
            features, values = _take_back(self.bounds, own, copy, base, room)
            changes.append(Change(room.features[:features], room.values[:values]))
            room = Change(room.features[features:], room.values[values:])
        return changes

    def summed(self, changes: Sequence[Change], also: Array | bool = False) -> tuple[Change, Array]:
        """The sum of the changes in their order, and how many have each feature. It `also` has these, as zeros."""
        counts = np.zeros(len(self.lengths), np.int32)
        for change in changes:
            counts[change.features] += 1
        features = np.flatnonzero((counts > 0) | also)
        places = offsets(self.lengths[features])
        self._places[features] = places[:-1]
        summed = Change(features.astype(np.uint32), np.zeros(places[-1]))
        for change in changes:
            _spread(self.bounds, change.aligned(), self._places, summed.values, True)
        return summed, counts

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
        merged, counts = self._features.summed(changes, also=self._is_unsettled)
        _update(self._features.bounds, merged, counts, self.shrinkage, self.u, self.w)
        self._is_unsettled = counts > 0
        return merged

    def set_sums(self, summed: Change) -> None:
        self.u.fill(0)
        self._features.write(summed, self.u)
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
