"""The features of a table of seen pairs, rearranged by how frequent they are.

The frequent ones are spread out into a small dense table, whose rows are added in a few vector operations. A rare one
has a pair or two, and the processor cannot predict the end of so short a loop, so each token gets one list of them all.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from svmstruct.blocks import (
    Array,
    PairTable,
    Rows,
    SparseRows,
    borrowing_kernel,
    known_entries,
    offsets,
    stretches,
    unsigned,
)

_CELLS = 2**17
# The lists are made only if they are at most this many times as long as the data.
_MOST_GROWTH = 2


class Split(NamedTuple):
    """The tokens' `frequent` features, renumbered for `table`, and their `rare` ones.

    If `listed` has rows, they stand for the rare features, and hold the numbers of their pairs.
    The weight at `positions[k]` of w is cell `cells[k]` of the dense table.
    """

    frequent: SparseRows
    rare: SparseRows
    listed: SparseRows
    table: PairTable
    positions: Array
    cells: Array

    @classmethod
    def of(cls, seen: PairTable, rows: SparseRows) -> Split:
        work = np.bincount(rows.indices, minlength=seen.height) * (np.diff(seen.starts) - 1)
        chosen = np.argsort(-work, kind="stable")[: _CELLS // seen.width]
        slots = np.full(seen.height, -1, np.int32)
        slots[chosen] = np.arange(len(chosen))
        renumbered = slots[rows.indices]
        rare = known_entries(rows.starts, np.where(renumbered < 0, rows.indices.view(np.int32), -1), rows.values)
        features, columns = seen.pairs(np.arange(seen.offset, seen.end))
        (entries,) = np.nonzero(slots[features] >= 0)
        cells = slots[features[entries]] * seen.width + columns[entries]
        table = PairTable.full(0, len(chosen), seen.width)
        frequent = known_entries(rows.starts, renumbered, rows.values)
        listed = _list_pairs(seen, rare, _MOST_GROWTH * len(rows.indices))
        return cls(frequent, rare, listed, table, seen.offset + entries, cells)

    @classmethod
    def none(cls, width: int, rows: SparseRows) -> Split:
        nothing, no_rows = np.empty(0, np.int64), SparseRows.from_lengths([], [])
        return cls(no_rows, rows, no_rows, PairTable.full(0, 0, width), nothing, nothing)


def _list_pairs(seen: PairTable, rows: SparseRows, most: int) -> SparseRows:
    """Each row with its features replaced by their pairs; no rows if that makes more than `most` entries."""
    firsts, counts = seen.starts[rows.indices], np.diff(seen.starts)[rows.indices]
    bounds = offsets(counts)
    if bounds[-1] > most:
        return SparseRows.from_lengths([], [])
    values = np.repeat(rows.values, counts) if len(rows.values) else rows.values
    return SparseRows(bounds[rows.starts], stretches(firsts, firsts + counts).astype(np.uint32), values)


@borrowing_kernel
def add_listed_scores(seen: Any, w: Array, listed: Rows, first: int, scores: Array) -> None:
    """`add_scores` for listed pairs."""
    offset, _, _, columns = seen
    starts, pairs, values = listed
    for r in range(len(scores)):
        for entry in range(unsigned(starts[first + r]), unsigned(starts[first + r + 1])):
            pair, value = pairs[entry], values[entry] if len(values) else 1.0
            scores[r, columns[pair]] += value * w[unsigned(offset) + pair]


@borrowing_kernel
def add_listed_counts(seen: Any, gradient: Array, listed: Rows, first: int, counts: Array) -> None:
    """`add_counts` for listed pairs."""
    offset, _, _, columns = seen
    starts, pairs, values = listed
    for r in range(len(counts)):
        for entry in range(unsigned(starts[first + r]), unsigned(starts[first + r + 1])):
            pair, value = pairs[entry], values[entry] if len(values) else 1.0
            gradient[unsigned(offset) + pair] += value * counts[r, columns[pair]]
