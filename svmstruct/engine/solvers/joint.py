"""The joint solver: all working sets at once, with OSQP through cvxpy."""

from __future__ import annotations

import os
import signal
import threading
from typing import Any

import numpy as np

from svmstruct.base import clock
from svmstruct.base.arrays import Array
from svmstruct.engine.solvers.interface import Goal, Unbounded
from svmstruct.engine.working_sets import WorkingSets

_SOLVED, _INACCURATE, _ITERATION_LIMIT, _TIME_LIMIT, _INTERRUPTED = 1, 2, 7, 8, 10
_UNBOUNDED = (5, 6)
_MAX_ITERATIONS = 20_000
# While the gap exceeds the dual, the next rows undo most of a long solve, so a large problem gets a short one first.
_EARLY_ITERATIONS, _MANY_ROWS = 1000, 2000
_LARGEST_GRAM = 1500
# OSQP keeps the previous handler of Ctrl-C in one global, so two solves at once would leave its own in place for good.
_one_solve_at_a_time = threading.Lock()


def _forget_other_threads() -> None:
    global _one_solve_at_a_time
    _one_solve_at_a_time = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)


class JointSolver:
    name = "osqp"
    steps_during_pass = False
    keeps_own_w = False

    def __init__(self) -> None:
        self.iterations = 0
        self.struggled = False  # at any time, even if it got on
        self.failed = False  # to raise the dual, last time

    def optimise(self, sets: WorkingSets, w: Array, goal: Goal) -> None:
        if not sets.count:
            return
        alphas_before, dual_before = sets.rows["alpha"][sets.slots()], sets.dual(w)
        relative_gap = goal.gap if goal.worst_only else goal.gap / max(dual_before + goal.gap, 1e-300)
        tolerance = float(np.clip(relative_gap * goal.tightness / 20, 1e-11, 1e-3))

        if not goal.worst_only and sets.count > _MANY_ROWS and goal.gap > dual_before / 10:
            dual = self._raise_dual(sets, w, tolerance, _EARLY_ITERATIONS, goal)
            was_too_short = self.iterations >= _EARLY_ITERATIONS and dual <= 1.1 * max(dual_before, 0)
            if was_too_short and not goal.must_stop():
                dual = self._raise_dual(sets, w, tolerance, _MAX_ITERATIONS, goal)
        else:
            dual = self._raise_dual(sets, w, tolerance, _MAX_ITERATIONS, goal)

        # An early stop can leave OSQP behind where it was last time.
        self.failed = dual < dual_before - goal.gap
        if self.failed:
            self.struggled = True
            sets.set_alphas(alphas_before)
            sets.recompute_w(w)
        sets.age(patience=50 if len(sets.sets) == 1 else 5)

    def _raise_dual(self, sets: WorkingSets, w: Array, tolerance: float, limit: int, goal: Goal) -> float:
        """Take on OSQP's α and return their dual, or −∞ if it finds none."""
        alphas = self._solve(sets, tolerance, limit, goal)
        if alphas is None:
            return -np.inf
        is_noise = alphas <= 1e-3 * tolerance * alphas.max()
        sets.set_alphas(np.where(is_noise, 0, alphas))
        return sets.recompute_w(w)

    def _solve(self, sets: WorkingSets, tolerance: float, limit: int, goal: Goal) -> Array | None:
        with clock.stopped():
            import cvxpy

        problem, variable, unit = _dual_problem(cvxpy, sets)
        # Fixed intervals keep OSQP repeatable, and its polishing prints to standard output.
        settings: dict[str, Any] = {"adaptive_rho": 1, "adaptive_rho_interval": 50, "polishing": False}
        settings |= {"max_iter": limit, "eps_abs": tolerance, "eps_rel": tolerance}
        if goal.seconds_left < np.inf:
            settings["time_limit"] = goal.seconds_left
        try:
            data, chain, inverse = problem.get_problem_data(cvxpy.OSQP)
            # The raw result, because `problem.solve` cannot tell Ctrl-C from a failure.
            with _one_solve_at_a_time:
                result = chain.solve_via_data(problem, data, solver_opts=settings)
        except (cvxpy.SolverError, ValueError):
            return None
        status, self.iterations = result.info.status_val, result.info.iter
        if status != _SOLVED:
            self.struggled = True
        if status == _INTERRUPTED:
            signal.raise_signal(signal.SIGINT)
        occupied = sets.sets[sets.sets["count"] > 0]
        has_hard_rows = (np.isinf(occupied["limit"]) & (occupied["ridge"] == 0)).any()
        if status in _UNBOUNDED and has_hard_rows:
            raise Unbounded
        if status not in (_SOLVED, _INACCURATE, _ITERATION_LIMIT, _TIME_LIMIT):
            return None
        result.info.status_val = _SOLVED  # the certificate judges accuracy; cvxpy would warn or, if older, raise
        problem.unpack_results(result, chain, inverse)
        return variable.value * unit if np.isfinite(variable.value).all() else None


def _dual_problem(cvxpy: Any, sets: WorkingSets) -> tuple[Any, Any, float]:
    """The dual in α/unit, over unit · mean b, for a typical α as the unit, so that all numbers are near 1."""
    from scipy.sparse import csr_array

    b = sets.rows["b"][sets.slots()]
    occupied, owners = np.unique(sets.owners(), return_inverse=True)
    limits, ridges = sets.sets["limit"][occupied], sets.sets["ridge"][occupied]
    height = float(np.abs(b).mean()) or 1.0
    curvature = sets.squared_lengths().mean() + ridges.mean()
    unit = height / curvature if curvature > 1e-300 else height
    limited = np.flatnonzero(np.isfinite(limits))
    if len(limited):
        unit = min(unit, float(np.median(limits[limited])))

    alpha = cvxpy.Variable(len(b), nonneg=True)
    totals = csr_array((np.ones(len(b)), (owners, np.arange(len(b)))))
    quadratic = _squared_norm(cvxpy, sets, alpha, unit / height)
    if ridges.any():
        quadratic += cvxpy.sum_squares((totals * np.sqrt(ridges * unit / height)[:, None]).tocsr() @ alpha)
    constraints = [totals[limited] @ alpha <= limits[limited] / unit] if len(limited) else []
    return cvxpy.Problem(cvxpy.Minimize(quadratic / 2 - (b / height) @ alpha), constraints), alpha, unit


def _squared_norm(cvxpy: Any, sets: WorkingSets, alpha: Any, factor: float) -> Any:
    """factor · ‖Σ α·a‖²: through the Gram matrix where that is smaller than the rows, else over the columns in use."""
    if len(sets.sets) == 1:
        gram = sets.gram_matrix(0)
    else:
        rows = sets.matrix()
        columns, renumbered = np.unique(rows.indices, return_inverse=True)
        rows.indices = renumbered
        matrix = rows.to_scipy(max(len(columns), 1))
        if len(rows) > _LARGEST_GRAM or len(rows) ** 2 > 4 * matrix.nnz:
            return cvxpy.sum_squares((matrix.T * np.sqrt(factor)) @ alpha)
        gram = (matrix @ matrix.T).toarray()
    # cvxpy's own test rejects singular Gram matrices.
    return cvxpy.quad_form(alpha, cvxpy.psd_wrap(factor * (gram + gram.T) / 2))
