"""Nothing is lost: signals, kills, checkpoints and failed writes."""

import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import svmstruct
from helpers.plugins import plugin
from helpers.reference import DATA, chain_problem, class_problem, class_psi
from svmstruct.cli import main
from svmstruct_classic.commands import multiclass_learn

TRAIN = DATA / "weather.train.dat"
WAIT = """
import sys, svmstruct

@svmstruct.hookimpl
def oracle_batch(block):
    if block.scores["run"].any():
        sys.stdin.read()
"""
LEARNERS = [
    {"qp": "block", "C": 50},
    {"qp": "osqp", "C": 50},
    {"one_slack": True, "qp": "block", "C": 5},
    {"learner": "crf", "l1": 0.1, "l2": 0.1},
    {"learner": "crf", "optimizer": "batch", "epochs": 9},
    {"learner": "crf", "optimizer": "minibatch", "l1": 0.1, "epochs": 9},
]


class Killed(Exception):
    pass


@pytest.mark.parametrize("options", LEARNERS)
def test_a_resumed_run_is_the_unbroken_one(tmp_path, options):
    examples = chain_problem(count=20)
    unbroken = svmstruct.learn(examples, "chain", **options)
    saving = options | {"checkpoint": tmp_path / "checkpoint", "checkpoint_every": 0, "resume": True}
    for last in (2, 4):

        def kill(progress, last=last):
            if progress.iteration == last:
                raise Killed

        with pytest.raises(Killed):
            svmstruct.learn(examples, "chain", callback=kill, **saving)
    assert not svmstruct.learn(examples, "chain", max_passes=5, **saving).summary.converged
    resumed = svmstruct.learn(examples, "chain", **saving)
    assert np.array_equal(resumed.w, unbroken.w) and resumed.summary.iterations == unbroken.summary.iterations


def test_names_resume_too_and_other_runs_are_refused(tmp_path):
    named, options = plugin(psi=class_psi, outputs=lambda: "abc"), {"qp": "block", "C": 50, "epsilon": 1e-5}
    saving = options | {"checkpoint": tmp_path / "checkpoint", "resume": True}
    svmstruct.learn(class_problem(), named, max_passes=2, **saving)
    assert svmstruct.learn(class_problem(), named, **saving).w == svmstruct.learn(class_problem(), named, **options).w
    with pytest.raises(svmstruct.InputError, match="other data"):
        svmstruct.learn(class_problem(1), named, **saving)
    with pytest.raises(svmstruct.InputError, match="another C"):
        svmstruct.learn(class_problem(), named, **saving | {"C": 1})


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize(("number", "qp"), [(signal.SIGINT, "osqp"), (signal.SIGTERM, "block"), (9, "block")])
def test_signals(cli, write, tmp_path, number, qp):
    # Holds the second pass until the signal has been sent, so that the run cannot finish first.
    write("wait.py", WAIT)
    flags = f"--plugin chain --plugin wait.py -c 30 --qp {qp} --one-slack --jobs 1 --checkpoint checkpoint".split()
    command = [sys.executable, "-m", "svmstruct", "learn", *flags, TRAIN, "model"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    ) as process:
        next(line for line in process.stderr if line.startswith("pass 1"))
        process.send_signal(number)
        _, err = process.communicate(timeout=100)
    if number == 9:
        assert process.returncode == -9
    else:
        assert process.returncode == 128 + number and " the optimum" in err and "Traceback" not in err
        assert cli("classify", "--plugin", "wait.py", "--json", TRAIN, "model").json["examples"] == 60
    if qp == "block":
        resumed = subprocess.run([*command, "--resume"], stdin=subprocess.DEVNULL, capture_output=True, timeout=100)
        unbroken = svmstruct.learn(TRAIN, "chain", C=30, qp=qp, one_slack=True)
        assert resumed.returncode == 0 and np.array_equal(svmstruct.load("model", "wait.py").w, unbroken.w)


