"""A graph with its features, from any of the forms that users give."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, cached_attribute, is_frame
from svmstruct_graph.search import GraphSearch, checked_edges

MAX_NODES = 2**24


@dataclass
class Graph:
    """`shape` is that of its labels: (nodes,), or a grid's (height, width). `line` and `record` come from a file."""

    nodes: Any
    edges: Array
    edge_features: Any
    shape: tuple[int, ...]
    line: int | None = field(default=None, compare=False)
    record: Any = field(default=None, compare=False, repr=False)

    @property
    def id(self) -> Any:
        return getattr(self.record, "id", None)

    @classmethod
    def of(cls, x: Any) -> Graph:
        if isinstance(x, Graph):
            return x
        if isinstance(x, np.ndarray) and x.ndim == 3:
            return cls.of_grid(x)
        is_sequence = isinstance(x, tuple | list) or (isinstance(x, np.ndarray) and x.dtype == object)
        if not is_sequence or len(x) not in (2, 3):
            forms = "(node features, edges), (node features, edges, edge features) or [height, width, features]"
            raise InputError(f"a graph must be {forms}, not {x!r:.40}")
        return cls.of_edges(*x)

    @classmethod
    def of_edges(cls, nodes: Any, edges: Any, edge_features: Any = None) -> Graph:
        nodes = _features(nodes, "node")
        if not 0 < row_count(nodes) <= MAX_NODES:
            raise InputError(f"a graph must have from 1 to {MAX_NODES:,} nodes, not {row_count(nodes):,}")
        edges = checked_edges(edges, row_count(nodes))
        if edge_features is not None:
            edge_features = _features(edge_features, "edge")
            if row_count(edge_features) != len(edges):
                raise InputError(f"there are {len(edges)} edges, but features for {row_count(edge_features)}")
        return cls(nodes, edges, edge_features, (row_count(nodes),))

    @classmethod
    def of_grid(cls, pixels: Array) -> Graph:
        """Edges lead to the right and downwards."""
        height, width, features = pixels.shape
        if height * width > MAX_NODES:
            raise InputError(f"a graph must have from 1 to {MAX_NODES:,} nodes, not {height * width:,}")
        numbers = np.arange(height * width).reshape(height, width)
        across = np.column_stack([numbers[:, :-1].ravel(), numbers[:, 1:].ravel()])
        down = np.column_stack([numbers[:-1].ravel(), numbers[1:].ravel()])
        graph = cls.of_edges(pixels.reshape(height * width, features), np.concatenate([across, down]))
        graph.shape = height, width
        return graph

    @cached_attribute
    def _searches(self) -> dict[int, GraphSearch]:
        """By the number of labels."""
        return {}

    def search(self, labels: int) -> GraphSearch:
        if labels not in self._searches:
            self._searches[labels] = GraphSearch(row_count(self.nodes), self.edges, labels)
        return self._searches[labels]

    def flat_labels(self, y: Any) -> list[Any]:
        given = y if isinstance(y, np.ndarray) else np.array(y, object)
        if given.shape not in (self.shape, (row_count(self.nodes),)):
            wanted, found = (" × ".join(map(str, shape or [1])) for shape in (self.shape, given.shape))
            raise InputError(f"there are {wanted} nodes, but {found} labels")
        return given.ravel().tolist()


def row_count(features: Any) -> int:
    return len(features) if isinstance(features, list) else int(features.shape[0])


def width_of(features: Any) -> int | None:
    """None for named or sparse features, of which any may be missing."""
    return features.shape[1] if isinstance(features, np.ndarray) or is_frame(features) else None


def _features(given: Any, owner: str) -> Any:
    """A dense matrix, a data frame, a sparse matrix, or a list with the named features of each node or edge."""
    if hasattr(given, "tocsr"):
        return given
    if isinstance(given, list | tuple) and given and _has_names(next(filter(_is_filled, given), [])):
        return list(given)
    try:
        matrix = np.asarray(given)
    except ValueError:
        raise InputError(f"the {owner}s differ in their numbers of features") from None
    if matrix.shape == (0,):
        return np.empty((0, 0))
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"each {owner} needs a list of numbers or of names as its features, not {given!r:.40}")
    if not np.isfinite(matrix).all():
        raise InputError(f"the features of {owner} {np.isfinite(matrix).all(axis=1).argmin()} hold NaN or infinity")
    return given if is_frame(given) else matrix


def _is_filled(row: Any) -> bool:
    return not isinstance(row, list | tuple) or bool(row)


def _has_names(row: Any) -> bool:
    return isinstance(row, Mapping) or (isinstance(row, list | tuple) and all(map(_is_name, row)))


def _is_name(value: Any) -> bool:
    return isinstance(value, str)
