import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize

import svmstruct
from svmapi import Document, Sparm, Sparse, StructModel
from svmstruct_classic.python import commands

EXAMPLE = Path(__file__).parents[3] / "examples/svm_python_multiclass.py"
X = np.random.default_rng(0).normal(size=(12, 2)).round(2) + np.tile([[1, 0], [0, 1], [-1, -1]], (4, 1))
Y = [0, 1, 2] * 4


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, write):
    """Run a command on the example module with `extra` appended, and return all that it prints."""
    monkeypatch.chdir(tmp_path)
    write("train", "".join(f"{y + 1} 1:{a} 2:{b}\n" for (a, b), y in zip(X, Y, strict=True)))

    def command(name, flags, extra="", status=0):
        write("mine.py", EXAMPLE.read_text() + extra)
        code = getattr(commands, name)(["--m", "mine.py", *flags.split()])
        text = "".join(capsys.readouterr())
        assert code == status, text
        return text

    return command


def primal(text):
    return float(re.search(r"pval=(\S+)", text)[1])


def test_sparse_and_document():
    vector = Sparse([2, 0, (5, 3.0), 4], factor=2)
    assert list(vector) == list(Sparse(vector)) == [(0, 2), (5, 3), (6, 4)]
    assert (len(vector), vector[1], vector[1:], vector.twonorm_sq) == (3, (5, 3), ((5, 3), (6, 4)), 29)
    for words in ([(1, 1), (1, 1)], [(-1, 1)], [1, 0, (1, 1)]):
        with pytest.raises(ValueError, match="must rise"):
            Sparse(words)
    sm = pickle.loads(pickle.dumps(StructModel(np.ones(6))))
    assert sm.svm_model.classify(vector) == 10
    assert sm.svm_model.classify(Document([vector, Sparse([1])])) == 11
    assert not sm.w.flags.writeable
    for owner, name in [(sm, "w"), (vector, "twonorm_sq"), (Document(vector), "docnum"), (Sparm(), "argv")]:
        with pytest.raises(AttributeError):
            setattr(owner, name, 1)


@pytest.mark.parametrize(("p", "o"), [(1, 2), (1, 1), (2, 2), (2, 1)])
def test_the_optimum_is_that_of_the_multiclass_plugin(run, cli, p, o):
    best = svmstruct.learn("train", "multiclass", C=5 * p, epsilon=1e-6, slack_norm=p, rescaling=o).summary.primal
    text = run("learn", f"-c 5 -e 1e-5 -p {p} -o {o} train model")
    assert primal(text) == pytest.approx(best, abs=2e-4)
    assert ("not certified" in text) == (p == 2)
    cli("learn", "--plugin", "mine.py", "-c", 5 * p, "-e", 1e-5, "-p", p, "-o", o, "train", "ours")
    summary = svmstruct.load("ours", "mine.py").summary
    assert summary.primal == pytest.approx(best, abs=2e-4)
    assert summary.certified == ((p, o) != (2, 1))


def test_jobs_check_and_either_classifier(run, cli):
    run("learn", "-c 5 -e 1e-5 train model")
    cli("learn", "--plugin", "mine.py", "-c", 5, "-e", 1e-5, "--jobs", 2, "train", "ours")
    cli("check", "--plugin", "mine.py", "train")
    assert "12 total" in run("classify", "train ours")
    cli("classify", "--plugin", "mine.py", "train", "model", "out")
    assert Path("out").read_text() == Path("svm_predictions").read_text()


def test_a_long_psi_has_the_same_optimum(run):
    wide = "def init_model(sample, sm, sparm): sm.classes, sm.width, sm.size_psi = ['1', '2', '3'], 9000, 27000"
    short, long = (primal(run("learn", "-c 5 -e 1e-5 train", extra)) for extra in ("", wide))
    assert long == pytest.approx(short, abs=2e-4)


CONSTRAINTS = """
def init_constraints(sample, sm, sparm):
    return [
        (svmapi.Document(svmapi.Sparse([(0, -1)]), slackid=FIRST), 1),
        (svmapi.Document(svmapi.Sparse([(1, 1)]), slackid=FIRST), 2),
        (svmapi.Document(svmapi.Sparse([(4, 1)]), slackid=FIRST + 1, costfactor=3), 1),
    ]
"""


@pytest.mark.parametrize("p", [1, 2])
def test_init_constraints_against_the_written_out_qp(run, p):
    unit, slack, costs = np.eye(6), np.eye(14), np.array([1] * 13 + [3]) * 5 / 12
    rows = [(-unit[0], 12, 1), (unit[1], 12, 2), (unit[4], 13, 1)]
    rows += [(np.kron(np.eye(3)[y] - np.eye(3)[k], X[i]), i, k != y) for i, y in enumerate(Y) for k in range(3)]
    matrix, rhs = np.array([[*a, *slack[i]] for a, i, _ in rows]), np.array([b for *_, b in rows], float)
    best = minimize(
        lambda v: v[:6] @ v[:6] / 2 + costs @ v[6:] ** p,
        np.zeros(20),
        method="SLSQP",
        bounds=[(None, None)] * 6 + [(0, None)] * 14,
        constraints={"type": "ineq", "fun": lambda v: matrix @ v - rhs},
        tol=1e-10,
    )
    text = run("learn", f"-c 5 -e 1e-5 -p {p} train", CONSTRAINTS + "FIRST = 13")
    assert primal(text) == pytest.approx(best.fun, abs=2e-4)


