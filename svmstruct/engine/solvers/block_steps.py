"""Kernels of the block solver: the QP of one working set, with all others frozen."""

from typing import Any

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.compiled.decorators import borrowing_kernel, unsigned
from svmstruct.compiled.lanes import FITS_IN_CACHE, prefetch, prefetch_stretch
from svmstruct.engine.row_store import Store, age, insert, local_gap, measure, sparse_add, sparse_dot

# What became of an offered row.
KNOWN, NEW, BEATEN, NOT_FINITE = range(4)
_ROUNDING = 1e-11
_ORACLE_TOLERANCE = 1e-7
# Whole steps make w so noisy that the next examples' rows are of less lasting use, which costs a fifth more passes.
_SHARE_DURING_PASS = 0.5
# More would push out of the cache what was asked for first.
_MOST_ROWS_AHEAD, _MOST_ENTRIES_AHEAD = 16, 2048


@borrowing_kernel
def _curvature(one: Any, gram: Array, up: int, down: int) -> float:
    """‖a_up − a_down‖² with the set's ridge, where -1 is the empty row that holds the unused share of the limit."""
    base, width = one["gram"], one["capacity"]
    if up < 0 or down < 0:
        return gram[base + max(up, down) * (width + 1)] + one["ridge"]
    return gram[base + up * (width + 1)] + gram[base + down * (width + 1)] - 2 * gram[base + up * width + down]


@borrowing_kernel
def solve_set(store: Store, i: int, w: Array, h: Array, change: Array, share: float) -> None:
    """Maximise the dual over set i, given its violations h [count], and update w. `change` is scratch space.

    Each step moves α from one row to the most violated one, by (H_up − H_down) / ‖a_up − a_down‖² or all there is.
    Only this `share` of the whole way is gone.
    """
    sets, rows, gram, indices, values = store
    one = sets[i]
    first, count = one["first"], one["count"]
    total = 0.0
    for j in range(count):
        change[j] = 0.0
        total += rows[first + j]["alpha"]
    tolerance = 0.0
    for _ in range(10 + 4 * count * min(count, 50)):
        # For SVM2 the empty row is violated by ξ = ridge · Σα, which is the same as lowering all others by it.
        empty = one["ridge"] * total
        up, top = -1, empty
        for j in range(count):
            if h[j] > top:
                up, top = j, h[j]
        down, best, slope, step = -2, 0.0, 0.0, 0.0
        for j in range(-1, count):
            available = one["limit"] - total if j < 0 else rows[first + j]["alpha"]
            difference = top - (empty if j < 0 else h[j])
            if available > 0 and difference > tolerance:
                curvature = _curvature(one, gram, up, j)
                length = min(available, difference / curvature) if curvature > 0 else available
                gain = length * (difference - length * curvature / 2)
                if gain > best and length < np.inf:
                    down, best, slope, step = j, gain, difference, length
        if down == -2:
            break
        tolerance = max(tolerance, slope / 100)
        for j, signed in ((up, step), (down, -step)):
            if j >= 0:
                rows[first + j]["alpha"] += signed
                change[j] += signed
                total += signed
                for k in range(count):
                    h[k] -= signed * gram[one["gram"] + j * one["capacity"] + k]
    for j in range(count):
        if change[j] != 0:
            row = rows[first + j]
            row["alpha"] -= (1 - share) * change[j]
            sparse_add(w, indices, values, row["start"], row["end"], share * change[j])


@borrowing_kernel
def _look_ahead(store: Store, order: Array, k: int, w: Array) -> None:
    """In a random order, a set, its rows, their non-zeros and the weights are cache misses, unless asked for early."""
    sets, rows, gram, indices, values = store
    if k + 6 < len(order):
        prefetch(sets, order[k + 6])
        later, soon, following = sets[order[k + 4]], sets[order[k + 2]], sets[order[k + 1]]
        prefetch(gram, later["gram"])
        for j in range(later["count"] + 1):
            prefetch(rows, later["first"] + j)
        for j in range(min(soon["count"], _MOST_ROWS_AHEAD)):
            start, end = rows[soon["first"] + j]["start"], rows[soon["first"] + j]["end"]
            prefetch_stretch(indices, start, min(end, start + _MOST_ENTRIES_AHEAD))
            prefetch_stretch(values, start, min(end, start + _MOST_ENTRIES_AHEAD))
        for j in range(min(following["count"], _MOST_ROWS_AHEAD)):
            _ask_for_weights(w, indices, rows[following["first"] + j]["start"], rows[following["first"] + j]["end"])


