"""How the working sets lie in flat arrays, and the kernels that add, measure and drop their rows."""

from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.compiled.decorators import borrowing_kernel, strict_kernel, unsigned

SET = np.dtype(
    [(name, np.int64) for name in ("first", "count", "capacity", "gram")]
    + [(name, np.float64) for name in ("limit", "ridge", "gap", "slack")]
)
ROW = np.dtype([(name, np.int64) for name in ("start", "end", "idle", "serial")] + [("b", float), ("alpha", float)])
# A cell of the hash table that `insert` needs, whose key is 1 + the index, and the most that an entry needs.
CELL, CELLS_PER_ENTRY = np.dtype([("key", np.uint64), ("value", np.float64)]), 8
_GOLDEN_RATIO = 0x9E3779B97F4A7C15  # in 64 bits; multiplying by it spreads neighbouring indices
# How much of each arena is taken, and how many rows were ever added.
SLOTS, CELLS, ENTRIES, ADDED = range(4)


class Store(NamedTuple):
    """Set i owns the slots `rows[first : first + capacity]`, of which `count` are in use, and a capacity × capacity
    Gram matrix that starts at `gram[sets[i].gram]`.

    A row's non-zeros are `indices[start:end]` and `values[start:end]`. Sweeps wait mostly on reading these, so the
    values are int16 as long as all are `small_counts`, and float64 from then on.
    """

    sets: Array
    rows: Array
    gram: Array
    indices: Array
    values: Array
    used: Array


@strict_kernel
def sparse_dot(w: Array, indices: Array, values: Array, start: int, end: int) -> float:
    """Four sums by hand: left to reorder one, the compiler uses vector gathers, which are slower than plain reads."""
    first = second = third = fourth = 0.0
    whole = end - (end - start) % 4
    for at in range(start, whole, 4):
        first += w[indices[unsigned(at)]] * values[unsigned(at)]
        second += w[indices[unsigned(at + 1)]] * values[unsigned(at + 1)]
        third += w[indices[unsigned(at + 2)]] * values[unsigned(at + 2)]
        fourth += w[indices[unsigned(at + 3)]] * values[unsigned(at + 3)]
    for entry in range(unsigned(whole), unsigned(end)):
        first += w[indices[entry]] * values[entry]
    return (first + second) + (third + fourth)


@borrowing_kernel
def sparse_add(w: Array, indices: Array, values: Array, start: int, end: int, factor: float) -> None:
    for entry in range(unsigned(start), unsigned(end)):
        w[indices[entry]] += factor * values[entry]


@borrowing_kernel
def squared_norm(w: Array) -> float:
    """Not BLAS, whose result depends on its number of threads."""
    total = 0.0
    for index in range(len(w)):
        total += w[index] * w[index]
    return total


@borrowing_kernel
def measure(store: Store, i: int, w: Array, h: Array) -> float:
    """Put each row's violation H = b − ⟨w, a⟩ into h. Returns the set's slack: the largest H, or 0."""
    one = store.sets[i]
    slack = 0.0
    for j in range(one["count"]):
        row = store.rows[one["first"] + j]
        h[j] = row["b"] - sparse_dot(w, store.indices, store.values, row["start"], row["end"])
        slack = max(slack, h[j])
    return slack


@borrowing_kernel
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
def small_counts(starts: Array, values: Array, factors: Array) -> bool:
    """Whether each row times its factor is whole numbers that fit int16, however its repeated indices merge."""
    for k in range(len(factors)):
        size = fractions = 0.0
        for entry in range(unsigned(starts[k]), unsigned(starts[k + 1])):
            size += abs(values[entry])
            fractions += abs(values[entry] - np.floor(values[entry]))
        if not (fractions == 0 and factors[k] == np.floor(factors[k]) and size * factors[k] < 2**15):
            return False
    return True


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
def _probe(table: Array, bits: int, index: int) -> int:
    """The cell that has this index, or else is free, in an open hash table of 2^bits cells."""
    key = unsigned(index) + unsigned(1)
    cell = (unsigned(index) * unsigned(_GOLDEN_RATIO)) >> unsigned(64 - bits)
    # The minimum is 0 for a free cell and for a match. One test per cell is easier to predict than two.
    while min(table[cell]["key"], table[cell]["key"] ^ key) != 0:
        cell = (cell + unsigned(1)) & unsigned((1 << bits) - 1)
    return cell


