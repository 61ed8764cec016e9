"""Checking rows by reference and the features that they name, before kernels that check no bounds read them."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmstruct.base.answers import Gradients, Violations
from svmstruct.base.arrays import MAX_INDEX, Array, SparseRows
from svmstruct.compiled.decorators import borrowing_kernel, unsigned
from svmstruct.features.cells import PartStore
from svmstruct.features.pairs import PairTable
from svmstruct.features.parts import PartFeatures
from svmstruct.structure.failures import HookFailure

_NO_INDICES = np.empty(0, np.uint32)


def checked_store(kinds: Any, examples: int, size: int | None) -> PartStore:
    """From the answer of the hook `part_features`. `size` is the length of w."""
    hook = "part_features"
    if size is None or not isinstance(kinds, list | tuple) or not all(isinstance(one, PartFeatures) for one in kinds):
        raise HookFailure(f"{hook} must give a list of PartFeatures, and needs a numbered Ψ", hook)
    for number, kind in enumerate(kinds, 1):
        fault = _fault_in(kind, examples, size)
        if fault is not None:
            raise HookFailure(f"{hook}: kind {number} {fault}", hook)
    parts = PartStore.of(kinds, size)
    if size + int(parts.cell_counts().max(initial=0)) > MAX_INDEX:
        raise HookFailure(f"{hook}: the weights and one example's cells are more than {MAX_INDEX:,}", hook)
    return parts


def _fault_in(kind: PartFeatures, examples: int, size: int) -> str | None:
    starts, table, sparse, dense = kind.starts, kind.table, kind.sparse, kind.dense
    if not _are_offsets(starts, examples):
        return f"must have {examples + 1} starts that rise from 0"
    if not _is_sound_table(table, size):
        return "has a table that does not lie within w"
    if len(sparse) not in (0, starts[-1]) or not sparse.is_sound():
        return "must have a sparse row for each part, or none"
    if len(sparse.indices) and sparse.indices.max() >= table.height:
        return "has a sparse feature beyond its table"
    if dense.size:
        if dense.ndim != 2 or len(dense) != starts[-1] or dense.dtype not in (np.float32, np.float64):
            return "must have a dense row of 32-bit or 64-bit floats for each part, or none"
        if not 0 <= kind.dense_offset <= size - dense.shape[1] * table.width:
            return "has dense weights that do not lie within w"
    return None


def _are_offsets(starts: Array, count: int) -> bool:
    return starts.shape == (count + 1,) and starts[0] == 0 and bool((starts[1:] >= starts[:-1]).all())


def _is_sound_table(table: PairTable, size: int) -> bool:
    if table.offset < 0 or table.end > size or table.width < 1:
        return False
    if not len(table.starts):
        return True
    lists_its_columns = _are_offsets(table.starts, table.height) and table.starts[-1] == len(table.columns)
    return lists_its_columns and table.columns.max(initial=0) < table.width


def check_violations(hook: str, answer: Any, size: int, cell_counts: Array) -> None:
    """`size` is the length of w, and `cell_counts` says how many cells each row's example has."""
    count = len(cell_counts)
    is_sound = (
        isinstance(answer, Violations)
        and len(answer.differences) == len(answer.losses) == count
        and (answer.excesses is None or len(answer.excesses) == count)
        and answer.differences.is_sound()
        and name_what_exists(answer.differences.starts, answer.differences.indices, size, cell_counts)
    )
    if not is_sound:
        cells_first = ", after any of its example's cells" if cell_counts.any() else ""
        raise HookFailure(
            f"{hook} must give {count} losses and rows, each with indices below {size}{cells_first}", hook
        )


def checked_gradients(answer: Any, parts: PartStore, indices: Array, size: int) -> Gradients:
    """With its `rest` filled in. This is called for every few examples, so the counting is compiled."""
    if isinstance(answer, Gradients):
        rest = SparseRows(np.zeros(len(indices) + 1, np.int64), _NO_INDICES) if answer.rest is None else answer.rest
        shapes = np.array([table.shape for table in answer.tables], np.int64).reshape(
            len(answer.tables), -1 if answer.tables else 2
        )
        if (
            len(answer.losses) == len(answer.entropies) == len(rest) == len(indices)
            and len(rest.values) in (0, len(rest.indices))
            and _tables_fit(shapes, parts.kinds, parts.starts, indices)
            and _rows_fit(rest.starts, rest.indices, size)
        ):
            return Gradients(answer.losses, answer.entropies, answer.tables, rest)
    hook = "gradients_batch"
    raise HookFailure(f"{hook} must give Gradients with a table for each kind, and positions below {size}", hook)


@borrowing_kernel
def _tables_fit(shapes: Array, kinds: Array, starts: Array, indices: Array) -> bool:
    if len(shapes) != len(kinds) or (len(kinds) and shapes.shape[1] != 2):
        return False
    for number in range(len(kinds)):
        parts = 0
        for i in indices:
            parts += starts[number, i + 1] - starts[number, i]
        if shapes[number, 0] != parts or shapes[number, 1] != kinds[number]["labels"]:
            return False
    return True


@borrowing_kernel
def _rows_fit(starts: Array, indices: Array, size: int) -> bool:
    for row in range(len(starts) - 1):
        if starts[row] > starts[row + 1]:
            return False
    highest = 0
    for entry in range(len(indices)):
        highest = max(highest, indices[entry])
    return starts[0] == 0 and starts[-1] <= len(indices) and highest < max(size, 1)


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
