"""The dense features of `MixedRows` with their weights in a `PairTable`, in the form that kernels take."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmstruct.base.arrays import Array, SparseRows
from svmstruct.compiled.decorators import borrowing_kernel
from svmstruct.features.dense import NO_DENSE, add_dense_counts, add_dense_scores
from svmstruct.features.mixed import MixedRows
from svmstruct.features.pairs import PairTable


class DenseBlock(NamedTuple):
    """Features [row, feature] whose weights [feature, column] are w[offset:end].

    At most one of `singles` and `doubles` holds any. Having both lets a kernel be compiled once for either precision.
    """

    offset: int = 0
    end: int = 0
    singles: Array = NO_DENSE
    doubles: Array = np.empty((0, 0))

    @property
    def matrix(self) -> Array:
        return self.doubles if self.doubles.size else self.singles


def split_dense(rows: SparseRows, table: PairTable) -> tuple[SparseRows, DenseBlock]:
    """The sparse and the dense features of these rows. All are sparse if the table lacks a pair of a dense one."""
    if not isinstance(rows, MixedRows):
        return rows, DenseBlock()
    features = rows.dense.shape[1]
    offset = table.end - features * table.width
    are_last = rows.first_dense + features == table.height
    if not are_last or (len(table.starts) and table.offset + table.starts[rows.first_dense] != offset):
        return SparseRows(*rows.arrays), DenseBlock()
    if rows.dense.dtype == np.float32:
        return rows.sparse, DenseBlock(offset, table.end, singles=np.require(rows.dense, requirements=["C", "W"]))
    return rows.sparse, DenseBlock(offset, table.end, doubles=np.require(rows.dense, np.float64, ["C", "W"]))


@borrowing_kernel
def add_block_scores(block: DenseBlock, w: Array, first: int, scores: Array) -> None:
    """scores[r, c] += Σ_f x[first + r, f] · w[f, c], for scores [row, column]."""
    if block.singles.size:
        add_dense_scores(w, block.offset, block.singles, first, scores)
    elif block.doubles.size:
        add_dense_scores(w, block.offset, block.doubles, first, scores)


@borrowing_kernel
def add_block_counts(block: DenseBlock, gradient: Array, first: int, counts: Array) -> None:
    """The transpose of `add_block_scores`: gradient[f, c] += Σ_r x[first + r, f] · counts[r, c]."""
    if block.singles.size:
        add_dense_counts(gradient, block.offset, block.singles, first, counts)
    elif block.doubles.size:
        add_dense_counts(gradient, block.offset, block.doubles, first, counts)


@borrowing_kernel
def emit_block(block: DenseBlock, row: int, column: int, out: tuple[Array, Array], at: int) -> int:
    """Write the non-zeros of x[row], placed in `column`, to the (indices, values) in `out`. Returns the new end."""
    indices, values = out
    features = max(block.singles.shape[1], block.doubles.shape[1])
    width = (block.end - block.offset) // max(features, 1)
    for f in range(features):
        value = block.doubles[row, f] if block.doubles.size else block.singles[row, f]
        if value != 0:
            indices[at], values[at] = block.offset + f * width + column, value
            at += 1
    return at
