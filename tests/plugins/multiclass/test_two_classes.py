"""The metrics and the threshold of a rare class."""

import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn import metrics

import svmstruct
from svmstruct.blocks import RankedDecisions


def rare(seed, count=1500, share=0.04):
    random = np.random.default_rng(seed)
    is_rare = random.random(count) < share
    xs = random.normal(size=(count, 3)) + np.outer(is_rare, [1.5, 1.0, 0.0])
    return list(zip(xs, np.where(is_rare, "fault", "fine").tolist(), strict=True))


def as_file(write, name, examples):
    return write(name, "".join(f"{y} 1:{x[0]} 2:{x[1]} 3:{x[2]}\n" for x, y in examples))


@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans(), st.integers(1, 3)), max_size=20))
def test_ranked_decisions_agree_with_scikit_learn(rows):
    scores, is_positive, weights = map(np.array, zip((0, True, 1), (1, False, 2), *rows, strict=True))
    ranked = RankedDecisions(scores.astype(float), is_positive)
    assert ranked.auc(weights) == pytest.approx(metrics.roc_auc_score(is_positive, scores, sample_weight=weights))
    assert ranked.average_precision() == pytest.approx(metrics.average_precision_score(is_positive, scores))
    threshold, f1 = ranked.best_threshold()
    assert f1 == pytest.approx(metrics.f1_score(is_positive, scores > threshold))
    assert f1 == pytest.approx(max(metrics.f1_score(is_positive, scores >= level) for level in set(scores)))


@pytest.mark.parametrize(("positive", "other"), [(None, "fine"), ("fine", "fault")])
def test_the_metrics_are_those_of_scikit_learn(positive, other):
    model, test = svmstruct.learn(rare(0), "multiclass", learner="crf", positive=positive), rare(1, 300)
    found, positive = model.evaluate(test).metrics, positive or "fault"
    is_gold, leads = (
        [y == positive for _, y in test],
        [model.score(x, positive) - model.score(x, other) for x, _ in test],
    )
    assert found["positive"] == positive
    assert found["f1"] == pytest.approx(metrics.f1_score(is_gold, np.array(leads) > 0))
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(is_gold, leads))
    assert found["average_precision"] == pytest.approx(metrics.average_precision_score(is_gold, leads))
    assert "auc" not in model.evaluate([one for one in test if one[1] == other]).metrics


def test_a_threshold_is_suggested_chosen_stored_and_overridden(cli, write):
    train, test = as_file(write, "train", rare(0)), as_file(write, "test", rare(1))
    learn = ["learn", "--plugin", "multiclass", "--learner", "crf", "--l2", 30, train]
    assert "--threshold f1" in cli(*learn, "plain").err
    assert "is rare" not in cli(*learn, "--threshold", "f1", "tuned").err

    def scores(*arguments):
        return cli("classify", "--json", test, *arguments).json["metrics"]

    assert scores("tuned")["f1"] > scores("plain")["f1"] + 0.05
    assert scores("tuned", "--threshold", "0") == scores("plain")
    assert scores("tuned", "--threshold", "-1e9")["recall"] == 1
    assert scores("tuned", "--positive", "fine")["accuracy"] == scores("tuned")["accuracy"]
    model = svmstruct.load("tuned")
    assert scores("plain", "--threshold", model.describe()["threshold"]) == scores("tuned")
    assert svmstruct.classify(pickle.loads(pickle.dumps(model)), test).metrics["f1"] == scores("tuned")["f1"]
    assert "give it to learn" in cli("classify", "--threshold", "f1", test, "plain", status=2).message
    assert "not 'x'" in cli("classify", "--positive", "x", test, "plain", status=2).message
    cli("classify", "--report", "page.html", test, "tuned", "out")
    page = (train.parent / "page.html").read_text()
    assert "<polyline" in page
    assert "always fine" in page
    assert (
        cli("evaluate", "--plugin", "multiclass", "--json", test, "out").json["metrics"]["f1"] == scores("tuned")["f1"]
    )


def test_more_classes_are_refused_before_training():
    with pytest.raises(svmstruct.UsageError, match="need two classes, but there are 3"):
        svmstruct.learn([([1.0], "a"), ([2.0], "b"), ([3.0], "c")], "multiclass", threshold="f1")


def test_tune_goes_by_f1_only_for_a_rare_class():
    options = {"grid": {"l2": [1, 1000]}, "learner": "crf", "folds": 2}
    assert svmstruct.tune(rare(0, 200, share=0.5), "multiclass", **options).metric == "accuracy"
    assert svmstruct.tune(rare(0, 400), "multiclass", **options).metric == "f1"
    tuned = svmstruct.tune(rare(0, 400), "multiclass", metric="auc", threshold="f1", **options)
    assert tuned.rows[0]["auc"] > 0.8
    assert tuned.model.describe()["threshold"] < 0


@pytest.mark.parametrize("metric", ["f1", "auc", "average_precision"])
def test_compare(metric):
    good, test = svmstruct.learn(rare(0), "multiclass", learner="crf", threshold=-1.5), rare(1)
    blind = svmstruct.learn([(x * [0, 0, 1], y) for x, y in rare(0)], "multiclass", learner="crf")
    found = svmstruct.compare(test, blind, good, metric=metric)
    assert (found.a, found.b) == pytest.approx([model.evaluate(test).metrics[metric] for model in (blind, good)])
    assert found.p_value < 0.01
    assert 0 < found.interval[0] < found.b - found.a < found.interval[1]
    assert svmstruct.compare(test, good, good, metric=metric).p_value == 1
