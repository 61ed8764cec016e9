"""Picking and subtracting rows that may name cells, which must stay before the positions of weights."""

from __future__ import annotations

import numpy as np

from svmstruct.base.arrays import Array, SparseRows, stretches


def take_rows(rows: SparseRows, picks: Array, only: Array | None = None) -> SparseRows:
    """Row k is `rows[picks[k]]`, or empty where `only[k]` is false."""
    firsts, stops = rows.starts[picks], rows.starts[picks + 1]
    if only is not None:
        stops = np.where(only, stops, firsts)
    entries = stretches(firsts, stops)
    values = rows.values[entries] if len(rows.values) else np.ones(len(entries))
    return SparseRows.from_lengths(stops - firsts, rows.indices[entries], values)


def subtract_rows(left: SparseRows, right: SparseRows, picks: Array, size: int) -> SparseRows:
    """Row k is `left[k] − right[picks[k]]`, in which repeated indices add up. Indices from `size` on are cells."""
    right = take_rows(right, picks)
    indices = np.concatenate([left.indices[: left.starts[-1]], right.indices])
    values = np.concatenate([left.explicit_values()[: left.starts[-1]], -right.values])
    owners = np.concatenate([left.row_numbers(), right.row_numbers()])
    order = np.argsort(2 * owners + (indices < np.int64(size)), kind="stable")
    return SparseRows(left.starts + right.starts, indices[order], values[order])
