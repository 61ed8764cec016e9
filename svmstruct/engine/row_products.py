"""Multiplying w by rows, and adding rows to it, where rows may be by reference (see `features.cells`).

The rows of one example mostly name the same few cells. So each cell is scored once per visit to the example, and added
to w once, with the sum of its coefficients. A visit lists the cells of its rows, scores them, and may then add to w.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.compiled.decorators import borrowing_kernel, inlined_kernel, signed, unsigned
from svmstruct.engine.dense_cells import dense_address, multiply_dense_at
from svmstruct.features.cells import PartStore, locate, sparse_entries, table_of
from svmstruct.features.pairs import add_counts, add_scores, column_dot

NUMBER, LISTED, DENSE_CODE = range(3)
_SCORE, _ADD = np.False_, np.True_  # numba would compile once for each plain bool


class Visit(NamedTuple):
    """Scratch space for the cells of one example at a time.

    `cells[: counts[LISTED]]` are the distinct cells of the rows so far. Each has the visit's number in `listed_in`,
    its score in `scores`, and in `pending` a coefficient that has yet to reach w, which is 0 between uses. So is
    `wanted`, which marks the cells whose dense features are being scored. A visit holds an address, and so must stay in
    its process.
    """

    counts: Array
    cells: Array
    listed_in: Array
    scores: Array
    pending: Array
    wanted: Array

    @classmethod
    def of(cls, parts: PartStore) -> Visit:
        most = int(parts.cell_counts().max(initial=0)) + 1
        return cls(
            np.array([0, 0, dense_address(parts)], np.int64),
            np.zeros(most, np.int64),
            np.zeros(most, np.int64),
            *np.zeros((3, most)),
        )


@inlined_kernel
def begin_visit(visit: Visit) -> None:
    visit.counts[NUMBER] += 1
    visit.counts[LISTED] = 0


@inlined_kernel
def list_cells(parts: PartStore, visit: Visit, indices: Array, start: int, end: int) -> None:
    """Note the cells of a row, which come before its written entries."""
    number, listed = visit.counts[NUMBER], visit.counts[LISTED]
    for entry in range(unsigned(start), unsigned(end)):
        if indices[entry] < parts.size:
            break
        cell = unsigned(indices[entry] - parts.size)
        visit.cells[unsigned(listed)] = cell  # kept only if it is new, without a branch that is hard to predict
        listed += 0 if visit.listed_in[cell] == number else 1
        visit.listed_in[cell] = number
    visit.counts[LISTED] = listed


@inlined_kernel
def _written_dot(w: Array, indices: Array, values: Array, start: int, end: int) -> float:
    """Four sums by hand: left to reorder one, the compiler uses vector gathers, which are slower than plain reads."""
    first = second = third = fourth = 0.0
    whole = end - ((end - start) & 3)
    for at in range(start, whole, 4):
        first += w[indices[unsigned(at)]] * values[unsigned(at)]
        second += w[indices[unsigned(at + 1)]] * values[unsigned(at + 1)]
        third += w[indices[unsigned(at + 2)]] * values[unsigned(at + 2)]
        fourth += w[indices[unsigned(at + 3)]] * values[unsigned(at + 3)]
    for entry in range(unsigned(whole), unsigned(end)):
        first += w[indices[entry]] * values[entry]
    return (first + second) + (third + fourth)


@inlined_kernel
def _takes_labels_singly(kind: Any) -> bool:
    """With only seen pairs, all labels of a part cost about as much as one."""
    return kind["first_start"] == kind["stop_start"]


@borrowing_kernel
def _score_part(parts: PartStore, kind: Any, part: int, w: Array, scores: Array) -> None:
    """Fill scores [label] from the sparse features."""
    for label in range(len(scores)):
        scores[label] = 0.0
    if kind["first_row"] >= 0:
        add_scores(table_of(parts, kind), w, parts.rows, kind["first_row"] + part, scores.reshape(1, -1))


@borrowing_kernel
def _add_part(parts: PartStore, kind: Any, part: int, w: Array, coefficients: Array) -> None:
    """Add the part's sparse features to w for each label, times its coefficient, and set those to 0."""
    if kind["first_row"] >= 0:
        add_counts(table_of(parts, kind), w, parts.rows, kind["first_row"] + part, coefficients.reshape(1, -1))
    for label in range(len(coefficients)):
        coefficients[label] = 0.0


