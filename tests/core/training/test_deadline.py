"""Training that is cut short ends soon, with a model and a true account of it. Searches move a pretended clock."""

import signal

import numpy as np
import pytest

import svmstruct
from helpers.plugins import plugin
from svmstruct.base import clock, interruption
from svmstruct.training.deadline import GRACE_SECONDS
from svmstruct.workers.threads import Threads

POINTS = [(x, 1 if x[0] + x[1] ** 2 > 1 else -1) for x in np.random.default_rng(0).normal(size=(100, 4))]
STEP = 1 / 8


@pytest.fixture
def slow(monkeypatch):
    """A plugin whose searches take STEP seconds each. It records the times at which they end."""
    times = [0.0]
    monkeypatch.setattr(clock, "now", lambda: times[-1])

    def outputs():
        times.append(times[-1] + STEP)
        return [-1, 1]

    made = plugin(psi=lambda x, y: x * y, outputs=outputs)
    made.times = times
    return made


def hinge_objective(w, c):
    return w @ w / 2 + c * np.mean([max(0, 1 - 2 * y * (w @ x)) for x, y in POINTS])


@pytest.mark.parametrize("limit", [5, 14, 30])
@pytest.mark.parametrize(
    "options", [{"qp": "block"}, {"qp": "osqp"}, {"qp": "interior"}, {"qp": "block", "checkpoint": "state"}]
)
def test_the_time_limit_bounds_the_searches(slow, notices, monkeypatch, tmp_path, options, limit):
    monkeypatch.chdir(tmp_path)
    model = svmstruct.learn(POINTS, slow, C=5, epsilon=1e-9, time_limit=limit, **options)
    summary = model.summary
    assert slow.times[-1] <= limit + GRACE_SECONDS + STEP
    assert model.w.any() and summary.training_loss is None and "stopping at the time limit" in notices.text
    assert not summary.certified
    if summary.gap is not None:
        assert summary.primal == pytest.approx(hinge_objective(model.w, 5))
    else:
        assert not summary.converged and "optimum is unknown" in notices.text
    assert summary.dual <= hinge_objective(model.w, 5) + 1e-9


def test_choosing_c_leaves_time_to_learn(slow):
    model = svmstruct.learn(POINTS, slow, qp="block", time_limit=len(POINTS) * STEP * 0.7)
    assert model.w.any()


def test_a_signal_bounds_them_too(slow, capfd):
    def interrupt(progress):
        signal.raise_signal(signal.SIGINT)
        assert "stopping on Ctrl-C" in capfd.readouterr().err

    with interruption.handled():
        model = svmstruct.learn(POINTS, slow, C=5, qp="block", callback=interrupt)
    assert slow.times[-1] <= len(POINTS) * STEP + GRACE_SECONDS + STEP
    assert model.summary.stopped_by == "Ctrl-C" and model.w.any()


def test_an_abandoned_pass_resumes_as_the_unbroken_run(slow, tmp_path):
    options = {"C": 50, "qp": "block", "checkpoint": tmp_path / "state", "resume": True}
    assert not svmstruct.learn(POINTS, slow, time_limit=30, **options).summary.converged
    resumed = svmstruct.learn(POINTS, slow, **options)
    assert np.array_equal(resumed.w, svmstruct.learn(POINTS, slow, C=50, qp="block").w)


def test_a_learner_that_does_not_catch_it_keeps_its_last_report(slow):
    def train(training):
        w = np.zeros(training.size)
        for passes in range(1, 10):
            w += 1
            training.mean_loss(w)
            training.report(passes, w)

    learners = plugin(learners=lambda: [svmstruct.Learner("counting", train)])
    for limit, passes in [(1, 1), (30, 2)]:
        model = svmstruct.learn(POINTS, [slow, learners], learner="counting", time_limit=limit)
        assert model.w.tolist() == [passes] * 4 and model.summary.stopped_by == "the time limit"


@pytest.mark.parametrize("options", [{"qp": "block"}, {"qp": "block", "one_slack": True, "C": 1}, {"learner": "crf"}])
def test_workers_may_be_lost_at_any_moment(slow, monkeypatch, notices, options):
    real_map, calls, fails_at = Threads.map, [], None

    def failing(*arguments, **named):
        calls.append(None)
        if len(calls) == fails_at:
            raise svmstruct.CutShort("a lost worker")
        return real_map(*arguments, **named)

    monkeypatch.setattr(Threads, "map", failing)
    whole = svmstruct.learn(POINTS[:40], slow, **options).summary
    count = len(calls)
    for fails_at in sorted({1, 2, 3, count // 2, *range(max(count - 5, 1), count + 1)}):
        calls.clear()
        notices.clear()
        model = svmstruct.learn(POINTS[:40], slow, **options)
        assert len(calls) == fails_at and model.summary.keys() == whole.keys()
        assert model.summary.converged or "ended by a lost worker" in notices.text
        assert model.w.any() or "every weight is still 0" in notices.text
