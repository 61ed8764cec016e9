"""Dask, on a cluster of our own on loopback."""

import multiprocessing
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import svmstruct
from helpers import data_sets
from helpers.plugins import SOUND
from helpers.reference import DATA, chain_problem, class_problem
from helpers.shards import assert_encloses, dying_once, optimum_of
from svmstruct.workers.hosts import cluster as clusters

distributed = pytest.importorskip("distributed")
SVM, CRF = {"C": 20, "epsilon": 1e-2, "qp": "block"}, {"learner": "crf", "l2": 1, "tolerance": 1e-6}


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("options", [SVM, CRF, SVM | {"one_slack": True}, CRF | {"optimizer": "lbfgs"}], ids=str)
@pytest.mark.parametrize("features", [3, 20_000], ids=["every-host-merges", "each-merges-a-range"])
def test_the_model_does_not_depend_on_the_workers(client, options, features):
    examples, options = widened(chain_problem(count=30), features), options | {"shards": 4, "max_passes": 4}
    here, there = (svmstruct.learn(examples, "chain", cluster=where, **options) for where in (None, client))
    assert there.summary.shards == 4
    assert there.summary.bytes_with_main_process > 0
    assert np.array_equal(here.w, there.w)
    assert (here.summary.primal, here.summary.dual) == (there.summary.primal, there.summary.dual)


def widened(examples, width):
    """With rare features, so that there are this many."""
    random = np.random.default_rng(0)
    return [(sparse.hstack([x, sparse.random(len(x), width - 3, 0.05, random_state=random)]), y) for x, y in examples]


@pytest.mark.parametrize("options", [SVM, CRF], ids=str)
def test_a_worker_killed_in_mid_pass(client, options, tmp_path, notices):
    client.wait_for_workers(2)
    examples, flag = class_problem(count=16), tmp_path / "flag"
    options = options | {"shards": 4, "callback": lambda progress: progress.iteration == 2 and flag.touch()}
    summary = svmstruct.learn(examples, dying_once(flag), cluster=client, **options).summary
    assert "built again" in notices.text
    assert summary.certified
    assert_encloses(summary, optimum_of("python", examples, options))


def test_workers_read_files_and_bags(client, tmp_path):
    data = data_sets.ner(0, 40)
    paths = [data.write(tmp_path / str(first), data.examples[first::2]) for first in range(2)]
    here, there = (svmstruct.learn(paths, "ner", cluster=where, shards=3) for where in (None, client))
    assert np.array_equal(here.w, there.w)
    bag = pytest.importorskip("dask.bag").from_sequence(data.examples, npartitions=4)
    for given in (bag, client.persist(bag)):
        of_bag = svmstruct.learn(given, "ner", cluster=client, shards=3, C=here.summary.C)
        assert of_bag.summary.examples == 40
        assert of_bag.summary.primal == pytest.approx(here.summary.primal, rel=0.02)


def test_classify_on_a_cluster(client, cli, write):
    for name in "ab":
        write(f"{name}.conll", (DATA / "namen.test.conll").read_bytes())
    cli("learn", "--plugin", "ner", "--learner", "crf", DATA / "namen.train.conll", "model")
    command = ["classify", "--json", "--decode", "marginals", "--probabilities", "*.conll", "model"]
    here = cli(*command, "here.txt").json
    there = cli(*command, "there.txt", "--cluster", client.scheduler.address).json
    assert here == there
    assert Path("here.txt").read_bytes() == Path("there.txt").read_bytes()


def test_a_plugin_file_by_address(client, cli, write):
    path = write("mine.py", SOUND)
    alone, shared = (
        cli("learn", "--plugin", path, "-c", 5, "-e", 1e-3, "--qp", "block", "--json", *flags, path, "model").json[
            "primal"
        ]
        for flags in ([], ["--shards", 2, "--cluster", client.scheduler.address])
    )
    assert shared == pytest.approx(alone, abs=5e-3)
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
    assert model.summary.converged and model.summary.shards == 16 and len(pids) == 1 and "again" not in notices.text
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
        chain_problem(count=30), "chain", cluster=threaded, callback=replace, shards=3, **SVM
    ).summary.converged
