"""The dual of the CRF: one row for each example, a mixture of the model's distributions at earlier weights."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from svmstruct import InputError, Training
from svmstruct.blocks import LANES, Array, offsets
from svmstruct_loglinear import mixing

_MOST_NUMBERS = 2**28


def are_cheap(training: Training) -> bool:
    """Whether the rows take at most 2 GB, and a step not far longer than the plugin's own work.

    Each step moves all shared weights, which is cheap while they are about as many as the pairs of two labels.
    """
    likelihood = training.likelihood
    labels = max((kind.table.width for kind in likelihood.features), default=0)
    has_few_shared = likelihood.shared[:, 1].sum() <= 2 * (labels + 1) ** 2
    return bool(has_few_shared and len(training.examples) * likelihood.row_length() <= _MOST_NUMBERS)


def _as_kind(features: Any, cells: Array) -> mixing.Kind:
    table, dense = features.table, features.dense
    singles = dense if dense.dtype == np.float32 else np.empty((0, 0), np.float32)
    doubles = dense if dense.dtype == np.float64 else np.empty((0, 0))
    sparse = table.offset, table.is_full, table.columns, features.by_feature()
    return mixing.Kind(features.starts, table.width, *sparse, features.dense_offset, singles, doubles, cells)


def _room_for_direction(kinds: Sequence[mixing.Kind], shared: Array, size: int) -> mixing.Direction:
    room, stretches = int((shared[:, 1] + LANES).sum()), len(shared)
    for kind in kinds:
        parts, features = int(np.diff(kind.starts).max()), int(np.diff(kind.turned.starts).max())
        dense = max(kind.singles.shape[1], kind.doubles.shape[1])
        room += (2 * parts + 2 * features + dense + 2) * (kind.labels + LANES)
        stretches += features + 1
    place_of = np.zeros(size, np.uint32)  # which takes memory only where it is used
    return mixing.Direction(
        np.empty(room), np.empty(stretches, mixing.STRETCH), np.empty(0, np.uint32), np.empty(0), place_of
    )


class DualRows:
    """`w` follows from the rows, and `step` changes it in place. `gaps` has each example's last share of the gap."""

    def __init__(self, training: Training, l1: float, l2: float) -> None:
        likelihood = training.likelihood
        likelihood.number_all_names()
        self._gradients, self._shared, size = likelihood.rows, likelihood.shared, training.size
        self._weights, self._penalties = np.array(training.example_weights, np.float64), (float(l1), float(l2))
        self._padded_w = np.zeros(size + LANES)
        self._padded_sums = np.zeros(size + LANES) if l1 else self._padded_w
        self.w, self._sums = self._padded_w[:size], self._padded_sums[:size]

        features = likelihood.features
        firsts = offsets([kind.starts[-1] * kind.table.width for kind in features])
        self._cells = np.zeros(firsts[-1])
        self._kinds = tuple(map(_as_kind, features, np.split(self._cells, firsts[1:-1])))
        rows = np.zeros(len(self._weights), mixing.ROW)
        rows["rest_length"] = mixing.NEVER_SEEN
        self._stored = mixing.Stored(rows, np.zeros(1), np.zeros(1, np.int64))
        self._direction = _room_for_direction(self._kinds, self._shared, size)

    @property
    def gaps(self) -> Array:
        return self._stored.rows["gap"]

    def dual(self) -> float:
        """A lower bound on the optimum."""
        entropy = float((self._stored.rows["entropy"] * self._weights).sum())
        return entropy - self._penalties[1] / 2 * float(np.einsum("i,i", self.w, self.w))

    def step(self, indices: Array) -> bool:
        """Find these examples' rows at the present w, and mix each in as far as raises the dual most.

        Returns False if a row has other positions than its example's last one, and so cannot be mixed with it.
        """
        new = self._gradients(self.w, indices)
        if new is None:
            return False
        self._make_room(len(new.rest[1]), new.shared.size)
        tables = tuple(table.reshape(-1) for table in new.tables) or (self._cells,)
        rows = self._kinds, self._stored, self._direction, self._shared, self._weights, self._penalties
        found = indices, new.entropies, tables, new.shared, new.rest, np.zeros(len(tables), np.int64)
        return mixing.mix(*rows, self._padded_sums, self._padded_w, *found)

    def _make_room(self, entries: int, shared: int) -> None:
        """For rows with so many numbers beside their tables."""
        rest, needed = self._stored.rest, int(self._stored.rest_used[0]) + entries + shared
        if needed > len(rest):
            rest.resize(needed * 9 // 8, refcheck=False)  # with zeros, and without a second copy
        if entries > len(self._direction.values):
            room = 2 * entries
            self._direction = self._direction._replace(positions=np.empty(room, np.uint32), values=np.empty(room))

    def save(self) -> dict[str, Any]:
        stored = self._stored
        rest = stored.rest[: stored.rest_used[0]].copy()
        return {"rows": stored.rows.view(np.uint8), "cells": self._cells, "rest": rest, "sums": self._sums}

    def restore(self, saved: dict[str, Any]) -> None:
        """The inverse of `save`, checking all that the kernels take on trust."""
        rows, rest = saved["rows"].view(mixing.ROW).reshape(len(self._weights)).copy(), np.array(saved["rest"], float)
        seen = rows[rows["rest_length"] != mixing.NEVER_SEEN]
        starts, lengths = seen["rest_start"], seen["rest_length"]
        if rest.ndim != 1 or not ((starts >= 0) & (lengths >= 0) & (starts <= len(rest) - lengths)).all():
            raise InputError("its rows are inconsistent")
        self._cells[:] = saved["cells"].reshape(len(self._cells))
        self._stored = self._stored._replace(rows=rows, rest=rest, rest_used=np.array([len(rest)]))
        self._sums[:] = saved["sums"].reshape(len(self.w))
        shrinkage = self._penalties[0] / self._penalties[1]
        self.w[:] = self._sums - np.clip(self._sums, -shrinkage, shrinkage)
