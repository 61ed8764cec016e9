"""The search over one graph's labellings, which is exact where the graph allows it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from svmstruct import Bounded, InputError
from svmstruct.blocks import Array, Search, cached_attribute
from svmstruct_graph import batches
from svmstruct_graph.searches.message_passing import Adjacency
from svmstruct_graph.searches.ordering import MOST_CELLS, MOST_NODES, plan_elimination

DEFAULT_SWEEPS = 40
_ONLY_GRAPH = np.zeros(1, np.int64)
TOO_MANY_LOOPS = (
    f"exact sums over its loops would need more than {MOST_CELLS:,} cells of tables, or {MOST_NODES:,} nodes"
)


def checked_edges(edges: Any, nodes: int) -> Array:
    """As an array [edge, 2] of node numbers from 0."""
    try:
        given = np.asarray(edges)
    except ValueError:
        given = np.empty(1)
    if not given.size:
        return np.empty((0, 2), np.int64)
    if given.ndim != 2 or given.shape[1] != 2 or given.dtype.kind not in "iuf":
        raise InputError(f"the edges must be pairs of node numbers, not {edges!r:.60}")
    with np.errstate(invalid="ignore"):
        pairs = np.ascontiguousarray(given, np.int64)
    is_missing = ((pairs != given) | (pairs < 0) | (pairs >= nodes)).any(axis=1)
    if is_missing.any():
        edge = given[is_missing.argmax()].tolist()
        raise InputError(f"the edge {edge} names a missing node; the nodes are numbered from 0 to {nodes - 1}")
    is_loop = pairs[:, 0] == pairs[:, 1]
    if is_loop.any():
        raise InputError(f"the edge {pairs[is_loop.argmax()].tolist()} leads from a node to itself")
    return pairs


def _finite(*tables: Array) -> list[Array]:
    """Messages are subtracted, so −∞ becomes a loss that all other scores together cannot make up for."""
    floor = -1 - 2 * sum(np.abs(table[table > -np.inf]).sum() for table in tables)
    return [np.maximum(table, floor) for table in tables]


class GraphSearch(Search):
    """Scores are `unary` [node, label] and `pairwise` [edge, label of its first node, label of its second]."""

    def __init__(self, nodes: int, edges: Any, labels: int) -> None:
        if nodes < 1 or labels < 2:
            raise InputError("a graph needs at least one node and two labels")
        self.nodes, self.edges, self.labels = nodes, checked_edges(edges, nodes), labels
        self.method = plan_elimination(nodes, self.edges, labels) or Adjacency.of(nodes, self.edges)

    @property
    def is_exact(self) -> bool:
        return not isinstance(self.method, Adjacency)

    @cached_attribute
    def _alone(self) -> GraphBatch:
        return GraphBatch([self])

    def best(self, unary: Array, pairwise: Array, sweeps: int = DEFAULT_SWEEPS) -> Bounded:
        if not self.is_exact:
            unary, pairwise = _finite(np.asarray(unary, np.float64), np.asarray(pairwise, np.float64))
        labels, excesses = self._alone.best(_ONLY_GRAPH, unary, pairwise, sweeps)
        return Bounded(labels, 0.0 if excesses is None else float(excesses[0]))

    def k_best(self, unary: Array, pairwise: Array, *, k: int) -> list[tuple[Any, float]]:
        if not self.is_exact:
            raise InputError(f"the graph has no list of best labellings here: {TOO_MANY_LOOPS}")
        if self.nodes > MOST_NODES:
            raise InputError(f"listing the best labellings takes a search for each node, and so at most {MOST_NODES:,}")

        def best(narrowed: Array) -> tuple[Array, float]:
            labels, _ = self.best(narrowed, pairwise)
            of_edges = np.asarray(pairwise)[np.arange(len(self.edges)), *labels[self.edges.T]]
            return labels, float(narrowed[np.arange(self.nodes), labels].sum() + of_edges.sum())

        return self.ranked(best, np.asarray(unary, np.float64), k)

    def marginals(self, unary: Array, pairwise: Array) -> tuple[float, Array, Array]:
        log_z, of_nodes, of_edges = self._alone.marginals(_ONLY_GRAPH, unary, pairwise)
        return float(log_z[0]), of_nodes, of_edges


class GraphBatch:
    """Several searches with the same labels. `which` picks some, in any order, and their scores lie end to end."""

    def __init__(self, searches: Sequence[GraphSearch]) -> None:
        self._graphs = batches.Graphs.of(
            [(one.nodes, len(one.edges)) for one in searches], [one.method for one in searches]
        )
        self._labels = searches[0].labels

    def _checked(self, which: Array, unary: Array, pairwise: Array) -> tuple[Array, Array]:
        nodes, edges = self._graphs.sizes[which].sum(axis=0).tolist()
        shapes = (nodes, self._labels), (edges, self._labels, self._labels)
        given = np.shape(unary), np.shape(pairwise)
        if given != shapes:
            raise InputError(f"the scores must have the shapes {shapes}, not {given}")
        return np.require(unary, np.float64, ["C", "W"]), np.require(pairwise, np.float64, ["C", "W"])

    def best(self, which: Array, unary: Array, pairwise: Array, sweeps: int = DEFAULT_SWEEPS) -> tuple[Array, Any]:
        """A label for each node, and each graph's excess, or None if all searches are exact."""
        scores, labels = self._checked(which, unary, pairwise), np.empty(len(unary), np.int64)
        is_exact = self._graphs.largest_tables[which] > 0
        if is_exact.any():
            batches.best_exactly(self._graphs, which, *scores, labels)
        if is_exact.all():
            return labels, None
        return labels, batches.best_by_messages(self._graphs, which, *scores, sweeps, labels)

    def marginals(self, which: Array, unary: Array, pairwise: Array) -> tuple[Array, Array, Array]:
        if not self._graphs.largest_tables[which].all():
            raise InputError(f"the graph has no probabilities here: {TOO_MANY_LOOPS}")
        scores = self._checked(which, unary, pairwise)
        of_nodes, of_edges = np.empty(np.shape(unary)), np.empty(np.shape(pairwise))
        log_z = batches.marginals(self._graphs, which, *scores, of_nodes.reshape(-1), of_edges.reshape(-1))
        return log_z, of_nodes, of_edges
