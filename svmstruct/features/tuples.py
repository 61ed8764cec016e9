"""A compiled index of integer tuples, for features that combine a template with the numbers of words or tags."""

from __future__ import annotations

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.base.errors import InputError
from svmstruct.compiled.decorators import borrowing_kernel, numpy_form, signed, unsigned
from svmstruct.compiled.lanes import prefetch

_AHEAD = 8
_MIXER = 0x9E3779B97F4A7C15


class TupleIndex:
    """Numbers the rows of int32 matrices from 0, in the order in which they are added."""

    def __init__(self, keys: Array) -> None:
        """Start from distinct `keys` [number, width], which may have no rows."""
        if keys.dtype != np.int32 or keys.ndim != 2:
            raise InputError("its feature keys are not a matrix of whole numbers")
        self._keys, self._count = keys[:0].copy(), 0
        self._table = np.zeros(2, np.int32)
        self.add(keys)
        if self._count != len(keys):
            raise InputError("its feature keys repeat")

    def __len__(self) -> int:
        return self._count

    @property
    def keys(self) -> Array:
        return self._keys[: self._count]

    def add(self, keys: Array) -> Array:
        """The number of each row, adding those that are new."""
        needed = self._count + len(keys)
        if needed > len(self._keys):
            self._grow(needed + self._count)
        return self._look_up(keys, adding=True)

    def _grow(self, room: int) -> None:
        known = self.keys
        self._keys = np.empty((room, known.shape[1]), np.int32)
        self._count = 0
        # A power of two, of which at least a third stays empty.
        cells = 2 ** (room + room // 2).bit_length()
        self._table = np.zeros(cells, np.int32)
        self._look_up(known, adding=True)

    def find(self, keys: Array) -> Array:
        """The number of each row, or -1."""
        return self._look_up(keys, adding=False)

    def _look_up(self, keys: Array, adding: bool) -> Array:
        if keys.shape[1:] != self._keys.shape[1:]:
            raise InputError(f"feature keys of width {keys.shape[1:]} do not fit an index of {self._keys.shape[1:]}")
        numbers = np.empty(len(keys), np.int32)
        count = _look_up(self._table, self._keys, self._count, np.ascontiguousarray(keys, np.int32), adding, numbers)
        if adding:
            self._count = count
        return numbers


@borrowing_kernel
def _look_up(table: Array, known: Array, count: int, keys: Array, adding: bool, numbers: Array) -> int:
    """Open addressing: `table` holds 1 + the key's row in `known`, or 0. Returns the new count."""
    width, mask = keys.shape[1], len(table) - 1
    for row in range(len(keys)):  # hash each key to its first cell, which `numbers` holds until the next loop
        mixed = unsigned(0)
        for column in range(width):
            mixed = (mixed ^ unsigned(signed(keys[row, column]) & 0xFFFFFFFF)) * unsigned(_MIXER)
            mixed ^= mixed >> unsigned(29)
        numbers[row] = signed(mixed & unsigned(mask))
    for row in range(len(keys)):
        if row + 2 * _AHEAD < len(keys):
            prefetch(table, numbers[row + 2 * _AHEAD])
            prefetch(known, (table[numbers[row + _AHEAD]] - 1) * width)
        cell = signed(numbers[row])
        while table[cell]:
            column = 0
            while column < width and known[table[cell] - 1, column] == keys[row, column]:
                column += 1
            if column == width:
                break
            cell = (cell + 1) & mask
        if adding and table[cell] == 0:
            for column in range(width):
                known[count, column] = keys[row, column]
            count += 1
            table[cell] = count
        numbers[row] = table[cell] - 1
    return count


@numpy_form(_look_up)
def _look_up_in_numpy(table: Array, known: Array, count: int, keys: Array, adding: bool, numbers: Array) -> int:
    """All keys probe at once. Until the end, a new one has the number count + its row."""
    mixed = np.zeros(len(keys), np.uint64)
    for column in keys.view(np.uint32).T:
        mixed = (mixed ^ column) * unsigned(_MIXER)
        mixed ^= mixed >> unsigned(29)
    cells, waiting = (mixed & unsigned(len(table) - 1)).astype(np.int64), np.arange(len(keys))
    rows = np.concatenate([known[:count], keys]) if adding or not count else known
    while len(waiting):
        if adding:
            claiming = waiting[table[cells[waiting]] == 0][::-1]  # so that the first of several has the last word
            table[cells[claiming]] = count + 1 + claiming
        numbers[waiting] = found = table[cells[waiting]] - 1
        waiting = waiting[(found >= 0) & (rows[found] != keys[waiting]).any(axis=1)]
        cells[waiting] = (cells[waiting] + 1) % len(table)
    if not adding:
        return count
    is_first, is_new = numbers == count + np.arange(len(keys)), numbers >= count
    numbers[is_new] = (count + np.cumsum(is_first) - 1)[numbers[is_new] - count]
    known[numbers[is_first]], table[cells[is_first]] = keys[is_first], numbers[is_first] + 1
    return count + int(is_first.sum())
