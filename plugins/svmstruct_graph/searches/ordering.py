"""Choosing the order in which `elimination` takes a graph's nodes: first the leaves, then the fewest neighbours."""

from __future__ import annotations

import heapq

import numpy as np

from svmstruct.blocks import Array, kernel, offsets
from svmstruct_graph.searches.elimination import Plan

# The limits of exact search, for what is left of a graph without the trees that hang from it.
MOST_CELLS, MOST_NODES = 2**20, 2000


def plan_elimination(nodes: int, edges: Array, labels: int) -> Plan | None:
    """None if the graph's loops would need too large tables."""
    keys = np.unique(edges.min(axis=1) * nodes + edges.max(axis=1))
    lows, highs = np.divmod(keys, nodes)
    leaves, parents = _peel_leaves(nodes, lows, highs)
    is_in_core = np.ones(nodes, bool)
    is_in_core[leaves] = False
    if nodes - len(leaves) > MOST_NODES:
        return None
    of_core = is_in_core[lows] & is_in_core[highs]
    separators = _eliminate_core(lows[of_core].tolist(), highs[of_core].tolist(), labels)
    if separators is None:
        return None
    order = np.concatenate([leaves, np.array(list(separators), np.int64)])
    sizes = np.concatenate([parents >= 0, np.array(list(map(len, separators.values())), np.int64)])
    members = np.array([node for own in separators.values() for node in own], np.int64)
    return _plan(order, sizes, np.concatenate([parents[parents >= 0], members]), edges, labels)


@kernel
def _peel_leaves(nodes: int, lows: Array, highs: Array) -> tuple[Array, Array]:
    """The nodes that can go one by one while each has at most one neighbour left, and that neighbour or −1."""
    degrees, neighbour_sums = np.zeros(nodes, np.int64), np.zeros(nodes, np.int64)
    for k in range(len(lows)):
        degrees[lows[k]] += 1
        degrees[highs[k]] += 1
        neighbour_sums[lows[k]] += highs[k]
        neighbour_sums[highs[k]] += lows[k]
    leaves, parents = np.empty(nodes, np.int64), np.empty(nodes, np.int64)
    count = 0
    for start in range(nodes):
        node = np.int64(start)
        while node >= 0 and 0 <= degrees[node] <= 1:
            parent = neighbour_sums[node] if degrees[node] == 1 else np.int64(-1)
            leaves[count], parents[count] = node, parent
            count += 1
            degrees[node] = -1
            if parent >= 0:
                degrees[parent] -= 1
                neighbour_sums[parent] -= node
            node = parent
    return leaves[:count], parents[:count]


def _eliminate_core(lows: list[int], highs: list[int], labels: int) -> dict[int, list[int]] | None:
    """Each node in turn, with its separator: the neighbours that it has left, which then become each other's."""
    neighbours: dict[int, set[int]] = {}
    for low, high in zip(lows, highs, strict=True):
        neighbours.setdefault(low, set()).add(high)
        neighbours.setdefault(high, set()).add(low)
    queue = sorted((len(own), node) for node, own in neighbours.items())
    separators: dict[int, list[int]] = {}
    cells = 0
    while queue:
        degree, node = heapq.heappop(queue)
        if node in separators or degree != len(neighbours[node]):
            continue
        cells += labels ** (degree + 1)
        if cells > MOST_CELLS:
            return None
        separators[node] = sorted(neighbours[node])
        for other in separators[node]:
            neighbours[other] = (neighbours[other] | neighbours[node]) - {node, other}
            heapq.heappush(queue, (len(neighbours[other]), other))
    return separators


def _plan(order: Array, separator_sizes: Array, separators: Array, edges: Array, labels: int) -> Plan:
    nodes = len(order)
    sizes = np.concatenate([np.ones(nodes, np.int64), np.full(len(edges), 2), separator_sizes])
    scope_starts, scopes = offsets(sizes), np.concatenate([np.arange(nodes), edges.ravel(), separators])
    step_of_node = np.empty(nodes, np.int64)
    step_of_node[order] = np.arange(nodes)
    factors = np.flatnonzero(sizes)
    first_steps = np.minimum.reduceat(step_of_node[scopes], scope_starts[factors])
    return Plan(
        labels=labels,
        order=order,
        scope_starts=scope_starts,
        scopes=scopes,
        value_starts=offsets(labels**sizes),
        bucket_starts=offsets(np.bincount(first_steps, minlength=nodes)),
        buckets=factors[np.argsort(first_steps, kind="stable")],
        largest_table=labels ** (int(separator_sizes.max()) + 1),
    )
