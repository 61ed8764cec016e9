"""Hidden variables: the outputs that stand in for the data's in one round of the alternation (Yu and Joachims 2009).

The packed data keeps the y that it came with. Δ ignores what is hidden, so the most violated output is the same for
any imputation, and its row only needs a correction: δΨ(imputed, y′) = δΨ(y, y′) − δΨ(y, imputed).
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import Array, SparseRows
from svmstruct.base.errors import InputError, TrainingError
from svmstruct.engine.row_arithmetic import subtract_rows
from svmstruct.features.cells import name_what_exists
from svmstruct.training.context import Training

_EXAMPLES_AT_ONCE = 2048
_ROUNDING = 1e-9


class Proposal(NamedTuple):
    """New `corrections`, their `changes` from the present ones, and how much more each imputed output then scores."""

    corrections: SparseRows
    changes: SparseRows
    gains: Array


def _where(takes_new: Array, new: SparseRows, old: SparseRows) -> SparseRows:
    rows = np.arange(len(old))
    return SparseRows.concatenate([old, new]).take(np.where(takes_new, len(old) + rows, rows))


class Imputations:
    """`corrections` has δΨ(y, imputed) for each example, by reference where the plugin allows it."""

    def __init__(self, training: Training) -> None:
        self._training, self._parts = training, training.oracle.parts
        self._all = np.arange(len(training.examples))
        self.corrections = self._empty_rows = SparseRows.from_lengths(np.zeros(len(self._all)), [])
        self.rounds = 1

    def corrected(self, differences: SparseRows, members: Array, w: Array) -> SparseRows:
        return subtract_rows(differences, self.corrections, members, self._parts.size)

    def at(self, w: Array, members: Array) -> SparseRows:
        found = self._training.oracle.imputations(w, members)
        if found.losses.any():
            example, loss = members[found.losses.argmax()] + 1, found.losses.max()
            raise TrainingError(
                f"example {example}: the output of impute has the loss {loss:g}; it must keep what is observed of y, "
                "and Δ must ignore what is hidden"
            )
        return found.differences

    def propose(self, w: Array) -> Proposal:
        """Impute at w. An output is replaced only by one that scores higher."""
        found, gains = [], []
        for members in np.array_split(self._all, -(-len(self._all) // _EXAMPLES_AT_ONCE)):
            found.append(self.at(w, members))
            w = self._training.pad(w)
            changes = self._parts.written_out(self.corrected(found[-1], members, w), members)
            gains.append(-np.bincount(changes.row_numbers(), changes.values * w[changes.indices], len(members)))
        gain = np.concatenate(gains)
        is_better = gain > _ROUNDING
        corrections = _where(is_better, SparseRows.concatenate(found), self.corrections)
        changes = _where(is_better, self.corrected(corrections, self._all, w), self._empty_rows)
        return Proposal(corrections, changes, np.where(is_better, gain, 0.0))

    def save(self) -> dict[str, Any]:
        return {"corrections": self.corrections.arrays, "rounds": self.rounds}

    def restore(self, saved: dict[str, Any]) -> None:
        starts, indices, values = saved["corrections"]
        rows = SparseRows(np.array(starts, np.int64), np.array(indices, np.uint32), np.array(values, np.float64))
        is_sound = len(rows) == len(self._all) and rows.is_sound()
        cell_counts = self._parts.cell_counts(self._all)
        if not is_sound or not name_what_exists(rows.starts, rows.indices, self._training.size, cell_counts):
            raise InputError("its imputed outputs are inconsistent")
        self.corrections, self.rounds = rows, int(saved["rounds"])


class MovingImputations(Imputations):
    """Where the data has no first guess: each row is taken against the imputation at the w that found the row."""

    def corrected(self, differences: SparseRows, members: Array, w: Array) -> SparseRows:
        return subtract_rows(differences, self.at(w, members), np.arange(len(members)), self._parts.size)
