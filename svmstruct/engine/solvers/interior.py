"""The interior-point solver, for problems with few weights.

The other solvers take steps in α, and crawl when features have very different scales or a large offset, since all rows
then point nearly the same way. Newton steps in w do not depend on scales, but need a matrix of weights × weights.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import Array, offsets
from svmstruct.compiled.decorators import borrowing_kernel
from svmstruct.engine.solvers.interface import Goal
from svmstruct.engine.working_sets import WorkingSets

_MOST_STEPS = 100
# Rounding ends progress before a very small gap is reached, which this many steps without a better one show.
_STEPS_WITHOUT_GAIN = 8
_SHARE_TO_BOUNDARY = 0.995
_NUMBERS_AT_ONCE = 2**18
# No α is ever 0, so a row counts as idle if its α is below this share of the mean.
_IDLE_SHARE, _PATIENCE = 1e-3, 4


class InteriorSolver:
    """Mehrotra's predictor-corrector method on the stored rows.

    Its w is not Σ α·a. That sum cancels almost wholly along a large feature, and what is left is good enough for the
    dual but not for predicting.
    """

    name = "interior"
    steps_during_pass = False
    keeps_own_w = True

    def effort_per_step(self, sets: WorkingSets, size: int) -> float:
        """In the units of `Violations.effort`, in which a matrix product is cheap."""
        of_matrix = (sets.count + size / 3) * size * (size + 100) / 8
        return of_matrix + 30 * sets.totals().nonzeros + 1000 * sets.count + 5e6

    def optimise(self, sets: WorkingSets, w: Array, goal: Goal) -> None:
        if not sets.count:
            return
        alphas = sets.rows["alpha"][sets.slots()]
        sets.set_alphas(np.where(alphas < _IDLE_SHARE * alphas.mean(), 0.0, alphas))
        sets.age(_PATIENCE)
        problem = _StoredProblem(sets)
        with np.errstate(all="ignore"):  # a step that overflows gives no better gap, and is not used
            best = _solve(problem, goal)
        sets.set_alphas(best.alphas)
        w.fill(0)
        w[problem.columns] = best.w


class _StoredProblem:
    """Minimise ½‖w‖² and the cost of the slacks ξ, where each row of set i asks for ⟨w, a⟩ + ξ_i ≥ b.

    A set with a `limit` pays limit · ξ, with ξ ≥ 0. One with a `ridge` pays ξ² / (2 · ridge). Any other has ξ = 0.
    """

    def __init__(self, sets: WorkingSets) -> None:
        rows = sets.matrix()
        is_used = np.bincount(rows.indices) > 0
        self.columns = np.flatnonzero(is_used)
        rows.indices = (np.cumsum(is_used) - 1).astype(np.uint32)[rows.indices]
        self.a: Any = rows.to_scipy(len(self.columns))
        self.b = sets.rows["b"][sets.slots()]
        occupied = sets.sets[sets.sets["count"] > 0]
        self.counts, self.starts = occupied["count"], offsets(occupied["count"])
        self.limits, self.ridges = occupied["limit"], occupied["ridge"]
        self.limited, self.squared = np.isfinite(self.limits), self.ridges > 0

    def per_row(self, of_sets: Array) -> Array:
        return np.repeat(of_sets, self.counts)

    def per_set(self, of_rows: Array) -> Array:
        return np.add.reduceat(of_rows, self.starts[:-1])

    def gap(self, w: Array, alphas: Array) -> float:
        """The primal of w less the dual of α. It is infinite while w breaks a hard row by more than rounding."""
        slacks = np.maximum(np.maximum.reduceat(self.b - self.a @ w, self.starts[:-1]), 0)
        limited, squared = self.limited, self.squared
        if slacks[~limited & ~squared].max(initial=0) > 1e-12:
            return math.inf
        totals, combined = self.per_set(alphas), self.a.T @ alphas
        primal = (w * w).sum() / 2 + (self.limits[limited] * slacks[limited]).sum()
        primal += (slacks[squared] ** 2 / self.ridges[squared]).sum() / 2
        dual = (alphas * self.b).sum() - (combined * combined).sum() / 2 - (self.ridges * totals**2).sum() / 2
        return float(primal - dual)


class _Point(NamedTuple):
    """`surpluses` are ⟨w, a⟩ + ξ − b. `spare` is limit − Σα, for the limited sets alone. Also used for a step."""

    w: Array
    slacks: Array
    alphas: Array
    surpluses: Array
    spare: Array

    def moved(self, step: _Point, length: float) -> _Point:
        return _Point(*(own + length * change for own, change in zip(self, step, strict=True)))


def _solve(problem: _StoredProblem, goal: Goal) -> _Point:
    point = best = _starting_point(problem)
    best_gap, steps_without_gain = math.inf, 0
    for _ in range(_MOST_STEPS):
        try:
            point = _predictor_corrector_step(problem, point)
        except (np.linalg.LinAlgError, ValueError):  # the limit of precision
            break
        gap = problem.gap(point.w, point.alphas)
        if gap < best_gap or (gap == best_gap == math.inf and np.isfinite(point.w).all()):
            best, best_gap, steps_without_gain = point, gap, 0
        elif _products(problem, point).sum() < best_gap:
            steps_without_gain += 1
        if best_gap <= goal.gap or steps_without_gain == _STEPS_WITHOUT_GAIN or goal.must_stop():
            break
    return best


def _starting_point(problem: _StoredProblem) -> _Point:
    """w = 0, with every row met by a wide margin and each set's α spread evenly."""
    height = float(np.abs(problem.b).max()) or 1.0
    limited, squared = problem.limited, problem.squared
    slacks = np.where(limited | squared, 2 * height, 0.0)
    each_alpha = np.ones(len(slacks))
    each_alpha[limited] = problem.limits[limited] / (problem.counts[limited] + 1)
    each_alpha[squared] = slacks[squared] / problem.ridges[squared] / problem.counts[squared]
    surpluses = np.maximum(problem.per_row(slacks) - problem.b, height)
    return _Point(np.zeros(len(problem.columns)), slacks, problem.per_row(each_alpha), surpluses, each_alpha[limited])


