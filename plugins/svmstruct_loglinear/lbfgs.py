"""L-BFGS with a diagonal preconditioner, and for L1 its orthant-wise form (Andrew and Gao 2007)."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, kernel
from svmstruct_loglinear.objective import Objective, Point
from svmstruct_loglinear.vectors import add_then_dot, dot

_MEMORY = 10
_SUFFICIENT_DECREASE = 1e-4
_MOST_HALVINGS = 40


class _Pair(NamedTuple):
    """A step and the change in the gradient over it, in single precision, which is plenty for a direction."""

    step: Array
    change: Array
    curvature: float
    scale: float


@kernel
def _differences(
    old: tuple[Array, Array], new: tuple[Array, Array], scaling: Array, out: tuple[Array, Array]
) -> tuple[float, float]:
    """Write the changes in (w, gradient) to `out`. Returns ⟨step, change⟩ and ⟨change, scaling · change⟩."""
    curvature = length = 0.0
    for i in range(len(scaling)):
        step, change = new[0][i] - old[0][i], new[1][i] - old[1][i]
        out[0][i], out[1][i] = step, change
        curvature += step * change
        length += change * change * scaling[i]
    return curvature, length


@kernel
def _move(w: Array, steepest: Array, direction: Array, size: float, in_orthant: bool, moved: Array) -> float:
    """moved = w − size · direction, stopping at 0 where a sign would change. Returns the predicted change."""
    change = 0.0
    for i in range(len(w)):
        value = w[i] - size * direction[i]
        if in_orthant and value * (w[i] if w[i] != 0 else -steepest[i]) <= 0:
            value = 0.0
        moved[i] = value
        change += steepest[i] * (value - w[i])
    return change


def _direction(point: Point, pairs: deque[_Pair], scaling: Array) -> Array:
    """The inverse Hessian times the gradient, by the two-loop recursion. Each update yields the next product."""
    direction = point.steepest.copy()
    if not pairs:
        direction *= scaling
        return direction * (point.value / max(dot(direction, point.steepest), 1e-300) / 2)
    newest_first, factors = list(reversed(pairs)), []
    product = dot(direction, newest_first[0].step)
    for pair, following in zip(newest_first, [*newest_first[1:], pairs[0]], strict=True):
        factors.append(product / pair.curvature)
        product = add_then_dot(direction, -factors[-1], pair.change, following.step)
    direction *= scaling
    direction *= pairs[-1].scale
    product = dot(direction, pairs[0].change)
    for pair, following, factor in zip(pairs, [*list(pairs)[1:], pairs[-1]], reversed(factors), strict=True):
        product = add_then_dot(direction, factor - product / pair.curvature, pair.step, following.change)
    return direction


def _search(objective: Objective, point: Point, direction: Array) -> Point | None:
    size = 1.0
    for _ in range(_MOST_HALVINGS):
        moved = np.empty(len(point.w))
        predicted = _move(point.w, point.steepest, direction, size, objective.l1 > 0, moved)
        if not abs(predicted) > 1e-16 * point.value:
            break
        if predicted < 0:
            trial = objective.at(moved)
            if trial.value < point.value + _SUFFICIENT_DECREASE * predicted:
                return trial
            # The minimum of the parabola through both values and the slope.
            size *= min(max(-predicted / (2 * (trial.value - point.value - predicted)), 0.1), 0.5)
        else:
            size /= 2
    return None


def minimise(objective: Objective) -> None:
    point = objective.origin()
    # A frequent feature has a large gradient at 0 and a large curvature everywhere. Features overlap so much
    # that scaling by the whole of it is worse than not scaling; on text, the fourth root needs the fewest passes.
    size = np.abs(point.gradient)
    typical = float(np.median(size[size > 0][:: len(size) // 100_000 + 1])) if size.any() else 1.0
    scaling = ((1 + size / (3 * typical)) ** -0.25).astype(np.float32)
    del size
    point = objective.start(point)
    pairs = deque(_Pair(*pair) for pair in objective.remembered or ())
    objective.vectors([array for pair in pairs for array in pair[:2]])
    objective.remember = lambda: list(map(tuple, pairs))
    while True:
        trial = _search(objective, point, _direction(point, pairs, scaling))
        if trial is None and not pairs:
            return objective.stalled(point)
        if trial is None:
            pairs.clear()
            continue
        room = pairs.popleft()[:2] if len(pairs) == _MEMORY else (np.empty_like(scaling), np.empty_like(scaling))
        curvature, length = _differences((point.w, point.gradient), (trial.w, trial.gradient), scaling, room)
        if curvature > 0 and length > 0:
            pairs.append(_Pair(room[0], room[1], curvature, curvature / length))
        point = trial
        if objective.finished(point, 1000, steady=True):
            return None
