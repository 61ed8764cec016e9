"""Rows of features whose last columns are a dense matrix."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from svmstruct.base.arrays import NO_VALUES, Array, SparseRows, offsets
from svmstruct.base.errors import InputError
from svmstruct.features.dense import dense_block


class MixedRows(SparseRows):
    """The rows `sparse`, and beside them the matrix `dense` [row, feature], whose features begin at `first_dense`.

    Code that reads these as plain `SparseRows` gets them written out, which happens on first use.
    """

    __slots__ = ("dense", "first_dense", "sparse")

    def __init__(self, sparse: SparseRows, dense: Array, first_dense: int) -> None:
        self.sparse, self.dense, self.first_dense = sparse, dense, first_dense

    @classmethod
    def of(cls, matrices: Sequence[Array], sparse: SparseRows | None = None, first_dense: int = 0) -> MixedRows:
        """Stack matrices of one width, in 32 bits if that loses nothing."""
        dense = dense_block(matrices)
        if not np.isfinite([dense.min(initial=0), dense.max(initial=0)]).all():
            raise InputError("x holds NaN or infinity")
        if sparse is None:
            sparse = SparseRows.from_lengths(np.zeros(len(dense)), [])
        if len(sparse) != len(dense):
            raise InputError(f"there are {len(dense):,} rows of dense features, where {len(sparse):,} are needed")
        return cls(sparse, dense, first_dense)

    def __getattr__(self, name: str) -> Any:
        """Python calls this only for an attribute that is not set."""
        if name not in SparseRows.__slots__:
            raise AttributeError(name)
        written = nonzeros_of(self.dense)
        if self.first_dense:
            written = self.sparse.beside(written, self.first_dense)
        self.starts, self.indices, self.values = written.arrays
        return getattr(written, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return MixedRows, (self.sparse, self.dense, self.first_dense)

    def __len__(self) -> int:
        return len(self.dense)

    def slice(self, first: int, stop: int) -> MixedRows:
        return MixedRows(self.sparse.slice(first, stop), self.dense[first:stop], self.first_dense)


def nonzeros_of(matrix: Array) -> SparseRows:
    rows, indices = np.nonzero(matrix)
    values = matrix[rows, indices].astype(np.float64, copy=False)
    starts = offsets(np.bincount(rows, minlength=len(matrix)))
    return SparseRows(starts, indices.astype(np.uint32), NO_VALUES if (values == 1).all() else values)


def as_dense(xs: Sequence[Any]) -> MixedRows | None:
    """The rows of these inputs, if all are numpy vectors or matrices of one width and at most half is zeros."""
    matrices = []
    for x in xs:
        if isinstance(x, list | tuple) and x and all(isinstance(row, np.ndarray) for row in x):
            if len({row.shape for row in x}) > 1:
                return None
            x = np.array(x)
        if not isinstance(x, np.ndarray) or x.dtype.kind not in "biuf" or x.ndim not in (1, 2):
            return None
        matrices.append(np.atleast_2d(np.asarray(x)))
    if len({matrix.shape[1] for matrix in matrices}) != 1:
        return None
    cells = sum(matrix.size for matrix in matrices)
    if cells == 0 or 2 * sum(np.count_nonzero(matrix != 0) for matrix in matrices) < cells:
        return None
    return MixedRows.of(matrices)
