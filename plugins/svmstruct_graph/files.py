"""Graphs as JSON Lines."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, TextFile, wrong_format_hint
from svmstruct_graph.inputs import Graph

_LONGEST_LINE = 2**30


def read_objects(path: str) -> Iterator[tuple[int, dict[str, Any]]]:
    file = TextFile(path, longest_line=_LONGEST_LINE)
    hint = wrong_format_hint(file.head(), "jsonl")
    for number, line in file.lines():
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = f"expected a whole JSON object on each line ({getattr(error, 'msg', error)}){hint}"
            raise file.error(cause, number) from None
        if not isinstance(fields, dict):
            raise file.error(f"expected one JSON object on each line{hint}", number)
        yield number, fields


def read_graphs(path: str) -> Iterator[tuple[Graph, Array | None]]:
    for number, fields in read_objects(path):
        try:
            graph = _graph(fields)
            y = None if fields.get("labels") is None else labels_of(graph, fields["labels"])
        except InputError as error:
            raise InputError(error.cause, path, number) from None
        graph.line = number
        yield graph, y


def _graph(fields: dict[str, Any]) -> Graph:
    if "nodes" not in fields:
        raise InputError(f"a graph needs the field 'nodes', but this has {', '.join(fields):.200}")
    if "edges" in fields:
        return Graph.of_edges(fields["nodes"], fields["edges"], fields.get("edge_features"))
    try:
        pixels = np.array(fields["nodes"], np.float64)
    except (TypeError, ValueError):
        pixels = np.empty(0)
    if pixels.ndim != 3 or fields.get("edge_features") is not None:
        raise InputError("a graph needs the field 'edges', unless its nodes are a grid [height][width][features]")
    return Graph.of_grid(pixels)


def labels_of(graph: Graph, given: Any) -> Array:
    labels = graph.flat_labels(given)
    for label in labels:
        if not isinstance(label, str | int | float):
            raise InputError(f"a label must be a string or a number, not {json.dumps(label):.40}")
    return np.array(labels, object).reshape(graph.shape)
