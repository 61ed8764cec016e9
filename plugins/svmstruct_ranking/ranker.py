"""The state of a ranking model, whose parts are the documents.

Ψ is half the sum of ±(x_i − x_j) over the query's pairs, with a minus for those that an output swaps. So δΨ is the sum
of x_i − x_j over the swapped pairs, which is Σ balance · x over the documents.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from svmstruct import Block, Found, InputError, Kind, Layout, PartRows, PartsBatch
from svmstruct.blocks import Array, Encoder, Example, PairTable, SparseRows, cached_attribute, offsets, stretches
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

    def __str__(self) -> str:
        return f"{'a query' if self.qid is None else f'query {self.qid}'} with {len(self):,} documents"

    @property
    def without_answer(self) -> Query:
        return Query(self.features)


@dataclass
class WithinMargin:
    """The output that swaps every pair whose scores differ by less than 1. It need not be an order."""

    scores: Array


class Graded(NamedTuple):
    """Query q has the documents `starts[q]:starts[q + 1]` with their `ranks`, and `pairs[q]` of `units[q]` each."""

    starts: Array
    ranks: Array
    pairs: Array
    units: Array


@dataclass
class Ranker:
    """w has a weight for each feature of the `encoder`. With `by_share`, each query's pairs count 1 in all."""

    encoder: Encoder
    by_share: bool = False
    default_cost: float = 1.0

    def unit(self, pairs: int) -> float:
        return 1 / max(pairs, 1) if self.by_share else 1.0

    @cached_attribute
    def layout(self) -> Layout:
        return Layout({"document": Kind(PairTable.full(0, self.encoder.size, 1), name=self._weight_name)})

    def _weight_name(self, feature: int, label: int) -> tuple[str, str]:
        return "score", self.encoder.name(feature)

    def batch(self, examples: Sequence[Example], rows: SparseRows | None = None) -> PartsBatch:
        """Its data is `Graded`."""
        queries = [x if isinstance(x, Query) else Query(x) for x, _ in examples]
        rows = self.encoder.encode([query.features for query in queries]) if rows is None else rows
        starts = offsets(list(map(len, queries)))
        if len(rows) != starts[-1]:
            raise InputError("each x must be a matrix with a row for each document")
        parts = {"document": PartRows(starts, rows)}
        if any(y is None for _, y in examples):
            return PartsBatch(parts, None)

        ranks, pairs, used = zip(*map(_balances, queries, (y for _, y in examples)), strict=True)
        graded = Graded(starts, np.concatenate(ranks), np.array(pairs), np.array(list(map(self.unit, pairs))))
        counts = np.concatenate(used) * np.repeat(graded.units, np.diff(starts))
        documents = np.arange(starts[-1]) - np.repeat(starts[:-1], np.diff(starts))
        return PartsBatch(parts, {"document": SparseRows(starts, documents.astype(np.uint32), counts)}, graded)


def _balances(query: Query, y: Any) -> tuple[Array, int, Array]:
    """The ranks of the query's grades, its number of pairs, and how often Ψ(y) counts each document."""
    scores, margin = (y.scores, 1.0) if isinstance(y, WithinMargin) else (y, TIES)
    ranks, pairs = ranked(np.asarray(scores) if query.grades is None else query.grades)
    if len(query) != len(ranks):
        raise InputError(f"the query has {len(query)} documents, but {len(ranks)} grades or scores")
    sizes = np.bincount(ranks)
    below = np.cumsum(sizes) - sizes
    of_all = (2 * below + sizes - len(ranks))[ranks]  # those of a lower grade, less those of a higher one
    return ranks, pairs, of_all / 2 if y is query.grades else of_all / 2 - balances(ranks, scores, margin)[1]


def scores_of(block: Block) -> Found:
    scores, starts = block.scores["document"].reshape(-1), block.starts["document"]
    return Found(lambda k: scores[starts[k] : starts[k + 1]])


def most_violated(block: Block) -> Found:
    """Each query's output swaps the pairs that lie within the margin."""
    graded, starts, scored = block.data, block.starts["document"], scores_of(block)
    ranks = graded.ranks[stretches(graded.starts[block.indices], graded.starts[block.indices + 1])]
    swapped, found = count_swaps(starts, ranks, block.scores["document"].reshape(-1), 1.0)
    units, gold = graded.units[block.indices], block.gold("document")
    counts = SparseRows(gold.starts, gold.indices, gold.values - found * np.repeat(units, np.diff(starts)))
    effort = len(ranks) * _EFFORT_PER_DOCUMENT
    return Found(lambda k: WithinMargin(scored.output(k)), {"document": counts}, swapped * units, effort)
