import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, strategies as st

import svmstruct
from helpers.reference import assert_searches_are_exact, class_problem, with_random_weights
from svmstruct_multiclass import ClassLoss, Multiclass


@given(st.integers(0, 10**6), st.booleans(), st.sampled_from(["all", "seen"]))
def test_searches_agree_with_enumeration(seed, with_costs, pairs):
    examples = [(x * (x > 0), y) for x, y in class_problem(seed, count=5, classes="abcd")]
    costs = np.random.default_rng(seed).integers(0, 5, (4, 4)) * (1 - np.eye(4)) if with_costs else None
    model = svmstruct.learn(examples, "multiclass", C=1, qp="block", max_passes=1, costs=costs, pairs=pairs)
    for x, y in examples[:2]:
        assert_searches_are_exact(with_random_weights(model, seed), x, y, "abcd")


def test_dense_sparse_and_named_inputs_give_one_model():
    examples = class_problem()
    forms = [list, scipy.sparse.csr_array, lambda x: {f"f{i}": value for i, value in enumerate(x)}]
    models = [svmstruct.learn([(form(x), y) for x, y in examples], "multiclass", C=1, qp="block") for form in forms]
    assert all(np.allclose(model.w, models[0].w) for model in models)
    matrix = np.array([x for x, _ in examples])
    assert models[0].predict(matrix) == models[0].predict(scipy.sparse.coo_matrix(matrix))


def test_any_labels_and_their_scores(cli, write):
    write("train", "-1 1:1\n+7 2:1\nC# 3:1\n10 4:1\n"), write("test", "7 2:1 99:5\nnew 3:1\n")
    cli("learn", "--plugin", "multiclass", "-c", 100, "train", "model")
    result = cli("classify", "--json", "test", "model", out := write("out", ""))
    assert result.json["metrics"]["accuracy"] == 0.5 and result.err.count("never saw") == 1
    label, *scores = out.read_text().splitlines()[0].split("\t")
    assert label == "+7" and np.argmax(np.array(scores, float)) == 1 and len(scores) == 4
    assert cli("evaluate", "--plugin", "multiclass", "--json", "test", out).json["metrics"]["accuracy"] == 0.5


@pytest.mark.parametrize("matrix", ["a b\na 0 9\nb 1 0\n", ",b,a\r\na,9,0\r\nb,0,1\r\n", "gold;a;b\na;0;9,0\nb;1;0"])
def test_a_cost_matrix_shifts_the_decision(cli, write, matrix):
    write("train", "a 1:1\nb 1:1\nb 1:1\n"), write("costs", matrix)
    cli("learn", "--plugin", "multiclass", "--costs", "costs", "-o", 1, "-c", 100, "train", "model")
    assert cli("classify", "--json", "train", "model").json["metrics"]["loss"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ("a b\na 0 1\nb 1\n", "costs:3: expected a class and 2 costs"),
        ("g,a,b\na,0,\nb,2,0\n", "costs:2: expected a class and 2 costs, found 1"),
        ("a b\na 0 -1\nb 1 0\n", "costs:2: a cost must be"),
        ("a b\na 1 1\nb 1 0\n", "costs:2: predicting the right class"),
        ("a c\na 0 1\nc 1 0\n", "costs: the cost matrix has no cost for predicting b"),
    ],
)
def test_bad_cost_matrices(cli, write, matrix, message):
    write("train", "a 1:1\nb 2:1\n"), write("costs", matrix)
    assert message in cli("learn", "--plugin", "multiclass", "--costs", "costs", "train", "model", status=1).message


NUMBERED = [([1.0, 0.0], 1), ([0.0, 1.0], 2), ([1.0, 1.0], 3)]
COSTS = np.array([[0, 1, 2], [3, 0, 4], [5, 6, 0]])


def test_a_loss_of_ones_own_takes_labels_that_are_numbers():
    class Own(Multiclass):
        def new_loss(self, labels, options):
            return ClassLoss({(gold, guess): COSTS[gold - 1, guess - 1] for gold in labels for guess in labels})

    model = svmstruct.learn(NUMBERED, Own())
    assert model.w.tolist() == svmstruct.learn(NUMBERED, "multiclass", costs=COSTS).w.tolist()
    assert model.state.loss(2, 3) == 4
    assert model.state.loss("unseen", 1) == 6


def test_a_frame_of_costs_goes_by_its_names_if_they_are_the_classes():
    named = pd.DataFrame(COSTS, index=[1, 2, 3], columns=["1", "2", "3"])
    for frame in (named.iloc[::-1, ::-1], named.iloc[[1, 2, 0]], pd.DataFrame(COSTS)):
        assert svmstruct.learn(NUMBERED, "multiclass", costs=frame).state.costs.tolist() == COSTS.tolist()


@pytest.mark.parametrize(
    ("costs", "message"),
    [({1: {2: 1}}, "keys of costs must be"), ([[0, 1, 1], [1, 0], [1]], "must be 3 × 3"), ({}, "has no cost")],
)
def test_bad_costs_from_python(costs, message):
    with pytest.raises(svmstruct.InputError, match=message):
        svmstruct.learn(NUMBERED, "multiclass", costs=costs)
