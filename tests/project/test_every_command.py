"""The commands and estimators that are not about one structure work with graphs, sets of labels and rankings."""

import pickle

import pytest
from sklearn.model_selection import cross_val_score

import svmstruct
from helpers.reference import DATA
from svmstruct.sklearn import StructuredEstimator
from svmstruct.structure.examples import stream_examples

# The files, the metric that `tune` goes by, and a name that `inspect` shows.
CASES = {
    "graph": ("clubs.{}.jsonl", "accuracy", "edge chess – choir"),
    "multilabel": ("topics.{}.tsv", "micro_f1", "glacier"),
    "ranking": ("searches.{}.dat", "ndcg@10", "score"),
}
pytestmark = pytest.mark.parametrize("plugin", CASES)


def files(plugin):
    return [DATA / CASES[plugin][0].format(part) for part in ("train", "test")]


def test_tune_inspect_classify_and_evaluate(plugin, cli):
    (train, test), (_, metric, name) = files(plugin), CASES[plugin]
    assert cli("tune", "--plugin", plugin, "--folds", 2, "--json", train, "model").json["metric"] == metric
    assert name in cli("inspect", "model").out
    result = cli("classify", "--json", test, "model", "out").json
    assert result["metrics"][metric] > 0.8
    result["metrics"].pop("precision@1", None)  # which needs the model
    assert cli("evaluate", "--plugin", plugin, "--json", test, "out").json == result
    assert not cli("check", "--plugin", plugin, "--json", train).json["failed"]


def test_checkpoints_and_workers_give_the_same_model(plugin, tmp_path):
    (train, _), options = files(plugin), {"qp": "block", "epsilon": 1e-4}
    whole = svmstruct.learn(train, plugin, jobs=1, **options)
    svmstruct.learn(train, plugin, max_passes=3, checkpoint=tmp_path / "checkpoint", **options)
    resumed = svmstruct.learn(train, plugin, checkpoint=tmp_path / "checkpoint", resume=True, jobs=2, **options)
    assert whole.summary.iterations > 3 and (resumed.w == whole.w).all()


def test_the_estimator(plugin):
    model = svmstruct.learn(files(plugin)[0], plugin)
    X, y = map(list, zip(*stream_examples(model._structure.hooks, files(plugin)[0], model.options, None), strict=True))
    if plugin != "multilabel":  # as plain arrays
        X = [(x.nodes, x.edges) if plugin == "graph" else x.features.to_scipy(4).toarray() for x in X]
    estimator = pickle.loads(pickle.dumps(StructuredEstimator(plugin).fit(X, y)))
    assert -estimator.score(X, y) == pytest.approx(model.summary.training_loss, abs=0.1)
    assert cross_val_score(estimator, X, y, cv=2, error_score="raise").min() > -5
