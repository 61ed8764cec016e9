"""The features of a table of seen pairs, split by how frequent they are.

The frequent ones are spread out into a small dense table, whose rows are added in a few vector operations. A rare one
has a pair or two, and the processor cannot predict the end of so short a loop, so each part gets one list of them all.
This buys only speed in a CRF's passes over all the data, and benchmarks/recurrences.py measures how much.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmstruct.base.arrays import Array, Rows, SparseRows, offsets, stretches
from svmstruct.compiled.decorators import borrowing_kernel, unsigned
from svmstruct.features.numbering import known_entries
from svmstruct.features.pairs import PairTable, Table
from svmstruct.features.parts import PartFeatures

_DENSE_CELLS = 2**17
# The lists are made only if they are at most this many times as long as the data.
_MOST_GROWTH = 2


class FrequencySplit(NamedTuple):
    """The parts' `frequent` features, renumbered for a full table, and the `others`.

    If there is `listed`, it stands for the sparse ones among the others, and holds the numbers of their pairs.
    The weight at `positions[k]` of w is cell `cells[k]` of the full table.
    """

    frequent: PartFeatures
    others: PartFeatures
    listed: SparseRows | None
    positions: Array
    cells: Array

    @classmethod
    def of(cls, features: PartFeatures) -> FrequencySplit:
        seen, rows = features.table, features.sparse
        pair_counts = np.diff(seen.starts)
        additions_saved = np.bincount(rows.indices, minlength=seen.height) * (pair_counts - 1)
        chosen = np.argsort(-additions_saved, kind="stable")[: _DENSE_CELLS // seen.width]
        dense_rows = np.full(seen.height, -1, np.int32)  # -1 for a rare feature
        dense_rows[chosen] = np.arange(len(chosen))
        renumbered = dense_rows[rows.indices]
        table = PairTable.full(0, len(chosen), seen.width)
        frequent = PartFeatures(features.starts, table, known_entries(rows.starts, renumbered, rows.values))
        rare = known_entries(rows.starts, np.where(renumbered < 0, rows.indices.view(np.int32), -1), rows.values)

        listed, counts = None, pair_counts[rare.indices]
        if counts.sum() <= _MOST_GROWTH * len(rows.indices):
            pairs = stretches(seen.starts[rare.indices], seen.starts[rare.indices] + counts).astype(np.uint32)
            values = np.repeat(rare.values, counts) if len(rare.values) else rare.values
            listed, rare = SparseRows(offsets(counts)[rare.starts], pairs, values), rare.slice(0, 0)

        entries = stretches(seen.starts[chosen], seen.starts[chosen + 1])
        cells = np.repeat(np.arange(len(chosen)), pair_counts[chosen]) * seen.width + seen.columns[entries]
        return cls(frequent, features._replace(sparse=rare), listed, seen.offset + entries, cells)


class SplitAtWeights:
    """Scores and counts as `PartFeatures` does, for one w. The gradient is whole only after `finish`."""

    def __init__(self, split: FrequencySplit, w: Array) -> None:
        self._split, self._has_others = split, len(split.others.sparse) > 0 or split.others.dense.size > 0
        self._w, self._gradient = np.zeros((2, split.frequent.table.end))
        self._w[split.cells] = w[split.positions]
        self._w.flags.writeable = False  # as w is, so that both share their compiled code

    def scores(self, w: Array, indices: Array, parts: int) -> Array:
        frequent, others, listed, _, _ = self._split
        scores = frequent.scores(self._w, indices, parts)
        if listed is not None:
            _add_listed_scores(others.table.arrays, w, listed.arrays, others.starts, indices, scores)
        if self._has_others:
            scores += others.scores(w, indices, parts)
        return scores

    def add_counts(self, gradient: Array, indices: Array, counts: Array) -> None:
        frequent, others, listed, _, _ = self._split
        frequent.add_counts(self._gradient, indices, counts)
        if listed is not None:
            _add_listed_counts(others.table.arrays, gradient, listed.arrays, others.starts, indices, counts)
        others.add_counts(gradient, indices, counts)

    def finish(self, gradient: Array) -> None:
        gradient[self._split.positions] += self._gradient[self._split.cells]


@borrowing_kernel
def _add_listed_scores(seen: Table, w: Array, listed: Rows, starts: Array, indices: Array, scores: Array) -> None:
    offset, _, _, columns = seen
    row_starts, pairs, values = listed
    done = 0
    for i in indices:
        for part in range(starts[i], starts[i + 1]):
            for entry in range(unsigned(row_starts[part]), unsigned(row_starts[part + 1])):
                value = values[entry] if len(values) else 1.0
                scores[done, columns[pairs[entry]]] += value * w[unsigned(offset) + pairs[entry]]
            done += 1


@borrowing_kernel
def _add_listed_counts(
    seen: Table, gradient: Array, listed: Rows, starts: Array, indices: Array, counts: Array
) -> None:
    offset, _, _, columns = seen
    row_starts, pairs, values = listed
    done = 0
    for i in indices:
        for part in range(starts[i], starts[i + 1]):
            for entry in range(unsigned(row_starts[part]), unsigned(row_starts[part + 1])):
                value = values[entry] if len(values) else 1.0
                gradient[unsigned(offset) + pairs[entry]] += value * counts[done, columns[pairs[entry]]]
            done += 1
