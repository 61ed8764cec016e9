"""Running all the checks on a plugin."""

from __future__ import annotations

import contextlib
import math
import pickle
import traceback
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct.api.configuration import Run
from svmstruct.api.session import new_shard
from svmstruct.base.arrays import Example
from svmstruct.base.errors import blaming
from svmstruct.base.options import resolve_options
from svmstruct.io.decoding import reading_as
from svmstruct.loading.plugins import PluginSpec
from svmstruct.structure.dependencies import HOOK_ARGUMENTS
from svmstruct.structure.examples import training_set
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.parts.searches import DECODERS, MARGINALS
from svmstruct.structure.searches import Structure
from svmstruct.structure.vectors import Entries
from svmstruct.testing import agreement
from svmstruct.testing.parts import PartsTrial
from svmstruct.testing.report import Failure, Report
from svmstruct.testing.trial import Candidate, Search, Trial, searches
from svmstruct.testing.watch import WatchedHooks
from svmstruct.testing.weights import coordinates, random_weights, restricted

# Typical scores, by round: the loss decides at the small ones, and the weights at the large ones.
_SCALES = (1, 0.1, 10, 0.5, 3, 100, 0.01, 1, 30, 2, 5, 0.3)
_DERIVED_FROM = {
    **dict.fromkeys(["predict", "impute"], DECODERS),
    **dict.fromkeys(["most_violated", "most_violated_slack"], ("oracle_batch", *DECODERS)),
    **dict.fromkeys(["expectation", "log_partition"], MARGINALS),
    "k_best": ("k_best_batch", "arcs"),
}


def check(plugin: PluginSpec, data: Any, *, examples: int = 20, rounds: int = 12, **options: Any) -> Report:
    """Test a plugin's hooks on some of its data, with seeded random weights. Absent hooks are skipped.

    `data` is a file or (x, y) pairs, and `options` are the plugin's own and `seed`.
    """
    run, report = Run(plugin), Report()
    resolved = resolve_options(run.declared_options(), options)
    if not run.hooks.has("psi"):
        raise run.hooks.missing("checking", "psi", "parts")
    kit = None
    try:
        with blaming(data), reading_as(resolved.encoding, data):
            pairs, _ = training_set(run.hooks, data, resolved)
            kit = _Kit(new_shard(run.hooks, pairs, resolved).structure, report)
            kit.run(pairs, examples, rounds)
    except HookFailure as error:
        cause = error.__cause__
        details = {"at": traceback.format_tb(cause.__traceback__)[-1].strip()} if cause else {}
        trial = kit.current if kit else None
        report.add(
            trial.failure(error.hook, error.args[0], **details)
            if trial
            else Failure(error.hook, str(error), None, details)
        )
    report.checked = [hook for hook in HOOK_ARGUMENTS if kit and kit.hooks.calls[hook]]
    return report


def _size(example: Example) -> int:
    with contextlib.suppress(TypeError):
        return len(example[0]) * 1000 + len(str(example[1]))
    with contextlib.suppress(pickle.PicklingError, TypeError, AttributeError):
        return len(pickle.dumps(example))
    return 0


