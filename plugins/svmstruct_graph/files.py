"""Graphs as records."""

from __future__ import annotations

import json
import unicodedata
from collections.abc import Iterator
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, TextFile, wrong_format_hint
from svmstruct_graph.inputs import Graph
from svmstruct_records import (
    Container,
    Record,
    answer_in,
    as_list,
    as_prediction,
    open_container,
    open_table,
    with_answer,
)

_LONGEST_LINE = 2**30
_FIELDS = ("nodes", "edges", "edge_features")


def open_records(path: str, field: str) -> Container:
    """A table must have this field in its header."""
    file = TextFile(path, longest_line=_LONGEST_LINE)
    if (container := open_container(file, [field])) is not None:
        return container
    if file.head() and not any(field in line.lower() for line in file.head()):
        hint = wrong_format_hint(file.head(), "jsonl")
        raise file.error(f"expected a whole JSON object on each line, or other records with {field!r}{hint}", 1)
    return open_table(file, [field])


def read_graphs(path: str, keeps_records: bool = False) -> Iterator[tuple[Graph, Array | None]]:
    for record in open_records(path, "nodes"):
        try:
            graph = _graph(record)
            labels = answer_in(record, "labels")
            y = None if labels is None else labels_of(graph, labels)
        except InputError as error:
            raise record.error(error.cause) from None
        graph.line, graph.record = record.error("").line, record if keeps_records else None
        yield graph, y


def as_written(x: Any, labels: list[Any], extras: dict[str, Any], with_inputs: bool) -> str:
    """The graph's record with these labels, or just those where that would only repeat the graph on a line."""
    line = json.dumps({"labels": labels, **extras}, ensure_ascii=False) + "\n"
    record = getattr(x, "record", None)
    if record is None or (
        not with_inputs and record.container.kind == "jsonl" and record.keys() <= {*_FIELDS, "labels"}
    ):
        return line
    record = with_answer(record, "labels", labels)
    record.update(extras)
    return as_prediction(record, None if with_inputs else line)


def _content(value: Any) -> Any:
    """A field with its list parsed, and the names in it in NFC. An empty cell is None."""
    value = None if value == "" else as_list(value)
    text = json.dumps(value, ensure_ascii=False, default=str)
    return value if text.isascii() else json.loads(unicodedata.normalize("NFC", text))


def _graph(record: Record) -> Graph:
    nodes, edges, edge_features = (_content(record.value(name)) for name in _FIELDS)
    if nodes is None:
        raise InputError(f"a graph needs the field 'nodes', but this has {record.listing}")
    if edges is not None:
        return Graph.of_edges(nodes, edges, edge_features)
    try:
        pixels = np.array(nodes, np.float64)
    except (TypeError, ValueError):
        pixels = np.empty(0)
    if pixels.ndim != 3 or edge_features is not None:
        raise InputError("a graph needs the field 'edges', unless its nodes are a grid [height][width][features]")
    return Graph.of_grid(pixels)


def labels_of(graph: Graph, given: Any) -> Array:
    labels = graph.flat_labels(_content(given))
    for label in labels:
        if not isinstance(label, str | int | float):
            raise InputError(f"a label must be a string or a number, not {json.dumps(label):.40}")
    return np.array(labels, object).reshape(graph.shape)
