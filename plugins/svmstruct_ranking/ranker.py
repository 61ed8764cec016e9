"""The state of a ranking model, and the work on packed queries.

Ψ is half the sum of ±(x_i − x_j) over the query's pairs, with a minus for those that an output swaps. So δΨ is the sum
of x_i − x_j over the swapped pairs, which is Σ balance · x over the documents.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from svmstruct import InputError, Violations
from svmstruct.blocks import (
    Array,
    DenseBlock,
    Encoder,
    Example,
    PairTable,
    PartFeatures,
    Rows,
    SparseRows,
    add_block_counts,
    add_counts,
    borrowing_kernel,
    offsets,
    split_dense,
    stretches,
)
from svmstruct_ranking.swaps import TIES, balances, count_swaps, ranked

MAX_DOCUMENTS = 2**24
_EFFORT_PER_DOCUMENT = 200


@dataclass
class Query:
    """`features` has a row for each document. Its `grades`, if known, say which pairs Ψ sums over.

    `qid` and the documents' `names` come from a file.
    """

    features: Any
    grades: Array | None = None
    qid: int | str | None = field(default=None, compare=False)
    names: list[str] | None = field(default=None, compare=False)

    def __len__(self) -> int:
        return int(self.features.shape[0]) if hasattr(self.features, "shape") else len(self.features)


@dataclass
class WithinMargin:
    """The output that swaps every pair whose scores differ by less than 1. It need not be an order."""

    scores: Array


class Packed(NamedTuple):
    """`ranks` has one for each document, and `units` what a pair counts for in each query."""

    documents: PartFeatures
    dense: DenseBlock
    ranks: Array
    units: Array


@dataclass
class Ranker:
    """w has a weight for each feature of the `encoder`. With `by_share`, each query's pairs count 1 in all."""

    encoder: Encoder
    by_share: bool = False
    default_cost: float = 1.0

    def unit(self, pairs: int) -> float:
        return 1 / max(pairs, 1) if self.by_share else 1.0

    def pack(self, examples: Sequence[Example], rows: SparseRows | None = None) -> Packed:
        queries = [x if isinstance(x, Query) else Query(x) for x, _ in examples]
        rows = self.encoder.encode([query.features for query in queries]) if rows is None else rows
        starts = offsets(list(map(len, queries)))
        if len(rows) != starts[-1]:
            raise InputError("each x must be a matrix with a row for each document")
        table = PairTable.full(0, self.encoder.size, 1)
        sparse, dense = split_dense(rows, table)
        ranks, units = np.zeros(len(rows), np.int64), np.ones(len(queries))
        for number, (_, y) in enumerate(examples):
            if y is not None:
                ranks[starts[number] : starts[number + 1]], pairs = ranked(y)
                units[number] = self.unit(pairs)
        return Packed(PartFeatures(starts, table, sparse, dense.matrix, dense.offset), dense, ranks, units)

    def scores(self, w: Array, data: Packed, indices: Array) -> list[Array]:
        ends = np.cumsum(np.diff(data.documents.starts)[indices])
        return np.split(data.documents.scores(w, indices)[:, 0], ends[:-1])

    def psi(self, x: Any, y: Any) -> Array:
        scores, margin = (y.scores, 1.0) if isinstance(y, WithinMargin) else (y, TIES)
        ranks, pairs = ranked(x.grades if isinstance(x, Query) and x.grades is not None else np.asarray(scores))
        _, of_all = balances(ranks, np.zeros(len(ranks)), TIES)
        _, of_swapped = balances(ranks, scores, margin)
        documents, psi = self.pack([(x, None)]).documents, np.zeros(self.encoder.size)
        if documents.starts[-1] != len(ranks):
            raise InputError(f"the query has {documents.starts[-1]} documents, but {len(ranks)} grades or scores")
        documents.add_counts(psi, np.arange(1), (of_all / 2 - of_swapped)[:, None] * self.unit(pairs))
        return psi

    def violations(self, w: Array, data: Packed, indices: Array) -> Violations:
        firsts, stops = data.documents.starts[indices], data.documents.starts[indices + 1]
        starts, documents = offsets(stops - firsts), stretches(firsts, stops)
        scores = data.documents.scores(w, indices).reshape(-1)
        swapped, found = count_swaps(starts, data.ranks[documents], scores, 1.0)
        found *= np.repeat(data.units[indices], stops - firsts)
        per_document = (len(data.documents.sparse.indices) + data.dense.matrix.size) / len(data.ranks)
        if self.encoder.size <= 2 * per_document:
            rows = self._written_out(data, firsts, starts, found)
        else:
            rows = self._by_reference(starts, found)

        def output(k: int) -> WithinMargin | None:
            return WithinMargin(scores[starts[k] : starts[k + 1]]) if swapped[k] else None

        effort = len(scores) * (_EFFORT_PER_DOCUMENT + 2 * per_document)
        return Violations(rows, swapped * data.units[indices], output, effort)

    def _by_reference(self, starts: Array, found: Array) -> SparseRows:
        used = np.flatnonzero(found)
        places = used - starts[np.searchsorted(starts, used, side="right") - 1]
        return SparseRows.from_lengths(np.diff(np.searchsorted(used, starts)), self.encoder.size + places, found[used])

    def _written_out(self, data: Packed, firsts: Array, starts: Array, found: Array) -> SparseRows:
        """Where documents have most features, a whole row is no longer than one document."""
        sums, documents = np.zeros((len(firsts), self.encoder.size)), data.documents
        _add_up(
            documents.table.arrays, documents.sparse.arrays, data.dense, firsts, starts, found[:, None].copy(), sums
        )
        queries, features = np.nonzero(sums)
        return SparseRows.from_lengths(np.bincount(queries, minlength=len(sums)), features, sums[queries, features])


@borrowing_kernel
def _add_up(table: Any, rows: Rows, dense: DenseBlock, firsts: Array, starts: Array, found: Array, sums: Array) -> None:
    """sums[q] += Σ balance · x over the documents of the batch's query q."""
    for query in range(len(firsts)):
        own = found[starts[query] : starts[query + 1]]
        add_counts(table, sums[query], rows, firsts[query], own)
        add_block_counts(dense, sums[query], firsts[query], own)
