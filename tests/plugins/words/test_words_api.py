import subprocess
import sys
import unicodedata
from collections import Counter

import pytest
from hypothesis import given, strategies as st

import svmstruct
import svmstruct_words
from helpers.reference import ROOT
from svmstruct_words import (
    Featuriser,
    PreviousTagError,
    read_for_model,
    read_predicted,
    read_tagged,
    tokenize,
    with_tags,
)

TRAIN = "Der ART D\nBär NN N\n\nläuft VV V\n"


def named(featuriser, rows, on_edge=False):
    return [{featuriser.name(feature, on_edge): value for feature, value in row.items()} for row in rows.to_dicts()]


def test_it_imports_no_structure():
    code = "import sys, svmstruct_words; print(*(name.split('.')[0] for name in sys.modules))"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name for name in imported if "svmstruct_" in name} == {
        "svmstruct_words",
        "svmstruct_pretrained",
        "svmstruct_records",
    }
    assert "torch" not in imported


def test_every_export_is_in_the_manual():
    page = (ROOT / "docs/words.md").read_text(encoding="utf-8")
    assert [name for name in svmstruct_words.__all__ if f"`{name}" not in page] == []


def written_out(words, position):
    """The features of word[-1] word[0] and of word[-1..1]."""
    previous = words[position - 1] if position else "‹start›"
    bag = [f"word[-1..1]={word}" for word in words[max(position - 1, 0) : position + 2]]
    return Counter([f"word[-1]={previous} word[0]={words[position]}", *bag])


@given(st.lists(st.lists(st.sampled_from("abc"), max_size=4), min_size=1, max_size=4), st.integers(1, 3))
def test_rows_are_the_templates_written_out(sentences, min_count):
    featuriser, rows = Featuriser.fit(sentences, templates=["word[-1] word[0]", "word[-1..1]"], min_count=min_count)
    tokens = [written_out(words, position) for words in sentences for position in range(len(words))]
    totals = sum(tokens, Counter())
    expected = [{name: count for name, count in token.items() if totals[name] >= min_count} for token in tokens]
    assert named(featuriser, rows.nodes) == expected
    assert featuriser.encode(sentences).nodes == rows.nodes


def test_a_loaded_featuriser_gives_the_same_rows(write):
    def length(tokens, i):
        return {"length": len(tokens[i])}

    lists = {"lexicon": {"neu": "ADJ"}, "gazetteer": write("towns.txt", "Neu Ulm\n")}
    fitted, _ = Featuriser.fit(["neu Ulm"], templates=["word[0]"], feature_function=length, **lists)
    loaded = Featuriser.load(fitted.save(), feature_function=length)
    assert loaded.encode(["neu Ulm"]) == fitted.encode(["neu Ulm"])
    assert named(loaded, loaded.encode(["neu Bonn"]).nodes) == [
        {"word[0]=neu": 1, "lexicon=ADJ": 1, "function=length": 3},
        {"function=length": 4},
    ]


@pytest.mark.parametrize("damage", [{"texts": []}, {"templates": ["bias"]}, {"layout": (False, 2, (0,), (0,))}])
def test_a_damaged_featuriser_is_refused(damage):
    featuriser, _ = Featuriser.fit(["a b"], templates=["word[0]"])
    with pytest.raises(svmstruct.InputError):
        Featuriser.load(featuriser.save() | damage)


def test_templates_with_the_previous_tag_are_asked_for():
    assert Featuriser.fit(["a b"])[0].edge_size == 0
    featuriser, rows = Featuriser.fit(["a b"], edges=True)
    assert named(featuriser, rows.edges, on_edge=True) == [{"lower[0]=a": 1}, {"lower[0]=b": 1}]
    with pytest.raises(PreviousTagError):
        Featuriser.fit(["a b"], templates=["tag[-1] word[0]"])


def test_reading_writing_and_comparing(write):
    gold = write("train", TRAIN)
    sentences, ys = zip(*read_tagged(gold), strict=True)
    assert ys == (("D", "N"), ("V",))
    featuriser, _ = Featuriser.fit(sentences)
    [(sentence, tags)] = read_for_model(write("test", "Ein ART\nBär NN\n"), featuriser, "DNV")
    assert tags is None
    assert with_tags(sentence, ["D", "N"]) == "Ein ART D\nBär NN N\n"
    compared = read_predicted(gold, write("predicted", TRAIN.replace("NN N", "NN V")))
    assert [(y, y_hat) for _, y, y_hat in compared] == [(("D", "N"), ("D", "V")), (("V",), ("V",))]


def test_heads_and_relations_can_be_the_tags(write):
    path = write("tree", "1\tes\t_\tPRON\t_\t_\t2\tnsubj\t_\t_\n2\tregnet\t_\tVERB\t_\t_\t0\troot\t_\t_\n")
    [(sentence, tags)] = read_tagged(path, tag_column=["HEAD", "DEPREL"], feature_columns="UPOS")
    assert (sentence.words, sentence.columns) == (("es", "regnet"), [("PRON", "VERB")])
    assert tags == ("2 nsubj", "0 root")


def test_bad_arguments(write):
    with pytest.raises(svmstruct.InputError, match="no sentences"):
        Featuriser.fit([])
    with pytest.raises(svmstruct.UsageError, match="not 'conll'"):
        list(read_tagged(write("train", TRAIN), format="conll"))


def test_the_tokenizer():
    text = 'Dr. Baum zahlt z.B. 3,50 € an a@b.de. "Geht\'s?" Ja (sehr\ngut).'
    assert [" ".join(sentence.words) for sentence in tokenize(text)] == [
        "Dr. Baum zahlt z.B. 3,50 € an a@b.de .",
        '" Geht\'s ? "',
        "Ja ( sehr",
        "gut ) .",
    ]
    assert [sentence.words for sentence in tokenize("Ja. Gut.", "whitespace")] == [["Ja.", "Gut."]]


@given(st.text())
def test_the_tokenizer_loses_nothing(text):
    words = [word for sentence in tokenize(text) for word in sentence.words]
    assert "".join(words) == "".join(unicodedata.normalize("NFC", text).split())
