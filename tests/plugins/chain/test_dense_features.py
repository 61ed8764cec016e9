"""Dense blocks give the models that the same features give as sparse ones."""

import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array

import svmstruct
from svmstruct.blocks import MixedRows, PairTable, SparseRows, fit_vectors, with_scaling
from svmstruct.features.parts import PartFeatures
from svmstruct_taxonomy.plugin import Taxonomy
from svmstruct_words import Sentence

LEARNERS = [{"C": 5, "epsilon": 1e-6, "qp": "block"}, {"learner": "crf", "l2": 1, "tolerance": 1e-8}]


def vectors(plugin, dtype, labels=3):
    """Column 1 is never used, and column 2 is constant."""
    random, examples = np.random.default_rng(0), []
    for number in range(max(12, labels)):
        x = random.normal(size=(3, 7)).astype(dtype)
        x[:, 1], x[:, 2] = 0, 2
        examples.append((x, random.integers(labels, size=3).tolist()) if plugin == "chain" else (x[0], number % labels))
    return examples


def assert_same_model(examples, plugin, **options):
    dense = svmstruct.learn(examples, plugin, **options)
    sparse = svmstruct.learn([(csr_array(np.atleast_2d(x)), y) for x, y in examples], plugin, **options)
    assert dense.w == pytest.approx(sparse.w, abs=5e-3)
    for x, y in examples[:3]:
        assert dense.psi(x, y) == sparse.psi(csr_array(np.atleast_2d(x)), y)
        assert dense.predict_one(x) == dense.predict_one(csr_array(np.atleast_2d(x)))


@pytest.mark.parametrize("options", [{}, {"bias": True, "pairs": "seen"}, {"bias": True, "standardize": True}])
@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("plugin", ["multiclass", "chain"])
def test_dense_and_sparse_input_give_one_model(plugin, dtype, learner, options):
    assert_same_model(vectors(plugin, dtype), plugin, **learner, **options)


@pytest.mark.parametrize("options", [{"order": 2}, {"edge_features": True, "pairs": "seen"}])
@pytest.mark.parametrize("learner", LEARNERS)
def test_every_search_of_a_chain_sees_the_block(learner, options):
    assert_same_model(vectors("chain", np.float32), "chain", **learner, **options)


def test_slack_rescaling_sees_the_block():
    assert_same_model(vectors("chain", np.float32), "chain", **LEARNERS[0], rescaling="slack")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_many_classes(dtype):
    assert_same_model(vectors("multiclass", dtype, labels=40), "multiclass", **LEARNERS[0])


@given(arrays(float, (3, 4), elements=st.sampled_from([0, 1, -2.5, 0.1, 1e60, 2**24 + 1])), st.booleans())
def test_no_value_is_rounded(x, standardize):
    options = svmstruct.Options({"bias": True, "standardize": standardize})
    encoder, rows = with_scaling(*fit_vectors([x]), options)
    _, expected = with_scaling(*fit_vectors([csr_array(x)]), options)
    assert np.array_equal(rows.to_scipy(encoder.size).toarray(), expected.to_scipy(encoder.size).toarray())
    assert pickle.loads(pickle.dumps(rows)) == rows


def test_a_block_is_kept_in_32_bits_where_it_fits():
    for value, dtype in [(0.5, np.float32), (0.1, np.float64)]:
        _, rows = fit_vectors([np.full((2, 3), value)])
        kind = PartFeatures.of(np.array([0, 2]), PairTable.full(0, 3, 2), rows)
        assert isinstance(rows, MixedRows) and kind.dense.dtype == dtype and len(kind.sparse.indices) == 0


def test_a_table_without_some_pair_gets_sparse_rows():
    _, rows = fit_vectors([np.array([[1.0, 0.0], [2.0, 3.0]])])
    kind = PartFeatures.of(np.array([0, 2]), PairTable.seen(0, 2, 2, rows, np.arange(2)), rows)
    assert kind.sparse.to_dicts() == [{0: 1}, {0: 2, 1: 3}] and kind.dense.size == 0


SENTENCES = [(["a", "bb", "c"], "XYX"), (["dd", "a"], "YZ"), (["c", "eee", "bb"], "ZXY")]


def lengths(words):
    return np.array([[len(word) / 2, position - 0.25] for position, word in enumerate(words)], np.float32)


