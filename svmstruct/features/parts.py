"""The features of parts, stored once, and the products of them that searches and learners need."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmstruct.base.arrays import Array, Rows, SparseRows
from svmstruct.compiled.decorators import borrowing_kernel, unsigned
from svmstruct.features.dense import NO_DENSE, add_dense_counts, add_dense_scores
from svmstruct.features.pairs import PairTable, Table, add_counts, add_scores


class PartFeatures(NamedTuple):
    """One kind of part, such as tokens or arcs, in some examples. Example i has the parts `starts[i]:starts[i + 1]`.

    A part can take `table.width` labels. `sparse` has a row for each part, or none at all, and its weights lie in
    `table`. `dense` is [part, feature] in 32 or 64 bits, and its weights [feature, label] begin at `dense_offset`.
    """

    starts: Array
    table: PairTable
    sparse: SparseRows
    dense: Array = NO_DENSE
    dense_offset: int = 0

    def scores(self, w: Array, indices: Array) -> Array:
        """[part, label], for the parts of these examples, end to end."""
        scores = np.empty((_part_count(self.starts, indices), self.table.width))
        if len(self.sparse):
            _write_sparse_scores(self.table.arrays, w, self.sparse.arrays, self.starts, indices, scores)
        else:
            scores.fill(0.0)
        if self.dense.size:
            _add_dense_scores(w, self.dense_offset, self.dense, self.starts, indices, scores)
        return scores

    def add_counts(self, gradient: Array, indices: Array, counts: Array) -> None:
        """Add each part's features, times its `counts` [part, label], to their places in `gradient`."""
        if len(self.sparse):
            _add_sparse_counts(self.table.arrays, gradient, self.sparse.arrays, self.starts, indices, counts)
        if self.dense.size:
            _add_dense_counts(gradient, self.dense_offset, self.dense, self.starts, indices, counts)


@borrowing_kernel
def _part_count(starts: Array, indices: Array) -> int:
    """Compiled, since numpy would take longer over this than the scoring of a few short examples does."""
    count = 0
    for i in indices:
        count += starts[i + 1] - starts[i]
    return count


@borrowing_kernel
def _write_sparse_scores(table: Table, w: Array, rows: Rows, starts: Array, indices: Array, scores: Array) -> None:
    done = 0
    for i in indices:
        count = starts[i + 1] - starts[i]
        for part in range(unsigned(done), unsigned(done + count)):  # zeroed only now, so that it stays in the cache
            for label in range(scores.shape[1]):
                scores[part, label] = 0.0
        add_scores(table, w, rows, starts[i], scores[done : done + count])
        done += count


@borrowing_kernel
def _add_dense_scores(w: Array, offset: int, dense: Array, starts: Array, indices: Array, scores: Array) -> None:
    done = 0
    for i in indices:
        count = starts[i + 1] - starts[i]
        add_dense_scores(w, offset, dense, starts[i], scores[done : done + count])
        done += count


@borrowing_kernel
def _add_sparse_counts(table: Table, gradient: Array, rows: Rows, starts: Array, indices: Array, counts: Array) -> None:
    done = 0
    for i in indices:
        count = starts[i + 1] - starts[i]
        add_counts(table, gradient, rows, starts[i], counts[done : done + count])
        done += count


@borrowing_kernel
def _add_dense_counts(gradient: Array, offset: int, dense: Array, starts: Array, indices: Array, counts: Array) -> None:
    done = 0
    for i in indices:
        count = starts[i + 1] - starts[i]
        add_dense_counts(gradient, offset, dense, starts[i], counts[done : done + count])
        done += count
