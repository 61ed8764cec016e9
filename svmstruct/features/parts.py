"""The features of parts, stored once, and the products of them that searches and learners need."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmstruct.base.arrays import NO_ROWS, Array, Rows, SparseRows
from svmstruct.compiled.decorators import borrowing_kernel, kernel, numpy_form, unsigned
from svmstruct.compiled.lanes import prefetch, prefetch_stretch
from svmstruct.features.by_feature import ByFeature, add_seen_counts, add_seen_scores, by_feature
from svmstruct.features.dense import NO_DENSE, add_dense_counts, add_dense_scores
from svmstruct.features.mixed import MixedRows
from svmstruct.features.pairs import PairTable, Table, add_counts, add_scores

_MOST_ENTRIES_AHEAD = 256


class PartFeatures(NamedTuple):
    """One kind of part, such as tokens or arcs, in some examples. Example i has the parts `starts[i]:starts[i + 1]`.

    A part can take `table.width` labels. `sparse` has a row for each part, or none at all, and its weights lie in
    `table`. `dense` is [part, feature] in 32 or 64 bits, and its weights [feature, label] begin at `dense_offset`.
    Seen pairs are quicker through `turned`, where the examples are scored often enough to repay making it.
    """

    starts: Array
    table: PairTable
    sparse: SparseRows
    dense: Array = NO_DENSE
    dense_offset: int = 0
    turned: ByFeature | None = None

    @classmethod
    def of(cls, starts: Array, table: PairTable, rows: SparseRows) -> PartFeatures:
        """The dense features of `MixedRows` stay dense if they are the table's last, and have all their pairs."""
        if not isinstance(rows, MixedRows):
            return cls(starts, table, rows)
        offset = table.end - rows.dense.shape[1] * table.width
        are_last = rows.first_dense + rows.dense.shape[1] == table.height
        if not are_last or (not table.is_full and table.offset + table.starts[rows.first_dense] != offset):
            return cls(starts, table, SparseRows(*rows.arrays))
        dense = np.require(rows.dense, np.float32 if rows.dense.dtype == np.float32 else np.float64, ["C", "W"])
        return cls(starts, table, rows.sparse if len(rows.sparse.indices) else NO_ROWS, dense, offset)

    def by_feature(self) -> ByFeature:
        if self.turned is not None:
            return self.turned
        starts = self.starts if len(self.sparse) else np.zeros(len(self.starts), np.int64)
        return by_feature(self.table.arrays, self.table.height, starts, self.sparse.arrays)

    def scores(self, w: Array, indices: Array, parts: int) -> Array:
        """[part, label], for the so many `parts` of these examples, end to end."""
        if len(self.sparse) and self.turned is None:
            scores = np.empty((parts, self.table.width))
            _write_sparse_scores(self.table.arrays, w, self.sparse.arrays, self.starts, indices, scores)
        else:
            scores = np.zeros((parts, self.table.width))
        if self.turned is not None:
            add_seen_scores(self.table.arrays, w, self.turned, self.starts, indices, scores.reshape(-1))
        if self.dense.size:
            _add_dense_scores(w, self.dense_offset, self.dense, self.starts, indices, scores)
        return scores

    def add_counts(self, gradient: Array, indices: Array, counts: Array) -> None:
        """Add each part's features, times its `counts` [part, label], to their places in `gradient`."""
        self._add_counts(gradient[None], indices, counts)

    def sums(self, indices: Array, counts: Array) -> Array:
        """The same for each example apart, as [example, position in w up to the table's end]."""
        sums = np.zeros((len(indices), self.table.end))
        self._add_counts(sums, indices, counts)
        return sums

    def _add_counts(self, sums: Array, indices: Array, counts: Array) -> None:
        """`sums` has a row for each example, or one for all."""
        if self.turned is not None and len(sums) == 1:
            add_seen_counts(self.table.arrays, sums[0], self.turned, self.starts, indices, counts.reshape(-1))
        elif len(self.sparse):
            _add_sparse_counts(self.table.arrays, sums, self.sparse.arrays, self.starts, indices, counts)
        if self.dense.size:
            _add_dense_counts(sums, self.dense_offset, self.dense, self.starts, indices, counts)

    def support(self, indices: Array) -> Array:
        """The distinct positions of w that these examples' features reach."""
        of_sparse = self.table.positions(self.sparse.arrays, self.starts[indices], self.starts[indices + 1])
        return np.concatenate([of_sparse, self.dense_offset + np.arange(self.dense.shape[1] * self.table.width)])

    def weights_per_part(self) -> float:
        """How many products it takes to score a part, on average."""
        features = self.sparse.indices
        if self.table.is_full:
            sparse = len(features) * self.table.width
        else:  # in pieces, since a width for every entry would take twice the memory of the data
            widths = np.diff(self.table.starts)
            sparse = sum(widths[piece].sum() for piece in np.array_split(features, 1 + len(features) // 2**20))
        return float(sparse + self.dense.size * self.table.width) / max(int(self.starts[-1]), 1)


@kernel
def starts_within(starts: Array, indices: Array) -> Array:
    """Where each of these examples' parts begin once they lie end to end, followed by their number."""
    own = np.zeros(len(indices) + 1, np.int64)
    for k in range(len(indices)):
        own[k + 1] = own[k] + starts[indices[k] + 1] - starts[indices[k]]
    return own


@borrowing_kernel
def _prefetch_examples(rows: Rows, starts: Array, indices: Array, k: int) -> None:
    """While at `indices[k]` of examples that come in a random order, ask for the first rows of those that follow.

    A row's start is asked for six steps ahead, so that it has arrived when its entries are, three steps ahead.
    """
    row_starts, features, values = rows
    if k + 9 < len(indices):
        prefetch(starts, indices[k + 9])
        prefetch(row_starts, starts[indices[k + 6]])
        begin, end = row_starts[starts[indices[k + 3]]], row_starts[starts[indices[k + 3] + 1]]
        prefetch_stretch(features, begin, min(end, begin + _MOST_ENTRIES_AHEAD))
        prefetch_stretch(values, begin, min(end, begin + _MOST_ENTRIES_AHEAD, len(values)))


@borrowing_kernel
def _write_sparse_scores(table: Table, w: Array, rows: Rows, starts: Array, indices: Array, scores: Array) -> None:
    done = 0
    for k in range(len(indices)):
        _prefetch_examples(rows, starts, indices, k)
        first = starts[indices[k]]
        count = starts[indices[k] + 1] - first
        for part in range(unsigned(done), unsigned(done + count)):  # zeroed only now, so that it stays in the cache
            for label in range(scores.shape[1]):
                scores[part, label] = 0.0
        add_scores(table, w, rows, first, scores[done : done + count])
        done += count


@numpy_form(_write_sparse_scores)
def _write_sparse_scores_in_numpy(
    table: Table, w: Array, rows: Rows, starts: Array, indices: Array, scores: Array
) -> None:
    scores.fill(0)
    own = starts_within(starts, indices)
    for k in range(len(indices)):
        add_scores(table, w, rows, starts[indices[k]], scores[own[k] : own[k + 1]])


@borrowing_kernel
def _add_dense_scores(w: Array, offset: int, dense: Array, starts: Array, indices: Array, scores: Array) -> None:
    done = 0
    for i in indices:
        count = starts[i + 1] - starts[i]
        add_dense_scores(w, offset, dense, starts[i], scores[done : done + count])
        done += count


@borrowing_kernel
def _add_sparse_counts(table: Table, sums: Array, rows: Rows, starts: Array, indices: Array, counts: Array) -> None:
    done = 0
    for k in range(len(indices)):
        first, count = starts[indices[k]], starts[indices[k] + 1] - starts[indices[k]]
        add_counts(table, sums[min(k, len(sums) - 1)], rows, first, counts[done : done + count])
        done += count


@borrowing_kernel
def _add_dense_counts(sums: Array, offset: int, dense: Array, starts: Array, indices: Array, counts: Array) -> None:
    done = 0
    for k in range(len(indices)):
        first, count = starts[indices[k]], starts[indices[k] + 1] - starts[indices[k]]
        add_dense_counts(sums[min(k, len(sums) - 1)], offset, dense, first, counts[done : done + count])
        done += count