def _products(problem: _StoredProblem, point: _Point) -> Array:
    """α · surplus of each row, then spare · ξ of each limited set. At the optimum all are 0."""
    return np.concatenate([point.alphas * point.surpluses, point.spare * point.slacks[problem.limited]])


def _longest_step(problem: _StoredProblem, point: _Point, step: _Point) -> float:
    """How far the step can go, up to 1, before something that must stay positive reaches 0."""
    rates = [
        step.alphas / point.alphas,
        step.surpluses / point.surpluses,
        step.spare / point.spare,
        step.slacks[problem.limited] / point.slacks[problem.limited],
    ]
    return -1 / min(float(rate.min(initial=-1)) for rate in rates)


def _predictor_corrector_step(problem: _StoredProblem, point: _Point) -> _Point:
    newton, products = _NewtonSystem(problem, point), _products(problem, point)
    predictor = newton.step(-products)
    reached = _products(problem, point.moved(predictor, _longest_step(problem, point, predictor)))
    aim = products.mean() * (reached.mean() / products.mean()) ** 3
    step = newton.step(aim - products - _products(problem, predictor))
    return point.moved(step, _SHARE_TO_BOUNDARY * _longest_step(problem, point, step))


class _NewtonSystem:
    """The optimality conditions, linearised at a point, with all but the change in w eliminated.

    Each row has the stiffness α / surplus, and each ξ has its own: spare / ξ, 1 / ridge, or ∞ if ξ = 0.
    """

    def __init__(self, problem: _StoredProblem, point: _Point) -> None:
        from scipy.linalg import cho_factor

        self._problem, self._point = problem, point
        self._stiffness = point.alphas / point.surpluses
        of_slacks = np.full(len(problem.counts), np.inf)
        of_slacks[problem.limited] = point.spare / point.slacks[problem.limited]
        of_slacks[problem.squared] = 1 / problem.ridges[problem.squared]
        self._set_stiffness = of_slacks + problem.per_set(self._stiffness)
        matrix = _normal_matrix(problem, self._stiffness, of_slacks)
        matrix[np.diag_indices_from(matrix)] *= 1 + 1e-14  # rounding must not make it indefinite
        self._factor = cho_factor(matrix)

    def step(self, product_changes: Array) -> _Point:
        """The step that changes the `_products` by this much, and mends the other conditions."""
        from scipy.linalg import cho_solve

        problem, point, stiffness = self._problem, self._point, self._stiffness
        limited, squared = problem.limited, problem.squared
        of_rows, of_sets = np.split(product_changes, [len(point.alphas)])
        shortfall = problem.b + point.surpluses - problem.a @ point.w - problem.per_row(point.slacks)

        # The α that the step would lead to if w and ξ stood still, and what their sums then exceed.
        alphas = point.alphas + of_rows / point.surpluses + stiffness * shortfall
        excess = problem.per_set(alphas)
        excess[limited] += point.spare + of_sets / point.slacks[limited] - problem.limits[limited]
        excess[squared] -= point.slacks[squared] / problem.ridges[squared]

        balanced = alphas - stiffness * problem.per_row(excess / self._set_stiffness)
        w = cho_solve(self._factor, problem.a.T @ balanced - point.w)
        margins = problem.a @ w
        slacks = (excess - problem.per_set(stiffness * margins)) / self._set_stiffness
        raised = margins + problem.per_row(slacks)
        spare = (of_sets - point.spare * slacks[limited]) / point.slacks[limited]
        return _Point(w, slacks, alphas - stiffness * raised - point.alphas, raised - shortfall, spare)


