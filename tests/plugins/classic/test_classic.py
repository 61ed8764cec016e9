"""The drop-in commands, against the original programs' own output where that is at hand."""

import json
import re
from types import SimpleNamespace

import numpy as np
import pytest

import svmstruct
from helpers.reference import (
    SHARED,
    chain_problem,
    chain_psi,
    class_problem,
    hamming,
    tag_sequences,
    written_out_optimum,
)
from svmstruct_classic import commands, model_text

PARITY = SHARED / "parity"
CASES = json.loads((PARITY / "cases.json").read_text()) if PARITY.exists() else []
CASES = CASES or [pytest.param(None, marks=pytest.mark.skip(reason="the reference cases (../shared) are absent"))]


@pytest.fixture
def old(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(program, *arguments, status=0):
        code = getattr(commands, program.removeprefix("svm_"))(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert code == status, err
        return SimpleNamespace(
            out=out, err=err, value=lambda label: float(re.search(re.escape(label) + r" ?([-\d.]+)", out)[1])
        )

    return run


def svmlight(examples):
    def features(x):
        return " ".join(f"{number}:{value!r}" for number, value in enumerate(x.tolist(), 1))

    if np.ndim(examples[0][0]) == 1:
        return "".join(f"{y} {features(x)}\n" for x, y in examples)
    return "".join(
        f"{tag} qid:{n} {features(x)}\n" for n, (xs, y) in enumerate(examples, 1) for x, tag in zip(xs, y, strict=True)
    )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case and case["name"])
def test_parity(old, cli, case):
    flags = dict(zip(case["learn_flags"][::2], case["learn_flags"][1::2], strict=True))
    learnt, tolerance = (
        old(case["program"] + "_learn", *case["learn_flags"], PARITY / case["train"]),
        float(flags["-c"]) * float(flags["-e"]),
    )
    low, high = (case["exact"],) * 2 if case.get("exact") else (case["dual"], case["model_primal"])
    assert low - 1e-4 <= learnt.value("pval=") <= high + tolerance + 1e-4 and learnt.value("dval=") <= high + 1e-4

    (ours, our_vectors), (theirs, their_vectors) = (
        model_text.read("svm_struct_model"),
        model_text.read(str(PARITY / case["model"])),
    )
    assert vars(ours) | {"constraints": 0, "vectors": 0} == vars(theirs) | {"constraints": 0, "vectors": 0}
    if not ours.kernel and case["name"] != "hmm_p2":
        w, reference = (np.bincount(one.indices, one.values, ours.bound) for (one,) in (our_vectors, their_vectors))
        assert np.linalg.norm(w - reference) <= 2 * np.sqrt(2 * tolerance) + 1e-4
        assert learnt.value("|w|=") == pytest.approx(case["norm_w"], rel=0.01)

    scored = old(case["program"] + "_classify", PARITY / case["test"], PARITY / case["model"])
    expected, summary = np.loadtxt(PARITY / case["predictions"], ndmin=2), case["classify_summary"]
    assert np.loadtxt("svm_predictions", ndmin=2) == pytest.approx(expected, abs=1e-5)
    assert scored.value("Average loss on test set:") == summary["average_loss"]
    assert (
        "{zero_one_error_percent:.2f}% ({correct} correct, {incorrect} incorrect, {total} total)".format(**summary)
        in scored.out
    )
    assert "hmm" not in case["name"] or scored.value("per token:") == summary["average_loss_per_token"]

    cli("classify", PARITY / case["test"], PARITY / case["model"], "out")
    assert np.loadtxt("out", ndmin=2)[:, 0].tolist() == expected[:, 0].tolist()
    if case["name"] != "hmm_p2":
        old(case["program"] + "_classify", PARITY / case["test"], "svm_struct_model")
        assert np.mean(np.loadtxt("svm_predictions", ndmin=2)[:, 0] == expected[:, 0]) > 0.96


@pytest.mark.parametrize(("p", "o"), [(1, 1), (2, 1), (2, 2)])
def test_sequences_reach_the_stated_objective(old, write, p, o):
    examples = chain_problem(tags="123")
    learnt = old(
        "svm_hmm_learn", "-c", 3, "-e", 1e-6, "-p", p, "-o", o, "-a", "alphas", write("train", svmlight(examples))
    )
    loss = (lambda y, other: hamming(y, other) ** 0.5) if (p, o) == (2, 2) else hamming
    structure = tag_sequences("123"), lambda x, y: chain_psi(x, y, boundary=False), loss
    assert learnt.value("pval=") == pytest.approx(
        written_out_optimum(examples, *structure, 3 * p, p, ["slack", "margin"][o - 1]), abs=1e-4
    )
    assert len(np.loadtxt("alphas")) == learnt.value("final working set:")


@pytest.mark.parametrize(
    ("plugin", "flags"),
    [
        ("multiclass", ""),
        ("multiclass", "--kernel rbf"),
        ("multiclass", "--kernel poly --degree 2 --nystroem 5"),
        ("chain", "--no-boundary --order 2 --edge-features"),
    ],
)
def test_convert_goes_both_ways(cli, write, plugin, flags):
    examples = chain_problem(tags="123") if plugin == "chain" else class_problem(classes="123")
    train = write("train", svmlight(examples))
    cli("learn", "--plugin", plugin, "--qp", "block", "-c", "10", *flags.split(), train, "ours")
    cli("convert", "ours", "theirs"), cli("convert", "theirs", "back")
    first, *others = (svmstruct.load(name) for name in ("ours", "theirs", "back"))
    for x, y in examples:
        x = np.insert(x, 0, 0, axis=-1)  # feature numbers start at 1
        assert all(model.score(x, y) == pytest.approx(first.score(x, y), abs=1e-5) for model in others)


def test_what_cannot_be_expressed_is_refused(cli, write):
    cli("learn", "--plugin", "chain", "--qp", "block", write("train", svmlight(chain_problem(tags="123"))), "ours")
    assert "--no-boundary and -c" in cli("convert", "ours", "theirs", status=1).message


def test_a_threshold_is_not_dropped_in_converting(cli, write):
    train = write("train", svmlight(class_problem(classes="12")))
    cli("learn", "--plugin", "multiclass", "--qp", "block", "-c", 10, "--threshold", 5, train, "ours")
    assert "no room for a threshold" in cli("convert", "ours", "theirs", status=1).message


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("-x 1 -c 1 train", 2, "unknown flag -x"),
        ("train", 2, "-c is required"),
        ("-c 0 train", 2, "-c: must be"),
        ("-c 1", 2, "usage:"),
        ("-c 1 -w 9 train", 2, "-w: "),
        ("-c 1 --x 1 train", 2, "unknown flag --x"),
        ("-c 1 --t 0 --e 1 train", 2, "--e must not be above"),
        ("-c 1 -t 2 train", 2, "cannot hold a kernel"),
        ("-c 1 zero", 1, "zero:2: the label must be a number from 1"),
    ],
)
def test_usage_errors_exit_non_zero(old, write, arguments, status, message):
    write("train", "1 qid:1 1:1\n2 qid:1 2:1\n"), write("zero", "1 qid:1 1:1\n0 qid:1 2:1\n")
    assert message in old("svm_hmm_learn", *arguments.split(), status=status).err