@borrowing_kernel
def insert(store: Store, i: int, new_indices: Array, new_values: Array, factor: float, b: float, table: Array) -> None:
    """Add the row (factor · entries, b) to set i with α = 0, merging repeated indices and extending the Gram matrix.

    `table` is scratch space for a hash table, which unlike a dense vector stays in the cache. It is left all 0.
    """
    one, indices, values, used = store.sets[i], store.indices, store.values, store.used
    if one["count"] == one["capacity"]:
        _enlarge(store, i)
    new, base, width = one["count"], one["gram"], one["capacity"]
    bits = 4
    while 1 << bits < CELLS_PER_ENTRY // 2 * len(new_indices):
        bits += 1

    # Sum the entries in the table. The row's place in `indices` lists the cells in use, for now.
    start = end = used[ENTRIES]
    for entry in range(len(new_indices)):
        cell = _probe(table, bits, new_indices[entry])
        indices[unsigned(end)] = cell
        if table[cell]["key"] == 0:
            end += 1
        table[cell]["key"] = unsigned(new_indices[entry]) + unsigned(1)
        table[cell]["value"] += new_values[entry]

    for j in range(new):
        other = store.rows[one["first"] + j]
        product = 0.0
        for entry in range(unsigned(other["start"]), unsigned(other["end"])):
            product += values[entry] * table[_probe(table, bits, indices[entry])]["value"]
        store.gram[base + j * width + new] = store.gram[base + new * width + j] = factor * product

    # Move the sums that are not 0 from the table into the row.
    kept, squared_length = start, 0.0
    for entry in range(unsigned(start), unsigned(end)):
        merged = table[indices[entry]]
        value = factor * merged["value"]
        indices[unsigned(kept)] = merged["key"] - unsigned(1)
        values[unsigned(kept)] = value
        merged["key"], merged["value"] = 0, 0.0
        if value != 0:
            kept += 1
        squared_length += value * value
    store.gram[base + new * width + new] = squared_length

    row = store.rows[one["first"] + new]
    row["start"], row["end"] = start, kept
    row["b"], row["alpha"] = b, 0.0
    row["idle"], row["serial"] = 0, used[ADDED]
    one["count"] += 1
    used[ENTRIES] = kept
    used[ADDED] += 1


@borrowing_kernel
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
    """The non-zeros, the rows with α > 0, Σ α·b less the sets' ridge terms, and the largest |b|."""
    nonzeros, active, terms, largest = 0, 0, 0.0, 0.0
    for i in range(len(sets)):
        total = 0.0
        for slot in range(sets[i]["first"], sets[i]["first"] + sets[i]["count"]):
            row = rows[slot]
            nonzeros += row["end"] - row["start"]
            if row["alpha"] != 0:
                active += 1
            total += row["alpha"]
            terms += row["alpha"] * row["b"]
            largest = max(largest, abs(row["b"]))
        terms -= sets[i]["ridge"] * total * total / 2
    return nonzeros, active, terms, largest


@borrowing_kernel
def combine(store: Store, slots: Array, w: Array) -> None:
    """w += Σ α·a over these rows."""
    rows, indices, values = store.rows, store.indices, store.values
    for slot in slots:
        if rows[slot]["alpha"] != 0:
            sparse_add(w, indices, values, rows[slot]["start"], rows[slot]["end"], rows[slot]["alpha"])


@borrowing_kernel
def compact(store: Store, slots: Array) -> int:
    """Move the non-zeros of these rows, given in the order of their starts, to the front. Returns their number."""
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
