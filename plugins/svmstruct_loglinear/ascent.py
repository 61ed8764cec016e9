"""Gradient ascent on the log-likelihood: over all examples, over one, or over a few.

With a given learning rate, a step is that rate times the gradient. Otherwise each weight's step is scaled to the size
of its feature, and the rate is found by trial.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from svmstruct import TrainingError
from svmstruct.blocks import Array, borrowing_kernel
from svmstruct_loglinear.objective import Objective, Point
from svmstruct_loglinear.upgrade import began_with_plain_steps
from svmstruct_loglinear.vectors import dot

_SCHEDULES = {
    "constant": lambda epochs: 1.0,
    "inverse": lambda epochs: 1 / (1 + epochs / 2),
    "sqrt": lambda epochs: 1 / math.sqrt(1 + epochs),
}
_DEFAULT_BATCH = 32
_BAD_PASSES = 8
# An estimated rate falls by this factor when an epoch ends above the objective of w = 0.
_RETREAT = 4
# An epoch with fewer steps than this counts for less in the schedule, or the steps would shrink before they got far.
_STEPS_PER_EPOCH = 50


class _Watch:
    """Stops a run whose objective overflows, or stays above where it began."""

    def __init__(self, start: Point, rate: float) -> None:
        self._start, self._rate, self._bad_passes = start.value, rate, 0

    def check(self, point: Point, is_last: bool = False) -> None:
        if point.value > self._start * (1 + 1e-9):
            self._bad_passes += 1
        else:
            self._bad_passes = 0
        most_bad_passes = 1 if is_last else _BAD_PASSES
        if point.value == math.inf or self._bad_passes >= most_bad_passes:
            raise TrainingError(
                f"gradient ascent diverges: the objective went from {self._start:.6g} to {point.value:.6g}. "
                f"Try --learning-rate {self._rate / 10:.2g} or less, or --optimizer lbfgs, which needs no step size"
            )


def _takes_plain_steps(objective: Objective) -> bool:
    return objective.options.learning_rate is not None or began_with_plain_steps(objective.options)


def _scaling(objective: Objective) -> Array:
    """Each weight's share of the rate: the step that it would take if its feature had the usual size."""
    sizes = objective.scales.sizes
    if _takes_plain_steps(objective):
        return np.ones(len(sizes))
    return np.maximum((sizes.min(initial=math.inf) / sizes) ** 2, 1e-300)


def _proximal_step(objective: Objective, point: Point, rates: Array) -> Point:
    with np.errstate(all="ignore"):
        w = point.w - rates * point.gradient
        if objective.l1:
            w = np.sign(w) * np.maximum(np.abs(w) - rates * objective.l1, 0)
        return objective.at(w)


def batch(objective: Objective) -> None:
    """Without a given learning rate, each step's size is found by halving.

    Such a step starts ahead of w, the further the longer the `run` of steps that all went down (Nesterov 1983,
    restarted as by O'Donoghue and Candès 2015). Plain steps crawl on columns with offsets, whatever their scale.
    """
    options, origin = objective.options, objective.origin()
    rate, run, previous = 0.0, 0, np.zeros(len(origin.w))

    def restore(saved: list[Any]) -> None:
        nonlocal rate, run, previous
        rate, run, previous = float(saved[0]), int(saved[1]), np.array(saved[2], np.float64).reshape(len(previous))

    point, scaling = objective.start(origin, lambda: [rate, run, previous], restore), _scaling(objective)
    rate = rate or options.learning_rate or point.value / max(dot(point.steepest * scaling, point.steepest), 1e-300)
    watch, schedule = _Watch(point, rate), _SCHEDULES[options.schedule or "constant"]
    ahead = None
    while True:
        if ahead is None:
            ahead = objective.at(point.w + (run - 1) / (run + 2) * (point.w - previous)) if run > 1 else point
        trial = _proximal_step(objective, ahead, rate * schedule(objective.passes) * scaling)
        if options.learning_rate is None:
            step = trial.w - ahead.w
            length = dot(step / scaling, step)
            has_moved = length > 1e-30 * dot(ahead.w / scaling, ahead.w)
            if not has_moved and ahead is point:
                return objective.stalled(point)
            if has_moved and ahead.value < math.inf and not trial.value <= ahead.value - length / (2 * rate):
                rate /= 2
                continue
            if not (has_moved and trial.value <= point.value):
                ahead, run = point, 0
                continue
            rate *= 1.25
        watch.check(trial)
        is_steady = trial.value <= point.value and not objective.l2 and options.schedule is None
        run = 0 if _takes_plain_steps(objective) else run + 1
        previous, point, ahead = point.w, trial, None
        if objective.finished(point, most_passes=1000, steady=is_steady):
            return watch.check(point, is_last=True)