def _normal_matrix(problem: _StoredProblem, stiffness: Array, of_slacks: Array) -> Array:
    """I plus, for each set, the scatter of its rows about their mean, weighted by stiffness. ξ counts as a row of 0."""
    a, starts = problem.a, problem.starts
    size = a.shape[1]
    matrix = np.eye(size)
    sets_at_once = max(_NUMBERS_AT_ONCE * len(of_slacks) // max(size * a.shape[0], 1), 64)
    for first in range(0, len(of_slacks), sets_at_once):
        stop = min(first + sets_at_once, len(of_slacks))
        deviations = np.empty((starts[stop] - starts[first], size))
        own_starts, own_slacks = starts[first : stop + 1], of_slacks[first:stop]
        _fill_deviations(a.indptr, a.indices, a.data, own_starts, stiffness, own_slacks, np.empty(size), deviations)
        matrix += deviations.T @ deviations
    return matrix


@borrowing_kernel
def _fill_deviations(
    row_starts: Array,
    indices: Array,
    values: Array,
    set_starts: Array,
    stiffness: Array,
    of_slacks: Array,
    mean: Array,
    out: Array,
) -> None:
    """Write each row less the mean of those before it in its set, scaled so that outᵀ·out is the scatter.

    This is Welford's recurrence. Unlike the sum of squares less the squared sum, it loses nothing to cancellation.
    """
    for i in range(len(of_slacks)):
        weight = of_slacks[i]
        for column in range(len(mean)):
            mean[column] = 0.0
        for row in range(set_starts[i], set_starts[i + 1]):
            at = row - set_starts[0]
            for column in range(len(mean)):
                out[at, column] = -mean[column]
            for entry in range(row_starts[row], row_starts[row + 1]):
                out[at, indices[entry]] += values[entry]
            share = stiffness[row] / (weight + stiffness[row])
            scale = np.sqrt(1 / (1 / weight + 1 / stiffness[row]))
            for column in range(len(mean)):
                mean[column] += share * out[at, column]
                out[at, column] *= scale
            weight += stiffness[row]
