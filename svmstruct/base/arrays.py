"""Array types, and sparse rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Example = tuple[Any, Any]
Rows = tuple[Array, Array, Array]  # `SparseRows.arrays`
MAX_INDEX = 2**32 - 1
NO_VALUES = np.empty(0)


class SparseRows:
    """Sparse vectors laid end to end: row r is `indices[starts[r]:starts[r + 1]]` with the matching `values`.

    `starts` is int64, `indices` uint32 and `values` float64. Empty `values` mean that every value is 1.
    Creating one costs far less than a scipy matrix, so a reader can afford one per example.
    """

    __slots__ = ("indices", "starts", "values")

    def __init__(self, starts: Array, indices: Array, values: Array = NO_VALUES) -> None:
        self.starts, self.indices, self.values = starts, indices, values

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SparseRows) and self.to_dicts() == other.to_dicts()

    def __repr__(self) -> str:
        return f"SparseRows({self.to_dicts()})"

    @property
    def arrays(self) -> Rows:
        """The form that kernels take."""
        return self.starts, self.indices, self.values

    def is_sound(self) -> bool:
        """Whether kernels, which check no bounds, can read these rows."""
        starts = self.starts
        rises_from_zero = len(starts) > 0 and starts[0] == 0 and bool((starts[1:] >= starts[:-1]).all())
        return rises_from_zero and starts[-1] <= len(self.indices) and len(self.values) in (0, len(self.indices))

    def explicit_values(self) -> Array:
        return self.values if len(self.values) else np.ones(len(self.indices))

    def row_numbers(self) -> Array:
        """The row of each entry."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def slice(self, first: int, stop: int) -> SparseRows:
        starts = self.starts[first : stop + 1]
        begin, end = starts[0], starts[-1]
        return SparseRows(starts - begin, self.indices[begin:end], self.values[begin:end])

    def take(self, rows: Array) -> SparseRows:
        firsts, stops = self.starts[rows], self.starts[rows + 1]
        entries = stretches(firsts, stops)
        values = self.values[entries] if len(self.values) else NO_VALUES
        return SparseRows(offsets(stops - firsts), self.indices[entries], values)

    def beside(self, other: SparseRows, shift: int) -> SparseRows:
        """Each row followed by the same row of `other`, whose indices are raised by `shift`."""
        order = np.argsort(np.concatenate([self.row_numbers(), other.row_numbers()]), kind="stable")
        both = SparseRows.concatenate([self, SparseRows(other.starts, other.indices + np.uint32(shift), other.values)])
        return SparseRows(self.starts + other.starts, both.indices[order], both.values[order[: len(both.values)]])

    def to_dicts(self) -> list[dict[int, float]]:
        rows: list[dict[int, float]] = [{} for _ in range(len(self))]
        entries = zip(self.row_numbers().tolist(), self.indices.tolist(), self.explicit_values().tolist(), strict=True)
        for row, index, value in entries:
            rows[row][index] = rows[row].get(index, 0.0) + value
        return rows

    def to_scipy(self, width: int | None = None) -> Any:
        from scipy.sparse import csr_array

        width = int(self.indices.max(initial=0)) + 1 if width is None else width
        entries = (self.explicit_values().copy(), self.indices.astype(np.int64), self.starts.copy())
        matrix = csr_array(entries, shape=(len(self), width))
        matrix.sum_duplicates()
        return matrix

    @classmethod
    def from_lengths(cls, lengths: Any, indices: Any, values: Any = NO_VALUES) -> SparseRows:
        return cls(offsets(lengths), np.ascontiguousarray(indices, np.uint32), np.ascontiguousarray(values, np.float64))

    @classmethod
    def concatenate(cls, parts: Sequence[SparseRows]) -> SparseRows:
        if len(parts) == 1:
            return parts[0]
        if not parts:
            return cls.from_lengths([], [])
        # Every part's starts begin at 0, so the differences are negative or zero just at the seams.
        steps = np.diff(np.concatenate([part.starts for part in parts]))
        seams = np.cumsum([len(part.starts) for part in parts[:-1]]) - 1
        binary = not any(len(part.values) for part in parts)
        values = NO_VALUES if binary else np.concatenate([part.explicit_values() for part in parts])
        return cls.from_lengths(np.delete(steps, seams), np.concatenate([part.indices for part in parts]), values)


def offsets(lengths: Any) -> Array:
    """Where each of some consecutive stretches starts, followed by the total length."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(np.asarray(lengths, np.int64), out=starts[1:])
    return starts


def stretches(firsts: Array, stops: Array) -> Array:
    """The numbers firsts[k]:stops[k] for each k, end to end."""
    starts = offsets(stops - firsts)
    return np.repeat(firsts - starts[:-1], stops - firsts) + np.arange(starts[-1])


NO_ROWS = SparseRows.from_lengths([], [])
