"""CRFsuite's models tag here as they do there."""

import sys

import numpy as np
import pytest

import svmstruct
from svmstruct.sklearn import CRF

pycrfsuite = pytest.importorskip("pycrfsuite")


def trained(path, X, y, algorithm="lbfgs"):
    trainer = pycrfsuite.Trainer(algorithm, verbose=False)
    for x, tags in zip(X, y, strict=True):
        trainer.append(x, tags)
    trainer.train(str(path))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))
    return tagger


@pytest.mark.parametrize("algorithm", ["lbfgs", "ap"])
def test_tags_and_probabilities_are_the_same(algorithm, sentences, cli):
    X, y = sentences
    tagger = trained("theirs", X[:40], y[:40], algorithm)
    cli("convert", "theirs", "ours")
    model = svmstruct.load("ours")
    for x in [*X, [{"unseen": 1.0}, {}]]:
        assert list(model.predict_one(x)) == tagger.tag(x)
        assert model.probability(x, tagger.tag(x)) == pytest.approx(tagger.probability(tagger.tag(x)), rel=1e-9)
    assert CRF(model_filename="theirs").predict_single(X[0]) == tagger.tag(X[0])


def test_classify_reads_their_data_files(cli, write):
    trained("theirs", [[["w=a", "p:q"], ["w=b"]], [["w=c"]]], [["x", "y"], ["y"]])
    data = write("data.txt", "x\tw=a\tp\\:q\ny\tw=b:2\n\ny\tw=c\n\n")
    assert cli("classify", "--json", data, "theirs").json["metrics"]["accuracy"] == 1


def test_odd_names_are_kept(tmp_path):
    names = ["a --> b: 1", "two\nlines", " ", "}", "ü:", "      3: x"]
    tags = ["B X", "}\n", "ö", "1: 2", "c", "d"]
    trained(tmp_path / "theirs", [[[name] for name in names]] * 3, [tags] * 3)
    assert set(CRF(model_filename=tmp_path / "theirs").state_features_) == set(zip(names, tags, strict=True))


def test_damage_is_refused_and_never_crashes(sentences, cli, tmp_path):
    trained("theirs", *sentences)
    whole = (tmp_path / "theirs").read_bytes()
    for content in (whole[:20], whole[:-1], whole[:8] + b"XXXX" + whole[12:], whole[:48] + bytes(len(whole) - 48)):
        (tmp_path / "damaged").write_bytes(content)
        assert cli("convert", "damaged", "ours", status=1).message.startswith("damaged: this CRFsuite model")
    random, refused = np.random.default_rng(0), 0
    for _ in range(12):
        content = np.frombuffer(whole, np.uint8).copy()
        content[random.integers(12, len(content), 60)] = 255
        (tmp_path / "damaged").write_bytes(content.tobytes())
        try:
            svmstruct.load("damaged").predict(sentences[0])
        except svmstruct.InputError:
            refused += 1
    assert refused > 6
    assert not (tmp_path / "ours").exists()


def test_a_converted_model_lists_its_attributes_by_name(tmp_path):
    trained(tmp_path / "theirs", [[["the"], ["vault"], ["code"]]], [["a", "b", "a"]])
    assert svmstruct.load(tmp_path / "theirs").state.observer.save()["names"] == ["code", "the", "vault"]


def test_tags_in_another_encoding_are_refused(tmp_path):
    trained(tmp_path / "theirs", [[["a"], ["b"]]], [[b"n\xfamero", b"otro"]])
    with pytest.raises(svmstruct.InputError, match="a tag that is not UTF-8"):
        svmstruct.load(tmp_path / "theirs")


def test_a_model_opens_without_python_crfsuite(tmp_path, monkeypatch):
    trained(tmp_path / "theirs", [[["a"], ["b"]]], [["x", "y"]])
    monkeypatch.setitem(sys.modules, "pycrfsuite", None)
    assert svmstruct.load(tmp_path / "theirs").predict_one([["a"], ["b"]]) == ("x", "y")


def test_a_model_without_attributes_opens(tmp_path):
    tagger = trained(tmp_path / "theirs", [[[], []]], [["x", "y"]])
    assert list(svmstruct.load(tmp_path / "theirs").predict_one([[], []])) == tagger.tag([[], []])
