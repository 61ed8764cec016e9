"""Dask, on a cluster of our own on loopback."""

import os
import signal

import pytest

import svmstruct
from helpers.plugins import SOUND
from helpers.reference import DATA, chain_problem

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


def test_a_local_cluster_is_started_and_stopped():
    model = svmstruct.learn(DATA / "namen.train.conll", "ner", cluster="local", jobs=1, qp="block")
    assert model.summary.converged and model.summary.shards == 1
