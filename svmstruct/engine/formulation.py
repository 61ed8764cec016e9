"""The five formulations. They turn (δΨ, Δ) into rows ⟨w, a⟩ ≥ b − ξ, and the QP solvers know nothing but rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.base.options import Options
from svmstruct.structure.results import Violations

_POWER_OF_LOSS = {0: 0.0, 1: 1.0, 2: 0.5}


@dataclass(frozen=True)
class Formulation:
    """`norm` is 0 for the hard margin, 1 for SVM1 and 2 for SVM2."""

    norm: int
    rescales_slack: bool

    @classmethod
    def of(cls, options: Options) -> Formulation:
        if options.hard_margin:
            return cls(norm=0, rescales_slack=True)
        return cls(norm=options.slack_norm, rescales_slack=options.rescaling == "slack")

    @property
    def is_hard(self) -> bool:
        return self.norm == 0

    @property
    def name(self) -> str:
        if self.is_hard:
            return "SVM0"
        return f"SVM{self.norm}, {'slack' if self.rescales_slack else 'margin'} rescaling"

    @property
    def power(self) -> float | None:
        """The power of Δ in the slack-rescaling oracle, or None for margin rescaling."""
        return _POWER_OF_LOSS[self.norm] if self.rescales_slack else None

    def row_terms(self, found: Violations) -> tuple[Array, Array]:
        """For each output: the factor that turns its δΨ into a, and b. The gold output gives the empty row."""
        losses = np.ascontiguousarray(found.losses, np.float64)
        if self.power is None:
            return np.ones(len(losses)), losses
        is_wrong = losses > 0
        if self.is_hard:  # the hard margin also binds outputs that cost nothing
            for k in np.flatnonzero(~is_wrong).tolist():
                is_wrong[k] = found.output(k) is not None
        factors = np.where(is_wrong, losses**self.power, 0.0)
        return factors, factors

    def dual_terms(self, costs: Array) -> tuple[Array, Array]:
        """For each example's share of C: the limit on its Σα, and the r in its penalty r/2 · (Σα)²."""
        limits, ridges = np.full(len(costs), np.inf), np.zeros(len(costs))
        if self.norm == 1:
            limits = costs
        elif self.norm == 2:
            np.divide(1, costs, where=costs > 0, out=ridges)
        return limits, ridges

    def slack_cost(self, costs: Array, slacks: Array) -> float:
        penalties = slacks if self.norm == 1 else slacks**2 / 2
        return float((costs * penalties).sum())

    def risk_bound(self, weights: Array, slacks: Array) -> float | None:
        """The bound that the slacks put on the weighted mean training loss."""
        if self.is_hard:
            return None
        bounds = slacks**2 if self.norm == 2 and self.rescales_slack else slacks
        return float((weights * bounds).mean())
