import numpy as np
import pytest

import svmstruct
from helpers.plugins import plugin
from helpers.reference import DATA, chain_problem, class_problem
from svmstruct.blocks import bounded


@pytest.mark.parametrize("flags", [{"qp": "block"}, {"slack_norm": 2}, {"one_slack": True, "qp": "block"}])
def test_the_warm_path_reaches_the_cold_optima(flags):
    for path in ([1, 30], [30, 1]):
        tuned = svmstruct.tune(chain_problem(), "chain", dev=chain_problem(), grid={"C": path}, epsilon=1e-5, **flags)
        cold = svmstruct.learn(chain_problem(), "chain", **tuned.best, epsilon=1e-5, **flags)
        assert tuned.best["C"] == 30 and tuned.model.summary.primal == pytest.approx(cold.summary.primal, rel=1e-4)


def test_a_warm_start_saves_passes():
    rows = svmstruct.tune(class_problem(count=400), "multiclass", dev=class_problem(1), grid={"C": [50, 51]}).rows
    assert rows[1]["iterations"] < rows[0]["iterations"]


def test_cross_validation_writes_the_best_model(cli):
    train = DATA / "weather.train.dat"
    result = cli("tune", "--plugin", "chain", "--qp", "block", "--folds", 3, "--json", train, "model").json
    best = max(result["rows"], key=lambda row: row["accuracy"])
    assert result["best"] == {"C": best["C"], "bias": True, "standardize": True} and len(result["rows"]) >= 6
    summary = svmstruct.load("model").summary
    assert (summary.C, summary.examples) == (best["C"], 60)
    table = cli("tune", "--plugin", "chain", "--qp", "block", "--dev", train, "--grid", "c=1,9", train, "model").out
    assert table.count("← best") == 1
    assert "mean 'order'" in cli("tune", "--plugin", "chain", "--grid", "ordre=1,2", train, "model", status=2).err


def tune_towards(target, **options):
    """The learner's w is its option `size`, and the loss is how many doublings that is from the target."""
    learner = svmstruct.Learner(
        "fixed",
        lambda training: svmstruct.Fit(np.array([training.options.size]), {}),
        [svmstruct.Option("size", bounded(float, 0, 1000))],
        grid=lambda training: {"size": [4.0, 8.0, 16.0]},
    )
    structure = plugin(
        learners=lambda: [learner],
        psi=lambda: np.ones(1),
        predict=lambda w: float(w[0]),
        loss=lambda y, y_hat: abs(np.log2(y_hat / y)),
    )
    examples = [(0, target)] * 2
    return svmstruct.tune(examples, structure, learner="fixed", folds=2, metric="loss", **options)


@pytest.mark.parametrize(
    ("target", "added", "best"),
    [(8, [], 8), (32, [32, 64], 32), (2, [2, 1], 2), (1e6, [32, 64, 130, 260], 260)],
)
def test_the_default_grid_widens_while_its_edge_is_best(target, added, best, notices):
    tuned = tune_towards(target)
    assert [row["size"] for row in tuned.rows] == [4, 8, 16, *added]
    assert tuned.best == {"size": best} and tuned.model.w == [best]
    assert notices.text.count("is widened") == len(added) and ("still at the edge" in notices.text) == (target > 260)


def test_a_given_grid_is_kept(notices):
    assert len(tune_towards(32, grid={"size": [1, 2, 4]}).rows) == 3 and "a wider --grid" in notices.text


@pytest.mark.parametrize("has_dev", [False, True])
def test_a_plugins_option_is_searched(has_dev):
    # The tags go a a b b, and only the first two tokens show theirs, so it takes second order to go on.
    tags = [list("aabbaabba"[start : start + 6]) for start in range(4)] * 4
    examples = [(np.eye(3)[[*map("ab".index, y[:2]), 2, 2, 2, 2]], y) for y in tags]
    dev, grid = iter(examples) if has_dev else None, {"C": [100, 1000], "order": [0, 2]}
    tuned = svmstruct.tune(iter(examples), "chain", dev=dev, folds=2, grid=grid, qp="block")
    assert [(row["C"], row["order"]) for row in tuned.rows] == [(100, 0), (1000, 0), (100, 2), (1000, 2)]
    assert tuned.best["order"] == 2 and tuned.rows[0]["accuracy"] < 0.8
    assert tuned.model.evaluate(examples).metrics["accuracy"] == 1


def test_the_command_searches_a_switch(cli):
    train = DATA / "weather.train.dat"
    command = ["tune", "--plugin", "chain", "--qp", "block", "--dev", train, train, "model", "--json", "--grid"]
    result = cli(*command, "boundary=false,true").json
    assert [row["boundary"] for row in result["rows"]] == [False, True]
    assert cli("inspect", "--json", "model").json["options"]["boundary"] == result["best"]["boundary"]
    assert "must be True or False" in cli(*command, "boundary=maybe", status=2).err
    assert "also set" in cli(*command, "order=0,1", "--order", 1, status=2).err


def test_inspect_names_the_strongest_weights(cli):
    cli("learn", "--plugin", "tagger", "--qp", "block", "-c", 5, DATA / "wortarten.train.conll", "model")
    about = cli("inspect", "--json", "--top", 3, "model").json
    assert "Det" in about["labels"] and about["options"]["C"] == 5 and about["summary"]["certified"]
    model = svmstruct.load("model")
    assert max(abs(weight) for pairs in about["strongest"].values() for _, weight in pairs) == abs(model.w).max()
    assert "→" in about["strongest"]["transitions"][0][0] and "Strongest weights: Det" in cli("inspect", "model").out
