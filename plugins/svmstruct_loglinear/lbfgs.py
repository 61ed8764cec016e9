"""L-BFGS with a diagonal preconditioner, and for L1 its orthant-wise form (Andrew and Gao 2007)."""

from __future__ import annotations

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, unsigned
from svmstruct_loglinear.curvature import Curvature
from svmstruct_loglinear.long_memory import LongMemory
from svmstruct_loglinear.objective import ROUNDING, Objective, Point
from svmstruct_loglinear.vectors import dot

_SUFFICIENT_DECREASE = 1e-4
_MOST_HALVINGS = 40
# Features this many times the usual size need scaled steps. The count of a common pair of tags stays below it.
_UNEVEN = 300


@borrowing_kernel
def _move(
    first: int, stop: int, w: Array, steepest: Array, direction: Array, size: float, in_orthant: bool, moved: Array
) -> float:
    """moved = w − size · direction, stopping at 0 where a sign would change. Returns the predicted change."""
    change = 0.0
    for i in range(unsigned(first), unsigned(stop)):
        value = w[i] - size * direction[i]
        orthant = w[i] if w[i] != 0 else -steepest[i]  # only its sign counts
        if in_orthant and value * orthant <= 0:
            value = 0.0
        moved[i] = value
        change += steepest[i] * (value - w[i])
    return change


@borrowing_kernel
def _keep_downhill(first: int, stop: int, steepest: Array, direction: Array) -> int:
    """Hold each weight that the direction would move against its own slope."""
    for i in range(unsigned(first), unsigned(stop)):
        direction[i] = direction[i] if direction[i] * steepest[i] > 0 else 0.0
    return 0  # `Slices.sum` adds up what its kernels return


def _line_search(objective: Objective, point: Point, direction: Array) -> Point | None:
    """Backtrack from a whole step until the objective falls enough. None means that no step does."""
    size = 1.0
    for _ in range(_MOST_HALVINGS):
        moved = np.empty(len(point.w))
        arguments = point.w, point.steepest, direction, size, objective.l1 > 0, moved
        predicted = float(objective.slices.sum(_move, len(moved), *arguments))
        if not abs(predicted) > 1e-30 * point.value:
            break
        if predicted < 0:
            trial = objective.at(moved)
            if trial.value < point.value + _SUFFICIENT_DECREASE * predicted:
                return trial
            if trial.value <= point.value * (1 + ROUNDING) and -predicted <= point.value * ROUNDING:
                # The values differ by less than their rounding, but the slope still tells (Hager and Zhang 2005).
                if dot(trial.steepest, moved - point.w) <= -0.8 * predicted:
                    return trial
                size /= 2
                continue
            # The minimum of the parabola through both values and the slope.
            size *= min(max(-predicted / (2 * (trial.value - point.value - predicted)), 0.1), 0.5)
        else:
            size /= 2
    return None


def _scaling(origin: Point, units: Array) -> Array:
    """A frequent feature has a large gradient at 0 and a large curvature everywhere.

    Features overlap so much that scaling by the whole of it is worse than not scaling; on text, the fourth root needs
    the fewest passes. Large features are first brought to the usual size by their `units`.
    """
    size = np.abs(origin.gradient) / units
    sample = size[size > 0][:: len(size) // 100_000 + 1]
    typical = float(np.median(sample)) if len(sample) else 1.0
    size /= 3 * typical
    size += 1
    scaling = 1 / np.sqrt(np.sqrt(size, out=size), out=size).astype(np.float32)
    return (scaling / np.minimum(units, 1e18) ** 2).astype(np.float32)


def minimise(objective: Objective) -> None:
    point = objective.origin()
    memory: Curvature | LongMemory
    # With both penalties on text, this needed half the passes of scaling. With L1 alone it was slower near the optimum.
    keeps_downhill = bool(objective.l1 and objective.l2)
    keeps_downhill &= not objective.has_few_weights and objective.scales.units.max() < _UNEVEN
    if objective.has_few_weights:
        diagonal = objective.scales.curvature + objective.l2
        scaling = 1 / np.where(diagonal > 1e-300, diagonal, 1.0)
        memory = LongMemory(scaling, objective.l1 > 0)
    else:
        scaling = np.ones(len(point.w), np.float32) if keeps_downhill else _scaling(point, objective.scales.units)
        memory = Curvature(scaling, objective.slices)
    direction = np.empty(len(point.w))
    point = objective.start(point, memory.save, memory.restore)
    while True:
        if not memory.direction(point.w, point.steepest, direction):
            np.multiply(point.steepest, scaling, out=direction)
            direction *= point.value / max(dot(direction, point.steepest), 1e-300) / 2
        if keeps_downhill:
            objective.slices.sum(_keep_downhill, len(direction), point.steepest, direction)
        trial = _line_search(objective, point, direction)
        if trial is None:
            if memory.clear():
                continue
            return objective.stalled(point)
        memory.add((point.w, point.gradient), (trial.w, trial.gradient), trial.steepest)
        point = trial
        if objective.finished(point, most_passes=1000, steady=True):
            return None
        if objective.is_stuck:
            return objective.stalled(point)
