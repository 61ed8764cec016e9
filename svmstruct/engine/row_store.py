"""How the working sets lie in flat arrays, and the kernels that add, measure and drop their rows."""

from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.compiled.decorators import borrowing_kernel, inlined_kernel, unsigned
from svmstruct.engine.row_products import (
    Visit,
    add_pending,
    begin_visit,
    clear,
    list_cells,
    row_add,
    row_dot,
    score_cells,
)
from svmstruct.features.cells import PartStore

SET = np.dtype(
    [(name, np.int64) for name in ("first", "count", "capacity", "gram")]
    + [(name, np.float64) for name in ("limit", "ridge", "gap", "slack")]
)
ROW = np.dtype([(name, np.int64) for name in ("start", "end", "idle", "serial")] + [("b", float), ("alpha", float)])
# How much of each arena is taken, and how many rows were ever added.
SLOTS, CELLS, ENTRIES, ADDED = range(4)
_SAMPLED_SETS = 300


class Store(NamedTuple):
    """Set i owns the slots `rows[first : first + capacity]`, of which `count` are in use, and a capacity × capacity
    Gram matrix that starts at `gram[sets[i].gram]`.

    A row's entries are `indices[start:end]` and `values[start:end]`. They may name cells of `parts`, where set i
    belongs to example i.
    """

    sets: Array
    rows: Array
    gram: Array
    indices: Array
    values: Array
    used: Array
    parts: PartStore
    visit: Visit


@borrowing_kernel
def squared_norm(w: Array) -> float:
    """Not BLAS, whose result depends on its number of threads."""
    total = 0.0
    for index in range(len(w)):
        total += w[index] * w[index]
    return total


@inlined_kernel
def visit_set(store: Store, i: int) -> None:
    """Begin a visit, with the cells of set i listed."""
    one = store.sets[i]
    begin_visit(store.visit)
    for slot in range(unsigned(one["first"]), unsigned(one["first"] + one["count"])):
        list_cells(store.parts, store.visit, store.indices, store.rows[slot]["start"], store.rows[slot]["end"])


@inlined_kernel
def violations(store: Store, i: int, w: Array, h: Array) -> float:
    """During a visit, put each row's violation H = b − ⟨w, a⟩ into h. Returns the set's slack: the largest H, or 0."""
    one = store.sets[i]
    score_cells(store.parts, store.visit, i, w)
    slack = 0.0
    for j in range(one["count"]):
        row = store.rows[unsigned(one["first"] + j)]
        h[j] = row["b"] - row_dot(store.parts, store.visit, w, store.indices, store.values, row["start"], row["end"])
        slack = max(slack, h[j])
    return slack


@borrowing_kernel
def measure(store: Store, i: int, w: Array, h: Array) -> float:
    visit_set(store, i)
    return violations(store, i, w, h)


@inlined_kernel
def add_rows(store: Store, i: int, factors: Array, w: Array) -> None:
    """During a visit, w += Σ_j factors[j] · a_j over the rows of set i."""
    one = store.sets[i]
    for j in range(one["count"]):
        if factors[j] != 0:
            row = store.rows[unsigned(one["first"] + j)]
            row_add(store.parts, store.visit, w, store.indices, store.values, row["start"], row["end"], factors[j])
    add_pending(store.parts, store.visit, i, w)


@inlined_kernel
def local_gap(one: Any, rows: Array, h: Array, slack: float) -> float:
    """The set's share of the duality gap. Without slack (SVM0) it is the largest breach of optimality instead."""
    total = gain = breach = 0.0
    for j in range(one["count"]):
        alpha = rows[one["first"] + j]["alpha"]
        total += alpha
        gain += alpha * h[j]
        if alpha > 0:
            breach = max(breach, -h[j])
    if one["ridge"] > 0:
        return (slack * slack / one["ridge"] + one["ridge"] * total * total) / 2 - gain
    if one["limit"] < np.inf:
        return one["limit"] * slack - gain
    return max(slack, breach)


