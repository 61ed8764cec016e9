"""The kernels of the CRF's dual ascent, which mix a new row into an example's stored one.

With g = E[Ψ] − Ψ(gold) and the entropy b for a row, and d for the new g less the stored one, a step is

    gap = (b − the stored b) + ⟨w, d⟩          γ = μ₂ · gap / (weight · ‖d‖²), clipped to [0, 1]
    sums −= γ · weight · d / μ₂                w = sums, shrunk towards 0 by μ₁ / μ₂

d is worked out in a small buffer, which has a row for each distinct feature of the example.
"""

from typing import Any, NamedTuple

import numpy as np

from svmstruct.blocks import (
    LANES,
    Array,
    PartStore,
    Rows,
    add_dense_counts,
    borrowing_kernel,
    choose,
    inlined_kernel,
    load,
    prefetch,
    signed,
    splat,
    store,
    total,
    unsigned,
)
from svmstruct_loglinear.by_feature import ByFeature

ROW = np.dtype(
    [(name, np.int64) for name in ("rest_start", "rest_length", "unused")] + [("entropy", float), ("gap", float)]
)
NEVER_SEEN = -1
_STRETCHES_AHEAD = 12


class Stored(NamedTuple):
    """The rows' tables lie in `cells`, a kind's from `first_cells[kind]`. `rest_used` [1] is how much is taken."""

    rows: Array
    cells: Array
    first_cells: Array
    rest: Array
    rest_used: Array


class Found(NamedTuple):
    """New rows. The next table of each kind begins at `cells[next_cells[kind]]`."""

    indices: Array
    entropies: Array
    cells: Array
    next_cells: Array
    shared_places: Array
    shared: Array
    rest: Rows


class Direction(NamedTuple):
    """Room for d: stretches of w with their values in `buffer`, and single `positions` with their `values`.

    `stretches` is [stretch, (position in w, position in the buffer)], and `lengths` is [stretch].
    `place_of` [position in w] may say where a position was last listed.
    """

    table: Array
    buffer: Array
    stretches: Array
    lengths: Array
    positions: Array
    values: Array
    place_of: Array


@inlined_kernel
def _sum_rows(table: Array, turned: ByFeature, begin: int, end: int, sums: Array, at: int) -> None:
    """sums[at + label] = Σ over these entries of their value · table[their part, label].

    Whole lanes are written, so `sums` needs room for that.
    """
    labels = table.shape[1]
    for column in range(0, labels, 4 * LANES):
        count = labels - column
        first = second = third = fourth = splat(0.0)
        for entry in range(unsigned(begin), unsigned(end)):
            cell = signed(turned.parts[entry]) * labels + column
            value = splat(turned.values[entry] if len(turned.values) else 1.0)
            first = first + value * load(table, cell, count)
            if count > LANES:
                second = second + value * load(table, cell + LANES, count - LANES)
            if count > 2 * LANES:
                third = third + value * load(table, cell + 2 * LANES, count - 2 * LANES)
            if count > 3 * LANES:
                fourth = fourth + value * load(table, cell + 3 * LANES, count - 3 * LANES)
        store(sums, at + column, LANES, first)
        if count > LANES:
            store(sums, at + column + LANES, LANES, second)
        if count > 2 * LANES:
            store(sums, at + column + 2 * LANES, LANES, third)
        if count > 3 * LANES:
            store(sums, at + column + 3 * LANES, LANES, fourth)


