"""The kernels of the CRF's dual ascent, which mix a new row into an example's stored one.

With g = E[Ψ] − Ψ(gold) and the entropy b for a row, and d for the new g less the stored one, a step is
    gap = (b − the stored b) + ⟨w, d⟩          γ = μ₂ · gap / (weight · ‖d‖²), clipped to [0, 1]
    sums −= γ · weight · d / μ₂                w = sums, shrunk towards 0 by μ₁ / μ₂

d is worked out in a small buffer, as stretches of w. Each is padded with zeros to whole lanes, so that it takes no
masks. Its last lanes then add 0 to the weights that follow, and w has that much room after its end.
"""

from typing import Any, NamedTuple

import numpy as np

from svmstruct.blocks import (
    LANES,
    Array,
    Rows,
    add_dense_counts,
    borrowing_kernel,
    choose,
    load,
    prefetch,
    signed,
    splat,
    store,
    total,
    unsigned,
)

ROW = np.dtype(
    [(name, np.int64) for name in ("rest_start", "rest_length", "unused")] + [("entropy", float), ("gap", float)]
)
STRETCH = np.dtype([("position", np.uint32), ("at", np.uint32), ("length", np.uint32), ("factor", float)], align=True)
NEVER_SEEN = -1
_STRETCHES_AHEAD = 12


class Kind(NamedTuple):
    """A kind of part: its `ByFeature`, the `columns` of its seen pairs, its dense features, and its stored `cells`.

    The dense features are in `singles` or in `doubles`, so that all kinds have one type.
    """

    starts: Array
    labels: int
    offset: int
    is_full: bool
    columns: Array
    turned: Any
    dense_offset: int
    singles: Array
    doubles: Array
    cells: Array


class Stored(NamedTuple):
    """What the rows have beside their cells lies in `rest`, of which `rest_used` [1] is taken."""

    rows: Array
    rest: Array
    rest_used: Array


class Direction(NamedTuple):
    """Room for d: `stretches` of w, each some factor times values in `buffer`, and single `positions` and `values`.

    `place_of` [position in w] may say where a position was last listed.
    """

    buffer: Array
    stretches: Array
    positions: Array
    values: Array
    place_of: Array


@borrowing_kernel
def _padded(length: int) -> int:
    return (length + LANES - 1) // LANES * LANES


@borrowing_kernel
def _set_stretch(d: Direction, number: int, position: int, at: int, length: int, factor: float) -> None:
    stretch = d.stretches[unsigned(number)]
    stretch["position"], stretch["at"], stretch["length"], stretch["factor"] = position, at, length, factor


@borrowing_kernel
def _write_change(new: Array, old: Array, first: int, length: int, buffer: Array, at: int) -> None:
    """new − old from `first`, padded."""
    for done in range(0, length, LANES):
        change = load(new, first + done, length - done) - load(old, first + done, length - done)
        store(buffer, at + done, LANES, change)


@borrowing_kernel
def _add_kind(kind: Kind, i: int, new: Array, d: Direction, at: int, stretch: int) -> tuple[int, int]:
    """Add the features of a kind in example i, times its `new` cells less the stored ones.

    `at` and `stretch` say how much of d's buffer and stretches is taken, and are returned as they are afterwards.
    """
    labels, stride, turned, buffer = kind.labels, _padded(kind.labels), kind.turned, d.buffer
    parts, old, table = kind.starts[i + 1] - kind.starts[i], kind.cells[kind.starts[i] * labels :], at
    for part in range(parts):
        _write_change(new, old, part * labels, labels, buffer, table + part * stride)
    at += parts * stride
    entry = turned.part_starts[i]
    for place in range(unsigned(turned.starts[i]), unsigned(turned.starts[i + 1])):
        first, weights, end = (
            signed(turned.features[place, 0]),
            signed(turned.features[place, 1]),
            entry + turned.features[place, 2],
        )
        if end == entry + 1:  # the feature's sum is its part's own row
            source = table + signed(turned.parts[unsigned(entry)]) * stride
            factor = turned.values[unsigned(entry)] if len(turned.values) else 1.0
        else:
            source, factor = at, 1.0
            for column in range(0, stride, LANES):
                sums = splat(0.0)
                for own in range(unsigned(entry), unsigned(end)):
                    row = load(buffer, table + signed(turned.parts[own]) * stride + column, LANES)
                    sums = sums + splat(turned.values[own] if len(turned.values) else 1.0) * row
                store(buffer, at + column, LANES, sums)
            at += stride
        if not kind.is_full:
            if weights:
                store(buffer, at + _padded(weights) - LANES, LANES, splat(0.0))
            for pair in range(unsigned(weights)):
                buffer[unsigned(at) + pair] = buffer[unsigned(source) + kind.columns[unsigned(first) + pair]]
            source, at = at, at + _padded(weights)
        _set_stretch(d, stretch, kind.offset + first, source, weights, factor)
        entry, stretch = end, stretch + 1
    if kind.singles.size or kind.doubles.size:
        return _add_dense(kind, i, new, d, at, stretch), stretch + 1
    return at, stretch


@borrowing_kernel
def _add_dense(kind: Kind, i: int, new: Array, d: Direction, at: int, stretch: int) -> int:
    first, cells = kind.starts[i], (kind.starts[i + 1] - kind.starts[i]) * kind.labels
    _write_change(new, kind.cells[first * kind.labels :], signed(0), cells, d.buffer, at)
    table, at = d.buffer[at : at + cells].reshape(-1, kind.labels), at + _padded(cells)
    length = max(kind.singles.shape[1], kind.doubles.shape[1]) * kind.labels
    sums = d.buffer[at : at + _padded(length)]
    for place in range(len(sums)):
        sums[place] = 0.0
    if kind.doubles.size:
        add_dense_counts(sums, signed(0), kind.doubles, first, table)
    else:
        add_dense_counts(sums, signed(0), kind.singles, first, table)
    _set_stretch(d, stretch, kind.dense_offset, at, length, 1.0)
    return at + len(sums)


