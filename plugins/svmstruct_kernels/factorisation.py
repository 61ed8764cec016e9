"""K^(−1/2) for a kernel matrix K, and how much of K it misses."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array

# As shares of the largest eigenvalue: how far below 0 rounding can take one, and what is too small to keep.
_NEGATIVE = 1e-7
_NEGLIGIBLE = 1e-11
# A vector whose k(x, x) is this many times the median is an outlier.
OUTLYING = 1e3


class Factorisation(NamedTuple):
    """The rows of K · `projection` have the inner products K, but each may lack a part of squared length `lost`."""

    projection: Array
    lost: float


def factorise(matrix: Array, kernel_name: str, outlying: float) -> Factorisation:
    # Eigenvalues are accurate only in relation to the largest, so outliers are first brought to the usual size.
    diagonal = matrix.diagonal()
    typical = np.median(diagonal)
    scales = np.ones(len(diagonal))
    if typical > 0:
        is_outlier = diagonal > outlying * typical
        scales[is_outlier] = np.sqrt(diagonal[is_outlier] / typical)
    scaled = matrix / scales[:, None] / scales

    values, vectors = np.linalg.eigh(scaled)
    if values[0] < -_NEGATIVE * abs(values).max() or not np.allclose(scaled, scaled.T) or values[-1] <= 0:
        raise InputError(
            f"the {kernel_name} kernel matrix is not symmetric and positive semi-definite (its "
            f"eigenvalues run from {values[0]:.3g} to {values[-1]:.3g}), so there is no optimum; use rbf or poly"
        )
    kept = values > _NEGLIGIBLE * values[-1]
    projection = vectors[:, kept] / np.sqrt(values[kept]) / scales[:, None]

    # An eigenvalue that came out as 0 may truly be as large as the rounding error of the largest.
    dropped = np.abs(values[~kept]) + np.finfo(float).eps * values[-1]
    # The longest vector counts only as the second longest: w is short, so its α is what the others can cancel.
    second_largest_scale = np.sort(scales)[-2:].min()
    lost = vectors[:, ~kept] ** 2 @ dropped * np.minimum(scales, second_largest_scale) ** 2
    return Factorisation(np.ascontiguousarray(projection), float(lost.max()))
