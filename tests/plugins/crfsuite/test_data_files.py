"""The names in a data file are compared as CRFsuite compares them: byte by byte."""

import itertools

import pytest

import svmstruct

pycrfsuite = pytest.importorskip("pycrfsuite")


def as_lines(x, tags):
    return b"".join(b"\t".join([tag.encode(), *token]) + b"\n" for token, tag in zip(x, tags, strict=True))


@pytest.mark.parametrize(
    "encoding, words",
    [
        (None, ["\u00e9", "e\u0301", "\u0958", "\u0915\u093c", "\uf900", "\u8c48", "", " ", "\xa0", "\u3000"]),
        ("cp1252", ["façade", "fagade", "€", "Ã©", "é"]),
        ("gbk", ["渡船", "码头", "时", "a"]),
    ],
)
def test_a_converted_model_gives_their_tags(encoding, words, write, tmp_path):
    x, tags = [[b"bias", f"w={word}".encode(encoding or "utf-8")] for word in words], list("ABCDEFGHIJ"[: len(words)])
    trainer, tagger = pycrfsuite.Trainer(verbose=False), pycrfsuite.Tagger()
    for token, tag in zip(x * 3, itertools.cycle(tags)):
        trainer.append([token], [tag])
    trainer.train(str(tmp_path / "theirs"))
    tagger.open(str(tmp_path / "theirs"))
    assert tagger.tag(x) == tags
    svmstruct.load(tmp_path / "theirs").save(tmp_path / "ours")
    model = svmstruct.load(tmp_path / "ours")
    svmstruct.classify(model, write("test", as_lines(x, tags)), tmp_path / "out", encoding=encoding)
    assert (tmp_path / "out").read_text().split() == tags == list(model.predict_one(x))


@pytest.mark.parametrize("names", [["1:1", "2:1"], ["up", "down"], ["w=\u00e9", "w=e\u0301"]])
def test_training_takes_any_names(names, write):
    data = write("train", as_lines([[name.encode()] for name in names], "AB") + b"\nB\t" + names[1].encode())
    model = svmstruct.learn(data, "crfsuite")
    assert model.describe()["features"] == 2
    assert svmstruct.classify(model, data).metrics["accuracy"] == 1
