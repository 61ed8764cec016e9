"""However training is stopped, with any bundled plugin and learner, it gives a model and a true account of it.

Time is pretended: it passes only where a search is announced.
"""

import signal

import numpy as np
import pytest

import svmstruct
from helpers.reference import DATA
from svmstruct.base import clock, interruption
from svmstruct.training.deadline import GRACE_SECONDS
from svmstruct.training.watched_workers import WatchedWorkers

FILES = {
    "multiclass": "filme.train.tsv",
    "taxonomy": "topics.train.tsv",
    "multilabel": "topics.train.tsv",
    "chain": "weather.train.dat",
    "tagger": "wortarten.train.conll",
    "ner": "namen.train.conll",
    "crfsuite": DATA.parents[1] / "tests/models/samples/attributes.txt",
    "pcfg": "toy.train.trees",
    "parser": "toy.train.trees",
    "graph": "clubs.train.jsonl",
    "ranking": "searches.train.dat",
}
# None of these converges within the passes that it is given here.
SVM = {"qp": "block", "C": 3000, "epsilon": 1e-30}
CRF = {"learner": "crf", "l2": 0.01, "tolerance": 1e-12}
RUNS = [(plugin, SVM) for plugin in FILES]
RUNS += [(plugin, CRF) for plugin in FILES if plugin not in ("parser", "ranking")]
RUNS += [
    (plugin, options)
    for plugin in ("chain", "multilabel")
    for options in (
        SVM | {"one_slack": True},
        SVM | {"qp": "interior"} if plugin == "chain" else SVM | {"slack_norm": 2},
        *(CRF | {"optimizer": name} for name in ("dual", "batch", "minibatch")),
    )
]
RUNS += [("chain", SVM | {"qp": "osqp"}), ("chain", CRF | {"optimizer": "sgd"})]
PASSES = 4


class Searches:
    """Counts the announcements, and at number `due` sends the `signal` and lets these `seconds` pass."""

    def __init__(self, monkeypatch):
        self.arrange(None)
        before_search = WatchedWorkers.before_search

        def announce(workers, examples):
            self.count += 1
            if self.count == self.due:
                if self.signal is not None:
                    signal.raise_signal(self.signal)
                self.now += self.seconds
            before_search(workers, examples)

        monkeypatch.setattr(WatchedWorkers, "before_search", announce)
        monkeypatch.setattr(clock, "now", lambda: self.now)

    def arrange(self, due, signal=None, seconds=0.0):
        self.count, self.now, self.due, self.signal, self.seconds = 0, 0.0, due, signal, seconds


@pytest.fixture
def searches(monkeypatch):
    return Searches(monkeypatch)


def assert_is_kept(model, stopped_by, path):
    summary = model.summary
    assert summary.stopped_by == stopped_by and not summary.converged and not summary.certified
    assert summary.gap is None or summary.gap == pytest.approx(summary.primal - summary.dual)
    assert stopped_by in str(model)
    model.save(path)
    assert model.w.any() and np.array_equal(svmstruct.load(path).w, model.w)


@pytest.mark.parametrize(("plugin", "options"), RUNS, ids=str)
def test_every_stop_keeps_the_model(plugin, options, searches, tmp_path):
    def learn(**more):
        with interruption.handled():
            return svmstruct.learn(DATA / FILES[plugin], plugin, jobs=1, **options, **more)

    counts = []
    limited = learn(max_passes=PASSES, callback=lambda _: counts.append(searches.count))
    assert_is_kept(limited, "the pass limit", tmp_path / "model")
    assert_is_kept(learn(callback=lambda progress: progress.iteration == 2), "the callback", tmp_path / "model")

    overdue, second_pass, third_pass = 2 * GRACE_SECONDS, *((counts[k] + counts[k + 1]) // 2 + 1 for k in (0, 1))
    for stopped_by, due, number, seconds in [
        ("the time limit", second_pass, None, 1.0),
        ("the time limit", third_pass, None, 1.0 + overdue),
        ("Ctrl-C", third_pass, signal.SIGINT, 0.0),
        ("SIGTERM", second_pass, signal.SIGTERM, overdue),
    ]:
        searches.arrange(due, number, seconds)
        assert_is_kept(learn(time_limit=1 if number is None else None), stopped_by, tmp_path / "model")


def test_an_interrupted_hard_margin_is_not_called_inseparable(tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 8))
    examples = list(zip(x, (x @ random.normal(size=(8, 3))).argmax(axis=1).tolist(), strict=True))
    model = svmstruct.learn(examples, "multiclass", hard_margin=True, qp="block", callback=lambda _: True)
    assert model.summary.gap is None
    assert_is_kept(model, "the callback", tmp_path / "model")


def test_a_stop_while_the_hidden_tags_are_first_guessed_keeps_what_was_learnt(searches, tmp_path):
    examples = [(["a", "b", "c"], ["A", "?", "C"]), (["b", "a"], ["B", "A"])] * 40
    searches.arrange(8, seconds=2 * GRACE_SECONDS)
    model = svmstruct.learn(examples, "tagger", unknown_tag="?", C=10, time_limit=1, jobs=1)
    assert_is_kept(model, "the time limit", tmp_path / "model")
