"""Records with fields, and types that occur at most once."""

import itertools
import json
from collections import Counter

import pytest
from hypothesis import given, strategies as st

import svmstruct
from helpers.reference import DATA, with_random_weights
from svmstruct_chain import Pinned
from svmstruct_ner import fields

TRAIN, TEST = (DATA / f"addresses.{part}.jsonl" for part in ("train", "test"))
WORDS = ["a", "b", "c", "a", "b"]
SHAPES = {
    "iob2": ([["B-X", "I-X", "O"], ["B-Y", "B-Z", "B-Z"]], {}),
    "inner-iob2-order-2": ([["B-X", "I-X", "O"], ["B-Y", "B-Z", "B-Z"]], {"inner_scheme": "iob2", "order": 2}),
    "plain": ([["X", "X", "Y"], ["Z", "Y", "Z"]], {}),
}


@pytest.fixture(scope="module")
def models():
    return {
        name: svmstruct.learn([(WORDS[:3], y) for y in ys], "ner", once="X,Y", pairs="all", **options)
        for name, (ys, options) in SHAPES.items()
    }


@pytest.fixture(scope="module")
def crf():
    return svmstruct.learn(TRAIN, "ner", learner="crf", once="auto")


def legal_taggings(model, length):
    scheme = model.state.tags.scheme
    tags = ["X", "Y", "Z"] if scheme.name == "plain" else ["O", "B-X", "I-X", "B-Y", "I-Y", "B-Z", "I-Z"]
    for y in itertools.product(tags, repeat=length):
        counts = Counter(span.type for span in scheme.spans(y))
        if scheme.write(scheme.spans(y), length) == y and max(counts["X"], counts["Y"]) < 2:
            yield y


@given(st.sampled_from(list(SHAPES)), st.integers(0, 2**32), st.integers(1, 4))
def test_the_search_agrees_with_enumeration(models, shape, seed, length):
    model, x = with_random_weights(models[shape], seed), WORDS[:length]
    ys = list(legal_taggings(model, length))
    (block, *others) = model.state.scored(model.w, [(x, y) for y in ys])
    scores = dict(zip(ys, [score for one in (block, *others) for score in one.gold_scores()], strict=True))
    ranked = sorted(scores, key=scores.get, reverse=True)
    assert model.predict([WORDS, x])[1] == ranked[0]
    assert [y for y, _ in model.k_best(x, 5)] == ranked[:5]
    assert model.predict_one(Pinned(x, {0: ranked[-1][0]})) == next(y for y in ranked if y[0] == ranked[-1][0])


def test_past_the_limit_the_answer_is_legal_and_counted(crf, monkeypatch, notices):
    monkeypatch.setattr("svmstruct_chain.at_most_once.MAX_BRANCHES", 0)
    model, texts = with_random_weights(crf, 0), [json.loads(line)["text"] for line in TEST.read_text().splitlines()]
    assert all(len(own) == 1 for text in texts for own in fields(model, text).values())
    svmstruct.classify(model, TEST)
    assert "examples, --once reached its limit" in notices.text


def test_pins_that_break_the_rule_are_refused(models):
    with pytest.raises(svmstruct.InputError, match="both the pinned tags and --once"):
        models["iob2"].predict_one(Pinned(WORDS, {0: "B-X", 2: "B-X"}))


def test_the_rule_changes_neither_training_nor_confidences(crf, cli):
    free = svmstruct.learn(TRAIN, "ner", learner="crf")
    assert (free.w == crf.w).all()
    free.save("model")
    scores = [cli("classify", "--json", "--once", once, TEST, "model").json["metrics"] for once in ("none", "auto")]
    assert scores[1]["exact_match"] > scores[0]["exact_match"] + 0.05
    text = "Rook Press, 12 Mill St. 4410 St. Alder"
    assert fields(crf, text).confidence == pytest.approx(free.probability(text, crf.predict_one(text)))
    assert "there is no type 'stret'" in cli("classify", "--once", "stret", TEST, "model", status=2).message
    assert "--once none" in cli("classify", "--once", "auto", "--decode", "marginals", TEST, "model", status=2).message


@pytest.mark.parametrize(("repeats", "expected"), [(2, ["X", "Y"]), (3, ["X"])])
def test_auto_takes_the_types_that_repeat_in_at_most_two_percent(repeats, expected, notices):
    ys = [["X", "Y", "Y"]] * (100 - repeats) + [["Y", "X", "Y"]] * repeats + [["X", "X", "X"]] * 50
    model = svmstruct.learn([(WORDS[:3], y) for y in ys], "ner")
    assert model.state.tags.single_types == expected
    assert "every word is taken to belong to a field" in notices.text
    assert ("--once auto" in notices.text) == (len(expected) == 2)


def test_a_tag_that_may_be_the_outside_one_is_asked_about():
    for y in (["X", "none", "Y"], ["X", "n", "n", "n", "n"]):
        with pytest.raises(svmstruct.InputError, match="name it with --outside"):
            svmstruct.learn([(WORDS[: len(y)], y)], "ner")


def test_fields_of_a_line_that_has_full_stops(crf, cli, write):
    text = "Rook Press, 12 Mill St. 4410 St. Alder"
    expected = {
        "firm": ["Rook Press"],
        "number": ["12"],
        "street": ["Mill St."],
        "postcode": ["4410"],
        "town": ["St. Alder"],
    }
    found = fields(crf, text)
    assert found == expected
    assert 0 < found.confidence <= min(confidence for (confidence,) in found.confidences.values())
    assert fields(crf, " ") == {}
    crf.save("model")
    command = ["classify", "--output", "fields", write("lines.txt", f"{text}\n{text}\n"), "model", "-"]
    assert list(map(json.loads, cli(*command).out.splitlines())) == [expected, expected]
    record = json.loads(cli(*command, "--probabilities").out.splitlines()[0])
    assert record.pop("_confidence") == pytest.approx(found.confidence)
    assert record.pop("_confidences")["town"] == pytest.approx(found.confidences["town"])
    assert record == expected


def test_an_empty_line_surely_has_no_fields(crf):
    record = fields(crf, " ")
    assert (record, record.confidence, record.confidences) == ({}, 1.0, {})


def test_exact_match_by_hand(cli, write):
    gold = write("gold", "a B-X\nb I-X\n\nc B-X\nd O\n\ne O\n\nf B-Y\n")
    predicted = write("predicted", "a B-X\nb I-X\n\nc B-X\nd B-Y\n\ne O\n\nf B-X\n")
    assert cli("evaluate", "--plugin", "ner", "--json", gold, predicted).json["metrics"]["exact_match"] == 0.5
