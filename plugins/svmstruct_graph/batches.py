"""Searching many graphs in compiled code."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, kernel, offsets
from svmstruct_graph.searches import elimination
from svmstruct_graph.searches.elimination import Plan
from svmstruct_graph.searches.message_passing import Adjacency, good_labels

_NO_NUMBERS = np.empty(0, np.int64)
_NO_PLAN = Plan._make([0, *[_NO_NUMBERS] * 6, 0])
_NO_ADJACENCY = Adjacency(_NO_NUMBERS, _NO_NUMBERS, _NO_NUMBERS, np.empty(0))
_ARRAYS_PER_GRAPH = 9


class Graphs(NamedTuple):
    """Each graph's `Plan` or `Adjacency`, in flat arrays. One without a plan has 0 in `largest_tables`.

    Graph g has `sizes[g]` (nodes, edges). Its j-th array of whole numbers begins at `starts[9 · g + j]` of `numbers`.
    """

    sizes: Array
    largest_tables: Array
    starts: Array
    numbers: Array
    share_starts: Array
    shares: Array

    @classmethod
    def of(cls, sizes: Sequence[tuple[int, int]], methods: Sequence[Plan | Adjacency]) -> Graphs:
        plans = [one if isinstance(one, Plan) else _NO_PLAN for one in methods]
        others = [one if isinstance(one, Adjacency) else _NO_ADJACENCY for one in methods]
        arrays = [array for plan, other in zip(plans, others, strict=True) for array in (*plan[1:-1], *other[:-1])]
        return cls(
            sizes=np.array(sizes, np.int64),
            largest_tables=np.array([plan.largest_table for plan in plans], np.int64),
            starts=offsets(list(map(len, arrays))),
            numbers=np.concatenate(arrays, dtype=np.int64),
            share_starts=offsets([len(other.shares) for other in others]),
            shares=np.concatenate([other.shares for other in others]),
        )


@kernel
def _plan_and_values(graphs: Graphs, g: int, unary: Array, pairwise: Array) -> tuple[Plan, Array]:
    at, numbers = graphs.starts[_ARRAYS_PER_GRAPH * g :], graphs.numbers
    order, scope_starts, scopes = numbers[at[0] : at[1]], numbers[at[1] : at[2]], numbers[at[2] : at[3]]
    value_starts, bucket_starts, buckets = numbers[at[3] : at[4]], numbers[at[4] : at[5]], numbers[at[5] : at[6]]
    labels, largest_table = unary.shape[1], graphs.largest_tables[g]
    plan = Plan(labels, order, scope_starts, scopes, value_starts, bucket_starts, buckets, largest_table)
    values, of_nodes, of_edges = np.empty(plan.value_starts[-1]), unary.reshape(-1), pairwise.reshape(-1)
    for cell in range(len(of_nodes)):
        values[cell] = of_nodes[cell]
    for cell in range(len(of_edges)):
        values[len(of_nodes) + cell] = of_edges[cell]
    return plan, values


@kernel
def best_exactly(graphs: Graphs, which: Array, unary: Array, pairwise: Array, labels: Array) -> None:
    """Fill in `labels` [node] for those of the graphs `which` that have a plan. All arrays have them end to end."""
    node = edge = 0
    for g in which:
        nodes, edges = graphs.sizes[g, 0], graphs.sizes[g, 1]
        if graphs.largest_tables[g]:
            plan, values = _plan_and_values(graphs, g, unary[node : node + nodes], pairwise[edge : edge + edges])
            for place, label in enumerate(elimination.best_labels(plan, values)):
                labels[node + place] = label
        node, edge = node + nodes, edge + edges


@kernel
def best_by_messages(graphs: Graphs, which: Array, unary: Array, pairwise: Array, sweeps: int, labels: Array) -> Array:
    """The same for the others. Returns by how much at most another labelling of each graph scores higher."""
    excesses = np.zeros(len(which))
    node = edge = 0
    for k, g in enumerate(which):
        nodes, edges = graphs.sizes[g, 0], graphs.sizes[g, 1]
        if not graphs.largest_tables[g]:
            shares = graphs.shares[graphs.share_starts[g] : graphs.share_starts[g + 1]]
            at, numbers = graphs.starts[_ARRAYS_PER_GRAPH * g :], graphs.numbers
            graph = Adjacency(numbers[at[6] : at[7]], numbers[at[7] : at[8]], numbers[at[8] : at[9]], shares)
            found, excesses[k] = good_labels(graph, unary[node : node + nodes], pairwise[edge : edge + edges], sweeps)
            for place, label in enumerate(found):
                labels[node + place] = label
        node, edge = node + nodes, edge + edges
    return excesses


@kernel
def marginals(graphs: Graphs, which: Array, unary: Array, pairwise: Array, of_nodes: Array, of_edges: Array) -> Array:
    """Fill in the flat probabilities of graphs that all have a plan. Returns log Z [graph]."""
    log_z, labels = np.empty(len(which)), unary.shape[1]
    node = edge = 0
    for k, g in enumerate(which):
        nodes, edges = graphs.sizes[g, 0], graphs.sizes[g, 1]
        plan, values = _plan_and_values(graphs, g, unary[node : node + nodes], pairwise[edge : edge + edges])
        log_z[k], found = elimination.marginals(plan, values)
        for cell in range(nodes * labels):
            of_nodes[node * labels + cell] = found[cell]
        for cell in range(edges * labels**2):
            of_edges[edge * labels**2 + cell] = found[nodes * labels + cell]
        node, edge = node + nodes, edge + edges
    return log_z
