"""Exact search and exact sums by eliminating one node after another (bucket elimination, Dechter 1999).

A *factor* is a table of scores over the labels of a few nodes, its *scope*. Each step adds up the factors that still
hold its node, and leaves a new factor, its *message*, with the maximum or the log-sum over that node's labels. On a
forest this is max-product or sum-product.
"""

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel


class Plan(NamedTuple):
    """The factors are the nodes' scores, then the edges', and then the message of each step.

    Factor f has the scope `scopes[scope_starts[f]:scope_starts[f + 1]]`, and its row-major table begins at
    `value_starts[f]` of a flat array. Step s takes the node `order[s]`, and adds up the factors
    `buckets[bucket_starts[s]:bucket_starts[s + 1]]` in a table [the message's scope…, that node].
    """

    labels: int
    order: Array
    scope_starts: Array
    scopes: Array
    value_starts: Array
    bucket_starts: Array
    buckets: Array
    largest_table: int


@borrowing_kernel
def _message(plan: Plan, step: int) -> int:
    return len(plan.scope_starts) - 1 - len(plan.order) + step


@borrowing_kernel
def _find_places(plan: Plan, step: int, factor: int, places: Array) -> int:
    """For each cell of the step's table, where the factor has its value. Returns the number of cells."""
    message = _message(plan, step)
    first, stop = plan.scope_starts[message], plan.scope_starts[message + 1]
    places[0], cells = plan.value_starts[factor], 1
    for at in range(stop, first - 1, -1):  # from the table's last axis to its first
        node = plan.order[step] if at == stop else plan.scopes[at]
        stride = 0
        for member in range(plan.scope_starts[factor], plan.scope_starts[factor + 1]):
            stride = 1 if plan.scopes[member] == node else stride * plan.labels
        for label in range(1, plan.labels):
            for cell in range(cells):
                places[label * cells + cell] = places[cell] + label * stride
        cells *= plan.labels
    return cells


@borrowing_kernel
def _fill_table(plan: Plan, step: int, values: Array, places: Array, table: Array) -> int:
    """Returns the number of rows, each of which has a cell for every label of the step's node."""
    message = _message(plan, step)
    rows = plan.value_starts[message + 1] - plan.value_starts[message]
    for cell in range(rows * plan.labels):
        table[cell] = 0.0
    for at in range(plan.bucket_starts[step], plan.bucket_starts[step + 1]):
        for cell in range(_find_places(plan, step, plan.buckets[at], places)):
            table[cell] += values[places[cell]]
    return rows


@kernel
def _send_messages(plan: Plan, values: Array, sums: bool) -> float:
    """Fill in the messages. Returns the best score, or with `sums` log Z."""
    places, table = np.empty(plan.largest_table, np.int64), np.empty(plan.largest_table)
    total = 0.0
    for step in range(len(plan.order)):
        first_value = plan.value_starts[_message(plan, step)]
        rows = _fill_table(plan, step, values, places, table)
        for row in range(rows):
            first, stop = row * plan.labels, (row + 1) * plan.labels
            top = table[first]
            for cell in range(first + 1, stop):
                top = max(top, table[cell])
            if sums and top > -np.inf:
                mass = 0.0
                for cell in range(first, stop):
                    mass += np.exp(table[cell] - top)
                top += np.log(mass)
            values[first_value + row] = top
        if rows == 1:  # the last node of a connected piece
            total += values[first_value]
    return total


@kernel
def best_labels(plan: Plan, values: Array) -> Array:
    """`values` holds the scores of the nodes and the edges, and has room for the messages."""
    _send_messages(plan, values, False)
    labelling = np.zeros(len(plan.order), np.int64)
    for step in range(len(plan.order) - 1, -1, -1):
        node, best_label, best = plan.order[step], 0, -np.inf
        for label in range(plan.labels):
            labelling[node], score = label, 0.0
            for at in range(plan.bucket_starts[step], plan.bucket_starts[step + 1]):
                factor, cell = plan.buckets[at], 0
                for member in range(plan.scope_starts[factor], plan.scope_starts[factor + 1]):
                    cell = cell * plan.labels + labelling[plan.scopes[member]]
                score += values[plan.value_starts[factor] + cell]
            if score > best:
                best_label, best = label, score
        labelling[node] = best_label
    return labelling


@kernel
def marginals(plan: Plan, values: Array) -> tuple[float, Array]:
    """log Z, and in the layout of `values` the probability of each cell of each factor.

    p(cell of a step's table) = p(its row) · exp(cell − message), and a later step has found p(its row).
    """
    log_z = _send_messages(plan, values, True)
    places, table = np.empty(plan.largest_table, np.int64), np.empty(plan.largest_table)
    probabilities = np.zeros(len(values))
    for step in range(len(plan.order) - 1, -1, -1):
        first_value = plan.value_starts[_message(plan, step)]
        rows = _fill_table(plan, step, values, places, table)
        for row in range(rows):
            of_row = 1.0 if rows == 1 else probabilities[first_value + row]
            for cell in range(row * plan.labels, (row + 1) * plan.labels):
                is_possible = table[cell] > -np.inf
                table[cell] = of_row * np.exp(table[cell] - values[first_value + row]) if is_possible else 0.0
        for at in range(plan.bucket_starts[step], plan.bucket_starts[step + 1]):
            for cell in range(_find_places(plan, step, plan.buckets[at], places)):
                probabilities[places[cell]] += table[cell]
    return log_z, probabilities