def _sample(examples: Sequence[Example], count: int) -> list[int]:
    """From small to large, so that the first failure is the smallest. The largest, up to half, are left out."""
    order = sorted(range(len(examples)), key=lambda index: _size(examples[index]))
    typical = _size(examples[order[len(order) // 2]])
    order = [index for index in order[: max(count, len(order) // 2)] if _size(examples[index]) <= 3 * typical]
    return list(dict.fromkeys(order[round(place)] for place in np.linspace(0, len(order) - 1, count)))


class _Kit:
    def __init__(self, live: Structure, report: Report) -> None:
        self._live, self._report, self.hooks = live, report, WatchedHooks(live)
        self._structure = Structure(self.hooks, live.state, live.options, live.size)
        self.current: Trial | None = None
        self._is_inexact = live.inexact

    def _each(self, trials: Iterable[Trial]) -> Iterator[Trial]:
        for self.current in trials:
            yield self.current
        self.current = None

    def _note(self, failures: Iterable[Failure]) -> None:
        for failure in failures:
            if self.hooks.is_derived(failure.hook):
                failure = failure._replace(
                    hook=self.hooks.topmost(*_DERIVED_FROM.get(failure.hook, ())) or failure.hook
                )
            self._report.add(failure)

    def run(self, examples: Sequence[Example], count: int, rounds: int) -> None:
        trials = [Trial(self._structure, index + 1, *examples[index]) for index in _sample(examples, count)]
        self._report.examples = len(trials)
        for trial in self._each(trials):
            self._note(trial.begin())
        if self._report.failed:  # the searches cannot be judged by a Δ that is wrong
            return
        if self.hooks.derived.is_fitted:
            for trial in self._each(trials):
                of_parts = PartsTrial(trial)
                self._note(of_parts.failures(rounds))
                self._is_inexact |= of_parts.is_bounded  # the bounds have been tested
            if self._report.failed:  # all that is derived from a faulty hook would fail too
                return
        answers: list[tuple[Trial, Search, int, list[Candidate]]] = []
        is_bounded = self._is_inexact and not self._live.inexact  # a list of outputs has no bound to be tested
        asked = [search for search in searches(self._structure) if search.hook != "k_best" or not is_bounded]
        for round_number in range(rounds):
            w = self._weights(trials, round_number)
            for trial in self._each(trials):
                answers += [(trial, search, round_number, trial.ask(search, w)) for search in asked]
        for trial, search, _, found in answers:
            if search.hook == "impute":
                self._note(trial.judge_hiding(found[0]))
        if not self._report.failed:
            self._judge(trials, answers)
        if not self._report.failed:
            self._compare(trials)

    def _weights(self, trials: Sequence[Trial], round_number: int) -> Any:
        golds = [trial.known[0].psi for trial in trials]
        lengths = [math.hypot(*(one.values if isinstance(one, Entries) else one.values())) for one in golds]
        scale = _SCALES[round_number % len(_SCALES)] / (float(np.median(lengths)) or 1.0)
        names = [name for psi in golds for name in coordinates(psi)] if self._live.size is None else []
        return random_weights(self._live.size, names, f"{self._live.options.seed} {round_number}", scale)

    def _judge(self, trials: list[Trial], answers: list[tuple[Trial, Search, int, list[Candidate]]]) -> None:
        """Only now, when every search has added its outputs to those known."""
        used = {name for trial in trials for one in trial.known for name in coordinates(one.psi)}
        lost: list[tuple[Failure, bool]] = []
        w, w_round, within = None, -1, None
        for trial, search, round_number, found in answers:
            if round_number != w_round:
                w, w_round, within = self._weights(trials, round_number), round_number, None
            if failure := trial.judge(search, w, found):
                self.current, within = trial, restricted(w, used) if within is None else within
                lost.append((failure, trial.judge(search, within, trial.ask(search, within)) is None))
        self.current, place = None, {trial.number: rank for rank, trial in enumerate(trials)}
        lost.sort(key=lambda pair: place[pair[0].example or 0])
        if self._is_inexact:
            asked = [search.hook for _, search, _, _ in answers]
            beaten = [failure.hook for failure, _ in lost]
            self._report.beaten = {hook: beaten.count(hook) / asked.count(hook) for hook in asked}
        elif len(lost) > 2 and all(is_mended for _, is_mended in lost):
            failure = lost[0][0]
            problem = f"it omits a feature that {failure.hook} uses: the search is right only while that weight is 0"
            self._report.add(failure._replace(hook="psi", problem=problem))
        else:
            everywhere = {failure.hook for failure, _ in lost} >= {"predict", "most_violated"}
            hint = ", or scores outputs differently from psi" * everywhere
            self._note(failure._replace(problem=failure.problem + hint) for failure, _ in lost)

    def _compare(self, trials: list[Trial]) -> None:
        w, direction = self._weights(trials, 0), self._weights(trials, 7)
        if self.hooks.has("expectation") and not self._is_inexact and self._live.hidden != "unknown":
            for trial in self._each(trials):
                self._note(agreement.expectations(trial, w, direction))
        for weights in (w, self._weights(trials, 2)):
            self._note(agreement.batches(trials, weights, with_sums=not self._is_inexact))
        self._note(agreement.storage(trials[-1], self._live, w))
