"""Graphs in every container."""

import json

import pytest

import svmstruct
from helpers.containers import WRITERS, in_container, records_of
from svmstruct_graph.files import read_graphs

GRAPHS = [
    {"name": f"g{n}", "nodes": [[1.0, n / 9], [0.0, 1.0], [0.1, 0.9]], "edges": [[0, 1], [1, 2]], "labels": list("abb")}
    for n in range(3)
]


@pytest.fixture(scope="module")
def model():
    return svmstruct.learn(in_container("frame", None, GRAPHS), "graph", C=100)


@pytest.mark.parametrize("name", WRITERS)
def test_predictions_replace_only_the_labels(name, model, tmp_path):
    test, out = (
        in_container(name, tmp_path, [one | {"labels": list("aab")} for one in GRAPHS]),
        tmp_path / f"out-{name}",
    )
    metrics = svmstruct.classify(model, test, out).metrics
    assert metrics["accuracy"] == pytest.approx(2 / 3) and svmstruct.evaluate(test, out, "graph").metrics == metrics
    for given, written in zip(records_of(test), records_of(out), strict=True):
        assert written["labels"] in (list("abb"), json.dumps(list("abb")))
        assert written | {"labels": None} == given | {"labels": None}


def test_names_and_labels_are_composed(write):
    graph = {"nodes": [["cafe\u0301"], {"cafe\u0301": 2}], "edges": [], "labels": ["e\u0301", "é"]}
    ((x, y),) = read_graphs(write("data", json.dumps(graph, ensure_ascii=False)))
    assert x.nodes == [["café"], {"café": 2}] and y.tolist() == ["é", "é"]