SLOW_DECODER = """
import sys, time, svmstruct

calls = []

@svmstruct.hookimpl
def read_examples():
    return [(["even" if number % 2 == 0 else "odd"], number % 2) for number in range(300)]

@svmstruct.hookimpl
def parts(x):
    return {"class": svmstruct.Parts([x], 2)}

@svmstruct.hookimpl
def chosen(y):
    return {"class": [y]}

@svmstruct.hookimpl
def decode(scores):
    calls.append(None)
    if len(calls) > 100:  # in the first pass
        print("slow", file=sys.stderr, flush=True)
        time.sleep(0.1)
    return int(scores["class"].argmax())
"""


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_sigterm_keeps_the_model_of_a_plugin_of_parts_whose_pass_is_abandoned(cli, write):
    plugin = write("slow.py", SLOW_DECODER)
    command = [
        sys.executable,
        "-m",
        "svmstruct",
        "learn",
        "--plugin",
        plugin,
        "-c",
        "9",
        "--qp",
        "block",
        TRAIN,
        "model",
    ]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("slow"))
        process.terminate()
        _, err = process.communicate(timeout=100)
    assert process.returncode == 143 and "optimum is unknown" in err
    assert svmstruct.load("model", plugin).predict([["even"], ["odd"]]) == [0, 1]


@pytest.fixture
def signal_at(monkeypatch):
    """Send this process signals at the n-th report of a pass."""

    def arrange(count, *numbers):
        report, calls = svmstruct.Training.report, itertools.count(1)

        def signalling(*arguments, **figures):
            report(*arguments, **figures)
            for number in numbers if next(calls) == count else ():
                signal.raise_signal(number)

        monkeypatch.setattr(svmstruct.Training, "report", signalling)

    return arrange


def test_a_second_signal_aborts_with_its_own_status(signal_at, write):
    signal_at(1, signal.SIGINT, signal.SIGTERM)
    model = write("model", "old")
    assert main(["learn", "--plugin", "chain", "--qp", "block", str(TRAIN), str(model)]) == 143
    assert model.read_text() == "old"


def test_tune_keeps_the_best_setting_so_far(signal_at, cli, tmp_path):
    flags = ["tune", "--plugin", "multiclass", "--qp", "block", "--grid", "C=1,2,3", "--json", DATA / "fruit.csv"]
    signal_at(1, signal.SIGINT)
    result = cli(*flags, "model", "--dev", DATA / "fruit.csv", status=130)
    assert result.json["best"] == {"C": 1} and "after 1 of 3 settings" in result.err
    assert svmstruct.load("model").summary.C == 1
    signal_at(1, signal.SIGINT)
    assert cli(*flags, "other", "--folds", 2, status=130).message == "interrupted"
    assert not (tmp_path / "other").exists()


def test_a_drop_in_command_saves_its_model_on_a_signal(signal_at, write, tmp_path):
    signal_at(1, signal.SIGTERM)
    train = write("train", "1 1:1\n2 2:1\n2 1:1 2:1\n3 1:2\n")
    assert multiclass_learn(["-c", "1000", "-e", "1e-9", str(train), str(tmp_path / "model")]) == 143
    assert svmstruct.load(tmp_path / "model").describe()["labels"] == ["1", "2", "3"]


def test_a_drop_in_command_saves_its_model_when_the_last_pass_is_abandoned(signal_at, write, tmp_path, monkeypatch):
    signal_at(1, signal.SIGTERM)
    monkeypatch.setattr("svmstruct.training.deadline.GRACE_SECONDS", 0.0)
    train = write("train", "1 1:1\n2 2:1\n2 1:1 2:1\n3 1:2\n")
    assert multiclass_learn(["-c", "1000", "-e", "1e-9", "-w", "0", str(train), str(tmp_path / "model")]) == 143
    assert svmstruct.load(tmp_path / "model").w.any()


