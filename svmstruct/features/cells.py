"""Vectors by reference: an entry names a *cell*, a part with a label, and stands for that part's features.

An index below the length of w is a weight's position, as in any vector. One from there on is that length plus the
number of a cell in the vector's own example. Cells are numbered kind by kind, and within a kind as
part · labels + label. A vector names its cells before its weights.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import MAX_INDEX, Array, Rows, SparseRows
from svmstruct.compiled.decorators import borrowing_kernel, inlined_kernel, signed, unsigned
from svmstruct.features.pairs import Table, emit_pairs
from svmstruct.features.parts import PartFeatures

# Where a kind's share of each flat array begins or ends, and its shape. `first_row` is -1 without sparse features.
KIND = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("labels", "offset", "first_row", "first_start", "stop_start", "first_column"),
            *("dense_features", "dense_offset", "first_dense", "is_double"),
        )
    ]
)


class PartStore(NamedTuple):
    """The `PartFeatures` of all kinds in a fixed set of flat arrays, so that kernels are compiled only once.

    `size` is the length of w, and `starts` is [kind, example + 1].
    """

    size: int
    kinds: Array
    starts: Array
    rows: Rows
    pair_starts: Array
    pair_columns: Array
    singles: Array
    doubles: Array

    @classmethod
    def of(cls, kinds: Sequence[PartFeatures], size: int) -> PartStore:
        """Nothing is copied where there is one kind."""
        sparse = [kind.sparse for kind in kinds if len(kind.sparse)]
        singles: list[Array] = []
        doubles: list[Array] = []
        records = np.zeros(len(kinds), KIND)
        rows = table_starts = table_columns = 0
        for record, kind in zip(records, kinds, strict=True):
            record["labels"], record["offset"] = kind.table.width, kind.table.offset
            record["first_row"] = rows if len(kind.sparse) else -1
            record["first_start"], record["stop_start"] = table_starts, table_starts + len(kind.table.starts)
            record["first_column"] = table_columns
            rows += len(kind.sparse)
            table_starts += len(kind.table.starts)
            table_columns += len(kind.table.columns)
            if kind.dense.size:
                record["is_double"] = kind.dense.dtype == np.float64
                blocks = doubles if record["is_double"] else singles
                record["dense_features"], record["dense_offset"] = kind.dense.shape[1], kind.dense_offset
                record["first_dense"] = sum(map(len, blocks))
                blocks.append(kind.dense.reshape(-1))
        return cls(
            size=size,
            kinds=records,
            starts=np.array([kind.starts for kind in kinds], np.int64) if kinds else np.zeros((0, 1), np.int64),
            rows=SparseRows.concatenate(sparse).arrays,
            pair_starts=_joined([kind.table.starts for kind in kinds], np.int64),
            pair_columns=_joined([kind.table.columns for kind in kinds], np.uint32),
            singles=_joined(singles, np.float32),
            doubles=_joined(doubles, np.float64),
        )

    def cell_counts(self, examples: Array | None = None) -> Array:
        """How many cells each of these examples has, or each of all."""
        if examples is None:
            examples = np.arange(self.starts.shape[1] - 1)
        counts = np.zeros(len(examples), np.int64)
        for starts, labels in zip(self.starts, self.kinds["labels"].tolist(), strict=True):
            counts += (starts[examples + 1] - starts[examples]) * labels
        return counts

    def features_per_part(self) -> float:
        """On average; 1 without parts, where an entry stands for itself."""
        features = len(self.rows[1]) + len(self.singles) + len(self.doubles)
        return max(features / max(int(self.starts[:, -1].sum()), 1), 1.0)

    def written_out(self, vectors: SparseRows, examples: Array) -> SparseRows:
        """These vectors, each of the example at its place in `examples`, with positions of weights alone."""
        if not len(self.kinds):
            return vectors
        given = vectors.starts, vectors.indices, vectors.explicit_values()
        room = _most_entries(self, given, examples)
        starts, indices, values = np.empty(len(vectors) + 1, np.int64), np.empty(room, np.uint32), np.empty(room)
        _write_out(self, given, examples, (starts, indices, values))
        return SparseRows(starts, indices[: starts[-1]], values[: starts[-1]])


def _joined(arrays: list[Array], dtype: Any) -> Array:
    if len(arrays) == 1:
        return np.require(arrays[0], dtype, ["C", "W"])
    return np.concatenate([np.empty(0, dtype), *arrays], dtype=dtype)


NO_PARTS = PartStore.of([], size=MAX_INDEX + 1)


@inlined_kernel
def locate(parts: PartStore, example: int, cell: int) -> tuple[int, int, int]:
    """The number of the kind of one of the example's cells, its part among all of that kind, and its label."""
    number = 0
    while number < len(parts.kinds) - 1:
        own_cells = (parts.starts[number, example + 1] - parts.starts[number, example]) * parts.kinds[number]["labels"]
        if cell < own_cells:
            break
        cell -= own_cells
        number += 1
    kind = parts.kinds[number]
    part = signed(np.uint32(cell) // np.uint32(kind["labels"]))  # a division in 32 bits is much quicker
    return number, parts.starts[number, example] + part, cell - part * kind["labels"]


@inlined_kernel
def table_of(parts: PartStore, kind: Any) -> Table:
    starts = parts.pair_starts[kind["first_start"] : kind["stop_start"]]
    return kind["offset"], kind["labels"], starts, parts.pair_columns[kind["first_column"] :]


@inlined_kernel
def sparse_entries(parts: PartStore, kind: Any, part: int) -> tuple[int, int]:
    """Where the part's sparse features begin and end in `parts.rows`."""
    if kind["first_row"] < 0:
        return 0, 0
    row_starts, row = parts.rows[0], unsigned(kind["first_row"] + part)
    return row_starts[row], row_starts[row + unsigned(1)]


@borrowing_kernel
def _most_entries(parts: PartStore, vectors: Rows, examples: Array) -> int:
    starts, indices, _ = vectors
    total = 0
    for k in range(len(examples)):
        for entry in range(starts[k], starts[k + 1]):
            if indices[entry] < parts.size:
                total += 1
            else:
                number, part, _ = locate(parts, examples[k], indices[entry] - parts.size)
                kind = parts.kinds[number]
                begin, end = sparse_entries(parts, kind, part)
                total += end - begin + kind["dense_features"]
    return total


@borrowing_kernel
def _write_out(parts: PartStore, vectors: Rows, examples: Array, out: Rows) -> None:
    starts, indices, values = vectors
    out_starts, out_indices, out_values = out
    at = 0
    for k in range(len(examples)):
        out_starts[k] = at
        for entry in range(starts[k], starts[k + 1]):
            if indices[entry] < parts.size:
                out_indices[at], out_values[at] = indices[entry], values[entry]
                at += 1
                continue
            number, part, label = locate(parts, examples[k], indices[entry] - parts.size)
            kind = parts.kinds[number]
            if kind["first_row"] >= 0:
                row = kind["first_row"] + part
                at = emit_pairs(
                    table_of(parts, kind), parts.rows, row, label, values[entry], (out_indices, out_values), at
                )
            first = kind["first_dense"] + part * kind["dense_features"]
            for f in range(kind["dense_features"]):
                feature = parts.doubles[first + f] if kind["is_double"] else parts.singles[first + f]
                out_indices[at] = kind["dense_offset"] + f * kind["labels"] + label
                out_values[at] = values[entry] * feature
                at += 1
    out_starts[len(examples)] = at


@borrowing_kernel
def name_what_exists(starts: Array, indices: Array, size: int, cell_counts: Array) -> bool:
    """Whether each row names cells of its example, and after those only weights."""
    for k in range(len(cell_counts)):
        limit = size + cell_counts[k]
        for entry in range(unsigned(starts[k]), unsigned(starts[k + 1])):
            if indices[entry] >= limit:
                return False
            if indices[entry] < size:
                limit = size
    return True
