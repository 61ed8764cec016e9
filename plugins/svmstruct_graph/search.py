"""The search over one graph's labellings, which is exact where the graph allows it."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array
from svmstruct_graph.searches import elimination
from svmstruct_graph.searches.message_passing import Adjacency, good_labels
from svmstruct_graph.searches.ordering import MOST_CELLS, MOST_NODES, plan_elimination

DEFAULT_SWEEPS = 40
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


class GraphSearch:
    """Scores are `unary` [node, label] and `pairwise` [edge, label of its first node, label of its second]."""

    def __init__(self, nodes: int, edges: Any, labels: int) -> None:
        if nodes < 1 or labels < 2:
            raise InputError("a graph needs at least one node and two labels")
        edges = checked_edges(edges, nodes)
        self._shapes = (nodes, labels), (len(edges), labels, labels)
        self._plan = plan_elimination(nodes, edges, labels)
        self._adjacency = Adjacency.of(nodes, edges) if self._plan is None else None

    @property
    def is_exact(self) -> bool:
        return self._plan is not None

    def best(self, unary: Array, pairwise: Array, sweeps: int = DEFAULT_SWEEPS) -> tuple[Array, float]:
        """A label for each node, and by how much at most another labelling scores higher."""
        if self._plan is not None:
            return elimination.best_labels(self._plan, self._values(self._plan, unary, pairwise)), 0.0
        assert self._adjacency is not None
        self._check_shapes(unary, pairwise)
        unary, pairwise = (np.ascontiguousarray(scores, np.float64) for scores in (unary, pairwise))
        return good_labels(self._adjacency, unary, pairwise, sweeps)

    def marginals(self, unary: Array, pairwise: Array) -> tuple[float, Array, Array]:
        """log Z, and probabilities in the shapes of the scores."""
        if self._plan is None:
            raise InputError(f"the graph has no probabilities here: {TOO_MANY_LOOPS}")
        log_z, found = elimination.marginals(self._plan, self._values(self._plan, unary, pairwise))
        of_nodes, of_edges = found[: unary.size], found[unary.size : unary.size + pairwise.size]
        return log_z, of_nodes.reshape(unary.shape), of_edges.reshape(pairwise.shape)

    def _check_shapes(self, unary: Array, pairwise: Array) -> None:
        if (unary.shape, pairwise.shape) != self._shapes:
            raise InputError(f"the scores must have the shapes {self._shapes}, not {unary.shape, pairwise.shape}")

    def _values(self, plan: elimination.Plan, unary: Array, pairwise: Array) -> Array:
        self._check_shapes(unary, pairwise)
        values = np.empty(plan.value_starts[-1])
        values[: unary.size] = unary.ravel()
        values[unary.size : unary.size + pairwise.size] = pairwise.ravel()
        return values
