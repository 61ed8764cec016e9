"""The frequent features of a table of seen pairs, spread out into a small dense one.

They make up most of the work, and a dense row is added in a few vector operations instead of one weight at a time.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, PairTable, SparseRows, known_entries

_CELLS = 2**17


class Split(NamedTuple):
    """The tokens' `frequent` features, renumbered for `table`, and their `rare` ones.

    The weight at `positions[k]` of w is cell `cells[k]` of the dense table.
    """

    frequent: SparseRows
    rare: SparseRows
    table: PairTable
    positions: Array
    cells: Array

    @classmethod
    def of(cls, seen: PairTable, rows: SparseRows) -> Split:
        work = np.bincount(rows.indices, minlength=seen.height) * (np.diff(seen.starts) - 1)
        chosen = np.argsort(-work, kind="stable")[: _CELLS // seen.width]
        slots = np.full(seen.height, -1, np.int32)
        slots[chosen] = np.arange(len(chosen))
        renumbered = slots[rows.indices]
        rare = known_entries(rows.starts, np.where(renumbered < 0, rows.indices.view(np.int32), -1), rows.values)
        features, columns = seen.pairs(np.arange(seen.offset, seen.end))
        (entries,) = np.nonzero(slots[features] >= 0)
        cells = slots[features[entries]] * seen.width + columns[entries]
        table = PairTable.full(0, len(chosen), seen.width)
        return cls(known_entries(rows.starts, renumbered, rows.values), rare, table, seen.offset + entries, cells)

    @classmethod
    def none(cls, width: int, rows: SparseRows) -> Split:
        nothing = np.empty(0, np.int64)
        return cls(SparseRows.from_lengths([], []), rows, PairTable.full(0, 0, width), nothing, nothing)
