"""The dual of the CRF: one row for each example, a mixture of the model's distributions at earlier weights."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmstruct import InputError, Training
from svmstruct.blocks import LANES, Array, offsets
from svmstruct_loglinear import mixing
from svmstruct_loglinear.by_feature import by_feature

_MOST_NUMBERS = 2**28


def are_cheap(training: Training) -> bool:
    """Whether the rows take at most 2 GB, and a step not far longer than the plugin's own work.

    Each step moves all shared weights, which is cheap while they are about as many as the pairs of two labels.
    """
    likelihood = training.likelihood
    labels = likelihood.parts.kinds["labels"].max(initial=0)
    has_few_shared = likelihood.shared[:, 1].sum() <= 2 * (labels + 1) ** 2
    return bool(has_few_shared and len(training.examples) * likelihood.row_length() <= _MOST_NUMBERS)


class DualRows:
    """`w` follows from the rows, and `step` changes it in place. `gaps` has each example's last share of the gap."""

    def __init__(self, training: Training, l1: float, l2: float) -> None:
        training.likelihood.number_all_names()
        parts, weights, size = training.likelihood.parts, training.example_weights, training.size
        self._parts, self._weights = parts, np.array(weights, np.float64)
        self._gradients, self._shared = training.likelihood.rows, training.likelihood.shared
        self._penalties = float(l1), float(l2)
        self.w = np.zeros(size)
        self._sums = np.zeros(size) if l1 else self.w
        self._turned = by_feature(parts, int(parts.rows[1].max(initial=0)) + 1)
        first_cells = offsets(parts.starts[:, -1] * parts.kinds["labels"])
        rows = np.zeros(len(weights), mixing.ROW)
        rows["rest_length"] = mixing.NEVER_SEEN
        self._stored = mixing.Stored(rows, np.zeros(first_cells[-1]), first_cells, np.zeros(1), np.zeros(1, np.int64))
        self._direction = self._room_for_direction()

    def _room_for_direction(self) -> mixing.Direction:
        kinds, distinct = self._parts.kinds, np.diff(self._turned.starts).max(axis=1, initial=0)
        most = int(((distinct + kinds["dense_features"]) * (kinds["labels"] + LANES)).sum())
        stretches = int(distinct.sum()) + len(kinds) + len(self._shared)
        self._most_from_parts = most
        return mixing.Direction(
            table=np.empty(int(self._parts.cell_counts().max(initial=0))),
            buffer=np.empty(most + self._shared[:, 1].sum()),
            stretches=np.empty((stretches, 2), np.int64),
            lengths=np.empty(stretches, np.int64),
            positions=np.empty(most, np.uint32),
            values=np.empty(most),
            place_of=np.zeros(len(self.w), np.uint32),  # which takes memory only where it is used
        )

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
        if len(new.tables) == 1:  # the usual case, which needs no copy
            cells, next_cells = new.tables[0].reshape(-1), np.zeros(2, np.int64)
        else:
            cells = np.concatenate([np.empty(0), *new.tables], axis=None)
            next_cells = offsets([table.size for table in new.tables])
        found = mixing.Found(indices, new.entropies, cells, next_cells, self._shared, new.shared, new.rest)
        rows = self._parts, self._turned, self._stored, found, self._direction
        return mixing.mix(*rows, self._weights, self._penalties, self._sums, self.w)

    def _make_room(self, entries: int, shared: int) -> None:
        """For rows with so many numbers beside their tables."""
        rest, needed = self._stored.rest, int(self._stored.rest_used[0]) + entries + shared
        if needed > len(rest):
            rest.resize(needed * 9 // 8, refcheck=False)  # with zeros, and without a second copy
        if self._most_from_parts + entries > len(self._direction.values):
            room = self._most_from_parts + 2 * entries
            self._direction = self._direction._replace(positions=np.empty(room, np.uint32), values=np.empty(room))

    def save(self) -> dict[str, Any]:
        stored = self._stored
        rest = stored.rest[: stored.rest_used[0]].copy()
        return {"rows": stored.rows.view(np.uint8), "cells": stored.cells, "rest": rest, "sums": self._sums}

    def restore(self, saved: dict[str, Any]) -> None:
        """The inverse of `save`, checking all that the kernels take on trust."""
        rows, rest = saved["rows"].view(mixing.ROW).reshape(len(self._weights)).copy(), np.array(saved["rest"], float)
        seen = rows[rows["rest_length"] != mixing.NEVER_SEEN]
        starts, lengths = seen["rest_start"], seen["rest_length"]
        if rest.ndim != 1 or not ((starts >= 0) & (lengths >= 0) & (starts <= len(rest) - lengths)).all():
            raise InputError("its rows are inconsistent")
        self._stored.cells[:] = saved["cells"].reshape(len(self._stored.cells))
        self._stored = self._stored._replace(rows=rows, rest=rest, rest_used=np.array([len(rest)]))
        self._sums[:] = saved["sums"].reshape(len(self.w))
        shrinkage = self._penalties[0] / self._penalties[1]
        self.w[:] = self._sums - np.clip(self._sums, -shrinkage, shrinkage)