def test_ctrl_c_inside_osqp_is_not_swallowed(monkeypatch):
    import osqp

    solve = osqp.OSQP.solve

    def interrupted(*arguments, **options):
        result = solve(*arguments, **options)
        result.info.status_val = 10
        return result

    monkeypatch.setattr(osqp.OSQP, "solve", interrupted)
    with pytest.raises(KeyboardInterrupt):
        svmstruct.learn(class_problem(), "multiclass", qp="osqp")


def test_a_time_limit_gives_a_model_and_its_gap(cli):
    result = cli(
        "learn", "--plugin", "chain", "--qp", "block", "-e", 1e-9, "--time-limit", 1e-6, "--json", TRAIN, "model"
    )
    assert not result.json["converged"] and result.json["gap"] > 0 and "the time limit" in result.err


@pytest.mark.parametrize(
    ("output", "message"),
    [("no/folder/model", "cannot be written"), (".", "cannot be written"), ("train", "would overwrite")],
)
def test_a_bad_output_is_found_before_training(cli, write, output, message):
    result = cli("learn", "--plugin", "chain", write("train", TRAIN.read_bytes()), output, status=1)
    assert message in result.err and "pass" not in result.err


def test_code_and_redirected_input_are_not_overwritten(cli, write):
    code = write("extra.py", "def f(tokens, i): return []")
    flags = ["--plugin", "tagger", "--feature-function", "extra.py:f", DATA / "wortarten.train.conll"]
    assert "would overwrite" in cli("learn", *flags, code, status=1).message
    with write("train", TRAIN.read_bytes()).open() as train:
        command = [sys.executable, "-m", "svmstruct", "learn", "--plugin", "chain", "-", "train"]
        done = subprocess.run(command, stdin=train, capture_output=True, text=True)
    assert done.returncode == 1 and "would overwrite" in done.stderr


def test_a_changed_side_file_is_not_resumed(write, tmp_path):
    saving = {"checkpoint": tmp_path / "checkpoint", "resume": True, "qp": "block", "C": 50, "max_passes": 2}
    matrix = "a b c\na 0 {0} 1\nb 1 0 1\nc 1 1 0\n"
    svmstruct.learn(class_problem(), "multiclass", costs=write("costs", matrix.format(5)), **saving)
    with pytest.raises(svmstruct.InputError, match="other data"):
        svmstruct.learn(class_problem(), "multiclass", costs=write("costs", matrix.format(1)), **saving)


def test_training_outlasts_a_checkpoint_that_cannot_be_written(tmp_path, monkeypatch, notices):
    monkeypatch.setattr(os, "fsync", lambda _: os.close(-1))
    model = svmstruct.learn(TRAIN, "chain", qp="block", checkpoint=tmp_path / "checkpoint")
    assert model.summary.converged and "training goes on" in notices.text


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_worker_processes_leave_signals_to_the_coordinator():
    signalled = set()

    def terminate_workers(progress):
        for worker in multiprocessing.active_children():
            if "Loky" in worker.name:
                os.kill(worker.pid, signal.SIGTERM)
                signalled.add(worker.pid)

    named = plugin(psi=class_psi, outputs=lambda: "abc")
    assert svmstruct.learn(class_problem(), named, jobs=2, qp="block", callback=terminate_workers).summary.converged
    assert signalled


def test_a_full_disk_leaves_the_old_model(cli, write, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(zipfile.ZipFile, "writestr", full)
    assert (
        "No space left"
        in cli("learn", "--plugin", "chain", "--qp", "block", TRAIN, write("model", "old"), status=1).message
    )
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_convergence_plot(cli, tmp_path, monkeypatch):
    cli("learn", "--plugin", "chain", "--qp", "block", "--plot", "plot.svg", TRAIN, "model")
    assert "proven gap" in (tmp_path / "plot.svg").read_text(encoding="utf-8")
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert (
        "pip install 'svmstruct[plots]'"
        in cli("learn", "--plugin", "chain", "--plot", "plot.png", TRAIN, "model", status=2).err
    )
