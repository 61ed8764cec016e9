"""Training in shards, in this process and in others of this machine."""

import logging
import os
import time

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import svmstruct
from helpers.plugins import dense_psi, plugin
from helpers.reference import chain_problem, class_problem
from helpers.shards import SHAPES, assert_encloses, dying_once, optimum_of
from svmstruct.workers.shards.consensus import Consensus, Features

SVM, CRF = {"C": 5, "epsilon": 1e-3}, {"learner": "crf", "l2": 1.0, "tolerance": 1e-4}
BOTH = pytest.mark.parametrize("options", [SVM, CRF], ids=["svm", "crf"])


@BOTH
@pytest.mark.parametrize("shards", [2, 5, 16])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_certificate_encloses_the_optimum(shape, shards, options):
    own, examples, *_ = SHAPES[shape]
    summary = svmstruct.learn(examples, own, shards=shards, **options).summary
    assert summary.shards == min(shards, len(examples))
    assert summary.certified
    assert summary.get("optimizer", summary.qp) in ("dual", "block")
    assert_encloses(summary, optimum_of(shape, examples, options))


WEIGHTS = {"weights": [0, 2, 1, 0.5, 1, 3, 0, 1, 1]}
VARIANTS = [SVM | {"slack_norm": 2}, SVM | {"rescaling": "slack"}, CRF | {"l1": 0.3}]
WITHOUT_SHARD_STEPS = [SVM | {"qp": "osqp"}, SVM | {"one_slack": True}, CRF | {"optimizer": "lbfgs"}]


@pytest.mark.parametrize("options", VARIANTS + WITHOUT_SHARD_STEPS, ids=str)
def test_other_objectives_and_solvers_with_example_weights(options):
    examples = SHAPES["chain"][1]
    model = svmstruct.learn(examples, "chain", shards=7, **options | WEIGHTS)
    assert model.summary.certified
    assert_encloses(model.summary, optimum_of("chain", examples, options | WEIGHTS))
    assert "l1" not in options or 0 < np.count_nonzero(model.w) < len(model.w)


def test_searches_come_back_in_the_order_asked():
    examples = [(x, ("?", *y[1:]) if number % 2 else y) for number, (x, y) in enumerate(chain_problem(count=12))]
    answers, indices = [], np.array([9, 2, 7, 1, 11, 3, 4])

    def train(training):
        w = np.random.default_rng(0).normal(size=training.size)
        imputed = training.oracle.imputations(w, indices).differences.to_dicts()
        answers.append((imputed, training.predictions(w, indices), round(training.mean_loss(w), 9)))
        return svmstruct.Fit(w, {"converged": None, "training_loss": 0})

    own = plugin(learners=lambda: [svmstruct.Learner("asking", train, imputes=True)])
    for count in (1, 3):
        svmstruct.learn(examples, ["chain", own], learner="asking", unknown_tag="?", shards=count)
    assert answers[0] == answers[1]
    assert svmstruct.learn(examples, "chain", unknown_tag="?", shards=3, **SVM).summary.converged


@settings(settings.get_profile("brief"))
@given(st.integers(0, 2**32), st.integers(1, 3), st.sampled_from([0.0, 0.4]))
def test_the_merge_follows_its_rule_whoever_owns_a_feature(seed, hosts, shrinkage):
    random = np.random.default_rng(seed)
    bounds = np.cumsum([0, *random.integers(0, 12, 100)])
    feature_of = np.repeat(np.arange(100), np.diff(bounds))
    features, owners = Features(bounds, hosts), [Consensus(shrinkage) for _ in range(hosts)]
    for place, owner in enumerate(owners):
        owner.lay_out(features, place)
    w, u = np.zeros((2, bounds[-1]))
    for _ in range(4):
        steps = random.normal(size=(3, len(w))) * (random.random((3, 100)) < 0.3)[:, feature_of]
        changes = [features.take_back(np.arange(100), owners[0].w + step, owners[0].w) for step in steps]
        for merged in [owner.merge([own[place] for own in changes]) for place, owner in enumerate(owners)]:
            for owner in owners:
                features.write(merged, owner.w)
        counts, u = np.count_nonzero(steps, axis=0), u + steps.sum(axis=0)
        pulled = counts * w + u + steps.sum(axis=0)
        w = np.sign(pulled) * np.maximum(np.abs(pulled) - shrinkage, 0) / (1 + counts)
        assert owners[-1].w == pytest.approx(w)
    shrunk = np.sign(u) * np.maximum(np.abs(u) - shrinkage, 0)
    squares = sum(owner.squares().sum(axis=0) for owner in owners)
    assert squares == pytest.approx([shrunk @ shrunk, (w - shrunk) @ (w - shrunk)])


@BOTH
@pytest.mark.parametrize("shape", ["chain", "names"])
def test_threads_and_processes_give_the_same_model(shape, options):
    own, examples, *_ = SHAPES[shape]
    one, two = (svmstruct.learn(examples, own, shards=3, jobs=jobs, **options) for jobs in (1, 2))
    assert np.array_equal(one._vector, two._vector)
    assert (one.summary.primal, one.summary.dual) == (two.summary.primal, two.summary.dual)