@pytest.mark.parametrize("pairs", ["all", "seen"])
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_matrix_for_each_sentence_is_its_rows_as_named_features(learner, pairs, tmp_path):
    options = {"templates": ["word[0]"], "pairs": pairs, **learner}
    named = svmstruct.learn(SENTENCES, "tagger", feature_function=lambda words, i: lengths(words)[i], **options)
    extra = svmstruct.learn([(Sentence(x, extra=lengths(x)), y) for x, y in SENTENCES], "tagger", **options)
    svmstruct.learn(SENTENCES, "tagger", sentence_features=lengths, **options).save(tmp_path / "m")
    function = svmstruct.load(tmp_path / "m", sentence_features=lengths)
    x, y = ["new", "a"], "YX"
    assert function.score(x, y) == pytest.approx(named.score(x, y), abs=5e-3)
    assert extra.score(Sentence(x, extra=lengths(x)), y) == pytest.approx(function.score(x, y))
    assert function.predict([[], x]) == [(), named.predict_one(x)]


def test_the_function_comes_from_a_file_and_is_asked_for_again(cli, write):
    write("f.py", "def f(tokens):\n    return [[len(word) - 1.5] for word in tokens]\n")
    write("train", "a X\nbb Y\n\ncc Y\nd X\n")
    write("bias", "bias\n")
    function = ("--sentence-features", "f.py:f")
    cli("learn", "--plugin", "tagger", "--templates", "bias", "--order", 0, *function, "train", "m")
    assert svmstruct.load("m", sentence_features="f.py:f").predict_one(["ee", "f"]) == ("Y", "X")
    with pytest.raises(svmstruct.Error, match=r"sentence.features"):
        svmstruct.load("m").predict_one(["a"])


@pytest.mark.parametrize(
    ("function", "found"),
    [
        (lambda words: np.ones((1, 2)), "one of 1 × 2"),
        (lambda words: np.ones((len(words), len(words))), "one of 2 × 2"),
        (lambda words: lengths(words) * np.nan, "one with NaN"),
        (lambda words: None, "None"),
    ],
)
def test_a_faulty_matrix_is_named(function, found):
    with pytest.raises(svmstruct.InputError, match=f"--sentence-features must give .* not {found}"):
        svmstruct.learn(SENTENCES, "tagger", sentence_features=function)


class WithLengths(Taxonomy):
    def dense_features(self, xs, options):
        return np.array([[len(x) / 4, x.count("e") - 0.5] for x in xs], np.float32)


@pytest.mark.parametrize("pairs", ["all", "seen"])
@pytest.mark.parametrize("learner", LEARNERS)
def test_dense_features_beside_the_words_of_documents(learner, pairs, tmp_path):
    documents = [
        ("red wine", "drink/wine"),
        ("dark beer", "drink/beer"),
        ("rye bread", "food/bread"),
        ("ale", "drink/beer"),
    ]
    model = svmstruct.learn(documents, WithLengths(), pairs=pairs, **learner)
    rows = model.state.encoder.encode([x for x, _ in documents])
    assert rows.dense.shape == (4, 2) and len(rows.sparse.indices)
    matrix = rows.to_scipy(model.state.encoder.size)
    plain = svmstruct.learn(
        [(matrix[[k]], y) for k, (_, y) in enumerate(documents)], "taxonomy", pairs=pairs, **learner
    )
    model.save(tmp_path / "m")
    loaded = svmstruct.load(tmp_path / "m", plugin=WithLengths())
    for k, (x, y) in enumerate(documents):
        assert loaded.score(x, y) == pytest.approx(plain.score(matrix[[k]], y), abs=5e-3)


@given(st.integers(1, 9), st.integers(1, 5), st.integers(1, 19), st.sampled_from([np.float32, np.float64]))
def test_the_products_of_a_block_are_those_of_matrices(parts, features, labels, dtype):
    random = np.random.default_rng(0)
    x, counts = random.normal(size=(parts + 1, features)).astype(dtype), random.normal(size=(parts, labels))
    w, gradient = random.normal(size=2 + features * labels), np.zeros(2 + features * labels)
    kind = PartFeatures(np.array([0, 1, parts + 1]), PairTable.full(0, 0, labels), SparseRows.concatenate([]), x, 2)
    kind.add_counts(gradient, np.array([1]), counts)
    assert kind.scores(w, np.array([1]), parts) == pytest.approx(x[1:] @ w[2:].reshape(features, labels))
    assert gradient == pytest.approx([0, 0, *(x[1:].T @ counts).ravel()])


def test_long_sequences_with_many_tags():
    random = np.random.default_rng(0)
    examples = [(random.normal(size=(length, 5)), random.integers(11, size=length).tolist()) for length in range(1, 12)]
    assert_same_model(examples, "chain", **LEARNERS[0])
