"""Initial constraints: rows that a plugin states up front, in working sets of their own after the examples'."""

from __future__ import annotations

import math
from collections.abc import Hashable

import numpy as np

from svmstruct.base.answers import Constraint
from svmstruct.base.arrays import Array
from svmstruct.engine.offers import Offered
from svmstruct.engine.problem import Problem
from svmstruct.engine.working_sets import WorkingSets
from svmstruct.structure.failures import HookFailure
from svmstruct.training.context import Training

_HOOK = "initial_constraints"
_FEASIBLE = 1e-10
_MOST_PROJECTIONS = 10_000


class InitialConstraints:
    """A hard constraint has no slack. Soft ones with one key share a slack, which costs as much as an example's."""

    def __init__(self, training: Training, problem: Problem, sets: WorkingSets) -> None:
        self._formulation, self._sets = problem.formulation, sets
        self._cost = problem.c / len(problem.costs)
        rows, constraints = training.initial_constraints()
        if not all(math.isfinite(one.b) for one in constraints) or not np.isfinite(rows.values).all():
            raise HookFailure(f"{_HOOK} must give finite numbers", _HOOK)
        if problem.is_hard and any(one.b < 0 for one in constraints):
            raise HookFailure(f"with a hard margin, {_HOOK} must have b ≥ 0", _HOOK)

        groups, has_slack = _group_by_slack(constraints)
        is_soft = np.array([slack and not problem.is_hard for slack in has_slack], bool)
        first_set = len(sets.sets)
        self._soft, self._hard = first_set + np.flatnonzero(is_soft), first_set + np.flatnonzero(~is_soft)
        limits, ridges = self._formulation.dual_terms(np.full(len(is_soft), self._cost))
        sets.extend(np.where(is_soft, limits, np.inf), np.where(is_soft, ridges, 0.0))
        for number, (group, one) in enumerate(zip(groups, constraints, strict=True)):
            sets.add_permanent(first_set + group, Offered.single(rows.slice(number, number + 1), one.b), training.size)

    def _slacks(self, members: Array, w: Array) -> Array:
        return np.array([self._sets.slack(i, w) for i in members.tolist()])

    def project(self, w: Array) -> None:
        """Move w, by way of α, until it meets the hard constraints: the primal is a bound only for such a w."""
        if not len(self._hard):
            return
        for _ in range(_MOST_PROJECTIONS):
            self._sets.sweep(self._hard, w, patience=0)
            if self._sets.sets["gap"][self._hard].max() <= _FEASIBLE / 100:
                break

    def penalty(self, w: Array) -> float:
        """What the constraints add to the primal: infinity if a hard one is broken."""
        if len(self._hard) and self._slacks(self._hard, w).max() > _FEASIBLE * max(1.0, float(np.abs(w).max())):
            return math.inf
        return self._formulation.slack_cost(np.array(self._cost), self._slacks(self._soft, w))


def _group_by_slack(constraints: list[Constraint]) -> tuple[list[int], list[bool]]:
    """The group of each constraint, and whether each group has a slack. A hard constraint is a group of its own."""
    groups: list[int] = []
    has_slack: list[bool] = []
    group_of_key: dict[Hashable, int] = {}
    for one in constraints:
        if one.slack is not None and one.slack in group_of_key:
            groups.append(group_of_key[one.slack])
        else:
            group_of_key[one.slack] = len(has_slack)
            groups.append(len(has_slack))
            has_slack.append(one.slack is not None)
    return groups, has_slack