@borrowing_kernel
def _add_rest(indices: Array, new: Array, old: Array, d: Direction) -> int:
    """List new − old, with repeated positions summed. Returns the number of positions."""
    count = 0
    for entry in range(len(indices)):
        position = indices[entry]
        place = d.place_of[position]
        if place < count and d.positions[place] == position:
            d.values[place] += new[entry] - old[entry]
        else:
            d.place_of[position], d.positions[unsigned(count)] = count, position
            d.values[unsigned(count)] = new[entry] - old[entry]
            count += 1
    return count


@borrowing_kernel
def _products(d: Direction, stretches: int, singles: int, w: Array) -> tuple[float, float]:
    """⟨w, d⟩ and ‖d‖²."""
    dots = squares = splat(0.0)
    for number in range(stretches):
        stretch, ahead = d.stretches[number], d.stretches[min(number + _STRETCHES_AHEAD, stretches - 1)]["position"]
        for done in range(0, signed(stretch["length"]), LANES):
            prefetch(w, ahead + done)
            own = splat(stretch["factor"]) * load(d.buffer, stretch["at"] + done, LANES)
            dots, squares = dots + own * load(w, stretch["position"] + done, LANES), squares + own * own
    dot, square = total(dots), total(squares)
    for single in range(singles):
        dot += d.values[single] * w[d.positions[single]]
        square += d.values[single] * d.values[single]
    return dot, square


@borrowing_kernel
def _move(d: Direction, stretches: int, singles: int, factor: float, shrinkage: float, sums: Array, w: Array) -> None:
    """Without shrinkage, `sums` is w itself."""
    high, low = splat(shrinkage), splat(-shrinkage)
    for stretch in d.stretches[:stretches]:
        position, at, own_factor = signed(stretch["position"]), signed(stretch["at"]), splat(factor * stretch["factor"])
        for done in range(0, signed(stretch["length"]), LANES):
            moved = load(sums, position + done, LANES) + own_factor * load(d.buffer, at + done, LANES)
            store(sums, position + done, LANES, moved)
            if shrinkage:
                store(w, position + done, LANES, moved - choose(moved, high, high, choose(low, moved, low, moved)))
    for single in range(singles):
        position = d.positions[single]
        value = sums[position] = sums[position] + factor * d.values[single]
        if shrinkage:
            w[position] = value - min(max(value, -shrinkage), shrinkage)


@borrowing_kernel
def _blend(old: Array, new: Array, step: float) -> None:
    for place in range(len(old)):
        old[place] += step * (new[place] - old[place])


@borrowing_kernel
def mix(
    kinds: Any,
    stored: Stored,
    d: Direction,
    shared_places: Array,
    weights: Array,
    penalties: Any,
    sums: Array,
    w: Array,
    indices: Array,
    entropies: Array,
    tables: Any,
    shared: Array,
    rest: Rows,
    next_cells: Array,
) -> bool:
    """Take a step for the new row of each example. Returns False at a row that has another length than before.

    `kinds` and their flat `tables` are tuples. Each kind's next table begins at `next_cells[kind]`, at first 0.
    """
    l1, l2 = penalties
    rest_starts, rest_indices, rest_values = rest
    for k in range(len(indices)):
        i, begin, end = indices[k], 0, 0
        if len(rest_starts) > 1:
            begin, end = rest_starts[k], rest_starts[k + 1]
        row, length = stored.rows[i], end - begin + shared.shape[1]
        if row["rest_length"] == NEVER_SEEN:
            row["rest_start"], row["rest_length"] = stored.rest_used[0], length
            stored.rest_used[0] += length
        if row["rest_length"] != length:
            return False
        old_rest = stored.rest[row["rest_start"] : row["rest_start"] + end - begin]
        old_shared = stored.rest[row["rest_start"] + end - begin : row["rest_start"] + length]

        at = stretches = done = signed(0)
        for number in range(len(kinds)):
            at, stretches = _add_kind(kinds[number], i, tables[number][next_cells[number] :], d, at, stretches)
        for number in range(len(shared_places)):
            position, count = shared_places[number, 0], shared_places[number, 1]
            _write_change(shared[k], old_shared, done, count, d.buffer, at)
            _set_stretch(d, stretches, position, at, count, 1.0)
            at, stretches, done = at + _padded(count), stretches + 1, done + count
        singles = _add_rest(rest_indices[begin:end], rest_values[begin:end], old_rest, d)

        dot, square = _products(d, stretches, singles, w)
        gap, step = entropies[k] - row["entropy"] + dot, 0.0
        row["gap"] = weights[i] * gap if gap > 0 else 0.0
        if gap > 0 and square < np.inf:
            step = 1.0 if l2 * gap >= weights[i] * square else l2 * gap / (weights[i] * square)
            _move(d, stretches, singles, -step * weights[i] / l2, l1 / l2, sums, w)
            _blend(old_rest, rest_values[begin:end], step)
            _blend(old_shared, shared[k], step)
            row["entropy"] += step * (entropies[k] - row["entropy"])
        for number in range(len(kinds)):
            kind = kinds[number]
            old = kind.cells[kind.starts[i] * kind.labels : kind.starts[i + 1] * kind.labels]
            if step > 0:
                _blend(old, tables[number][next_cells[number] :], step)
            next_cells[number] += len(old)
    return True