@borrowing_kernel
def grown(capacity: int) -> int:
    return capacity + max(2, capacity // 2)


@borrowing_kernel
def room_needed(sets: Array, members: Array) -> tuple[int, int, int]:
    """The most slots and Gram cells that a row for each member can take, and the largest set afterwards."""
    slots = cells = largest = 0
    for i in members:
        largest = max(largest, sets[i]["count"] + 1)
        if sets[i]["count"] == sets[i]["capacity"]:
            capacity = grown(sets[i]["capacity"])
            slots, cells = slots + capacity, cells + capacity * capacity
    return slots, cells, largest


@borrowing_kernel
def _enlarge(store: Store, i: int) -> None:
    """Give a full set more slots, at the end of the arenas."""
    one, rows, gram, used = store.sets[i], store.rows, store.gram, store.used
    capacity = grown(one["capacity"])
    for j in range(one["count"]):
        rows[used[SLOTS] + j] = rows[one["first"] + j]
        for k in range(one["count"]):
            gram[used[CELLS] + j * capacity + k] = gram[one["gram"] + j * one["capacity"] + k]
    one["first"], one["gram"], one["capacity"] = used[SLOTS], used[CELLS], capacity
    used[SLOTS] += capacity
    used[CELLS] += capacity * capacity


@borrowing_kernel
def insert(store: Store, i: int, new_indices: Array, new_values: Array, factor: float, b: float, zeros: Array) -> None:
    """Add the row (factor · entries, b) to set i with α = 0, merging repeated indices and extending the Gram matrix.

    The visit must have listed the cells of the set and of the row.
    `zeros` is scratch space as long as w, and is left all 0.
    """
    one, parts, visit, used = store.sets[i], store.parts, store.visit, store.used
    if one["count"] == one["capacity"]:
        _enlarge(store, i)

    # Sum the entries where they belong, and then collect the sums that are not 0.
    row_add(parts, visit, zeros, new_indices, new_values, 0, len(new_indices), factor)
    start = end = used[ENTRIES]
    for index in new_indices:
        if index < parts.size:
            value, zeros[index] = zeros[index], 0.0
        else:
            value, visit.pending[index - parts.size] = visit.pending[index - parts.size], 0.0
        if value != 0:
            store.indices[end], store.values[end] = index, value
            end += 1

    new = one["count"]
    row = store.rows[one["first"] + new]
    row["start"], row["end"] = start, end
    row["b"], row["alpha"] = b, 0.0
    row["idle"], row["serial"] = 0, used[ADDED]
    one["count"] += 1
    used[ENTRIES] = end
    used[ADDED] += 1

    # The products of the set's rows with the new one are their scores with it in the place of w.
    base, width = one["gram"], one["capacity"]
    row_add(parts, visit, zeros, store.indices, store.values, start, end, 1.0)
    add_pending(parts, visit, i, zeros)
    score_cells(parts, visit, i, zeros)
    for j in range(new + 1):
        other = store.rows[one["first"] + j]
        product = row_dot(parts, visit, zeros, store.indices, store.values, other["start"], other["end"])
        store.gram[base + j * width + new] = store.gram[base + new * width + j] = product
    clear(parts, i, zeros, store.indices[start:end])


@inlined_kernel
def age(store: Store, i: int, patience: int) -> None:
    """Count one more visit for the rows with α = 0, and drop those that have been idle for `patience` visits."""
    one, rows, gram = store.sets[i], store.rows, store.gram
    for j in range(one["count"] - 1, -1, -1):
        row = rows[one["first"] + j]
        if row["alpha"] == 0:
            row["idle"] += 1
        elif row["idle"] > 0:  # a permanent row's count lies far below 0, and stays there
            row["idle"] = 0
        if row["idle"] > patience:  # the last row takes its place
            last, base, width = one["count"] - 1, one["gram"], one["capacity"]
            rows[one["first"] + j] = rows[one["first"] + last]
            for k in range(last + 1):
                gram[base + j * width + k] = gram[base + last * width + k]
            for k in range(last):
                gram[base + k * width + j] = gram[base + k * width + last]
            one["count"] = last


@borrowing_kernel
def age_all(store: Store, patience: int) -> None:
    for i in range(len(store.sets)):
        age(store, i, patience)


@borrowing_kernel
def totals(sets: Array, rows: Array) -> tuple[int, int, float, float]:
    """The entries, the rows with α > 0, Σ α·b less the sets' ridge terms, and the largest |b|."""
    entries, active, terms, largest = 0, 0, 0.0, 0.0
    for i in range(len(sets)):
        total = 0.0
        for slot in range(sets[i]["first"], sets[i]["first"] + sets[i]["count"]):
            row = rows[slot]
            entries += row["end"] - row["start"]
            if row["alpha"] != 0:
                active += 1
            total += row["alpha"]
            terms += row["alpha"] * row["b"]
            largest = max(largest, abs(row["b"]))
        terms -= sets[i]["ridge"] * total * total / 2
    return entries, active, terms, largest


@borrowing_kernel
def share_of_cells(sets: Array, rows: Array, indices: Array, size: int) -> float:
    """The share of the entries that are cells, in an even sample of the sets. `size` is the length of w."""
    cells = entries = 0
    for i in range(0, len(sets), len(sets) // _SAMPLED_SETS + 1):
        for slot in range(sets[i]["first"], sets[i]["first"] + sets[i]["count"]):
            start, end = rows[slot]["start"], rows[slot]["end"]
            entries += end - start
            while start < end and indices[start] >= size:
                cells, start = cells + 1, start + 1
    return cells / max(entries, 1)


@borrowing_kernel
def combine(store: Store, w: Array, alphas: Array) -> None:
    """w += Σ α·a over all rows. `alphas` [largest set] is scratch space."""
    for i in range(len(store.sets)):
        one = store.sets[i]
        for j in range(one["count"]):
            alphas[j] = store.rows[one["first"] + j]["alpha"]
        visit_set(store, i)
        add_rows(store, i, alphas, w)


@borrowing_kernel
def compact(store: Store, slots: Array) -> int:
    """Move the entries of these rows, given in the order of their starts, to the front. Returns their number."""
    rows, indices, values = store.rows, store.indices, store.values
    end = 0
    for slot in slots:
        row = rows[slot]
        start = end
        for entry in range(unsigned(row["start"]), unsigned(row["end"])):
            indices[unsigned(end)], values[unsigned(end)] = indices[entry], values[entry]
            end += 1
        row["start"], row["end"] = start, end
    return end
