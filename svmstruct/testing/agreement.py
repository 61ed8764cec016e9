"""Hooks that must agree with others: expectations with log Z, blocks with single examples, saved state with live."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.io.plain_data import decode, encode
from svmstruct.structure.searches import Structure, oracle, oracle_sources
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
    if hooks.is_derived("predict"):
        for trial, found in zip(trials, list(shard.predictions(w, backwards))[::-1], strict=True):
            yield from _same_worth(trial, "predict", Search("predict"), w, found, structure.predict(w, trial.x))
    for power in (None, 1.0, 0.5, 0.0) if structure.hidden == "nothing" else (None,):
        if hooks.topmost(*oracle_sources(hooks, power)) and hooks.is_derived(source := oracle(hooks, power)):
            yield from _violations(trials, source, shard.violations(w, backwards, power), w, power)
    if with_sums and shard.sums_by_blocks and structure.hidden != "unknown":
        yield from _likelihood(trials, shard, backwards, w)


def _same_worth(trial: Trial, hook: str, search: Search, w: Any, found: Any, simple: Any) -> Iterator[Failure]:
    floor = -np.inf if search.hook == "predict" else 0.0
    ours, theirs = (max(trial.worth(search, w, trial.candidate(output)), floor) for output in (found, simple))
    if not close(ours, theirs):
        details = {"in a block": f"{shown(found)}  [{ours:.6g}]", "alone": f"{shown(simple)}  [{theirs:.6g}]"}
        yield trial.failure(hook, "its answer in a block differs from that for the example alone", **details)


def _violations(trials: Sequence[Trial], hook: str, batch: Any, w: Any, power: float | None) -> Iterator[Failure]:
    search = Search("most_violated", power)
    margins = batch.differences.to_scipy(len(w)) @ w
    for k, trial in zip(range(len(trials) - 1, -1, -1), trials, strict=True):
        found = trial.y if batch.output(k) is None else batch.output(k)
        yield from _same_worth(trial, hook, search, w, found, trial.structure.most_violated(w, trial.x, trial.y, power))
        own = trial.candidate(found)
        if not close(batch.losses[k], own.loss) or not close(margins[k], dot(w, trial.known[0].psi) - dot(w, own.psi)):
            yield trial.failure(hook, "what it says was chosen, or its Δ, does not fit its output", output=shown(found))


def _likelihood(trials: Sequence[Trial], shard: Shard, indices: Array, w: Any) -> Iterator[Failure]:
    value, gradient = shard.likelihood(w, indices, np.ones(len(trials)))
    alone = [(*trial.structure.expectation(w, trial.x), dot(w, trial.known[0].psi)) for trial in trials]
    has_same_value = close(value, sum(log_z - gold for log_z, _, gold in alone))
    if not has_same_value or not close((gradient * w).sum(), sum(dot(w, psi) - gold for _, psi, gold in alone)):
        yield trials[0].failure("expectation", "its answer for a block differs from those for the examples alone")


def storage(trial: Trial, live: Structure, w: Any) -> Iterator[Failure]:
    arrays: list[Any] = []
    saved = decode(json.loads(json.dumps(encode(live.saved_state(), arrays))), arrays)
    loaded = Structure.of_saved(live.hooks, saved, live.options, live.size)
    if not all(close(loaded.score(w, trial.x, one.output), dot(w, one.psi)) for one in trial.known[:10]):
        hook = "load_state" if live.hooks.has("load_state") else "psi"
        yield trial.failure(hook, "Ψ is different once the state has been saved and loaded")