@borrowing_kernel
def _add_kind(
    parts: PartStore, turned: ByFeature, number: int, i: int, table: Array, d: Direction, ends: tuple[int, int, int]
) -> tuple[int, int, int]:
    """Add the features of a kind, times `table` [part, label]. `ends` counts d's buffer, stretches and positions."""
    at, stretch, single = ends
    kind, first_part = parts.kinds[number], parts.starts[number, i]
    offset, labels, pair_columns = kind["offset"], kind["labels"], parts.pair_columns[kind["first_column"] :]
    pair_starts = parts.pair_starts[kind["first_start"] : kind["stop_start"]]
    entry = parts.rows[0][kind["first_row"] + first_part] if kind["first_row"] >= 0 else 0
    for place in range(unsigned(turned.starts[number, i]), unsigned(turned.starts[number, i + 1])):
        feature, end = turned.features[place], entry + signed(turned.counts[place])
        _sum_rows(table, turned, entry, end, d.buffer, at)
        entry = end
        if len(pair_starts):
            for pair in range(unsigned(pair_starts[feature]), unsigned(pair_starts[feature + unsigned(1)])):
                d.positions[unsigned(single)] = unsigned(offset) + pair
                d.values[unsigned(single)] = d.buffer[unsigned(at) + pair_columns[pair]]
                single += 1
        else:
            d.stretches[stretch, 0], d.stretches[stretch, 1] = offset + signed(feature) * labels, at
            d.lengths[stretch] = labels
            at, stretch = at + (labels + LANES - 1) // LANES * LANES, stretch + 1
    width = kind["dense_features"]
    if width:
        sums, first = d.buffer[at : at + width * labels], kind["first_dense"] + first_part * width
        for cell in range(len(sums)):
            sums[cell] = 0.0
        if kind["is_double"]:
            add_dense_counts(sums, 0, parts.doubles[first : first + len(table) * width].reshape(-1, width), 0, table)
        else:
            add_dense_counts(sums, 0, parts.singles[first : first + len(table) * width].reshape(-1, width), 0, table)
        d.stretches[stretch, 0], d.stretches[stretch, 1], d.lengths[stretch] = kind["dense_offset"], at, len(sums)
        at, stretch = at + len(sums), stretch + 1
    return at, stretch, single


@inlined_kernel
def _add_rest(indices: Array, new: Array, old: Array, d: Direction, single: int) -> int:
    """List new − old, with repeated positions summed. Returns d's count of positions."""
    first = single
    for entry in range(len(indices)):
        position = indices[entry]
        place = d.place_of[position]
        if first <= place < single and d.positions[place] == position:
            d.values[place] += new[entry] - old[entry]
        else:
            d.place_of[position], d.positions[unsigned(single)] = single, position
            d.values[unsigned(single)] = new[entry] - old[entry]
            single += 1
    return single


@inlined_kernel
def _add_shared(places: Array, new: Array, old: Array, d: Direction, at: int, stretch: int) -> int:
    """Add new − old, with a stretch for each shared kind. Returns d's count of stretches."""
    for place in range(unsigned(len(new))):
        d.buffer[unsigned(at) + place] = new[place] - old[place]
    for kind in range(len(places)):
        d.stretches[stretch, 0], d.stretches[stretch, 1], d.lengths[stretch] = places[kind, 0], at, places[kind, 1]
        at, stretch = at + places[kind, 1], stretch + 1
    return stretch


@borrowing_kernel
def _products(d: Direction, stretches: int, singles: int, w: Array) -> tuple[float, float]:
    """⟨w, d⟩ and ‖d‖²."""
    dots = squares = splat(0.0)
    for stretch in range(stretches):
        position, at, length = d.stretches[stretch, 0], d.stretches[stretch, 1], d.lengths[stretch]
        ahead = d.stretches[min(stretch + _STRETCHES_AHEAD, stretches - 1), 0]
        for done in range(0, length, LANES):
            prefetch(w, ahead + done)
            own = load(d.buffer, at + done, length - done)
            dots, squares = dots + own * load(w, position + done, length - done), squares + own * own
    dot, square = total(dots), total(squares)
    for single in range(singles):
        dot += d.values[single] * w[d.positions[single]]
        square += d.values[single] * d.values[single]
    return dot, square


