"""Spans are scored as they were given, whether or not tags can mark them."""

import json
import time

import pytest
from hypothesis import given, strategies as st

import svmstruct
from svmstruct_ner import entities

NESTED = [
    ("The Lund Chess Club met in Ystad", [(4, 19, "CLUB"), (4, 8, "CITY"), (27, 32, "CITY")]),
    ("Trains leave Ystad", [(13, 18, "CITY")]),
    ("Two Lunders came", [(4, 8, "CITY")]),
]


def as_records(pairs):
    return "".join(json.dumps({"text": text, "label": spans}) + "\n" for text, spans in pairs)


@pytest.fixture(scope="module")
def model():
    return svmstruct.learn(NESTED * 3, "ner", qp="block", C=1000)


def test_nested_and_cutting_spans_count_in_every_score(model, write, tmp_path):
    """The model finds three of the five, and takes the whole of "Lunders" for a city."""
    gold = write("gold.jsonl", as_records(NESTED))
    results = [
        svmstruct.classify(model, gold, tmp_path / "out", report=tmp_path / "report"),
        svmstruct.evaluate(gold, tmp_path / "out", "ner"),
        model.evaluate(NESTED),
    ]
    assert [(one.metrics["precision"], one.metrics["recall"]) for one in results] == [(3 / 4, 3 / 5)] * 3
    assert svmstruct.compare(gold, model, model, metric="recall").a == 3 / 5
    assert svmstruct.evaluate(gold, gold, "ner").metrics["f1"] == 1


@pytest.mark.parametrize("options", [{"dev": NESTED}, {"folds": 2}])
def test_tune_counts_them(options):
    tuned = svmstruct.tune(NESTED[:1] * 4, "ner", grid={"C": [1000]}, metric="recall", qp="block", **options)
    assert tuned.rows[0]["recall"] <= 2 / 3


def test_neighbours_that_the_scheme_merges_are_two_entities():
    pairs = [("Lund Ystad today", [(0, 4, "CITY"), (5, 10, "CITY")])]
    metrics = svmstruct.learn(pairs, "ner", scheme="io", qp="block").evaluate(pairs).metrics
    assert (metrics["recall"], metrics["per_type"]["CITY"]["support"]) == (0, 2)


spans = st.tuples(st.integers(0, 31), st.integers(1, 32), st.sampled_from(["CITY", "CLUB", "NEW"]))
likely = st.sampled_from(NESTED[0][1])


@given(st.sets(likely | spans.filter(lambda span: span[0] < span[1]), min_size=1, max_size=5))
def test_scores_are_those_of_comparing_characters(model, gold):
    text = NESTED[0][0]
    gold = [(start, end, kind) for start, end, kind in gold if text[start:end] == text[start:end].strip()]
    found = {(one.start, one.end, one.type) for one in entities(model, text)}
    metrics, right = model.evaluate([(text, gold)], warn=False).metrics, len(found.intersection(gold))
    assert metrics["precision"] == right / len(found)
    assert sum(one["support"] for one in metrics["per_type"].values()) == len(gold)


def test_a_report_shows_the_misses_that_tags_cannot_mark(model, write, tmp_path):
    text, spans = NESTED[0]
    svmstruct.classify(model, write("gold.jsonl", as_records([(text, spans[:2])])), report=tmp_path / "report")
    _, beyond = (tmp_path / "report").read_text().split("Beyond what tags can mark")
    assert "Lund<small>CITY" in beyond


def test_drawing_takes_time_linear_in_the_entities(model):
    def seconds(count):
        ((x, y),) = model._structure.hooks.first(
            "convert_examples",
            state=model.state,
            examples=[("Ystad " * count, [(6 * k, 6 * k + 5, "CITY") for k in range(count)])],
            options=model.options,
        )
        start = time.process_time()
        model._structure.hooks.first("draw", state=model.state, x=x, y=y, y_hat=("O", *y[1:]), model=model)
        return time.process_time() - start

    assert seconds(16_000) < 30 * seconds(2000) + 0.2


@pytest.mark.parametrize(("scheme", "prefix"), [("plain", ""), ("io", "I-")])
def test_where_every_word_is_in_a_field_none_is_left_outside(scheme, prefix):
    examples = [(["4", "Mill", "Lane"], [prefix + kind for kind in ("House", "Road", "Road")])]
    model = svmstruct.learn(examples, "ner", scheme=scheme, qp="block")
    assert model.evaluate(examples).metrics["f1"] == 1
    assert not any("O" in y for y, _ in model.k_best(["9", "Weir"], 20))


def test_bare_names_without_an_outside_tag_are_fields():
    model = svmstruct.learn([(["4", "Mill"], ["House", "Road"])], "ner")
    assert model.predict_one(["4", "Mill"]) == ("House", "Road")


def test_spans_count_for_a_model_with_an_unknown_tag_too():
    model = svmstruct.learn(NESTED * 3, "ner", qp="block", C=1000, unknown_tag="?")
    assert model.evaluate(NESTED).metrics["recall"] == 3 / 5


def test_confidences_take_time_linear_in_the_entities():
    text = "Ida Lund met us . "
    model = svmstruct.learn([(text * 2, [(0, 8, "PER"), (18, 26, "PER")])], "ner", learner="crf")

    def seconds(count):
        start = time.process_time()
        assert len(entities(model, text * count)) == count
        return time.process_time() - start

    seconds(10)
    assert seconds(2400) < 24 * seconds(300) + 0.2
