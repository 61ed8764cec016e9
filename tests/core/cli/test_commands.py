import subprocess
import sys

import pytest

from helpers.reference import DATA

TRAIN, TEST = DATA / "weather.train.dat", DATA / "weather.test.dat"
LEARN_KEYS = "examples primal dual gap converged certified iterations constraints oracle_calls qp seconds"
NOISY = """
from svmstruct import hookimpl

@hookimpl
def add_options():
    print("noise")
    return []
"""


def test_learn_classify_evaluate(cli, tmp_path):
    learnt = cli("learn", "--plugin", "chain", "--json", "--qp", "block", TRAIN, "model")
    assert set(LEARN_KEYS.split()) <= learnt.json.keys() and learnt.json["examples"] == 60 and "pass 1 " in learnt.err
    scored = cli("classify", TEST, "model", "out", "--json").json
    assert scored["examples"] == 20 and scored["metrics"]["accuracy"] > 0.8
    assert len((tmp_path / "out").read_text().splitlines()) == 140
    assert cli("evaluate", "--plugin", "chain", "--json", TEST, "out").json == scored
    assert "accuracy" in cli("classify", TEST, "model").out


def test_unlabelled_input_has_no_metrics(cli, write):
    cli("learn", "--plugin", "chain", "--qp", "block", TRAIN, "model")
    test = write("test", "qid:1 1:2 2:-2 3:1 5:1\nqid:1 1:2 2:-2 3:1 5:1 77:1\n")
    assert cli("classify", "--json", test, "model").json == {"examples": 1, "metrics": None}
    assert cli("classify", test, "model", "-").out == "sun\nsun\n"


@pytest.mark.parametrize(
    ("content", "flags", "status", "message"),
    [
        ("", [], 1, "train: there are no examples"),
        ("a 1:1\nb 1:x\n", [], 1, "train:2: "),
        ("a 1:1\na 2:1\n", [], 1, "train: training needs at least two"),
        ("a 1:1\n2:1\n", [], 1, "train:2: the line has no label"),
        ("a 1:1\nb 2:1\n", ["-c", "0"], 2, "-c: must be a finite number above 0"),
        ("a 1:1\nb 2:1\n", ["-c", "-1e-3"], 2, "-c: must be"),
        ("a 1:1\nb 2:1\n", ["-e", "nan"], 2, "-e: must be"),
        ("a 1:1\nb 2:1\n", ["-p", "3"], 2, "not one of 1, 2"),
        ("a 1:1\nb 2:1\n", ["--hard-margin", "-c", "1"], 2, "does not go with -c"),
        ("a 1:1\nb 2:1\n", ["--one-slack", "-p", "2"], 2, "does not go with -p 2"),
        ("a 1:1\nb 2:1\n", ["--epsilom", "1"], 2, "did you mean '--epsilon'"),
        ("a 1:1\nb 2:1\n", ["--weights", "train"], 1, "train:1: a weight must be"),
        ("a 1:1\nb 1:1\n", ["--hard-margin"], 1, "cannot be separated"),
    ],
)
def test_bad_input_leaves_the_old_model(cli, write, tmp_path, content, flags, status, message):
    write("train", content), write("model", "old")
    assert message in cli("learn", "--plugin", "multiclass", *flags, "train", "model", status=status).message
    assert (tmp_path / "model").read_text() == "old" and len(list(tmp_path.iterdir())) == 2


def test_bad_test_data_or_model_leaves_the_old_predictions(cli, write, tmp_path):
    cli("learn", "--plugin", "multiclass", TRAIN, "model")
    out, model = write("out", "old"), (tmp_path / "model").read_bytes()
    assert "test:2001:" in cli("classify", write("test", "sun 1:1\n" * 2000 + "?? x\n"), "model", out, status=1).message
    assert "damaged" in cli("classify", TEST, write("cut", model[:-40]), out, status=1).message
    assert "not an svmstruct model" in cli("classify", TEST, TRAIN, out, status=1).message
    assert "the order is TEST MODEL" in cli("classify", "model", TEST, status=2).message
    assert out.read_text() == "old"


def test_a_model_does_not_replace_other_examples(cli, write):
    write("train", "a 1:1\nb 2:1\n"), (test := write("test", "a\tfine\nb\tpoor\n"))
    for outputs in (["test"], ["model", "--checkpoint", "test"]):
        refused = cli("learn", "--plugin", "multiclass", "train", *outputs, status=1)
        assert "test: this output would overwrite a text file" in refused.message
    assert test.read_text() == "a\tfine\nb\tpoor\n"


def test_a_model_of_vectors_says_that_it_takes_no_table(cli, write):
    cli("learn", "--plugin", "multiclass", "--qp", "block", write("train", "a 1:1\nb 2:1\n"), "model")
    assert "trained on vectors" in cli("classify", write("new", "x,label\n1,a\n"), "model", status=1).message


def test_predictions_must_line_up(cli, write):
    assert (
        "no prediction for token 2" in cli("evaluate", "--plugin", "chain", TEST, write("out", "sun\n"), status=1).err
    )


def test_a_file_without_qids_gets_a_warning(cli, write):
    train = write("train", "a 1:1\nb 2:1\na 1:1\n")
    assert "reads as one sequence" in cli("learn", "--plugin", "chain", "--qp", "block", train, "model").err


def test_a_run_imports_only_what_it_uses(tmp_path):
    def imported(*arguments):
        script = "import sys; from svmstruct.cli import main; status = main(); print(*sys.modules); sys.exit(status)"
        done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
        return set(done.stdout.split())

    assert not imported("--help") & {"numpy", "numba", "rich"}
    learning = imported("learn", "--plugin", "multiclass", TRAIN, tmp_path / "model")
    classifying = imported("classify", TEST, tmp_path / "model")
    assert "numba" in learning & classifying and not (learning | classifying) & {"cvxpy", "osqp"}


def test_what_a_plugin_prints_stays_out_of_the_json(cli, write):
    named = "--plugin", "chain", "--plugin", write("noisy.py", NOISY)
    commands = [
        ("learn", *named, "--qp", "block", TRAIN, "model"),
        ("classify", *named, TEST, "model", "out"),
        ("evaluate", *named, TEST, "out"),
        ("inspect", *named, "model"),
    ]
    for command in commands:
        done = cli(*command, "--json")
        assert done.json
        assert "noise" in done.err
