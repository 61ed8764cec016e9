"""svm_rank_learn and svm_rank_classify."""

import json
import re

import numpy as np
import pytest

from helpers.reference import DATA, SHARED
from svmstruct_classic.commands import rank_classify, rank_learn

PARITY = SHARED / "parity/rank"
CASES = json.loads((PARITY / "cases.json").read_text()) if PARITY.exists() else [None]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(command, *arguments, status=0):
        code = command(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert code == status, err
        return out

    return call


@pytest.mark.skipif(not PARITY.exists(), reason="the reference cases (../shared) are absent")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case and case["name"])
def test_the_cases_of_the_original(case, run):
    out = run(rank_classify, PARITY / "rank.test.dat", PARITY / f"{case['name']}.model", "theirs")
    assert np.loadtxt("theirs") == pytest.approx(np.loadtxt(PARITY / f"{case['name']}.predictions"), abs=1e-5)
    assert f"Average loss on test set: {case['average_loss']:.4f}\n" in out
    assert f"Zero/one-error on test set: {case['zero_one_error_percent']:.2f}% (" in out
    assert f"Total Num Swappedpairs  : {case['swapped_pairs']:6d}\n" in out

    out = run(rank_learn, *case["learn_flags"], PARITY / "rank.train.dat", "model")
    dual, primal = (float(re.search(rf"{name}=(\S+)", out)[1]) for name in ("dval", "pval"))
    flags = dict(zip(case["learn_flags"][::2], map(float, case["learn_flags"][1::2]), strict=True))
    allowed = flags["-c"] * flags["-e"] * (1 if flags.get("-l") == 2 else case["pairs"] / 30)
    assert dual - 1e-4 <= case["exact"] <= primal + 1e-4 and primal - dual <= allowed + 1e-5
    run(rank_classify, PARITY / "rank.test.dat", "model", "ours")
    assert np.abs(np.loadtxt("ours") - np.loadtxt("theirs")).max() < 0.05 * np.abs(np.loadtxt("theirs")).max()


@pytest.mark.parametrize("kernel", [0, 1, 2])
def test_models_go_both_ways(kernel, run, cli, tmp_path):
    test = DATA / "searches.test.dat"
    out = run(rank_learn, "-c", 3, "-t", kernel, "-d", 2, DATA / "searches.train.dat")
    assert out.startswith("Training set properties: 3 features, 30 rankings, 240 examples\n")
    lines = (tmp_path / "svm_struct_model").read_text().splitlines()
    assert (
        lines[0] == "SVM-light Version V6.20"
        and lines[7].startswith("4 #")
        and lines[9].startswith(f"{len(lines) - 10} #")
    )
    quiet = run(rank_classify, "-v", 0, test, "svm_struct_model")
    assert re.fullmatch(r"Total Num Swappedpairs  : [ \d]{6}\nAvg Swappedpairs Percent: [ \d.]{6}\n", quiet)
    cli("convert", "svm_struct_model", "ours")
    swapped = cli("classify", "--json", test, "ours", "scores").json["metrics"]["swapped"]
    assert float(quiet.split()[-1]) == round(100 * swapped, 2) < 25
    cli("convert", "ours", "again")
    run(rank_classify, test, "again", "third")
    for name in ("scores", "third"):
        assert np.loadtxt(name) == pytest.approx(np.loadtxt("svm_predictions"), abs=1e-5)


@pytest.mark.parametrize("flags", [["-l", 0], ["-o", 1], ["--b", 1]], ids=str)
def test_what_the_original_refuses(flags, run, tmp_path):
    run(rank_learn, "-c", 1, *flags, DATA / "searches.train.dat", status=2)
    assert not (tmp_path / "svm_struct_model").exists()