@BOTH
@pytest.mark.parametrize("shape", ["chain", "names"])
def test_a_resumed_run_ends_as_an_unbroken_one(shape, options, tmp_path):
    (own, examples, *_), options = SHAPES[shape], options | {"checkpoint": tmp_path / "checkpoint"}
    whole = svmstruct.learn(examples, own, shards=3, **options)
    svmstruct.learn(examples, own, shards=3, max_passes=3, **options)
    resumed = svmstruct.learn(examples, own, resume=True, **options)
    assert resumed.summary.shards == 3
    assert resumed.summary.iterations == whole.summary.iterations > 3
    assert resumed._vector == pytest.approx(whole._vector, abs=1e-9)
    with pytest.raises(svmstruct.InputError, match="from a run with --shards 3"):
        svmstruct.learn(examples, own, resume=True, shards=2, **options)


@pytest.mark.skipif(os.name != "posix", reason="this kills a process by a POSIX signal")
@BOTH
@pytest.mark.parametrize("has_checkpoint", [False, True])
def test_a_lost_shard_is_built_again(options, has_checkpoint, tmp_path, notices):
    examples, flag = class_problem(), tmp_path / "flag"
    saving = {"checkpoint": tmp_path / "checkpoint", "checkpoint_every": 0} if has_checkpoint else {}
    duals = []

    def note(progress):
        duals.append(progress.figures["dual"])
        if progress.iteration == 3:
            flag.touch()

    summary = svmstruct.learn(examples, dying_once(flag), shards=4, jobs=2, callback=note, **options, **saving).summary
    optimum = optimum_of("python", examples, options)
    assert "a worker process died" in notices.text
    assert summary.certified
    assert max(duals) <= optimum + 1e-6 <= summary.primal + 2e-6


@pytest.mark.skipif(os.name != "posix", reason="this kills a process by a POSIX signal")
def test_five_failures_end_the_run_with_its_model(tmp_path, monkeypatch):
    monkeypatch.setattr("svmstruct.workers.shards.placement._MOST_FAILURES", 2)
    flag = tmp_path / "flag"
    model = svmstruct.learn(class_problem(), dying_once(flag), shards=2, jobs=2, callback=lambda _: flag.touch(), **SVM)
    assert model.w.any()
    assert "2 failures of workers" in model.summary.stopped_by


@BOTH
def test_the_time_limit_keeps_the_steps_of_an_unfinished_pass(options, monkeypatch):
    monkeypatch.setattr("svmstruct.training.deadline.GRACE_SECONDS", 0.3)
    slow = plugin(psi=dense_psi, outputs=lambda: time.sleep(0.01) or "abc")
    svmstruct.learn(class_problem(count=4), slow, shards=2, max_passes=1, **options)  # which compiles
    examples = class_problem(count=300 if options is SVM else 60)
    model = svmstruct.learn(examples, slow, shards=4, time_limit=0.8, **options)
    assert model.summary.stopped_by == "the time limit"
    assert model.w.any()


def test_a_stalled_gap_brings_more_merges():
    seen = []

    def train(training):
        for gap in [8, 4, 5, 5, 4, 6, 3]:
            training.shards.note_gap(gap)
            seen.append(training.shards.merges)
        return svmstruct.Fit(np.zeros(training.size), {})

    own = plugin(learners=lambda: [svmstruct.Learner("watching", train)])
    svmstruct.learn(class_problem(count=60), ["multiclass", own], learner="watching", shards=2)
    assert seen == [8, 8, 8, 8, 8, 16, 16]


def test_an_inexact_search_may_leave_a_few_stragglers():
    """Waiting for a pass without any new row takes several times as long."""
    examples = chain_problem(count=2000, features=10, tags="abcdef", longest=12)
    alone, shared = (svmstruct.learn(examples, "chain", order=2, beam=2, shards=count).summary for count in (1, 4))
    assert shared.converged
    assert shared.iterations < 2 * alone.iterations
    assert shared.primal == pytest.approx(alone.primal, rel=0.01)


def test_the_shards_can_follow_a_run_whose_rows_were_in_the_main_process():
    examples, grid = SHAPES["chain"][1], {"qp": ["osqp", "block"]}
    tuned = svmstruct.tune(examples, "chain", shards=2, dev=examples, grid=grid, **SVM)
    assert [row["qp"] for row in tuned.rows] == grid["qp"]
    assert_encloses(tuned.model.summary, optimum_of("chain", examples, SVM))


def test_an_error_names_the_example_in_the_whole_set():
    examples = class_problem()
    failing = plugin(psi=dense_psi, outputs=lambda x: 1 / 0 if x[0] == examples[7][0][0] else "abc")
    with pytest.raises(svmstruct.PluginError, match=r"ZeroDivisionError.*\(example 8\)"):
        svmstruct.learn(examples, failing, shards=3, **SVM)


def test_working_sets_warm_starts_and_development_data(caplog):
    caplog.set_level(logging.ERROR, "svmstruct")
    examples = chain_problem(count=12)
    first = svmstruct.learn(examples, "chain", shards=3, keep_working_sets=True, **SVM)
    for (_, y), own in zip(examples, first.working_sets, strict=True):
        assert all(len(output) == len(y) for output in own.outputs)
    assert sum(len(own.outputs) for own in first.working_sets) == first.summary.rows
    again = svmstruct.learn(examples, "chain", shards=3, warm_start=first, **SVM)
    assert again.summary.certified
    assert svmstruct.learn(examples, "chain", shards=3, dev=examples, **SVM).summary.development_accuracy > 0.5
    assert svmstruct.tune(examples, "chain", shards=2, dev=examples, grid={"C": [1, 3]}).model.summary.shards == 2