@borrowing_kernel
def _move(d: Direction, stretches: int, singles: int, factor: float, shrinkage: float, sums: Array, w: Array) -> None:
    """Without shrinkage, `sums` is w itself."""
    high, low = splat(shrinkage), splat(-shrinkage)
    for stretch in range(stretches):
        position, at, length = d.stretches[stretch, 0], d.stretches[stretch, 1], d.lengths[stretch]
        for done in range(0, length, LANES):
            count = length - done
            moved = load(sums, position + done, count) + splat(factor) * load(d.buffer, at + done, count)
            store(sums, position + done, count, moved)
            if shrinkage:
                clipped = choose(moved, high, high, choose(low, moved, low, moved))
                store(w, position + done, count, moved - clipped)
    for single in range(singles):
        position = d.positions[single]
        value = sums[position] = sums[position] + factor * d.values[single]
        if shrinkage:
            w[position] = value - min(max(value, -shrinkage), shrinkage)


@inlined_kernel
def _cells(parts: PartStore, stored: Stored, number: int, i: int) -> tuple[int, int]:
    """Where the stored cells of one kind in example i begin, and how many they are."""
    labels = parts.kinds[number]["labels"]
    count = (parts.starts[number, i + 1] - parts.starts[number, i]) * labels
    return stored.first_cells[number] + parts.starts[number, i] * labels, count


@borrowing_kernel
def _blend(old: Array, new: Array, step: float) -> None:
    for place in range(len(old)):
        old[place] += step * (new[place] - old[place])


@borrowing_kernel
def mix(
    parts: PartStore,
    turned: ByFeature,
    stored: Stored,
    found: Found,
    d: Direction,
    weights: Array,
    penalties: Any,
    sums: Array,
    w: Array,
) -> bool:
    """Take a step for each found row. Returns False at a row that has another length than before."""
    l1, l2 = penalties
    rest_starts, rest_indices, rest_values = found.rest
    for k in range(len(found.indices)):
        i, begin, end = found.indices[k], 0, 0
        if len(rest_starts) > 1:
            begin, end = rest_starts[k], rest_starts[k + 1]
        row, length = stored.rows[i], end - begin + found.shared.shape[1]
        if row["rest_length"] == NEVER_SEEN:
            row["rest_start"], row["rest_length"] = stored.rest_used[0], length
            stored.rest_used[0] += length
        if row["rest_length"] != length:
            return False
        at = stretches = singles = 0
        for number in range(len(parts.kinds)):
            first, count = _cells(parts, stored, number, i)
            old, new = stored.cells[first:], found.cells[found.next_cells[number] :]
            for cell in range(count):
                d.table[cell] = new[cell] - old[cell]
            table = d.table[:count].reshape(-1, parts.kinds[number]["labels"])
            at, stretches, singles = _add_kind(parts, turned, number, i, table, d, (at, stretches, singles))
        old_rest = stored.rest[row["rest_start"] : row["rest_start"] + end - begin]
        old_shared = stored.rest[row["rest_start"] + end - begin : row["rest_start"] + length]
        singles = _add_rest(rest_indices[begin:end], rest_values[begin:end], old_rest, d, singles)
        stretches = _add_shared(found.shared_places, found.shared[k], old_shared, d, at, stretches)

        dot, square = _products(d, stretches, singles, w)
        gap, step = found.entropies[k] - row["entropy"] + dot, 0.0
        row["gap"] = weights[i] * gap if gap > 0 else 0.0
        if gap > 0 and square < np.inf:
            step = 1.0 if l2 * gap >= weights[i] * square else l2 * gap / (weights[i] * square)
            _move(d, stretches, singles, -step * weights[i] / l2, l1 / l2, sums, w)
            _blend(old_rest, rest_values[begin:end], step)
            _blend(old_shared, found.shared[k], step)
            row["entropy"] += step * (found.entropies[k] - row["entropy"])
        for number in range(len(parts.kinds)):
            first, count = _cells(parts, stored, number, i)
            if step > 0:
                _blend(stored.cells[first : first + count], found.cells[found.next_cells[number] :], step)
            found.next_cells[number] += count
    return True
