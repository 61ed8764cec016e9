"""The state of a graph model: its labels, and how the pairs of labels on an edge share weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from svmstruct import Block, Found, InputError, Options, Parts
from svmstruct.blocks import (
    Array,
    Encoder,
    Example,
    Labels,
    cached_attribute,
    fit_vectors,
    offsets,
    settle_scaling,
    stretches,
    with_scaling,
)
from svmstruct_graph import upgrade
from svmstruct_graph.inputs import Graph, row_count, width_of
from svmstruct_graph.search import GraphBatch

MAX_LABELS = 256
MAX_CELLS = 2**28
_EFFORT_PER_PAIR = 10


class Packed(NamedTuple):
    """Graph i has the `edges[edge_starts[i]:edge_starts[i + 1]]`."""

    graphs: list[Graph]
    searches: GraphBatch
    edge_starts: Array
    edges: Array


@dataclass
class Labelling:
    """The widths are the numbers of dense features, or None. The scalings are for --bias and --standardize."""

    labels: Labels
    is_directed: bool
    has_edge_features: bool
    node_width: int | None
    edge_width: int | None
    sweeps: int
    scaling: Encoder | None = None
    edge_scaling: Encoder | None = None

    def fit_scaling(self, graphs: Sequence[Graph], options: Options) -> None:
        if options.keeps_units and not options.bias and not options.standardize:
            return
        of_nodes = fit_vectors([graph.nodes for graph in graphs])
        edge_features = [graph.edge_features for graph in graphs if len(graph.edges) and self.has_edge_features]
        of_edges = [fit_vectors(edge_features)] if edge_features else []
        settle_scaling(options, [of_nodes, *of_edges])
        if options.bias or options.standardize:
            self.scaling, _ = with_scaling(*of_nodes, options)
        if options.standardize and of_edges and not upgrade.leaves_edges_unscaled(options):
            # Without a bias, centred features could not say which labels go together on a typical edge.
            self.edge_scaling, _ = with_scaling(*of_edges[0], options.replace(bias=True))

    @cached_attribute
    def pair_numbers(self) -> Array:
        """[label of the first node, label of the second]: the label of the edge as a part."""
        count = len(self.labels)
        if self.is_directed:
            return np.arange(count**2).reshape(count, count)
        numbers = np.zeros((count, count), np.int64)
        firsts, seconds = np.triu_indices(count)
        numbers[firsts, seconds] = numbers[seconds, firsts] = np.arange(len(firsts))
        return numbers

    @cached_attribute
    def _pair_names(self) -> list[str]:
        names = self.labels.names
        if self.is_directed:
            return [f"{first} → {second}" for first in names for second in names]
        return [f"{first} – {second}" for place, first in enumerate(names) for second in names[place:]]

    @cached_attribute
    def _label_array(self) -> Array:
        has_one_type = len(set(map(type, self.labels.names))) == 1
        return np.array(self.labels.names, None if has_one_type else object)

    def check(self, graph: Graph) -> None:
        """Refuse a graph that is unlike the first one in training, or too large."""
        if self.node_width not in (None, width_of(graph.nodes) or self.node_width):
            raise InputError(
                f"the nodes have {width_of(graph.nodes)} features here, but {self.node_width} in the model"
            )
        if len(graph.edges) and (graph.edge_features is not None) != self.has_edge_features:
            here, there = ("no", "them") if self.has_edge_features else ("some", "none")
            raise InputError(f"the edges have {here} features here, but the model has {there}")
        if len(graph.edges) and self.edge_width not in (None, width_of(graph.edge_features) or self.edge_width):
            found = width_of(graph.edge_features)
            raise InputError(f"the edges have {found} features here, but {self.edge_width} in the model")
        cells = row_count(graph.nodes) * len(self.labels) + len(graph.edges) * len(self.labels) ** 2
        if cells > MAX_CELLS:
            raise InputError(f"nodes × labels + edges × labels² is {cells:,}, above the limit of {MAX_CELLS:,}")

    def parts(self, graph: Graph) -> dict[str, Parts]:
        self.check(graph)
        nodes = graph.nodes if self.scaling is None else self.scaling.encode([graph.nodes])
        edges = np.ones((len(graph.edges), 1)) if graph.edge_features is None else graph.edge_features
        if self.edge_scaling is not None and len(graph.edges):
            edges = self.edge_scaling.encode([edges])
        return {"node": Parts(nodes, self.labels.names), "edge": Parts(edges, self._pair_names, cost=0)}

    def chosen(self, graph: Graph, y: Any) -> dict[str, Array]:
        """A label that training did not see is left unused, with its edges, and so differs from every prediction."""
        numbers = self.labels.numbers(graph.flat_labels(y))
        firsts, seconds = numbers[graph.edges[:, 0]], numbers[graph.edges[:, 1]]
        is_unseen = (firsts < 0) | (seconds < 0)
        return {"node": numbers, "edge": np.where(is_unseen, -1, self.pair_numbers[firsts, seconds])}

    def pairwise(self, edge_scores: Array) -> Array:
        if self.is_directed:
            return edge_scores.reshape(len(edge_scores), *self.pair_numbers.shape)
        return edge_scores.take(self.pair_numbers, axis=1)

    def edge_marginals(self, pairwise: Array) -> Array:
        """The inverse of `pairwise`, which adds up the two directions of a symmetric edge."""
        if self.is_directed:
            return pairwise.reshape(len(pairwise), self.pair_numbers.size)
        firsts, seconds = np.triu_indices(len(self.labels))
        return pairwise[:, firsts, seconds] + pairwise[:, seconds, firsts] * (firsts != seconds)

    def named(self, graph: Graph, numbers: Array) -> Array:
        return self._label_array[numbers].reshape(graph.shape)

    def _pack(self, examples: Sequence[Example]) -> Packed:
        graphs = [Graph.of(x) for x, _ in examples]
        searches = GraphBatch([graph.search(len(self.labels)) for graph in graphs])
        edges = [graph.edges for graph in graphs]
        return Packed(graphs, searches, offsets(list(map(len, edges))), np.concatenate(edges))

    def best(self, block: Block) -> Found:
        graphs, searches, edge_starts, edges = block.once(self._pack)
        indices, starts = block.indices, block.starts["node"]
        pairwise = self.pairwise(block.scores["edge"])
        numbers, excesses = searches.best(indices, block.scores["node"], pairwise, self.sweeps)

        def chosen() -> dict[str, Array]:
            firsts, stops = edge_starts[indices], edge_starts[indices + 1]
            ends = numbers[edges[stretches(firsts, stops)] + np.repeat(starts[:-1], stops - firsts)[:, None]]
            return {"node": numbers, "edge": self.pair_numbers[ends[:, 0], ends[:, 1]]}

        def output(k: int) -> Array:
            return self.named(graphs[indices[k]], numbers[starts[k] : starts[k + 1]])

        return Found(output, chosen, effort=_EFFORT_PER_PAIR * pairwise.size, excesses=excesses)

    def marginals(self, block: Block) -> tuple[Array, dict[str, Array]]:
        scores = block.scores["node"], self.pairwise(block.scores["edge"])
        log_z, of_nodes, of_edges = block.once(self._pack).searches.marginals(block.indices, *scores)
        return log_z, {"node": of_nodes, "edge": self.edge_marginals(of_edges)}