def test_old_habits(old, write, tmp_path):
    write("train", "1.7 1:1\n3 2:1\n")
    assert (
        old("svm_multiclass_learn", "-c", 9, "-cost", 100, "-v", 0, "-q", 40, "-#", 9, "--own", "x", "train").out == ""
    )
    assert "Zero/one" not in old("svm_multiclass_classify", write("test", "0 2:1 9:1\n"), "svm_struct_model").out
    assert re.fullmatch(r"3( -?\d+\.\d{6}){3}\n", (tmp_path / "svm_predictions").read_text())
    assert "example:" in old("svm_hmm_classify", "-h").out


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-12], "model:15: the file is cut off"),
        (lambda text: "\n".join(text.splitlines()[:6]), "model:7: the file is cut off"),
        (lambda text: "\n".join(text.splitlines()[:14]), "model:14: the header announces 1"),
        (lambda text: text.replace("V2.20", "V1.01"), "model:1: expected"),
        (
            lambda text: text.replace("2 # number of classes", "2000000000 # classes"),
            "model:2: the number of classes must be",
        ),
        (lambda text: text.replace("qid:0 1:", "qid:0 77:"), "model:15: an index"),
        (lambda text: text.replace("qid:0 1:", "qid:0 1:x"), "model:15: "),
    ],
)
def test_damaged_models(old, cli, write, tmp_path, damage, message):
    old("svm_multiclass_learn", "-c", 1, write("train", "1 1:1\n2 2:1\n"), "model")
    write("model", damage((tmp_path / "model").read_text()))
    assert message in old("svm_multiclass_classify", "train", "model", status=1).err
    assert message in cli("classify", "train", "model", status=1).err
