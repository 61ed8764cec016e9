"""Offering the oracle's rows to the working sets."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmstruct.base.arrays import Array, SparseRows
from svmstruct.compiled.decorators import borrowing_kernel
from svmstruct.engine.look_ahead import look_ahead
from svmstruct.engine.row_products import add_pending, begin_visit, list_cells, row_add, row_dot, score_cells
from svmstruct.engine.row_store import Store, age, insert, local_gap, violations, visit_set
from svmstruct.engine.set_qp import solve_set

# What became of an offered row.
KNOWN, NEW, BEATEN, NOT_FINITE = range(4)
_ROUNDING = 1e-11
_ORACLE_TOLERANCE = 1e-7
# The solvers add up many rows' ‖a‖², so these need some room below the largest number.
_LARGEST_SQUARED_LENGTH = 1e300
# Whole steps make w so noisy that the next examples' rows are of less lasting use, which costs a fifth more passes.
_SHARE_DURING_PASS = 0.5


class Offered(NamedTuple):
    """Rows ⟨w, a⟩ ≥ b − ξ. Row k's a is `factors[k]` times the entries from `starts[k]` to `starts[k + 1]`."""

    starts: Array
    indices: Array
    values: Array
    factors: Array
    b: Array

    @classmethod
    def of(cls, rows: SparseRows, factors: Array, b: Array) -> Offered:
        return cls(rows.starts, rows.indices, rows.explicit_values(), factors, b)

    @classmethod
    def single(cls, a: SparseRows, b: float) -> Offered:
        return cls.of(a, np.ones(1), np.array([b], np.float64))


class Scratch(NamedTuple):
    """Room to work in: two numbers for each row of the largest set, and the `zeros` of `insert`."""

    h: Array
    change: Array
    zeros: Array


@borrowing_kernel
def offer(
    store: Store,
    members: Array,
    offered: Offered,
    w: Array,
    threshold: float,
    solve: bool,
    patience: int,
    scratch: Scratch,
    verdicts: Array,
    found_violations: Array,
) -> None:
    """Offer each member set its row, and add those that exceed the set's slack by more than `threshold`.

    Each set's slack and gap at w are noted, the offered row included. With `solve`, each set is then solved and aged,
    so that w moves from one member to the next. `found_violations` gets the H of each offered row.
    """
    starts, indices, values, h = offered.starts, offered.indices, offered.values, scratch.h
    for k in range(len(members)):
        i, start, end, b = members[k], starts[k], starts[k + 1], offered.b[k]
        one = store.sets[i]
        look_ahead(store, members, k, w)

        visit_set(store, i)
        list_cells(store.parts, store.visit, indices, start, end)
        stored_slack = violations(store, i, w, h)
        product = offered.factors[k] * row_dot(store.parts, store.visit, w, indices, values, start, end)
        violation, scale = b - product, abs(b) + abs(product)
        if not scale < np.inf:
            verdicts[k] = NOT_FINITE
            continue
        found_violations[k] = violation
        one["slack"] = max(stored_slack, violation)
        one["gap"] = local_gap(one, store.rows, h, one["slack"])

        if violation > stored_slack + max(threshold, _ROUNDING * scale):
            h[one["count"]] = violation
            insert(store, i, indices[start:end], values[start:end], offered.factors[k], b, scratch.zeros)
            if not store.gram[one["gram"] + (one["count"] - 1) * (one["capacity"] + 1)] < _LARGEST_SQUARED_LENGTH:
                verdicts[k] = NOT_FINITE
                continue
            verdicts[k] = NEW
        elif max(violation, 0.0) < stored_slack - _ORACLE_TOLERANCE * (scale + stored_slack + 1):
            verdicts[k] = BEATEN
        else:
            verdicts[k] = KNOWN

        if solve:
            solve_set(store, i, w, h, scratch.change, _SHARE_DURING_PASS)
            age(store, i, patience)


@borrowing_kernel
def insert_all(store: Store, members: Array, offered: Offered, zeros: Array) -> None:
    """Add a row to each member set, whether or not it is violated."""
    for k in range(len(members)):
        start, end = offered.starts[k], offered.starts[k + 1]
        visit_set(store, members[k])
        list_cells(store.parts, store.visit, offered.indices, start, end)
        insert(store, members[k], offered.indices[start:end], offered.values[start:end], 1.0, offered.b[k], zeros)


@borrowing_kernel
def add_to_mean(
    store: Store, offered: Offered, members: Array, shares: Array, w: Array, slacks: Array, mean_a: Array, mean_b: float
) -> float:
    """For the 1-slack form: put each member's H in `slacks`, and add its share of a violated row to the mean."""
    for k in range(len(members)):
        i, start, end, factor = members[k], offered.starts[k], offered.starts[k + 1], offered.factors[k]
        indices, values = offered.indices, offered.values
        begin_visit(store.visit)
        list_cells(store.parts, store.visit, indices, start, end)
        score_cells(store.parts, store.visit, i, w)
        violation = offered.b[k] - factor * row_dot(store.parts, store.visit, w, indices, values, start, end)
        slacks[i] = violation
        if violation > 0:
            row_add(store.parts, store.visit, mean_a, indices, values, start, end, shares[i] * factor)
            add_pending(store.parts, store.visit, i, mean_a)
            mean_b += shares[i] * offered.b[k]
    return mean_b
