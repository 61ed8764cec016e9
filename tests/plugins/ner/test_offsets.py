"""Where entities lie in the text that the user gave."""

import json
import unicodedata

import pytest
from hypothesis import given, strategies as st

import svmstruct
from svmstruct_chain import Pinned
from svmstruct_ner import entities
from svmstruct_words import tokenize

SENTENCE = "Zoë Fox likes the café in 서울 today ."
WORDS, TAGS = SENTENCE.split(), ["B-PER", "I-PER", "O", "O", "O", "O", "B-LOC", "O", "O"]


def nfc(text):
    return unicodedata.normalize("NFC", text)


def nfd(text):
    return unicodedata.normalize("NFD", text)


@pytest.fixture(scope="module")
def model():
    return svmstruct.learn([(WORDS, TAGS)] * 3, "ner", learner="crf")


def records(model, path, **options):
    model.save(path.with_name("model"))
    loaded = svmstruct.load(path.with_name("model"), output="jsonl", **options)
    svmstruct.classify(loaded, path, path.with_name("out"))
    return [json.loads(line) for line in path.with_name("out").read_text(encoding="utf-8").splitlines()]


@given(st.text("ae \n\r.\u0301\u0323\u212b\u1109\u1165\u11af\u0958\u0b47\u0b3e", max_size=20))
def test_every_token_is_found_in_the_text_as_typed(text):
    for sentence in tokenize(text, "whitespace"):
        assert [nfc(text[start:end]) for start, end in sentence.offsets] == sentence.words


@pytest.mark.parametrize("form", [nfc, nfd])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_python_and_the_command_agree(model, write, form, line_end):
    lines = [form(f"  {SENTENCE} {SENTENCE}"), "", form("Zoë"), form(SENTENCE[4:])]
    text = "\ufeff" + line_end.join(lines)
    found, written = entities(model, text), records(model, write("text", text), format="text")
    assert [one.text for one in found[:4]] == [form("Zoë Fox"), form("서울")] * 2
    assert [one.tokens for one in found[:3]] == [range(2), range(6, 7), range(9, 11)]
    assert [one["line"] for one in written[:4]] == [1] * 4 and written[-1]["line"] == 4
    for entity, record in zip(found, written, strict=True):
        assert text[entity.start : entity.end] == entity.text and line_end not in entity.text
        assert lines[record["line"] - 1][record["line_start"] : record["line_end"]] == entity.text
        assert record["context"][record["start"] : record["end"]] == record["text"] == nfc(entity.text)


def test_a_list_counts_as_the_callers_words(model):
    text = nfd(SENTENCE)
    assert [text[one.start : one.end] for one in entities(model, text.split())] == [nfd("Zoë Fox"), nfd("서울")]


def test_pins_count_through_the_text(model):
    found = entities(model, Pinned(f"{SENTENCE}\n{SENTENCE}", {15: "O"}))
    assert [one.text for one in found] == ["Zoë Fox", "서울", "Zoë Fox"]
    with pytest.raises(svmstruct.InputError, match="token 10"):
        entities(model, Pinned(SENTENCE, {9: "O"}))


def test_a_tokeniser_may_change_and_drop_words():
    text = 'She  said, "Zoë paid 12 euros'
    (sentence,) = tokenize(text, lambda line: ["she", "said", "zoë", "paid", "NUM", "euros"])
    assert [text[start:end] for start, end in sentence.offsets] == ["She", "said", "Zoë", "paid", "12", "euros"]


def test_conll_input_gives_the_first_line(model, write):
    path = write("data", "-DOCSTART- O\n\n" + "".join(f"{word} {tag}\n" for word, tag in zip(WORDS, TAGS, strict=True)))
    assert [(one["line"], one["line_start"]) for one in records(model, path)] == [(3, None), (9, None)]


def test_the_context_of_a_long_sentence_is_a_window(model, write):
    line = " ".join(WORDS[:-1] * 200)
    written = records(model, write("text", line), format="text")
    assert len(written) == 400
    for one in written:
        assert len(one["context"]) <= 400 + len(one["text"])
        assert one["context"][one["start"] : one["end"]] == line[one["line_start"] : one["line_end"]] == one["text"]


def test_a_token_may_begin_with_a_column_that_is_no_input(write):
    rows = [(str(number), nfd(word)) for number, word in enumerate(WORDS, 1)]
    text = "".join(f"{number} {word} {tag}\n" for (number, word), tag in zip(rows, TAGS, strict=True))
    model = svmstruct.learn(write("data", f"{text}\n" * 3), "ner", learner="crf", word_column=2)
    assert [entity.text for entity in entities(model, rows)] == [nfd("Zoë Fox"), nfd("서울")]
    assert "token 7: 서울" in repr(model.explain(rows, ["O"] * len(rows)))
