"""Hooks that must agree with others: expectations with log Z, batch hooks with simple ones, saved state with live."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct.io.plain_data import decode, encode
from svmstruct.structure.searches import Structure, oracle_sources
from svmstruct.structure.shard import Shard
from svmstruct.structure.vectors import dot
from svmstruct.testing.report import Failure, shown
from svmstruct.testing.trial import Search, Trial, beats, close
from svmstruct.testing.weights import moved

_STEP = 1e-4


def expectations(trial: Trial, w: Any, direction: Any) -> Iterator[Failure]:
    structure, x = trial.structure, trial.x
    log_z, expected = structure.expectation(w, x)
    known = float(np.logaddexp.reduce([dot(w, one.psi) for one in trial.known]))
    if not np.isfinite(log_z) or beats(known, log_z) or (trial.complete and beats(log_z, known)):
        yield trial.failure("expectation", f"log Z is {log_z:.8g}, but the known outputs sum to {known:.8g}")
    if not close(quick := structure.log_partition(w, x), log_z):
        yield trial.failure("log_partition", f"it gives {quick:.8g}, but expectation gives {log_z:.8g}")
    above, below = (structure.expectation(moved(w, direction, step), x)[0] for step in (_STEP, -_STEP))
    slope, claimed = (above - below) / (2 * _STEP), dot(direction, expected)
    if not abs(slope - claimed) <= 1e-4 * (1 + abs(slope)):
        problem = f"along a random direction log Z has the slope {slope:.6g}, but the expected Ψ gives {claimed:.6g}"
        yield trial.failure("expectation", problem)


def batches(trials: Sequence[Trial], w: Any, with_sums: bool) -> Iterator[Failure]:
    structure = trials[0].structure
    hooks, shard = structure.hooks, Shard(structure, [(trial.x, trial.y) for trial in trials])
    backwards = np.arange(len(trials))[::-1].copy()  # so that a hook which ignores the indices is found out
    if hooks.has("predict_batch"):
        for trial, found in zip(trials, list(shard.predictions(w, backwards))[::-1], strict=True):
            yield from _same_worth(trial, "predict_batch", Search("predict"), w, found, structure.predict(w, trial.x))
    powers = (None, 1.0, 0.5, 0.0) if structure.hidden == "nothing" else (None,)
    for power in powers if hooks.has("most_violated_batch") else ():
        if hooks.topmost(*oracle_sources(hooks, power)):
            yield from _violations(trials, shard.violations(w, backwards, power), w, power)
    if hooks.has("impute_batch") and structure.hidden != "nothing":
        yield from _imputations(trials, shard, w)
    if with_sums and hooks.has("likelihood_batch") and hooks.topmost("expectation", "outputs"):
        for index, trial in enumerate(trials):
            yield from _likelihood(trial, shard, index, w)


def _same_worth(trial: Trial, hook: str, search: Search, w: Any, found: Any, simple: Any) -> Iterator[Failure]:
    floor = -np.inf if search.hook == "predict" else 0.0
    ours, theirs = (max(trial.worth(search, w, trial.candidate(output)), floor) for output in (found, simple))
    if not close(ours, theirs):
        details = {"batch": f"{shown(found)}  [{ours:.6g}]", "simple": f"{shown(simple)}  [{theirs:.6g}]"}
        yield trial.failure(hook, "it disagrees with the simple hook", **details)


def _violations(trials: Sequence[Trial], batch: Any, w: Any, power: float | None) -> Iterator[Failure]:
    hook, search = "most_violated_batch", Search("most_violated", power)
    margins = batch.differences.to_scipy(len(w)) @ w
    for k, trial in zip(range(len(trials) - 1, -1, -1), trials, strict=True):
        found = trial.y if batch.output(k) is None else batch.output(k)
        yield from _same_worth(trial, hook, search, w, found, trial.structure.most_violated(w, trial.x, trial.y, power))
        own = trial.candidate(found)
        if not close(batch.losses[k], own.loss) or not close(margins[k], dot(w, trial.known[0].psi) - dot(w, own.psi)):
            yield trial.failure(hook, "its δΨ or Δ is not what psi and loss give", output=shown(found))


def _imputations(trials: Sequence[Trial], shard: Shard, w: Any) -> Iterator[Failure]:
    indices = np.arange(len(trials))
    batch: Any = shard.imputations(w, indices)
    margins = shard.parts.written_out(batch.differences, indices).to_scipy(len(w)) @ w
    for trial, margin in zip(trials, margins, strict=True):
        simple = trial.candidate(trial.structure.impute(w, trial.x, trial.y))
        if not close(margin, dot(w, trial.known[0].psi) - dot(w, simple.psi)):
            yield trial.failure("impute_batch", "its δΨ is not what impute and psi give", simple=shown(simple.output))


def _likelihood(trial: Trial, shard: Shard, index: int, w: Any) -> Iterator[Failure]:
    structure, indices = trial.structure, np.array([index])
    value, gradient = shard.likelihood(w, indices, np.full(len(shard.examples), 2.0))
    log_z, expected = structure.expectation(w, trial.x)
    gold = dot(w, trial.known[0].psi)
    if not close(value / 2, log_z - gold) or not close(float((gradient * w).sum()) / 2, dot(w, expected) - gold):
        yield trial.failure("likelihood_batch", "its value or gradient is not what expectation and psi give")
    support = structure.hooks.first("support_batch", state=structure.state, data=shard.data, indices=indices)
    if support is not None and not np.isin(np.flatnonzero(gradient), support).all():
        yield trial.failure("support_batch", "it leaves out positions that likelihood_batch touches")


def storage(trial: Trial, live: Structure, w: Any) -> Iterator[Failure]:
    arrays: list[Any] = []
    saved = decode(json.loads(json.dumps(encode(live.saved_state(), arrays))), arrays)
    loaded = Structure.of_saved(live.hooks, saved, live.options, live.size)
    if not all(close(loaded.score(w, trial.x, one.output), dot(w, one.psi)) for one in trial.known[:10]):
        hook = "load_state" if live.hooks.has("load_state") else "psi"
        yield trial.failure(hook, "Ψ is different once the state has been saved and loaded")
