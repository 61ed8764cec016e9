"""The five formulations. They turn (δΨ, Δ) into rows ⟨w, a⟩ ≥ b − ξ, and the QP solvers know nothing but rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.base.options import Options


@dataclass(frozen=True)
class Formulation:
    """`norm` is 0 for the hard margin, 1 for SVM1 and 2 for SVM2."""

    norm: int
    rescales_slack: bool

    @classmethod
    def of(cls, options: Options) -> Formulation:
        return cls(0, True) if options.hard_margin else cls(options.slack_norm, options.rescaling == "slack")

    @property
    def name(self) -> str:
        return "SVM0" if not self.norm else f"SVM{self.norm}, {'slack' if self.rescales_slack else 'margin'} rescaling"

    @property
    def power(self) -> float | None:
        """The power of Δ in the slack-rescaling oracle, or None for margin rescaling."""
        return (0.0, 1.0, 0.5)[self.norm] if self.rescales_slack else None

    def rows(self, losses: Array, wrong: Array) -> tuple[Array, Array]:
        """The factor that turns δΨ into a, and b. An output that is not `wrong` gives the empty row."""
        if self.power is None:
            return np.ones(len(losses)), losses
        factors = losses**self.power * wrong
        return factors, factors

    def dual_terms(self, costs: Array) -> tuple[Array, Array]:
        """For each example's share of C: the limit on its Σα, and the r in its penalty r/2 · (Σα)²."""
        limits = costs if self.norm == 1 else np.full(len(costs), np.inf)
        return limits, np.divide(1, costs, where=(costs > 0) & (self.norm == 2), out=np.zeros(len(costs)))

    def slack_cost(self, costs: Array, slacks: Array) -> float:
        return float((costs * (slacks if self.norm == 1 else slacks**2 / 2)).sum())

    def risk_bound(self, weights: Array, slacks: Array) -> float | None:
        """The bound that the slacks put on the weighted mean training loss."""
        return float((weights * (slacks**2 if self.power == 0.5 else slacks)).mean()) if self.norm else None
