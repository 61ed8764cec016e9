"""Weights for (feature, column) pairs: for all of them, or only for those seen in training."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct.base.arrays import Array, Rows, SparseRows, offsets, stretches
from svmstruct.base.errors import InputError, UsageError
from svmstruct.base.options import Option
from svmstruct.compiled.decorators import borrowing_kernel, inlined_kernel, numpy_form, signed, unsigned
from svmstruct.compiled.lanes import FITS_IN_CACHE, LANES, load, prefetch, splat, store
from svmstruct.features.mixed import MixedRows

log = logging.getLogger("svmstruct")
DEFAULT_ALL_PAIRS = 100_000_000
MAX_WEIGHTS = 2**31
_ROWS_AHEAD = 2
_LINES_AHEAD = 4
# Rows of more labels than this are read from memory faster one after another than side by side.
_WIDE = 256
_ROWS_AT_ONCE = 2**16
Table = tuple[int, int, Array, Array]  # offset, width, starts, columns

PAIRS_OPTION = Option(
    "pairs",
    choices=("all", "seen"),
    help="weights for all pairs of a feature and a label, or only for those seen in training "
    f"(default: all, up to {DEFAULT_ALL_PAIRS:,} weights)",
)


def keeps_all_pairs(choice: str | None, weights: int) -> bool:
    """Apply `--pairs` to a model that would have this many weights with all pairs."""
    if choice == "all" and weights > MAX_WEIGHTS:
        raise UsageError(f"--pairs all needs {weights:,} weights, above the limit of {MAX_WEIGHTS:,}; use --pairs seen")
    if choice is None and weights > DEFAULT_ALL_PAIRS:
        log.info("all pairs would need %s weights, so only those seen in training get one", f"{weights:,}")
        return False
    return choice != "seen"


@dataclass(frozen=True)
class PairTable:
    """A block of w, beginning at `offset`, with `height` features and `width` columns.

    With all pairs `starts` is empty and the block is a row-major matrix. Otherwise feature f has the columns
    `columns[starts[f]:starts[f + 1]]`, in rising order, and entry e is the weight `offset + e`.
    """

    offset: int
    height: int
    width: int
    starts: Array
    columns: Array

    @classmethod
    def full(cls, offset: int, height: int, width: int) -> PairTable:
        return cls(offset, height, width, np.empty(0, np.int64), np.empty(0, np.uint32))

    @classmethod
    def of_pairs(cls, offset: int, height: int, width: int, features: Array, columns: Array) -> PairTable:
        return cls._of_keys(offset, height, width, _distinct(features.astype(np.int64) * width + columns))

    @classmethod
    def seen(cls, offset: int, height: int, width: int, rows: SparseRows, *row_columns: Array) -> PairTable:
        """The pairs of each row's features with its column in each of `row_columns`. A negative one adds nothing."""
        found = [np.empty(0, np.int64)]
        if isinstance(rows, MixedRows):
            found.append(_dense_keys(rows, width, row_columns))
            rows = rows.sparse
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            part = rows.slice(first, first + _ROWS_AT_ONCE)
            for own in row_columns:
                columns = np.repeat(own[first : first + _ROWS_AT_ONCE], np.diff(part.starts))
                keys = part.indices.astype(np.int64) * width + columns
                found.append(_distinct(keys[columns >= 0]))
        return cls._of_keys(offset, height, width, _distinct(np.concatenate(found)))

    @classmethod
    def _of_keys(cls, offset: int, height: int, width: int, keys: Array) -> PairTable:
        """From the sorted, distinct values of feature · width + column."""
        starts = offsets(np.bincount(keys // width, minlength=height))
        return cls(offset, height, width, starts, (keys % width).astype(np.uint32))

    def united(self, other: PairTable) -> PairTable:
        """With the pairs of both, which have one shape."""
        if self.is_full:
            return self
        both = (table.pairs(np.arange(table.offset, table.end)) for table in (self, other))
        return self.of_pairs(self.offset, self.height, self.width, *map(np.concatenate, zip(*both, strict=True)))

    @property
    def is_full(self) -> bool:
        return len(self.starts) == 0

    @property
    def end(self) -> int:
        size = self.height * self.width if self.is_full else len(self.columns)
        return self.offset + size

    @property
    def arrays(self) -> Table:
        """The form that kernels take."""
        return self.offset, self.width, self.starts, self.columns

    def pairs(self, weights: Array) -> tuple[Array, Array]:
        """The feature and the column of each of these positions in w."""
        entries = np.asarray(weights, np.int64) - self.offset
        if self.is_full:
            return np.divmod(entries, self.width)
        return np.searchsorted(self.starts, entries, side="right") - 1, self.columns[entries].astype(np.int64)

    def has_weights(self, w: Array) -> Array:
        """Whether each feature has a weight that is not 0."""
        own = w[self.offset : self.end]
        if self.is_full:
            return np.asarray(own.reshape(self.height, self.width).any(axis=1))
        return np.diff(offsets(own != 0)[self.starts]) > 0

    def positions(self, rows: Rows, firsts: Array, stops: Array) -> Array:
        """Where in w the features of the rows firsts[k]:stops[k] have their weights."""
        row_starts, row_features, _ = rows
        if len(row_starts) == 1:  # there are no rows
            return np.empty(0, np.int64)
        entries = stretches(row_starts[firsts], row_starts[stops])
        features = np.unique(row_features[entries]).astype(np.int64)
        if self.is_full:
            return self.offset + stretches(features * self.width, (features + 1) * self.width)
        return self.offset + stretches(self.starts[features], self.starts[features + 1])

    def save(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def load(cls, saved: dict[str, Any], offset: int, height: int, width: int) -> PairTable:
        """Rebuild a table of the given place and shape, checking everything that kernels take on trust."""
        table = cls(**saved)
        is_in_place = (table.offset, table.height, table.width) == (offset, height, width)
        if not is_in_place or not table.is_sound():
            raise InputError("its table of weights does not fit its features and labels")
        return cls(offset, height, width, table.starts, table.columns)

    def is_sound(self) -> bool:
        """Whether kernels, which check no bounds, can read this table."""
        starts, columns = self.starts, self.columns
        if self.height < 0 or self.width < 0:
            return False
        if starts.dtype != np.int64 or starts.ndim != 1 or columns.dtype != np.uint32 or columns.ndim != 1:
            return False
        if self.is_full:
            return True
        if len(starts) != self.height + 1 or starts[0] != 0 or starts[-1] != len(columns):
            return False
        return bool((np.diff(starts) >= 0).all() and (columns < self.width).all())


def _dense_keys(rows: MixedRows, width: int, row_columns: Sequence[Array]) -> Array:
    """feature · width + column for the seen pairs. Beside sparse features, dense ones get every pair."""
    is_seen = np.full((rows.dense.shape[1], width), rows.first_dense > 0)
    if not rows.first_dense:
        for own in row_columns:
            for column in np.unique(own[own >= 0]).tolist():
                is_seen[:, column] |= rows.dense[own == column].any(axis=0)
    return rows.first_dense * width + np.flatnonzero(is_seen)


def _distinct(keys: Array) -> Array:
    """Sorts in place, which is much quicker than `np.unique`."""
    keys.sort()
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys[firsts]


@borrowing_kernel
def pair_position(table: Table, feature: int, column: int) -> int:
    """Where the pair's weight lies in w, or -1 if it has none."""
    offset, width, starts, columns = table
    if len(starts) == 0:
        return offset + signed(feature) * width + column
    low, high = starts[feature], starts[feature + 1]
    if low + column < high and columns[low + column] == column:  # as in a row that lacks no earlier column
        return offset + low + column
    end = high
    while low < high:
        middle = (low + high) >> 1
        if columns[middle] < column:
            low = middle + 1
        else:
            high = middle
    return offset + low if low < end and columns[low] == column else -1


@borrowing_kernel
def _prefetch_row(table: Table, w: Array, rows: Rows, row: int) -> None:
    """Rare features lie far apart in a large w, and waiting for each in turn would take most of the time."""
    offset, width, starts, _ = table
    row_starts, features, _ = rows
    if len(w) > FITS_IN_CACHE and len(starts) == 0 and row + 1 < len(row_starts):
        for entry in range(unsigned(row_starts[row]), unsigned(row_starts[row + 1])):
            first = offset + signed(features[entry]) * width
            for line in range(_LINES_AHEAD):  # a fixed count unrolls; the processor itself follows a longer row
                prefetch(w, first + min(line * LANES, width - 1))


@borrowing_kernel
def _add_columns(w: Array, offset: int, width: int, row: Any, scores: Array, at: int, count: int) -> None:
    """Up to 4 · LANES columns of a full table at a time, since one sum alone would wait on each addition."""
    features, values, begin, end = row
    first = load(scores, at, count)
    second = third = fourth = splat(0.0)
    for entry in range(begin, end):
        start = offset + signed(features[entry]) * width
        value = splat(values[entry] if len(values) else 1.0)
        first = first + value * load(w, start, count)
        if count > LANES:
            second = second + value * load(w, start + LANES, count - LANES)
        if count > 2 * LANES:
            third = third + value * load(w, start + 2 * LANES, count - 2 * LANES)
        if count > 3 * LANES:
            fourth = fourth + value * load(w, start + 3 * LANES, count - 3 * LANES)
    store(scores, at, count, first)
    for done, sums in ((LANES, second), (2 * LANES, third), (3 * LANES, fourth)):
        if count > done:
            store(scores, at + done, count - done, sums + load(scores, at + done, count - done))


@inlined_kernel
def column_dot(w: Array, first: int, stride: int, features: Array, values: Array, begin: int, end: int) -> float:
    """Σ_f x[f] · w[first + f · stride] over these sparse entries, in two sums that do not wait for each other."""
    even = odd = 0.0
    base, step, paired = unsigned(first), unsigned(stride), end - ((end - begin) & 1)
    if len(values):
        for at in range(begin, paired, 2):
            even += w[base + features[unsigned(at)] * step] * values[unsigned(at)]
            odd += w[base + features[unsigned(at + 1)] * step] * values[unsigned(at + 1)]
        if paired < end:
            even += w[base + features[paired] * step] * values[paired]
    else:
        for at in range(begin, paired, 2):
            even += w[base + features[unsigned(at)] * step]
            odd += w[base + features[unsigned(at + 1)] * step]
        if paired < end:
            even += w[base + features[paired] * step]
    return even + odd


@borrowing_kernel
def add_scores(table: Table, w: Array, rows: Rows, first: int, scores: Array) -> None:
    """scores[r, c] += Σ_f x[first + r, f] · w[f, c], for scores [row, width]."""
    offset, width, starts, columns = table
    row_starts, features, values = rows
    for r in range(len(scores)):
        begin, end = unsigned(row_starts[first + r]), unsigned(row_starts[first + r + 1])
        if width == 1 and len(starts) == 0:  # lanes would carry a single number
            scores[r, 0] += column_dot(w, offset, 1, features, values, signed(begin), signed(end))
            continue
        _prefetch_row(table, w, rows, first + r + _ROWS_AHEAD)
        if len(starts) == 0 and (end - begin == 1 or width > _WIDE):  # sums in registers would not pay
            for entry in range(begin, end):
                value = values[entry] if len(values) else 1.0
                weights = unsigned(offset + signed(features[entry]) * width)
                for label in range(unsigned(width)):
                    scores[r, label] += value * w[weights + label]
        elif len(starts) == 0:
            for column in range(0, width, 4 * LANES):
                row = features, values, begin, end
                _add_columns(w, offset + column, width, row, scores, r * width + column, width - column)
        else:
            for entry in range(begin, end):
                feature = features[entry]
                value = values[entry] if len(values) else 1.0
                for pair in range(unsigned(starts[feature]), unsigned(starts[feature + unsigned(1)])):
                    scores[r, columns[pair]] += value * w[unsigned(offset) + pair]


@numpy_form(add_scores)
def _add_scores_in_numpy(table: Table, w: Array, rows: Rows, first: int, scores: Array) -> None:
    offset, width, starts, columns = table
    row_starts, features, values = rows
    for r, (begin, end) in enumerate(itertools.pairwise(row_starts[first : first + len(scores) + 1].tolist())):
        own, factors = features[begin:end].astype(np.int64), values[begin:end] if len(values) else np.ones(end - begin)
        if len(starts) == 0:
            scores[r] += (factors[:, None] * w[offset + own[:, None] * width + np.arange(width)]).sum(axis=0)
        else:
            pairs, counts = stretches(starts[own], starts[own + 1]), starts[own + 1] - starts[own]
            scores[r] += np.bincount(columns[pairs], np.repeat(factors, counts) * w[offset + pairs], width)


@borrowing_kernel
def add_counts(table: Table, gradient: Array, rows: Rows, first: int, counts: Array) -> None:
    """The transpose of `add_scores`: gradient[f, c] += Σ_r x[first + r, f] · counts[r, c]."""
    offset, width, starts, columns = table
    row_starts, features, values = rows
    for r in range(len(counts)):
        begin, end = unsigned(row_starts[first + r]), unsigned(row_starts[first + r + 1])
        _prefetch_row(table, gradient, rows, first + r + _ROWS_AHEAD)
        if len(starts) == 0:
            for column in range(0, width, LANES):
                own = load(counts, r * width + column, width - column)
                for entry in range(begin, end):
                    at = offset + signed(features[entry]) * width + column
                    added = splat(values[entry]) * own if len(values) else own
                    store(gradient, at, width - column, load(gradient, at, width - column) + added)
        else:
            for entry in range(begin, end):
                feature = features[entry]
                value = values[entry] if len(values) else 1.0
                for pair in range(unsigned(starts[feature]), unsigned(starts[feature + unsigned(1)])):
                    gradient[unsigned(offset) + pair] += value * counts[r, columns[pair]]


@borrowing_kernel
def emit_pairs(table: Table, rows: Rows, row: int, column: int, sign: float, out: tuple[Array, Array], at: int) -> int:
    """Write sign · x[row], placed in `column`, to the (indices, values) in `out` from `at`. Returns the new end."""
    offset, width, starts, _ = table
    row_starts, features, values = rows
    out_indices, out_values = out
    if len(starts) == 0:  # on its own, so that it vectorises
        begin, count = unsigned(row_starts[row]), row_starts[row + 1] - row_starts[row]
        for entry in range(unsigned(count)):
            out_indices[unsigned(at) + entry] = offset + column + signed(features[begin + entry]) * width
            out_values[unsigned(at) + entry] = sign * values[begin + entry] if len(values) else sign
        return at + count
    for entry in range(row_starts[row], row_starts[row + 1]):
        position = pair_position(table, features[entry], column)
        if position >= 0:
            out_indices[at] = position
            out_values[at] = sign * values[entry] if len(values) else sign
            at += 1
    return at
