"""Initial constraints: rows that a plugin states up front, in working sets of their own after the examples'."""

from __future__ import annotations

import math
from collections.abc import Hashable

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.engine import row_store
from svmstruct.engine.formulation import Formulation
from svmstruct.engine.solvers import block_steps
from svmstruct.engine.working_sets import WorkingSets
from svmstruct.structure.layers import HookFailure
from svmstruct.training.context import Training

_HOOK = "initial_constraints"
_FEASIBLE = 1e-10
_MOST_PROJECTIONS = 10_000


class InitialConstraints:
    """A hard constraint has no slack. Soft ones with one key share a slack, which costs as much as an example's."""

    def __init__(self, training: Training, formulation: Formulation, cost: float, sets: WorkingSets) -> None:
        self._formulation, self._cost, self._sets = formulation, cost, sets
        rows, constraints = training.initial_constraints()
        if not all(math.isfinite(one.b) for one in constraints) or not np.isfinite(rows.values).all():
            raise HookFailure(f"{_HOOK} must give finite numbers", _HOOK)
        if formulation.norm == 0 and any(one.b < 0 for one in constraints):
            raise HookFailure(f"with a hard margin, {_HOOK} must have b ≥ 0", _HOOK)

        groups: dict[tuple[bool, Hashable], int] = {}
        keys = [(False, number) if one.slack is None else (True, one.slack) for number, one in enumerate(constraints)]
        owners = [len(sets.sets) + groups.setdefault(key, len(groups)) for key in keys]
        is_soft = np.array([key[0] and formulation.norm > 0 for key in groups], bool)
        self._soft, self._hard = (len(sets.sets) + np.flatnonzero(chosen) for chosen in (is_soft, ~is_soft))
        limits, ridges = formulation.dual_terms(np.full(len(groups), cost))
        sets.extend(np.where(is_soft, limits, np.inf), np.where(is_soft, ridges, 0.0))
        for number, (owner, one) in enumerate(zip(owners, constraints, strict=True)):
            sets.add_permanent(owner, rows.slice(number, number + 1), float(one.b))

    def _slacks(self, members: Array, w: Array) -> Array:
        scratch = self._sets.scratch()[0]
        return np.array([row_store.measure(self._sets.store, i, w, scratch) for i in members.tolist()])

    def project(self, w: Array) -> None:
        """Move w, by way of α, until it meets the hard constraints: the primal is a bound only for such a w."""
        for _ in range(_MOST_PROJECTIONS if len(self._hard) else 0):
            block_steps.sweep(self._sets.store, self._hard, w, 0, self._sets.scratch())
            if self._sets.sets["gap"][self._hard].max() <= _FEASIBLE / 100:
                break

    def penalty(self, w: Array) -> float:
        """What the constraints add to the primal: infinity if a hard one is broken."""
        if len(self._hard) and self._slacks(self._hard, w).max() > _FEASIBLE * max(1.0, float(np.abs(w).max())):
            return math.inf
        return self._formulation.slack_cost(np.array(self._cost), self._slacks(self._soft, w))
