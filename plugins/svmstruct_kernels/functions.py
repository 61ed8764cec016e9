"""Kernel functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, SparseRows

NAMES = ("linear", "poly", "rbf", "sigmoid", "custom")
# By what factor cancellation may enlarge the rounding error of a value.
_MOST_CANCELLATION = 1e3
_ENTRIES_AT_ONCE = 2**22


class Kernel(NamedTuple):
    """poly is (gamma·⟨a, b⟩ + coef0)^degree, rbf exp(−gamma·‖a − b‖²) and sigmoid tanh(gamma·⟨a, b⟩ + coef0)."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 1.0

    def matrix(self, left: Any, right: Any, function: Callable[..., Any] | None = None) -> Array:
        """[row of left, row of right], for two scipy matrices."""
        with np.errstate(all="ignore"):
            values = self._values(left, right, function)
        if values.shape != (left.shape[0], right.shape[0]) or not np.isfinite(values).all():
            raise InputError(f"the kernel must give a {left.shape[0]} × {right.shape[0]} matrix of finite numbers")
        return values

    def _values(self, left: Any, right: Any, function: Callable[..., Any] | None) -> Array:
        if function is not None:
            return np.asarray(function(left.toarray(), right.toarray()), np.float64)
        if self.name == "rbf":
            return _rbf(left, right, self.gamma)
        shifted = self.gamma * products(left, right) + self.coef0
        return shifted**self.degree if self.name == "poly" else np.tanh(shifted)


def usual_gamma(name: str, rows: SparseRows) -> float:
    """1 over the mean ‖x‖², or for rbf over the variance, which is half the mean ‖a − b‖²."""
    if name == "rbf":
        matrix = rows.to_scipy()
        shifted = _without_offsets(matrix, matrix)
        means = np.bincount(shifted.indices, shifted.data) / len(rows)
        spread = (shifted.data**2).sum() / len(rows) - (means**2).sum()
    else:
        spread = (rows.explicit_values() ** 2).sum() / len(rows)
    return float(1 / spread) if spread > 1e-300 else 1.0


def products(left: Any, right: Any) -> Array:
    is_dense = right.nnz > 0.03 * right.shape[0] * right.shape[1]
    return left @ right.T.toarray() if is_dense else (left @ right.T).toarray()


def _rbf(left: Any, right: Any, gamma: float) -> Array:
    """‖a − b‖² is quickly had as ‖a‖² + ‖b‖² − 2⟨a, b⟩, but that cancels for close points far from the origin."""
    shifted_left, shifted_right = _without_offsets(left, right), _without_offsets(right, right)
    lengths = shifted_left.power(2).sum(axis=1)[:, None] + shifted_right.power(2).sum(axis=1)
    distances = np.maximum(lengths - 2 * products(shifted_left, shifted_right), 0)

    far_rows, far_columns = np.nonzero(lengths > _MOST_CANCELLATION / gamma)
    far_lengths = lengths[far_rows, far_columns]
    least_distances = distances[far_rows, far_columns] - 1e-12 * far_lengths
    is_doubtful = gamma * far_lengths * np.exp(-gamma * least_distances) > _MOST_CANCELLATION
    rows, columns = far_rows[is_doubtful], far_columns[is_doubtful]
    step = max(_ENTRIES_AT_ONCE // (right.nnz // right.shape[0] + 1), 1)
    for first in range(0, len(rows), step):
        some_rows, some_columns = rows[first : first + step], columns[first : first + step]
        distances[some_rows, some_columns] = (left[some_rows] - right[some_columns]).power(2).sum(axis=1)
    return np.exp(-gamma * distances)


def _without_offsets(matrix: Any, reference: Any) -> Any:
    """`matrix` less the medians of those columns of `reference` that lie far from 0 for their spread."""
    from scipy.sparse import csr_array

    dense = np.flatnonzero(np.bincount(reference.indices) > reference.shape[0] / 2)
    columns = reference[:, dense].toarray()
    medians = np.median(columns, axis=0)
    is_far = medians**2 > _MOST_CANCELLATION * columns.var(axis=0)
    if not is_far.any():
        return matrix
    count = matrix.shape[0]
    entries = np.tile(medians[is_far], count), np.tile(dense[is_far], count), np.arange(count + 1) * is_far.sum()
    return matrix - csr_array(entries, shape=matrix.shape)
