"""A C/n that suits the queries."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmstruct.blocks import Array, SparseRows, evened_squared_lengths
from svmstruct_ranking.ranker import Graded, Ranker

_SAMPLE = 2000
_FACTOR = 0.5


def default_cost(state: Ranker, data: Graded, rows: SparseRows) -> float:
    """The pairs of a query say no more than its documents do, so all pairs together weigh as much as the documents
    would in a classifier, whatever the sizes of the queries."""
    starts, pairs = data.starts, data.pairs
    documents = np.diff(starts)[pairs > 0].sum()
    return _FACTOR * documents / (pairs * data.units).sum() / _squared_distance(rows, starts, state.encoder.size)


def _squared_distance(rows: SparseRows, starts: Array, size: int) -> float:
    """The typical one between two documents of a query."""
    random = np.random.default_rng(0)
    firsts = random.integers(len(rows), size=_SAMPLE)
    queries = np.searchsorted(starts, firsts, side="right") - 1
    seconds = random.integers(starts[queries], starts[queries + 1])

    def matrix(documents: Array) -> Any:
        return SparseRows.concatenate([rows.slice(row, row + 1) for row in documents.tolist()]).to_scipy(max(size, 1))

    differences = matrix(firsts) - matrix(seconds)
    lengths = evened_squared_lengths(
        SparseRows.from_lengths(np.diff(differences.indptr), differences.indices, differences.data)
    )
    usable = lengths[lengths > 1e-300]
    return float(np.median(usable)) if len(usable) else 1.0
