"""Worker processes that die, hang or get a terminal's signals."""

import multiprocessing
import os
import signal
from pathlib import Path

import numpy as np
import pytest

import svmstruct
from helpers.plugins import dense_psi, plugin
from helpers.reference import class_problem
from svmstruct.api.configuration import Run
from svmstruct.api.session import new_shard
from svmstruct.structure.shard import Shard
from svmstruct.structure.vectors import Space
from svmstruct.workers.processes import Processes

pytestmark = pytest.mark.skipif(os.name != "posix", reason="these are POSIX signals")
EXAMPLES, OPTIONS = class_problem(count=30), {"C": 50, "epsilon": 1e-9, "qp": "block", "max_passes": 4}


@pytest.fixture
def others():
    """The child processes that earlier tests have left."""
    return set(multiprocessing.active_children())


def troubled(flag, trouble):
    """A plugin whose searches call `trouble` once the file `flag` exists."""

    def outputs():
        if Path(flag).exists():
            trouble()
        return "abc"

    return plugin(psi=dense_psi, outputs=outputs)


def test_a_death_keeps_the_passes_so_far(tmp_path, notices, others):
    flag = tmp_path / "flag"
    dying = troubled(flag, lambda: os.kill(os.getpid(), signal.SIGKILL))
    model = svmstruct.learn(EXAMPLES, dying, jobs=2, callback=lambda _: flag.touch(), **OPTIONS)
    assert model.w.any() and not model.summary.converged and not model.summary.certified
    assert "death of a worker process (signal 9" in model.summary.stopped_by
    assert model.summary.stopped_by in notices.text and not set(multiprocessing.active_children()) - others


def test_a_death_before_any_answer_is_an_error(tmp_path):
    coordinator = os.getpid()
    dying = troubled(tmp_path, lambda: os.getpid() == coordinator or os._exit(7))
    with pytest.raises(svmstruct.TrainingError, match=r"there is no model.*exit status 7"):
        svmstruct.learn(EXAMPLES, dying, jobs=2, **OPTIONS)


def test_processes_outlive_signals_and_can_be_abandoned(tmp_path, others):
    run = Run(troubled(tmp_path / "flag", signal.pause), None)
    shard = new_shard(run.hooks, EXAMPLES, run.resolve({}))
    workers = Processes(shard, Space(shard.structure.size), 2)
    w, parts = np.ones(shard.structure.size), workers.split(np.arange(30))

    def ask(task):
        return workers.map(task, w, parts, search="predict")

    def overdue(count):
        raise svmstruct.CutShort("the time limit")

    try:
        before = ask(Shard.predictions)
        for process in (child.process for child in workers._processes.values()):
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                os.kill(process.pid, number)
        assert ask(Shard.predictions) == before
        (tmp_path / "flag").touch()
        shard.before_search = overdue
        with pytest.raises(svmstruct.CutShort):
            ask(Shard.predictions)
        assert not set(multiprocessing.active_children()) - others
    finally:
        workers.close()
