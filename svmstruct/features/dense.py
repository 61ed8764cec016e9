"""Dense blocks of features, with a weight for every pair of a feature and a label.

The weights of a block are a row-major matrix [feature, label] that begins at `offset` in w. The features may have 32
bits, and the sums always have 64.
"""

from typing import Any

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.compiled.decorators import borrowing_kernel, unsigned
from svmstruct.compiled.lanes import LANES, load, splat, store

NO_DENSE = np.empty((0, 0), np.float32)
_CHECKED_AT_ONCE = 2**20


def dense_block(matrices: Any) -> Array:
    """Stack matrices of one width, in 32 bits if that loses nothing and else in 64."""
    if all(map(_fits_32_bits, matrices)):
        return np.concatenate(matrices, dtype=np.float32, casting="unsafe")
    return np.concatenate(matrices, dtype=np.float64, casting="unsafe")


def _fits_32_bits(matrix: Array) -> bool:
    if np.can_cast(matrix.dtype, np.float32):
        return True
    rows_at_once = max(_CHECKED_AT_ONCE // max(matrix.shape[1], 1), 1)
    with np.errstate(over="ignore"):
        for first in range(0, len(matrix), rows_at_once):
            rows = matrix[first : first + rows_at_once]
            if not (rows.astype(np.float32) == rows).all():
                return False
    return True


@borrowing_kernel
def add_dense_scores(w: Array, offset: int, dense: Array, first: int, scores: Array) -> None:
    """scores[r, c] += Σ_f dense[first + r, f] · w[f, c], for scores [row, label].

    Four running sums take turns with the features, since one alone would wait on each addition.
    """
    width, features = scores.shape[1], dense.shape[1]
    whole = features - features % 4
    for r in range(len(scores)):
        x = dense[first + r]
        for column in range(0, width, LANES):
            count, at = width - column, offset + column
            one = load(scores, r * width + column, count)
            two = three = four = splat(0.0)
            for f in range(0, whole, 4):
                one = one + splat(x[unsigned(f)]) * load(w, at + f * width, count)
                two = two + splat(x[unsigned(f + 1)]) * load(w, at + (f + 1) * width, count)
                three = three + splat(x[unsigned(f + 2)]) * load(w, at + (f + 2) * width, count)
                four = four + splat(x[unsigned(f + 3)]) * load(w, at + (f + 3) * width, count)
            for f in range(whole, features):
                one = one + splat(x[f]) * load(w, at + f * width, count)
            store(scores, r * width + column, count, (one + two) + (three + four))


@borrowing_kernel
def add_dense_counts(gradient: Array, offset: int, dense: Array, first: int, counts: Array) -> None:
    """The transpose of `add_dense_scores`: gradient[f, c] += Σ_r dense[first + r, f] · counts[r, c]."""
    width = counts.shape[1]
    whole = width - width % LANES
    for r in range(len(counts)):
        x = dense[first + r]
        for column in range(0, whole, LANES):
            own = load(counts, r * width + column, LANES)
            for f in range(len(x)):
                at = offset + f * width + column
                store(gradient, at, LANES, load(gradient, at, LANES) + splat(x[f]) * own)
        for column in range(whole, width):
            count = counts[r, column]
            if count != 0:
                for f in range(len(x)):
                    gradient[unsigned(offset + f * width + column)] += x[f] * count
