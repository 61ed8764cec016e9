"""The dual of the CRF: one row for each example, a mixture of the model's distributions at earlier weights."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from svmstruct import InputError, Training
from svmstruct.blocks import LANES, Array, offsets, stretches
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
    room, count = int((shared[:, 1] + LANES).sum()), len(shared)
    for kind in kinds:
        parts, features = int(np.diff(kind.starts).max()), int(np.diff(kind.turned.starts).max())
        dense = max(kind.singles.shape[1], kind.doubles.shape[1])
        room += (2 * parts + 2 * features + dense + 2) * (kind.labels + LANES)
        count += features + 1
    place_of = np.zeros(size, np.uint32)  # which takes memory only where it is used
    return mixing.Direction(
        np.empty(room), np.empty(count, mixing.STRETCH), np.empty(0, np.uint32), np.empty(0), place_of
    )


class DualRows:
    """`gaps` has each example's last share of the gap."""

    def __init__(self, training: Training, l1: float, l2: float) -> None:
        likelihood = training.likelihood
        likelihood.number_all_names()
        self._training, self._gradients, self._shared = training, likelihood.rows, likelihood.shared
        self._weights, self._penalties = np.array(training.example_weights, np.float64), (float(l1), float(l2))

        features = self._features = likelihood.features
        firsts = offsets([kind.starts[-1] * kind.table.width for kind in features])
        self._cells = np.zeros(firsts[-1])
        self._kinds = tuple(map(_as_kind, features, np.split(self._cells, firsts[1:-1])))
        rows = np.zeros(len(self._weights), mixing.ROW)
        rows["rest_length"] = mixing.NEVER_SEEN
        self._stored = mixing.Stored(rows, np.zeros(1), np.zeros(1, np.int64))
        self._direction = _room_for_direction(self._kinds, self._shared, training.size)

    @property
    def gaps(self) -> Array:
        return self._stored.rows["gap"]

    def has_seen(self, indices: Array) -> bool:
        return bool((self._stored.rows["rest_length"][indices] != mixing.NEVER_SEEN).all())

    def entropy(self) -> float:
        """The dual without its penalty."""
        return float((self._stored.rows["entropy"] * self._weights).sum())

    def step(self, indices: Array, sums: Array, w: Array) -> bool:
        """Find these examples' rows at w, and mix each in as far as raises the dual most.

        That moves `sums`, and w with them. Without L1 they are one array. Both end in `LANES` spare zeros.
        Returns False if a row has other positions than its example's last one, and so cannot be mixed with it.
        """
        new = self._gradients(w[:-LANES], indices)
        if new is None:
            return False
        self._make_room(len(new.rest[1]), new.shared.size, len(w) - LANES)
        tables = tuple(table.reshape(-1) for table in new.tables) or (self._cells,)
        rows = self._kinds, self._stored, self._direction, self._shared, self._weights, self._penalties
        found = indices, new.entropies, tables, new.shared, new.rest, np.zeros(len(tables), np.int64)
        return mixing.mix(*rows, sums, w, *found)

    def add_rows(self, zeros: Array) -> None:
        """Add what the rows make of `sums`, which is −Σ weight · g / μ₂."""
        factors, rows, rest = -self._weights / self._penalties[1], self._stored.rows, self._stored.rest
        for features, kind in zip(self._features, self._kinds, strict=True):
            cells = kind.cells.reshape(kind.starts[-1], kind.labels) * np.repeat(factors, np.diff(kind.starts))[:, None]
            features.add_counts(zeros, np.arange(len(rows)), cells)
        shared, origin = stretches(self._shared[:, 0], self._shared.sum(axis=1)), np.zeros(self._training.size)
        for index in np.flatnonzero(rows["rest_length"] > 0).tolist():
            start, length = rows["rest_start"][index], rows["rest_length"][index]
            positions = shared
            if length > len(shared):  # the positions of the others are not stored, but are the same at every w
                positions = np.concatenate([self._rest_positions(origin, index), shared])
            np.add.at(zeros, positions, factors[index] * rest[start : start + length])

    def _rest_positions(self, w: Array, index: int) -> Array:
        found = self._gradients(w, np.array([index]))
        assert found is not None
        return found.rest[1]

    def _make_room(self, entries: int, shared: int, size: int) -> None:
        """For rows with so many numbers beside their tables. In a shard, a named Ψ grows by the others' names."""
        if size > len(self._direction.place_of):
            self._direction = self._direction._replace(place_of=np.zeros(size, np.uint32))
        rest, needed = self._stored.rest, int(self._stored.rest_used[0]) + entries + shared
        if needed > len(rest):
            rest.resize(needed * 9 // 8, refcheck=False)  # with zeros, and without a second copy
        if entries > len(self._direction.values):
            room = 2 * entries
            self._direction = self._direction._replace(positions=np.empty(room, np.uint32), values=np.empty(room))

    def save(self) -> dict[str, Any]:
        stored = self._stored
        rest = stored.rest[: stored.rest_used[0]].copy()
        return {"rows": stored.rows.view(np.uint8), "cells": self._cells, "rest": rest}

    def restore(self, saved: dict[str, Any]) -> None:
        """The inverse of `save`, checking all that the kernels take on trust."""
        rows, rest = saved["rows"].view(mixing.ROW).reshape(len(self._weights)).copy(), np.array(saved["rest"], float)
        seen = rows[rows["rest_length"] != mixing.NEVER_SEEN]
        starts, lengths = seen["rest_start"], seen["rest_length"]
        if rest.ndim != 1 or not ((starts >= 0) & (lengths >= 0) & (starts <= len(rest) - lengths)).all():
            raise InputError("its rows are inconsistent")
        self._cells[:] = saved["cells"].reshape(len(self._cells))
        self._stored = self._stored._replace(rows=rows, rest=rest, rest_used=np.array([len(rest)]))
