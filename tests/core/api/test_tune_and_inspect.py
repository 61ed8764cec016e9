import pytest

import svmstruct
from helpers.reference import DATA, chain_problem, class_problem


@pytest.mark.parametrize("flags", [{"qp": "block"}, {"slack_norm": 2}, {"one_slack": True, "qp": "block"}])
def test_the_warm_path_reaches_the_cold_optima(flags):
    for path in ([1, 30], [30, 1]):
        tuned = svmstruct.tune(chain_problem(), "chain", dev=chain_problem(), grid={"C": path}, epsilon=1e-5, **flags)
        cold = svmstruct.learn(chain_problem(), "chain", **tuned.best, epsilon=1e-5, **flags)
        assert tuned.best == {"C": 30} and tuned.model.summary.primal == pytest.approx(cold.summary.primal, rel=1e-4)


def test_a_warm_start_saves_passes():
    rows = svmstruct.tune(class_problem(count=400), "multiclass", dev=class_problem(1), grid={"C": [50, 51]}).rows
    assert rows[1]["iterations"] < rows[0]["iterations"]


def test_cross_validation_writes_the_best_model(cli):
    train = DATA / "weather.train.dat"
    result = cli("tune", "--plugin", "chain", "--qp", "block", "--folds", 3, "--json", train, "model").json
    best = max(result["rows"], key=lambda row: row["accuracy"])
    assert result["best"] == {"C": best["C"]} and len(result["rows"]) == 6
    summary = svmstruct.load("model").summary
    assert (summary.C, summary.examples) == (best["C"], 60)
    table = cli("tune", "--plugin", "chain", "--qp", "block", "--dev", train, "--grid", "c=1,9", train, "model").out
    assert table.count("best") == 1
    assert "cannot tune order" in cli("tune", "--plugin", "chain", "--grid", "order=1,2", train, "model", status=2).err


def test_inspect_names_the_strongest_weights(cli):
    cli("learn", "--plugin", "tagger", "--qp", "block", "-c", 5, DATA / "wortarten.train.conll", "model")
    about = cli("inspect", "--json", "--top", 3, "model").json
    assert "Det" in about["labels"] and about["options"]["C"] == 5 and about["summary"]["certified"]
    model = svmstruct.load("model")
    assert max(abs(weight) for pairs in about["strongest"].values() for _, weight in pairs) == abs(model.w).max()
    assert "→" in about["strongest"]["transitions"][0][0] and "Strongest weights: Det" in cli("inspect", "model").out
