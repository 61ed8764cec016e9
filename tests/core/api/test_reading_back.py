"""`evaluate` gives the scores that `classify` gave, from whatever that wrote."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra import numpy as arrays
from scipy import sparse

import svmstruct
from helpers.reference import DATA
from svmstruct import hookimpl
from svmstruct.io.outputs import OutputReader, as_line
from svmstruct.structure.searches import same

FILES = {
    "multiclass": ("filme.train.tsv", "filme.test.tsv"),
    "taxonomy": ("fragen.tsv", "fragen.tsv"),
    "chain": ("weather.train.dat", "weather.test.dat"),
    "tagger": ("wortarten.train.conll", "wortarten.test.conll"),
    "ner": ("namen.train.conll", "namen.test.conll"),
    "pcfg": ("toy.train.trees", "toy.test.trees"),
}
FIGURES = [{}, {"k_best": 3}, {"probabilities": True}, {"k_best": 3, "probabilities": True}]


def assert_reads_back(plugin, train, test, folder, forms=({},), **options):
    svmstruct.learn(train, plugin, learner="crf", epochs=3, **options).save(folder / "model")
    for form in forms:
        for figures in FIGURES:
            scored = svmstruct.classify(svmstruct.load(folder / "model", **form, **figures), test, folder / "out")
            read_back = svmstruct.evaluate(test, folder / "out", plugin, **options)
            if plugin == "pcfg":  # only the parser knows which sentences it covered
                scored.metrics["coverage"] = None
            for of_scores in ("auc", "average_precision"):
                scored.metrics.pop(of_scores, None)
            assert read_back[:2] == scored[:2], (form, figures)


@pytest.mark.parametrize("plugin", FILES)
def test_every_bundled_plugin(plugin, tmp_path):
    forms = [{"output": one} for one in ("tags", "jsonl", "markup", "colour", "html")] if plugin == "ner" else [{}]
    assert_reads_back(plugin, *(DATA / name for name in FILES[plugin]), tmp_path, forms)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("# sent_id = 1\n# X A\nb Y B\n\nc X B\nd Y A\n\n# the end\n", {}),
        ("-DOCSTART- -X- O\n\na X A\nb Y B\n-DOCSTART- -X- O\nc X B\n" * 3, {"tag_column": "2,3"}),
        ("New York\tA\n\nb\tB\n\nb\tB", {}),
        ("1-2\tab" + "\t_" * 8 + "\n1\ta\t_\tA" + "\t_" * 6 + "\n2\tb\t_\tB" + "\t_" * 6 + "\n\n", {}),
    ],
)
def test_every_layout_of_tagged_words(text, options, write, tmp_path):
    path = write("data", text)
    assert_reads_back("tagger", path, path, tmp_path, **options)


def test_ranked_taggings_with_trailing_spaces(write):
    ranked = "# rank = 1 score = 2 \na X \n \n# rank = 2 score = 1 \na Y \n"
    assert svmstruct.evaluate(write("gold", "a X\n"), write("out", ranked), "tagger").metrics["accuracy"] == 1


def test_entities_among_brackets(write, tmp_path):
    path = write("data", "[ O\nAda B-P\n] O\n<b> O\n\n[x O\nAda B-P\nLee I-P\nBo B-P\n\nno O\n")
    assert_reads_back("ner", path, path, tmp_path, [{"output": one} for one in ("jsonl", "markup", "html")])


def test_a_sentence_that_comes_twice_keeps_both_its_trees(write, tmp_path):
    path = write("data", "(S (X (A a) (A a)) (A a))\n" * 2 + "(S (A a) (X (A a) (A a)))\n")
    assert_reads_back("pcfg", path, path, tmp_path)


def test_a_class_that_the_gold_file_lacks_keeps_its_spaces(write):
    gold = write("gold.tsv", "label\ttext\nNew\tone two\nOld\tthree four\n")
    assert svmstruct.evaluate(gold, write("out", "New York\nOld 0.3\n"), "multiclass").metrics["accuracy"] == 0.5


class Span(NamedTuple):
    start: int
    cells: object


@dataclass
class Box:
    span: Span


def read_back(y, gold):
    line = as_line(y)
    assert "\n" not in line and "\r" not in line
    return OutputReader([gold], [line]).read(line, gold, ())


KINDS = st.sampled_from(["int64", "uint8", "float64", "float32", "bool", "U3"])


@given(st.data(), KINDS, arrays.array_shapes(min_dims=1, max_dims=3, min_side=0))
def test_any_array_comes_back_exactly(data, kind, shape):
    elements = st.text("a ,'\"]\n\\", max_size=3) if kind == "U3" else None
    y, gold = data.draw(arrays.arrays(kind, shape, elements=elements)), np.zeros(7, kind)
    np.testing.assert_array_equal(read_back(y, gold), y)
    np.testing.assert_array_equal(read_back((1, [y]), None)[1][0], y, strict=kind != "U3")


@pytest.mark.parametrize(
    ("y", "gold"),
    [
        (np.arange(3000).reshape(2, 1500) / 7, np.zeros(1)),
        ((np.int64(3), np.str_("a"), np.True_, np.float32(0.1), -np.inf), ()),
        ({"a": frozenset({1}), "b": set()}, {}),
        (Box(Span(2, np.arange(2000))), Box(Span(0, None))),
        (np.array([[1], [2, 3]], object), np.zeros(1)),
        (sparse.csr_matrix(np.eye(60)), sparse.csr_matrix((60, 60))),
        ("two\nlines", "other"),
        ("'quoted'", "other"),
        ([1], [2, 3]),
    ],
)
def test_other_outputs_come_back(y, gold):
    found = read_back(y, gold)
    assert type(found) is type(y) and same(found, y)


def test_short_outputs_are_written_as_str_writes_them():
    for y in (np.array([1, 0, -1]), (np.array([0.5]), "a"), [1, 2], 3, "a b"):
        assert as_line(y) == str(y)


class Signs:
    """Its gold outputs are wrong at one place, so that no prediction is among them."""

    @hookimpl
    def read_examples(self):
        xs = np.random.default_rng(0).normal(size=(3, 2, 600))
        xs[:, 0, 0] = 0.01
        return [(x, (x > 0.011).astype(int)) for x in xs]

    @hookimpl
    def psi(self, x, y):
        return np.array([(x * y).sum()])

    @hookimpl
    def loss(self, y, y_hat):
        return float((y != y_hat).sum())

    @hookimpl
    def predict(self, w, x):
        return (w[0] * x > 0).astype(int)


def test_a_plugin_without_a_writer(write, tmp_path):
    data, out = write("data", "-"), tmp_path / "out"
    scored = svmstruct.classify(svmstruct.Model.assemble(Signs(), None, [1.0]), data, out)
    assert [sum(map(str.isdigit, line)) for line in out.read_text().splitlines()] == [1200] * 3
    assert svmstruct.evaluate(data, out, Signs()).metrics == scored.metrics and scored.metrics["loss"] >= 1
    with pytest.raises(svmstruct.InputError, match=r"bad:1: this is not a Python literal or an array"):
        svmstruct.evaluate(data, write("bad", "print(1)\n" * 3), Signs())


class Parity:
    @hookimpl
    def read_examples(self):
        return [("a", "odd"), ("bb", "even"), ("a", "odd"), ("a", "even")]

    @hookimpl
    def psi(self, x, y):
        return {(x, y): 1.0}

    @hookimpl
    def outputs(self):
        return ["odd", "even"]


def test_probabilities_of_a_plugin_without_a_writer(write, tmp_path):
    data, out = write("data", "-"), tmp_path / "out"
    svmstruct.learn(data, Parity(), learner="crf").save(tmp_path / "model")
    svmstruct.classify(svmstruct.load(tmp_path / "model", Parity(), probabilities=True), data, out)
    assert "\t0." in out.read_text() and svmstruct.evaluate(data, out, Parity()).metrics["loss"] == 0.25
