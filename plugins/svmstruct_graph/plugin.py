"""The hooks of `graph`."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from svmstruct import Block, Found, Html, InputError, Option, Options, Parts, Scorer, Table, hookimpl
from svmstruct.blocks import (
    SCALING_OPTIONS,
    Array,
    Example,
    Labels,
    LabelScorer,
    bounded,
    check_types,
    line_up,
    load_vectors,
    warn_of_lookalikes,
)
from svmstruct_graph import files, upgrade
from svmstruct_graph.inputs import Graph, width_of
from svmstruct_graph.labelling import MAX_LABELS, Labelling
from svmstruct_graph.samples import samples
from svmstruct_graph.search import DEFAULT_SWEEPS, TOO_MANY_LOOPS
from svmstruct_records import answer_in

_NODES_SHOWN = 10


@contextlib.contextmanager
def _naming(number: int, x: Any) -> Iterator[None]:
    """Say which line or example an error is about."""
    try:
        yield
    except InputError as error:
        line = getattr(x, "line", None)
        raise InputError(error.cause if line else f"example {number}: {error.cause}", error.path, line) from None


def _known_labels(state: Labelling | None, labels: list[Any]) -> Array:
    return np.array(labels if state is None else list(map(state.labels.as_known, labels)), object)


class NodeScorer(LabelScorer):
    def add(self, y: Any, y_hat: Any) -> None:
        super().add(np.ravel(y).tolist(), np.ravel(y_hat).tolist())


class GraphLabels:
    """A label for every node of a graph or a grid.

    x is (node features, edges), (node features, edges, edge features), or a grid [height, width, features].
    y has a label for each node, in the shape [height, width] for a grid. Predictions are arrays.
    """

    @hookimpl
    def add_options(self) -> list[Option]:
        return [
            Option(
                "edges",
                choices=("directed", "symmetric"),
                help="whether the order of an edge's nodes counts (default: only if the edges have features)",
            ),
            Option(
                "sweeps",
                bounded(int, 1),
                DEFAULT_SWEEPS,
                "the most sweeps of message passing, where exact search would take too long",
                stage="both",
                metavar="N",
            ),
            *SCALING_OPTIONS,
        ]

    @hookimpl
    def read_examples(self, path: str, state: Labelling | None) -> Iterator[Example]:
        for number, (graph, y) in enumerate(files.read_graphs(path, keeps_records=state is not None), 1):
            with _naming(number, graph):
                if state is not None:
                    state.check(graph)
            yield graph, None if y is None else _known_labels(state, y.ravel().tolist()).reshape(y.shape)

    @hookimpl
    def convert_examples(self, state: Labelling | None, examples: Sequence[Example]) -> list[Example]:
        converted = []
        for number, (x, y) in enumerate(examples, 1):
            with _naming(number, x):
                graph = Graph.of(x)
                converted.append((graph, None if y is None else _known_labels(state, graph.flat_labels(y))))
        return converted

    @hookimpl
    def init_state(self, examples: Sequence[Example], options: Options) -> Labelling:
        graphs = [graph for graph, _ in examples]
        labels = Labels.fit((label for graph, y in examples for label in graph.flat_labels(y)), limit=MAX_LABELS)
        warn_of_lookalikes(labels.names, "labels")
        edge_features = next((graph.edge_features for graph in graphs if len(graph.edges)), None)
        has_edge_features = edge_features is not None
        is_directed = has_edge_features if options.edges is None else options.edges == "directed"
        widths = width_of(graphs[0].nodes), width_of(edge_features)
        state = Labelling(labels, is_directed, has_edge_features, *widths, options.sweeps)
        for number, graph in enumerate(graphs, 1):
            with _naming(number, graph):
                state.check(graph)
                if options.get("learner") == "crf" and not graph.search(len(labels)).is_exact:
                    raise InputError(f"a CRF cannot learn from this graph, since {TOO_MANY_LOOPS}; use the SVM")
        state.fit_scaling(graphs, options)
        return state

    @hookimpl
    def save_state(self, state: Labelling) -> dict[str, Any]:
        return {
            "labels": state.labels.names,
            "is_directed": state.is_directed,
            "has_edge_features": state.has_edge_features,
            "widths": [state.node_width, state.edge_width],
            "scaling": None if state.scaling is None else state.scaling.save(),
            "edge_scaling": None if state.edge_scaling is None else state.edge_scaling.save(),
        }

    @hookimpl
    def load_state(self, saved: dict[str, Any], options: Options) -> Labelling:
        saved = upgrade.state(saved)
        check_types(saved, labels=list, is_directed=bool, has_edge_features=bool, widths=list[int | None])
        if not 2 <= len(saved["labels"]) <= MAX_LABELS:
            raise InputError("its number of labels is out of range")
        node_width, edge_width = saved["widths"]
        scalings = [None if saved[name] is None else load_vectors(saved[name]) for name in ("scaling", "edge_scaling")]
        labels, kinds = Labels.load(saved["labels"]), (saved["is_directed"], saved["has_edge_features"])
        return Labelling(labels, *kinds, node_width, edge_width, options.sweeps, *scalings)

    @hookimpl
    def parts(self, state: Labelling, x: Any) -> dict[str, Parts]:
        return state.parts(Graph.of(x))

    @hookimpl
    def feature_name(self, state: Labelling, kind: str, feature: int) -> str | None:
        if kind == "edge" and not state.has_edge_features:
            return "<bias>"
        scaling = state.edge_scaling if kind == "edge" else state.scaling
        return None if scaling is None else scaling.name(feature)

    @hookimpl
    def chosen(self, state: Labelling, x: Any, y: Any) -> dict[str, Array]:
        return state.chosen(Graph.of(x), y)

    @hookimpl
    def decode_batch(self, state: Labelling, block: Block) -> Found:
        return state.best(block)

    @hookimpl
    def marginals_batch(self, state: Labelling, block: Block) -> tuple[Array, dict[str, Array]]:
        return state.marginals(block)

    @hookimpl
    def k_best(self, state: Labelling, x: Any, k: int, scores: Mapping[str, Array]) -> list[Array]:
        graph = Graph.of(x)
        ranked = graph.search(len(state.labels)).k_best(scores["node"], state.pairwise(scores["edge"]), k=k)
        return [state.named(graph, numbers) for numbers, _ in ranked]

    @hookimpl
    def write_predictions(
        self,
        state: Labelling,
        xs: Sequence[Any],
        predictions: Sequence[Array],
        options: Options,
        marginals: Any,
        with_inputs: bool = False,
    ) -> Iterator[str]:
        for x, y in zip(xs, predictions, strict=True):
            extras = {}
            if options.probabilities:
                of_nodes = marginals(x)["node"][np.arange(y.size), state.chosen(x, y)["node"]]
                extras["probabilities"] = of_nodes.round(6).reshape(y.shape).tolist()
            yield files.as_written(x, y.tolist(), extras, with_inputs)

    @hookimpl
    def read_predictions(self, gold: str, predicted: str, options: Options) -> tuple[Any, Iterable[Any]]:
        triples = []
        examples, answers = files.read_graphs(gold), files.open_records(predicted, "labels")
        for (graph, y), record in line_up(examples, answers, predicted, "graph"):
            try:
                triples.append((graph, y, files.labels_of(graph, answer_in(record, "labels") or ())))
            except InputError as error:
                raise record.error(error.cause) from None
        labels = Labels({label: None for _, *ys in triples for y in ys if y is not None for label in y.flat})
        has_edge_features = any(graph.edge_features is not None for graph, _, _ in triples)
        return Labelling(labels, False, has_edge_features, None, None, options.sweeps), triples

    @hookimpl
    def draw(self, x: Graph, y: Array | None, y_hat: Array) -> Html:
        guesses = y_hat.ravel().tolist()
        if y is None:
            return Html.table(Table(f"{len(guesses):,} nodes", ["label", "nodes"], Counter(guesses).most_common()))
        wrong = [
            [node, gold, guess] for node, (gold, guess) in enumerate(zip(y.flat, guesses, strict=True)) if gold != guess
        ]
        title = f"{len(wrong):,} of {len(guesses):,} nodes are wrong"
        return Html.table(Table(title, ["node", "right", "predicted"], wrong[:_NODES_SHOWN]))

    @hookimpl
    def scorer(self, state: Labelling) -> Scorer:
        return NodeScorer(state.labels, sequences=True)

    @hookimpl
    def samples(self) -> list[tuple[str, dict[str, Any]]]:
        return samples()

    @hookimpl
    def describe(self, state: Labelling) -> dict[str, Any]:
        return {"labels": state.labels.names, "edges": "directed" if state.is_directed else "symmetric"}
