"""Dense blocks of features, with a weight for every pair of a feature and a label.

The weights of a block are a row-major matrix [feature, label] that begins at `offset` in w. The features may have 32
bits, and the sums always have 64.
"""

from typing import Any

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.compiled.decorators import borrowing_kernel, numpy_form, signed, unsigned
from svmstruct.compiled.lanes import LANES, load, splat, store

NO_DENSE = np.empty((0, 0), np.float32)
_CHECKED_AT_ONCE = 2**20
# Rising numbers of rows. Where there are fewer than four, the last is repeated.
FourRows = tuple[int, int, int, int]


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
    """scores[r, c] += Σ_f dense[first + r, f] · w[f, c], for scores [row, label]."""
    last = len(scores) - 1
    for r in range(0, len(scores), 4):
        rows = r, min(r + 1, last), min(r + 2, last), min(r + 3, last)
        score_four_rows(w, offset, dense[first:], rows, scores)


@numpy_form(add_dense_scores)
def _add_dense_scores_in_numpy(w: Array, offset: int, dense: Array, first: int, scores: Array) -> None:
    weights = w[offset : offset + dense.shape[1] * scores.shape[1]].reshape(-1, scores.shape[1])
    scores += np.einsum("rf,fc->rc", dense[first : first + len(scores)], weights)


@borrowing_kernel
def add_dense_counts(gradient: Array, offset: int, dense: Array, first: int, counts: Array) -> None:
    """The transpose of `add_dense_scores`: gradient[f, c] += Σ_r dense[first + r, f] · counts[r, c]."""
    last = len(counts) - 1
    for r in range(0, len(counts), 4):
        rows = r, min(r + 1, last), min(r + 2, last), min(r + 3, last)
        count_four_rows(gradient, offset, dense[first:], rows, counts)


@borrowing_kernel
def score_four_rows(w: Array, offset: int, dense: Array, rows: FourRows, scores: Array) -> None:
    """Add the scores of these rows, which share each read of a weight.

    The last label is summed along with the lanes, so that the 9 or 17 tags of entities need no further walk.
    """
    a, b, c, d = rows
    if a == d:
        _score_row(w, offset, dense[a], scores[a])
        return
    xa, xb, xc, xd = dense[a], dense[b], dense[c], dense[d]
    width = scores.shape[1]
    last = width - 1
    last_a = last_b = last_c = last_d = 0.0
    for column in range(0, max(last, 1), LANES):
        count = last - column
        last_a, last_b, last_c, last_d = scores[a, last], scores[b, last], scores[c, last], scores[d, last]
        of_a, of_b = load(scores[a], column, count), load(scores[b], column, count)
        of_c, of_d = load(scores[c], column, count), load(scores[d], column, count)
        for f in range(unsigned(len(xa))):
            at = offset + signed(f) * width
            weights, last_weight = load(w, at + column, count), w[unsigned(at + last)]
            last_a, last_b = last_a + xa[f] * last_weight, last_b + xb[f] * last_weight
            last_c, last_d = last_c + xc[f] * last_weight, last_d + xd[f] * last_weight
            of_a, of_b = of_a + splat(xa[f]) * weights, of_b + splat(xb[f]) * weights
            of_c, of_d = of_c + splat(xc[f]) * weights, of_d + splat(xd[f]) * weights
        for row, sums in ((a, of_a), (b, of_b), (c, of_c), (d, of_d)):
            store(scores[row], column, count, sums)
    scores[a, last], scores[b, last], scores[c, last], scores[d, last] = last_a, last_b, last_c, last_d


@borrowing_kernel
def _score_row(w: Array, offset: int, x: Array, scores: Array) -> None:
    """Two running sums take turns with the features, since one alone would wait on each addition."""
    width, last = len(scores), len(x) - 1
    for column in range(0, width, LANES):
        count, at = width - column, offset + column
        even, odd = load(scores, column, count), splat(0.0)
        for f in range(0, last, 2):
            even = even + splat(x[unsigned(f)]) * load(w, at + f * width, count)
            odd = odd + splat(x[unsigned(f + 1)]) * load(w, at + (f + 1) * width, count)
        if len(x) % 2:
            even = even + splat(x[last]) * load(w, at + last * width, count)
        store(scores, column, count, even + odd)


@borrowing_kernel
def count_four_rows(gradient: Array, offset: int, dense: Array, rows: FourRows, counts: Array) -> None:
    """Add these rows, times their counts, in one walk over the weights."""
    a, b, c, d = rows
    if a == d:
        _count_row(gradient, offset, dense[a], counts[a])
        return
    xa, xb, xc, xd = dense[a], dense[b], dense[c], dense[d]
    width = counts.shape[1]
    whole = width - width % LANES
    share_c, share_d = (1.0 if c != b else 0.0), (1.0 if d != c else 0.0)  # a repeated row counts once
    for column in range(0, whole, LANES):
        of_a, of_b = load(counts[a], column, LANES), load(counts[b], column, LANES)
        of_c = splat(share_c) * load(counts[c], column, LANES)
        of_d = splat(share_d) * load(counts[d], column, LANES)
        for f in range(unsigned(len(xa))):
            at = offset + signed(f) * width + column
            sums = load(gradient, at, LANES) + splat(xa[f]) * of_a + splat(xb[f]) * of_b
            store(gradient, at, LANES, sums + splat(xc[f]) * of_c + splat(xd[f]) * of_d)
    for column in range(whole, width):
        ca, cb, cc, cd = counts[a, column], counts[b, column], share_c * counts[c, column], share_d * counts[d, column]
        if ca != 0 or cb != 0 or cc != 0 or cd != 0:
            for f in range(unsigned(len(xa))):
                at = offset + signed(f) * width + column
                gradient[unsigned(at)] += xa[f] * ca + xb[f] * cb + xc[f] * cc + xd[f] * cd


@borrowing_kernel
def _count_row(gradient: Array, offset: int, x: Array, counts: Array) -> None:
    width = len(counts)
    whole = width - width % LANES
    for column in range(0, whole, LANES):
        own = load(counts, column, LANES)
        for f in range(len(x)):
            at = offset + f * width + column
            store(gradient, at, LANES, load(gradient, at, LANES) + splat(x[f]) * own)
    for column in range(whole, width):
        count = counts[column]
        if count != 0:
            for f in range(len(x)):
                gradient[unsigned(offset + f * width + column)] += x[f] * count
