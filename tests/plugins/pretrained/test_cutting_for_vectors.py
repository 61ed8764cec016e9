"""Cutting texts in any script, and finding their words' vectors."""

import unicodedata

import numpy as np
import pytest
from hypothesis import given, strategies as st

from svmstruct_pretrained import Pretrained, tokens
from svmstruct_pretrained.cutting import _all_scripts, listed_words
from svmstruct_pretrained.word_vectors import WordVectors


@pytest.mark.parametrize("word", ["नमस्ते", "வணக்கம்", "שָׁלוֹם", "هٰذَا", "می\u200cروم", "བོད", "ẹ̀kọ́", "𑀓𑀸𑀮", "l'eau"])
def test_a_word_keeps_its_marks(word):
    whole = unicodedata.normalize("NFC", word)
    assert tokens(f"{word}, {unicodedata.normalize('NFD', word)}") == [whole, ",", whole]


@pytest.mark.parametrize("cut", ["渡 船 2 号", "ふ ね", "𠮷 田", "กิ น", "ກິ ນ", "ទឹ ក", "ရေ ခဲ"])
def test_a_script_without_spaces_is_cut_into_characters(cut):
    assert tokens(cut.replace(" ", "")) == cut.split()


@given(st.text(st.characters() | st.sampled_from("a \u0301\u093f'’字ก")))
def test_nothing_but_white_space_is_lost(text):
    assert "".join(tokens(text)) == "".join(unicodedata.normalize("NFC", text).replace("’", "'").split())


@given(st.text(st.characters(max_codepoint=127)))
def test_the_quick_way_for_ascii_agrees(text):
    assert tokens(text) == _all_scripts().findall(text)


@pytest.mark.parametrize(
    "text, words",
    [
        ("去北京大学", "去 北京大学"),
        ("北 京 北京人", "北 京 北京 人"),
        ("กินข้าว", "กิน ข้าว"),
        ("l’eau don't", "l eau don't"),
    ],
)
def test_tokens_are_looked_up_as_the_file_lists_them(text, words):
    listed = {"北京", "北京大学", "กิน", "ข้าว", "don't"}
    assert list(listed_words(text, "all-scripts", listed.__contains__)) == words.split()


def test_a_text_gets_the_mean_of_its_words(write):
    path = str(write("vectors", "नमस्ते 4 0\n船 0 2\nनमस 9 9\n"))
    vectors = WordVectors.read(path, ["नमस्ते"])
    assert WordVectors.load(vectors.save()).vectors(["नमस्ते 渡船 \ud83d"])[0].tolist() == [[2, 1]]


def test_older_models_and_runs_cut_at_every_mark(write):
    path = write("vectors", "नमस्ते 4 0\nनमस 9 9\n")
    saved = WordVectors.read(str(path), ["नमस्ते"]).save()
    del saved["cutting"]
    for vectors in (WordVectors.load(saved), Pretrained.fit(["नमस्ते"], vectors=path, as_before=True)[0].sources[0]):
        assert np.array_equal(vectors.vectors(["नमस्ते"]), [[[9, 9]]])
