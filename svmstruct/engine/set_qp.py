"""The QP of one working set with all others frozen, and sweeps of such solves."""

from typing import Any

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.compiled.decorators import borrowing_kernel, inlined_kernel
from svmstruct.engine.look_ahead import look_ahead
from svmstruct.engine.row_store import Store, add_rows, age, local_gap, violations, visit_set

# The empty row (a = 0, b = 0) holds the share of a set's limit that no stored row uses.
_EMPTY, _NO_ROW = -1, -2


@inlined_kernel
def _curvature(one: Any, gram: Array, up: int, down: int) -> float:
    """‖a_up − a_down‖², with the set's ridge if Σα changes."""
    base, width = one["gram"], one["capacity"]
    if up == _EMPTY or down == _EMPTY:
        stored = max(up, down)
        return gram[base + stored * width + stored] + one["ridge"]
    return gram[base + up * width + up] + gram[base + down * width + down] - 2 * gram[base + up * width + down]


@inlined_kernel
def solve_set(store: Store, i: int, w: Array, h: Array, change: Array, share: float) -> None:
    """Maximise the dual over set i, given its violations h [count], and update w. `change` [count] is scratch space.

    Each step moves α from a row `down` to the most violated row `up`, by (H_up − H_down) / ‖a_up − a_down‖² or all
    there is. Only this `share` of the whole way is gone.
    """
    rows, gram, one = store.rows, store.gram, store.sets[i]
    first, count = one["first"], one["count"]
    total = 0.0
    for j in range(count):
        change[j] = 0.0
        total += rows[first + j]["alpha"]

    tolerance = 0.0
    most_steps = 10 + 4 * count * min(count, 50)
    for _ in range(most_steps):
        # For SVM2 the empty row is violated by ξ = ridge · Σα, which is the same as lowering all others by it.
        h_empty = one["ridge"] * total
        up, h_up = _EMPTY, h_empty
        for j in range(count):
            if h[j] > h_up:
                up, h_up = j, h[j]

        down, best_gain, best_slope, step = _NO_ROW, 0.0, 0.0, 0.0
        for j in range(_EMPTY, count):
            if j == _EMPTY:
                available, slope = one["limit"] - total, h_up - h_empty
            else:
                available, slope = rows[first + j]["alpha"], h_up - h[j]
            if available > 0 and slope > tolerance:
                curvature = _curvature(one, gram, up, j)
                length = min(available, slope / curvature) if curvature > 0 else available
                gain = length * (slope - length * curvature / 2)
                if gain > best_gain and length < np.inf:
                    down, best_gain, best_slope, step = j, gain, slope, length
        if down == _NO_ROW:
            break

        tolerance = max(tolerance, best_slope / 100)
        for j, amount in ((up, step), (down, -step)):
            if j != _EMPTY:
                rows[first + j]["alpha"] += amount
                change[j] += amount
                total += amount
                for k in range(count):
                    h[k] -= amount * gram[one["gram"] + j * one["capacity"] + k]

    for j in range(count):
        rows[first + j]["alpha"] -= (1 - share) * change[j]
        change[j] *= share
    add_rows(store, i, change, w)


@borrowing_kernel
def sweep(store: Store, order: Array, w: Array, patience: int, h: Array, change: Array) -> None:
    """Solve each set in turn, noting the gap that it had. `h` and `change` [largest set] are scratch space."""
    for k in range(len(order)):
        i = order[k]
        look_ahead(store, order, k, w)
        visit_set(store, i)
        slack = violations(store, i, w, h)
        store.sets[i]["gap"] = local_gap(store.sets[i], store.rows, h, slack)
        solve_set(store, i, w, h, change, 1.0)
        age(store, i, patience)
