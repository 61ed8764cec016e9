"""Dask, on a cluster of our own on loopback."""

import multiprocessing
import os
import signal

import pytest

import svmstruct
from helpers.plugins import SOUND
from helpers.reference import DATA, chain_problem
from svmstruct.workers import cluster as clusters

distributed = pytest.importorskip("distributed")
SVM, CRF = {"C": 20, "epsilon": 1e-4, "qp": "block"}, {"learner": "crf", "l2": 1, "tolerance": 1e-6}


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("options", [SVM, CRF])
@pytest.mark.parametrize("victim", [False, True], ids=["unharmed", "killed"])
def test_two_workers_reach_the_same_optimum(client, options, victim):
    client.wait_for_workers(2)
    workers, examples = client.run(os.getpid), chain_problem(count=30)

    def kill(progress):
        if victim and progress.iteration == 2:
            os.kill(min(workers.values()), signal.SIGKILL)

    summary = svmstruct.learn(examples, "chain", cluster=client, callback=kill, **options).summary
    assert summary.converged and summary.shards == 2 and summary.bytes_in_per_pass > 0
    assert summary.primal == pytest.approx(svmstruct.learn(examples, "chain", **options).summary.primal, rel=2e-4)


def test_a_plugin_file_by_address(client, cli, write):
    path = write("mine.py", SOUND)
    alone, shared = (
        cli("learn", "--plugin", path, "-c", 5, "-e", 1e-5, "--qp", "block", "--json", *flags, path, "model").json[
            "primal"
        ]
        for flags in ([], ["--cluster", client.scheduler.address])
    )
    assert shared == pytest.approx(alone, rel=1e-4)
    write("mine.py", SOUND.replace("return sum(a != b", "return 1 / 0 * sum(a != b"))
    assert "1 / 0" in cli("learn", "--plugin", path, "--cluster", client.scheduler.address, path, "model", status=1).err


def test_a_local_cluster_ignores_ctrl_c_and_is_stopped(notices):
    others = set(multiprocessing.active_children())

    def interrupt(progress):
        (worker,) = set(multiprocessing.active_children()) - others
        os.kill(worker.pid, signal.SIGINT)
        pids.add(worker.pid)

    pids = set()
    model = svmstruct.learn(DATA / "namen.train.conll", "ner", cluster="local", jobs=1, qp="block", callback=interrupt)
    assert model.summary.converged and model.summary.shards == 1 and len(pids) == 1 and "again" not in notices.text
    assert set(multiprocessing.active_children()) <= others


@pytest.fixture
def threaded():
    """One worker with two threads, in this process."""
    shape = {"n_workers": 1, "threads_per_worker": 2, "processes": False, "protocol": "tcp://"}
    with (
        distributed.LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **shape) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize("loss", ["workers", "scheduler"])
def test_a_lost_cluster_keeps_the_passes_so_far(threaded, monkeypatch, loss):
    monkeypatch.setattr(clusters, "_NEXT_WORKER_SECONDS", 0)

    def lose(progress):
        if progress.iteration == 2 and loss == "workers":
            threaded.cluster.scale(0), threaded.sync(threaded.cluster._correct_state)
        elif progress.iteration == 2:
            threaded.close()

    model = svmstruct.learn(chain_problem(count=30), "chain", cluster=threaded, callback=lose, **SVM)
    assert model.w.any() and not model.summary.converged and f"Dask {loss}" in model.summary.stopped_by


def test_a_worker_that_comes_after_all_were_lost_takes_over(threaded):
    def replace(progress):
        if progress.iteration == 2:
            for count in (0, 1):
                threaded.cluster.scale(count), threaded.sync(threaded.cluster._correct_state)

    assert svmstruct.learn(
        chain_problem(count=30), "chain", cluster=threaded, callback=replace, **SVM
    ).summary.converged