@inlined_kernel
def _has_dense_cells(parts: PartStore, visit: Visit) -> bool:
    """A set of initial constraints lists no cells, and belongs to no example."""
    return visit.counts[LISTED] > 0 and len(parts.singles) + len(parts.doubles) > 0


@inlined_kernel
def score_cells(parts: PartStore, visit: Visit, example: int, w: Array) -> None:
    """Score the listed cells."""
    _, features, values = parts.rows
    cells = visit.cells[: visit.counts[LISTED]]
    for cell in cells:
        visit.scores[unsigned(cell)] = np.nan
    for cell in cells:
        number, part, label = locate(parts, example, cell)
        kind = parts.kinds[number]
        if _takes_labels_singly(kind):
            begin, end = sparse_entries(parts, kind, part)
            score = column_dot(w, kind["offset"] + label, kind["labels"], features, values, begin, end)
            visit.scores[unsigned(cell)] = score
        elif np.isnan(visit.scores[cell]):  # no other label of this part has been scored
            _score_part(parts, kind, part, w, visit.scores[cell - label : cell - label + kind["labels"]])
    if _has_dense_cells(parts, visit):
        for cell in cells:
            visit.wanted[cell] = 1.0
        multiply_dense_at(visit.counts[DENSE_CODE], (parts, signed(example), w, visit.wanted, visit.scores, _SCORE))
        for cell in cells:
            visit.wanted[cell] = 0.0


@inlined_kernel
def row_dot(parts: PartStore, visit: Visit, w: Array, indices: Array, values: Array, start: int, end: int) -> float:
    """⟨w, a⟩ for the row with these entries, once its cells are scored."""
    total = 0.0
    while start < end and indices[unsigned(start)] >= parts.size:
        total += values[unsigned(start)] * visit.scores[unsigned(indices[unsigned(start)] - parts.size)]
        start += 1
    return total + _written_dot(w, indices, values, start, end)


@inlined_kernel
def row_add(
    parts: PartStore, visit: Visit, w: Array, indices: Array, values: Array, start: int, end: int, factor: float
) -> None:
    """w += factor · a. The row's cells must be listed, and wait for `add_pending`."""
    while start < end and indices[unsigned(start)] >= parts.size:
        visit.pending[unsigned(indices[unsigned(start)] - parts.size)] += factor * values[unsigned(start)]
        start += 1
    for entry in range(unsigned(start), unsigned(end)):
        w[indices[entry]] += factor * values[entry]


@inlined_kernel
def add_pending(parts: PartStore, visit: Visit, example: int, w: Array) -> None:
    _, features, values = parts.rows
    if _has_dense_cells(parts, visit):
        multiply_dense_at(visit.counts[DENSE_CODE], (parts, signed(example), w, visit.pending, visit.pending, _ADD))
    for cell in visit.cells[: visit.counts[LISTED]]:
        coefficient = visit.pending[unsigned(cell)]
        if coefficient == 0:
            continue
        number, part, label = locate(parts, example, cell)
        kind = parts.kinds[number]
        if _takes_labels_singly(kind):
            begin, end = sparse_entries(parts, kind, part)
            first, stride = unsigned(kind["offset"] + label), unsigned(kind["labels"])
            for at in range(unsigned(begin), unsigned(end)):
                w[first + features[at] * stride] += coefficient * values[at] if len(values) else coefficient
            visit.pending[unsigned(cell)] = 0.0
        else:
            _add_part(parts, kind, part, w, visit.pending[cell - label : cell - label + kind["labels"]])


@borrowing_kernel
def clear(parts: PartStore, example: int, vector: Array, indices: Array) -> None:
    """Set to 0 every position of `vector` that adding this row may have changed."""
    features = parts.rows[1]
    for index in indices:
        if index < parts.size:
            vector[index] = 0.0
            continue
        number, part, label = locate(parts, example, index - parts.size)
        kind = parts.kinds[number]
        offset, labels, pair_starts, _ = table_of(parts, kind)
        begin, end = sparse_entries(parts, kind, part)
        for at in range(begin, end):
            feature = signed(features[at])
            if len(pair_starts):
                for pair in range(pair_starts[feature], pair_starts[feature + 1]):
                    vector[offset + pair] = 0.0
            else:
                vector[unsigned(offset + feature * labels + label)] = 0.0
        for feature in range(kind["dense_features"]):
            vector[unsigned(kind["dense_offset"] + feature * labels + label)] = 0.0