@borrowing_kernel
def _catch_up(
    w: Array, positions: Array, scaling: Array, shrunk: Array, paid: Array, log_shrink: float, owed: float
) -> None:
    """Apply the penalties that these weights have missed.

    `log_shrink` and `owed` are the totals of L2 and L1 over all steps, and `shrunk` and `paid` what each weight has
    had. L1 that a weight at 0 could not pay stays owed (Tsuruoka et al. 2009), so that noise does not lift it off 0.
    """
    for i in positions:
        if shrunk[i] != log_shrink:
            w[i] *= math.exp(scaling[i] * (shrunk[i] - log_shrink))
            shrunk[i] = log_shrink
        before = w[i]
        if owed and before != 0:
            own = scaling[i] * owed
            w[i] = max(0.0, before - own - paid[i]) if before > 0 else min(0.0, before + own - paid[i])
            paid[i] += w[i] - before


@borrowing_kernel
def _step(w: Array, positions: Array, scaling: Array, gradient: Array, rate: float) -> None:
    """w −= rate · scaling · gradient at these positions, where the gradient is then cleared."""
    for i in positions:
        w[i] -= rate * scaling[i] * gradient[i]
        gradient[i] = 0.0


def _default_rate(objective: Objective, origin: Point, scaling: Array, size: int) -> float:
    """Half the step that would take a typical batch's likelihood to 1 if it were linear."""
    training, gradient, rates = objective.training, np.zeros(len(origin.w)), []
    order = training.random(0).permutation(len(training.examples))
    for first in range(0, min(len(order), 30 * size), size):
        members = order[first : first + size]
        positions = training.likelihood.support(members)
        training.likelihood.add_gradient(origin.w, members, gradient)
        if squared_norm := dot(gradient[positions] * scaling[positions], gradient[positions]):
            rates.append(origin.value * len(members) / len(order) / squared_norm / 2)
        gradient[positions] = 0
    return min(float(np.median(rates or [1.0])), len(order) / size / max(objective.l2, 1e-300))


def stochastic(objective: Objective) -> None:
    """A step over k examples carries k/n of the penalty, which reaches a weight only when it is next needed."""
    training, options, origin = objective.training, objective.options, objective.origin()
    count = len(training.examples)
    size = 1 if options.optimizer == "sgd" else options.batch_size or _DEFAULT_BATCH
    scaling = _scaling(objective)
    first_rate = options.learning_rate or _default_rate(objective, origin, scaling, size)
    schedule, watch = _SCHEDULES[options.schedule or "inverse"], _Watch(origin, first_rate)
    gradient, shrunk, paid = np.zeros((3, len(origin.w)))
    log_shrink, owed, retreats = 0.0, 0.0, 0

    def restore(saved: list[Any]) -> None:
        nonlocal log_shrink, owed, retreats
        saved_shrink, saved_owed, shrunk[:], paid[:], saved_retreats = saved
        log_shrink, owed, retreats = float(saved_shrink), float(saved_owed), int(saved_retreats)

    point = objective.start(origin, lambda: [log_shrink, owed, shrunk, paid, retreats], restore)
    w = objective.record.unmeasured = point.w.copy()
    slowing = min(count / size / _STEPS_PER_EPOCH, 1.0)
    while True:
        order = training.random(objective.passes + 1).permutation(count)
        for first in range(0, count, size):
            members = order[first : first + size]
            rate = first_rate * (1 / _RETREAT) ** retreats * schedule(slowing * (objective.passes + first / count))
            positions = training.likelihood.support(members)
            _catch_up(w, positions, scaling, shrunk, paid, log_shrink, owed)
            training.likelihood.add_gradient(w, members, gradient)
            _step(w, positions, scaling, gradient, rate)
            log_shrink += math.log1p(rate * objective.l2 * len(members) / count)
            owed += rate * objective.l1 * len(members) / count
            if training.must_cut_pass():
                break
        _catch_up(w, np.arange(len(w)), scaling, shrunk, paid, log_shrink, owed)
        trial = objective.at(w.copy())
        if options.learning_rate is None and trial.value > origin.value:
            w[:], paid[:], owed, retreats = point.w, 0.0, 0.0, retreats + 1
        else:
            point = trial
        watch.check(point)
        if objective.finished(point, most_passes=50, steady=False):
            return watch.check(point, is_last=True)