@borrowing_kernel
def _ask_for_weights(w: Array, indices: Array, start: int, end: int) -> None:
    if len(w) > FITS_IN_CACHE:
        for entry in range(unsigned(start), unsigned(min(end, start + _MOST_ENTRIES_AHEAD))):
            prefetch(w, indices[entry])


@borrowing_kernel
def sweep(store: Store, order: Array, w: Array, patience: int, scratch: Array) -> None:
    """Solve each set in turn, noting the gap that it had. `scratch` is [2, largest set]."""
    sets, rows = store[0], store[1]
    h, change = scratch[0], scratch[1]
    for k in range(len(order)):
        i = order[k]
        _look_ahead(store, order, k, w)
        slack = measure(store, i, w, h)
        sets[i]["gap"] = local_gap(sets[i], rows, h, slack)
        solve_set(store, i, w, h, change, 1.0)
        age(store, i, patience)


@borrowing_kernel
def offer(
    store: Store,
    used: Array,
    members: Array,
    offered: tuple[Array, Array, Array, Array, Array],
    w: Array,
    threshold: float,
    patience: int,
    scratch: tuple[Array, Array],
    verdicts: Array,
) -> None:
    """Offer each member set its row, and add those that exceed the set's slack by more than `threshold`.

    `offered` is (starts, indices, values, factors, b). Each set's slack and gap at w are noted, the offered row
    included. With a `patience` above 0, each set is then solved and aged, so that w moves from one member to the next.
    """
    sets, rows = store[0], store[1]
    starts, indices, values, factors, targets = offered
    h, change, table = scratch[0][0], scratch[0][1], scratch[1]
    for k in range(len(members)):
        i, start, end, b = members[k], starts[k], starts[k + 1], targets[k]
        _look_ahead(store, members, k, w)
        _ask_for_weights(w, indices, end, starts[min(k + 2, len(members))])
        stored = measure(store, i, w, h)
        product = factors[k] * sparse_dot(w, indices, values, start, end)
        found, scale = b - product, abs(b) + abs(product)
        if not scale < np.inf:
            verdicts[k] = NOT_FINITE
            continue
        sets[i]["slack"] = max(stored, found)
        sets[i]["gap"] = local_gap(sets[i], rows, h, sets[i]["slack"])
        verdicts[k] = KNOWN
        if found > stored + max(threshold, _ROUNDING * scale):
            h[sets[i]["count"]] = found
            insert(store, used, i, (indices[start:end], values[start:end]), factors[k], b, table)
            verdicts[k] = NEW
        elif max(found, 0.0) < stored - _ORACLE_TOLERANCE * (scale + stored + 1):
            verdicts[k] = BEATEN
        if patience:
            solve_set(store, i, w, h, change, _SHARE_DURING_PASS)
            age(store, i, patience)


@borrowing_kernel
def average(
    offered: tuple[Array, Array, Array, Array, Array],
    members: Array,
    shares: Array,
    w: Array,
    slacks: Array,
    mean_a: Array,
    mean_b: float,
) -> float:
    """For the 1-slack form: note each member's slack, and add its share of a violated row to the mean a and b."""
    starts, indices, values, factors, targets = offered
    for k in range(len(members)):
        found = targets[k] - factors[k] * sparse_dot(w, indices, values, starts[k], starts[k + 1])
        slacks[members[k]] = 0.0 if found <= 0 else found
        if found > 0:
            sparse_add(mean_a, indices, values, starts[k], starts[k + 1], shares[members[k]] * factors[k])
            mean_b += shares[members[k]] * targets[k]
    return mean_b
