"""Subtracting rows that may name cells, which must stay before the positions of weights."""

from __future__ import annotations

import numpy as np

from svmstruct.base.arrays import Array, SparseRows


def subtract_rows(left: SparseRows, right: SparseRows, picks: Array, size: int) -> SparseRows:
    """Row k is `left[k] − right[picks[k]]`, in which repeated indices add up. Indices from `size` on are cells."""
    right = right.take(picks)
    indices = np.concatenate([left.indices[: left.starts[-1]], right.indices])
    values = np.concatenate([left.explicit_values()[: left.starts[-1]], -right.explicit_values()])
    owners = np.concatenate([left.row_numbers(), right.row_numbers()])
    order = np.argsort(2 * owners + (indices < np.int64(size)), kind="stable")
    return SparseRows(left.starts + right.starts, indices[order], values[order])
