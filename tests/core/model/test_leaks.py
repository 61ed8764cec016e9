"""A model holds no text in reading order, and no folder of its maker."""

import pickle
import zipfile

import numpy as np
import pytest

import svmstruct
from helpers.plugins import plugin

SECRET = ["zora", "quince", "was", "treated", "for", "gout", "in", "may"]
OTHERS = [["fine", "day"], ["dull", "day"]]
PLUGINS = {
    "texts": ("multiclass", lambda words, y: (" ".join(words), y), {}),
    "sets": ("multilabel", lambda words, y: (" ".join(words), {y}), {}),
    "names": ("multiclass", lambda words, y: (dict.fromkeys(words, 1), y), {}),
    "chain": ("chain", lambda words, y: ([[word] for word in words], [y] * len(words)), {}),
    "graph": ("graph", lambda words, y: (([[word] for word in words], [[0, 1]]), [y] * len(words)), {}),
    "psi": (
        plugin(psi=lambda x, y: {f"{x} {y}": 1.0}, outputs=lambda: "ab"),
        None,
        {},
    ),
    "kernel": ("multiclass", lambda words, y: (" ".join(words), y), {"kernel": "rbf", "ngrams": 1}),
}


def train(name, secret):
    spec, example_of, options = PLUGINS[name]
    if example_of is None:
        return svmstruct.learn([(word, "a") for word in secret], spec, **options)
    return svmstruct.learn([*map(example_of, OTHERS, "ab"), example_of(secret, "a")], spec, **options)


def order_in(content):
    return sorted(SECRET[:2] + SECRET[3:4] + SECRET[5:6], key=lambda word: content.index(word.encode()))


@pytest.mark.parametrize("name", PLUGINS)
def test_the_order_of_the_words_leaves_no_trace_in_the_names(name, tmp_path):
    for secret in (SECRET, SECRET[::-1]):
        model = train(name, secret)
        model.save(tmp_path / "model")
        for content in (zipfile.ZipFile(tmp_path / "model").read("content.json"), pickle.dumps(model)):
            assert order_in(content) != [word for word in secret if word in order_in(content)]


def test_a_kernels_landmarks_list_their_features_by_number():
    starts, indices, _ = train("kernel", SECRET).state.encoder.save()["landmarks"]
    assert all((np.diff(row.astype(int)) > 0).all() for row in np.split(indices, starts[1:-1]))


def test_the_values_of_a_column_are_not_in_the_order_of_the_rows(write):
    rows = [f"{word},{number % 2}\n" for number, word in enumerate(SECRET)]
    model = svmstruct.learn(write("train.csv", "word,label\n" + "".join(rows)), "multiclass")
    assert model.state.encoder.columns["word"].names == sorted(SECRET)


def test_no_folder_is_stored(write, tmp_path):
    files = {
        "stop_words": write("clients/acme/stop.txt", "the\n"),
        "costs": write("clients/acme/costs.csv", ",a,b\na,0,1\nb,2,0\n"),
        "weights": write("clients/acme/weights.txt", "1\n2\n"),
        "checkpoint": tmp_path / "clients/acme/state",
    }
    model = svmstruct.learn(write("clients/acme/train.tsv", "a\tone day\nb\ttwo days\n"), "multiclass", **files)
    model.save(tmp_path / "model")
    archive = zipfile.ZipFile(tmp_path / "model")
    for content in (archive.read("header.json"), archive.read("content.json"), pickle.dumps(model)):
        assert b"acme" not in content
    assert svmstruct.load(tmp_path / "model").options.costs == "costs.csv"
