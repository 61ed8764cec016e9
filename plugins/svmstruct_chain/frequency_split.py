"""The features of a table of seen pairs, split by how frequent they are.

The frequent ones are spread out into a small dense table, whose rows are added in a few vector operations. A rare one
has a pair or two, and the processor cannot predict the end of so short a loop, so each token gets one list of them all.
This buys only speed in a CRF's passes over all the data, and benchmarks/recurrences.py measures how much.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from svmstruct.blocks import (
    Array,
    PairTable,
    Rows,
    SparseRows,
    add_counts,
    add_scores,
    borrowing_kernel,
    known_entries,
    offsets,
    stretches,
    unsigned,
)
from svmstruct_chain.layout import has_rows

_DENSE_CELLS = 2**17
# The lists are made only if they are at most this many times as long as the data.
_MOST_GROWTH = 2


class SplitFeatures(NamedTuple):
    """A `FrequencySplit` as compiled code takes it, with the weights and the gradient of its dense table."""

    frequent: Rows
    rare: Rows
    listed: Rows
    dense_table: Any
    dense_w: Array
    dense_gradient: Array


class FrequencySplit(NamedTuple):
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
    def of(cls, seen: PairTable, rows: SparseRows) -> FrequencySplit:
        additions_saved = np.bincount(rows.indices, minlength=seen.height) * (np.diff(seen.starts) - 1)
        chosen = np.argsort(-additions_saved, kind="stable")[: _DENSE_CELLS // seen.width]
        table = PairTable.full(0, len(chosen), seen.width)
        dense_rows = np.full(seen.height, -1, np.int32)  # -1 for a rare feature
        dense_rows[chosen] = np.arange(len(chosen))

        renumbered = dense_rows[rows.indices]
        frequent = known_entries(rows.starts, renumbered, rows.values)
        rare = known_entries(rows.starts, np.where(renumbered < 0, rows.indices.view(np.int32), -1), rows.values)
        listed = _list_pairs(seen, rare, _MOST_GROWTH * len(rows.indices))

        features, columns = seen.pairs(np.arange(seen.offset, seen.end))
        entries = np.flatnonzero(dense_rows[features] >= 0)
        cells = dense_rows[features[entries]] * seen.width + columns[entries]
        return cls(frequent, rare, listed, table, seen.offset + entries, cells)

    @classmethod
    def unsplit(cls, width: int, rows: SparseRows) -> FrequencySplit:
        """Every feature counts as rare, and stays as it is."""
        nothing, no_rows = np.empty(0, np.int64), SparseRows.from_lengths([], [])
        return cls(no_rows, rows, no_rows, PairTable.full(0, 0, width), nothing, nothing)

    def with_weights(self, w: Array) -> SplitFeatures:
        dense_w, dense_gradient = np.zeros((2, self.table.end))
        dense_w[self.cells] = w[self.positions]
        dense_w.flags.writeable = False  # as w is, so that both share their compiled code
        return SplitFeatures(
            self.frequent.arrays, self.rare.arrays, self.listed.arrays, self.table.arrays, dense_w, dense_gradient
        )


def _list_pairs(seen: PairTable, rows: SparseRows, most: int) -> SparseRows:
    """Each row with its features replaced by their pairs; no rows if that makes more than `most` entries."""
    firsts, counts = seen.starts[rows.indices], np.diff(seen.starts)[rows.indices]
    bounds = offsets(counts)
    if bounds[-1] > most:
        return SparseRows.from_lengths([], [])
    values = np.repeat(rows.values, counts) if len(rows.values) else rows.values
    return SparseRows(bounds[rows.starts], stretches(firsts, firsts + counts).astype(np.uint32), values)


@borrowing_kernel
def _add_listed_scores(seen: Any, w: Array, listed: Rows, first: int, scores: Array) -> None:
    """`add_scores` for listed pairs."""
    offset, _, _, columns = seen
    starts, pairs, values = listed
    for r in range(len(scores)):
        for entry in range(unsigned(starts[first + r]), unsigned(starts[first + r + 1])):
            pair = pairs[entry]
            value = values[entry] if len(values) else 1.0
            scores[r, columns[pair]] += value * w[unsigned(offset) + pair]


@borrowing_kernel
def _add_listed_counts(seen: Any, gradient: Array, listed: Rows, first: int, counts: Array) -> None:
    """`add_counts` for listed pairs."""
    offset, _, _, columns = seen
    starts, pairs, values = listed
    for r in range(len(counts)):
        for entry in range(unsigned(starts[first + r]), unsigned(starts[first + r + 1])):
            pair = pairs[entry]
            value = values[entry] if len(values) else 1.0
            gradient[unsigned(offset) + pair] += value * counts[r, columns[pair]]


@borrowing_kernel
def add_split_scores(table: Any, w: Array, features: SplitFeatures, first: int, scores: Array) -> None:
    """scores[t, tag] += Σ over features f of x[first + t, f] · w[f, tag]."""
    if has_rows(features.listed):
        _add_listed_scores(table, w, features.listed, first, scores)
    else:
        add_scores(table, w, features.rare, first, scores)
    if len(features.dense_w):
        add_scores(features.dense_table, features.dense_w, features.frequent, first, scores)


@borrowing_kernel
def add_split_counts(table: Any, gradient: Array, features: SplitFeatures, first: int, counts: Array) -> None:
    """gradient[f, tag] += Σ over t of x[first + t, f] · counts[t, tag]; for a frequent f, in `dense_gradient`."""
    if has_rows(features.listed):
        _add_listed_counts(table, gradient, features.listed, first, counts)
    else:
        add_counts(table, gradient, features.rare, first, counts)
    if len(features.dense_w):
        add_counts(features.dense_table, features.dense_gradient, features.frequent, first, counts)
