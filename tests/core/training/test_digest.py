"""A checkpoint knows its examples by their values, and by nothing else."""

import dataclasses
import functools
import itertools
import os
import re
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest
import scipy.sparse as sp

import svmstruct
from helpers.plugins import plugin
from helpers.reference import DATA
from svmstruct.base.cached import cached_attribute
from svmstruct.training.digest import examples_digest


class Node:
    def __init__(self, value):
        self.value, self.neighbours, self.lock = value, set(), threading.Lock()

    @functools.cached_property
    def double(self):
        return 2 * self.value

    @cached_attribute
    def triple(self):
        return 3 * self.value


@dataclasses.dataclass(slots=True)
class Word:
    text: str
    line: int = dataclasses.field(default=0, compare=False)


def digest(x):
    return examples_digest([(x, 0)])


def clique(*values):
    nodes = [Node(value) for value in values]
    for node in nodes:
        node.neighbours.update(nodes)
    return nodes[0]


def test_different_values_differ():
    values = [
        *(None, 0, 1, 0.5, "1", b"1", "\ud800", [], {}, set(), ["ab", "c"], ["a", "bc"], [["a"], "b"], ["a", ["b"]]),
        *({"a": 1}, {"a": 2}, {"b": 1}, {"a": [1]}, {"a": [2]}, {"a"}, {"b"}, Word("a"), Word("b")),
        *(
            np.zeros((2, 3)),
            np.zeros((3, 2)),
            np.arange(5000.0),
            np.where(np.arange(5000) == 2500, 0, np.arange(5000.0)),
        ),
        *(np.array(["a"]), np.array(["b"]), np.ma.array([1, 2], mask=[0, 1]), np.ma.array([1, 2], mask=[1, 0])),
        *(sp.csr_array([[0, 1.0]]), sp.csr_array([[1.0, 0]]), sp.csr_array([[2.0, 0]]), sp.coo_array(np.ones(2))),
        *(clique(1, 2, 3), clique(1, 2, 4), re.compile("a"), re.compile("b"), range(2), range(3), min, max),
    ]
    assert len(set(map(digest, values))) == len(values)
    assert len({examples_digest(pair) for pair in itertools.permutations([(1, 2), (2, 1), (1, 1)], 2)}) == 6


def test_equal_values_agree():
    shared, matrix, used = ["a"], np.arange(6.0).reshape(2, 3), Node(1)
    assert (used.double, used.triple) == (2, 3)
    for left, right in [
        ([shared, shared], [["a"], ["a"]]),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
        ({0, 8}, {8, 0}),
        ([np.int64(1), np.str_("a")], (1, "a")),
        (matrix, np.asfortranarray(matrix, np.float32)),
        (sp.csr_matrix(matrix), sp.coo_array(matrix)),
        (sp.csr_array(([1.0, 0.0, 1.0], [1, 0, 1], [0, 3])), sp.csr_array([[0, 2.0]])),
        (clique(*range(9)), clique(0, *range(8, 0, -1))),
        (used, Node(1)),
        (Word("a", 1), Word("a", 2)),
    ]:
        assert digest(left) == digest(right), left


def test_another_process_agrees():
    value = "[set('abcdefgh'), dict.fromkeys(set('abcdefgh'), 1.5), frozenset({('a', 1), ('b', None)}), object()]"
    code = f"from svmstruct.training.digest import examples_digest; print(examples_digest([({value}, 0)]))"
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": "7"}, text=True)
    assert printed.strip() == digest(eval(value))


@pytest.mark.parametrize("learner", [{"C": 10, "qp": "block"}, {"learner": "crf"}])
@pytest.mark.parametrize("change", [{"rival": 3.0}, {"y": 2}, {"weights": [1, 2]}])
def test_a_change_that_the_gold_psi_does_not_show_is_refused(change, learner, tmp_path):
    pick = plugin(psi=lambda x, y: np.array(x[y]), outputs=lambda x: range(len(x)))
    options = learner | {"checkpoint": tmp_path / "state", "resume": True, "max_passes": 2}

    def learn(rival=0.0, y=0, weights=None):
        examples = [([[1.0, 0.0], [0.0, 1.0]], 0), ([[1.0, 1.0], [rival, 2.0], [1.0, 1.0]], y)]
        return svmstruct.learn(examples, pick, weights=weights, **options)

    learn()
    learn()
    with pytest.raises(svmstruct.InputError, match="other data"):
        learn(**change)


@pytest.mark.parametrize(
    ("structure", "name"),
    [
        ("multiclass", "fruit.csv"),
        ("multiclass", "filme.train.tsv"),
        ("chain", "weather.train.dat"),
        ("ner", "namen.train.conll"),
        ("pcfg", "toy.train.trees"),
    ],
)
def test_a_moved_file_resumes(structure, name, tmp_path, notices):
    options = {"learner": "crf", "checkpoint": tmp_path / "state", "resume": True, "max_passes": 1}
    svmstruct.learn(DATA / name, structure, **options)
    svmstruct.learn(shutil.copy(DATA / name, tmp_path), structure, **options)
    assert "resuming after pass 1" in notices.text
