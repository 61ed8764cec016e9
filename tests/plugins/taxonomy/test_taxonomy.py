from collections import Counter

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.sparse.csgraph import shortest_path

import svmstruct
from helpers.reference import (
    DATA,
    FORMULATIONS,
    assert_searches_are_exact,
    class_problem,
    with_random_weights,
    written_out_optimum as optimum,
)

CLASSES = ["a", "a/x", "a/x/deep", "b/x", "c"]
NODES = ["", *CLASSES, "b"]
DISTANCES = shortest_path(
    np.array([[node != "" and node.rpartition("/")[0] == up for up in NODES] for node in NODES], float), directed=False
)
LEARN = ("learn", "--plugin", "taxonomy", "--qp", "block")
VECTORS = "cat 1:1\ndog 2:1\noak 3:1\n"


def tree_loss(y, other):
    return DISTANCES[NODES.index(y), NODES.index(other)] / 2


def tree_psi(x, y):
    nodes = [node for node in NODES if node == "" or (y + "/").startswith(node + "/")]
    return Counter({(node, feature): value for node in nodes for feature, value in enumerate(x)})


@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_the_optimum_is_that_of_the_written_out_problem(formulation):
    examples, options = class_problem(classes=CLASSES), FORMULATIONS[formulation]
    model = svmstruct.learn(examples, "taxonomy", C=5, epsilon=1e-5, qp="block", **options)
    expected = optimum(examples, lambda x: CLASSES, tree_psi, tree_loss, 5, **options)
    assert model.summary["primal"] == pytest.approx(expected, abs=1e-3)


@given(st.integers(0, 10**6), st.sampled_from(["tree", "zero-one"]), st.sampled_from(["all", "seen"]))
def test_searches_agree_with_enumeration(seed, loss, pairs):
    examples = [(x * (x > 0), y) for x, y in class_problem(seed, count=6, classes=CLASSES)]
    model = svmstruct.learn(examples, "taxonomy", C=1, qp="block", max_passes=1, loss=loss, pairs=pairs)
    assert_searches_are_exact(with_random_weights(model, seed), *examples[seed % 6], CLASSES)


@pytest.mark.parametrize(
    "table",
    [
        "cat animal\ndog  animal\nfox animal\noak plant\n",
        "note,parent,child\nx,life,animal\nx,life,plant\nx,animal,cat\nx,animal,dog\nx,animal,fox\n,plant,oak\n",
        "child;parent\r\nlife;\r\nanimal;life\r\nplant;life\r\ncat;animal\r\ndog;animal\r\nfox;animal\r\noak;plant",
        'Parent,Child\nanimal,cat\n"animal", dog\nanimal,fox\n\nplant,oak\n',
    ],
)
def test_parent_tables_and_unseen_labels(cli, write, table):
    write("train", VECTORS), write("test", "fox 1:1\nanimal 2:1\nstone 3:1\ncat 3:1\n"), write("tree", table)
    cli(*LEARN, "--parents", "tree", "-c", 100, "train", "model")
    result = cli("classify", "--json", "test", "model", "out")
    assert result.json["metrics"]["loss"] == (1 + 0.5 + 1.5 + 2) / 4 and result.err.count("never saw") == 1
    assert cli("evaluate", "--plugin", "taxonomy", "--parents", "tree", "--json", "test", "out").json == result.json


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("cat a\na b\nb cat\n", "tree:3: the taxonomy has a cycle: b → cat → a → b"),
        ("cat a\ncat b\n", "tree:2: 'cat' has two parents"),
        ("cat a\ndog a b\n", "tree:2: expected a child and its parent"),
        ("cat a\ndog a\n", "the parent table lacks these labels: oak"),
    ],
)
def test_bad_parent_tables(cli, write, table, message):
    write("train", VECTORS), write("tree", table)
    assert message in cli(*LEARN, "--parents", "tree", "train", "model", status=1).message


def test_separators_and_names():
    model = svmstruct.learn([([1, 0], "a>b:c"), ([0, 1], "a>d/e")], "taxonomy", qp="block", separator=">")
    assert model.psi([1, 0], "a>b:c") == {("a", "0"): 1, ("a>b:c", "0"): 1}
    with pytest.raises(svmstruct.InputError, match="--separator"):
        svmstruct.learn([([1, 0], "a/b:c"), ([0, 1], "d")], "taxonomy")
    with pytest.raises(svmstruct.InputError, match="the same node"):
        svmstruct.learn([([1, 0], "a/b"), ([0, 1], "/a/b")], "taxonomy")


def test_the_sample(cli):
    cli(*LEARN, DATA / "fragen.tsv", "model")
    assert cli("classify", "--json", DATA / "fragen.tsv", "model").json["metrics"]["accuracy"] > 0.9


def test_trec(workloads):
    model = svmstruct.learn(workloads / "trec.train.tsv", "taxonomy", qp="block")
    metrics = svmstruct.classify(model, workloads / "trec.test.tsv").metrics
    assert metrics["accuracy"] >= 0.825 and metrics["loss"] <= 0.30