@pytest.mark.parametrize(
    ("flags", "extra", "status", "message"),
    [
        ("-c 1", CONSTRAINTS + "FIRST = 12", 1, "belongs to an example"),
        ("-c 1 -w 3", CONSTRAINTS + "FIRST = 2", 0, "pval"),
        ("-c 1 -t 2", "", 2, "kernels are not available"),
        ("-c 1 -g 2", "", 2, "kernels are not available"),
        ("", "", 2, "-c is required"),
        ("-c 1", "del psi", 1, "lacks the function psi"),
        ("-c 1", "def psi(*_): return svmapi.Sparse([(6, 1)])", 1, "sm.size_psi is 6"),
        ("-c 1", "def init_model(*_): 1 / 0", 1, "init_model raised ZeroDivisionError"),
        ("-c 1", "del find_most_violated_constraint_margin", 0, "ignores the loss"),
        ("-c 1", "def find_most_violated_constraint_margin(*_): return None", 0, "pval=0.0"),
        ("-c 1 --k 7", "def parse_parameters(sparm): print(sparm.argv); sparm.c = -1", 2, "'--k', '7']"),
        ("-?", "def print_help(): print('my flags')", 0, "my flags"),
    ],
)
def test_refusals_and_defaults(run, flags, extra, status, message):
    assert message in run("learn", f"{flags} train", extra, status)


OBJECT = """
plain_init = init_model
def init_model(sample, sm, sparm):
    plain_init(sample, sm, sparm)
    sm.span = range(3)
"""
OWN_FILES = """
import pickle
def write_model(filename, sm, sparm):
    with open(filename, "wb") as file:
        pickle.dump(sm, file)
def read_model(filename, sparm):
    with open(filename, "rb") as file:
        return pickle.load(file)
"""


def test_other_objects_on_sm_need_the_modules_own_files(run, cli):
    text = run("learn", "-c 5 train model", OBJECT, status=1)
    assert "sm.span" in text and "write_model and read_model" in text and "Iter" not in text
    assert "write_model" in cli("learn", "--plugin", "mine.py", "train", "ours", status=1).message
    run("learn", "-c 5 -e 1e-5 train model", OBJECT + OWN_FILES)
    assert pickle.loads(Path("model").read_bytes()).span == range(3)
    run("classify", "train model", OBJECT + OWN_FILES)
    cli("learn", "--plugin", "mine.py", "-c", 5, "-e", 1e-5, "train", "ours")
    cli("classify", "--plugin", "mine.py", "train", "ours", "out")
    assert Path("out").read_text() == Path("svm_predictions").read_text()


REPORTS = """
def print_iteration_stats(ceps, cached, sample, sm, cset, alpha, sparm):
    print("pass", len(cset[:]) == len(alpha))
def print_learning_stats(sample, sm, cset, alpha, sparm):
    total = sum(a * sm.svm_model.classify(document) for a, (document, _) in zip(alpha, cset))
    print("w is their sum", abs(total - sum(sm.w**2)) < 1e-2)
def classify_example(x, sm, sparm):
    return None
def eval_prediction(number, example, predicted, sm, sparm, stats):
    return (stats or []) + [number]
def print_testing_stats(sample, sm, sparm, stats):
    print("seen", stats[-1], sparm.c, sparm.argv)
"""


def test_reporting_functions_and_the_empty_label(run, cli):
    text = run("learn", "-c 5 -e 1e-6 train model", REPORTS)
    assert "pass True" in text and "w is their sum True" in text
    assert "seen 11 0.0 []" in run("classify", "train model", REPORTS)
    cli("classify", "--plugin", "mine.py", "train", "model", "out")
    assert Path("out").read_text() == Path("svm_predictions").read_text() == "None\n" * 12


def test_a_module_by_its_default_name_or_from_the_environment(run, write, monkeypatch):
    monkeypatch.syspath_prepend(write("named_by_variable.py", EXAMPLE.read_text()).parent)
    assert commands.learn(["-c", "1", "train"]) == 2
    monkeypatch.setenv("SVMPYTHON_MODULE", "named_by_variable")
    assert commands.learn(["-c", "1", "train"]) == 0
    monkeypatch.delenv("SVMPYTHON_MODULE")
    write("svmstruct.py", EXAMPLE.read_text())
    assert commands.classify(["train", "svm_struct_model"]) == 0
