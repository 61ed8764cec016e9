"""The scores of single labels, and the threshold."""

import itertools
import json
import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st

import svmstruct
from helpers.reference import DATA, with_random_weights
from svmstruct_multilabel import label_scores

SETS = [frozenset(one) for size in range(5) for one in itertools.combinations("abcd", size)]
TRAIN, TEST = (DATA / f"topics.{part}.tsv" for part in ("train", "test"))


@pytest.fixture(scope="module")
def models():
    examples = list(zip(np.random.default_rng(0).normal(size=(16, 2)), SETS, strict=True))
    return {
        kind: svmstruct.learn(examples, "multilabel", label_pairs=kind, threshold=0.7)
        for kind in ("none", "tree", "all")
    }


@given(st.sampled_from(["none", "tree", "all"]), st.integers(0, 2**32))
def test_scores_threshold_and_k_best_agree_with_enumeration(models, kind, seed):
    model, x = with_random_weights(models[kind], seed), np.array([0.5, -1.0])
    scores = {y: model.score(x, y) for y in SETS}
    expected = {
        label: max(scores[y] for y in SETS if label in y) - max(scores[y] for y in SETS if label not in y)
        for label in "abcd"
    }
    assert label_scores(model, x) == pytest.approx(expected)
    assert list(label_scores(model, x, 2)) == sorted(expected, key=expected.get, reverse=True)[:2]
    assert model.predict_one(x) == max(SETS, key=lambda y: scores[y] - 0.7 * len(y))
    assert [y for y, _ in model.k_best(x, 20)] == sorted(SETS, key=scores.get, reverse=True)


def test_top_and_precision_at_1(cli, write):
    cli("learn", "--plugin", "multilabel", TRAIN, "model")
    *lines, _ = cli("classify", "--top", 2, TEST, "model", "-").out.split("\n")
    golds = [line.partition("\t")[0].split(",") for line in TEST.read_text().splitlines()]
    firsts = [line.split("\t")[1].partition(":")[0] for line in lines]
    assert {line.count("\t") for line in lines} == {2}
    metrics = cli("classify", "--json", TEST, "model").json["metrics"]
    assert metrics["precision@1"] == np.mean([first in gold for first, gold in zip(firsts, golds, strict=True)])
    record = json.loads(cli("classify", "--top", 3, write("one.jsonl", '{"text": "glacier"}\n'), "model", "-").out)
    expected = label_scores(svmstruct.load("model"), "glacier", 3)
    assert record["svmstruct"]["scores"] == pytest.approx(expected, rel=1e-5)


def weak_labels(seed):
    """Each example has one label out of 30, of which its features say little."""
    random = np.random.default_rng(seed)
    labels = random.integers(30, size=600)
    return [(2 * np.eye(30)[label] + random.normal(size=30), {int(label)}) for label in labels]


@pytest.mark.parametrize("pairs", ["none", "tree"])
def test_a_threshold_by_cross_validation_finds_rare_labels(pairs, notices, tmp_path):
    train, test, options = weak_labels(0), weak_labels(1), {"label_pairs": pairs, "learner": "crf", "l2": 30}
    plain = svmstruct.learn(train, "multilabel", **options).evaluate(test).metrics
    assert "--threshold f1" in notices.text
    model = svmstruct.learn(train, "multilabel", threshold="f1", **options)
    found = model.evaluate(test).metrics
    assert found["micro_f1"] > plain["micro_f1"] + 0.05
    model.save(tmp_path / "model")
    for copy in (svmstruct.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy.evaluate(test).metrics == found
    assert svmstruct.load(tmp_path / "model", threshold=0).evaluate(test).metrics == plain


def test_an_empty_answer_may_keep_its_best_label(models):
    model, x = with_random_weights(models["tree"], 0), np.array([0.5, -1.0])
    before = model.state.rule
    try:
        model.state.rule = before._replace(threshold=1e6, fills_empty=True)
        assert model.predict_one(x) == set(label_scores(model, x, 1))
    finally:
        model.state.rule = before
