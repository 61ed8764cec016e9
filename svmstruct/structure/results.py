"""What the work on some examples gives to a learner."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from svmstruct.base.arrays import Array, Rows, SparseRows


class Violations(NamedTuple):
    """The most violated output of each example.

    `differences` has a row δΨ = Ψ(x, y) − Ψ(x, y′) per example, in which repeated indices add up. `losses` has
    Δ(y, y′). `output(k)` gives the k-th y′, or None where y′ is y. `effort` and `excesses` are as in `Found`.
    """

    differences: SparseRows
    losses: Array
    output: Callable[[int], Any]
    effort: float = math.inf
    excesses: Array | None = None


class GradientRows(NamedTuple):
    """Each example's entropy, and the gradient E[Ψ] − Ψ(x, y) of its −log p(y | x), by reference.

    `tables` has an array [part, label] for each kind with such scores, with the examples end to end. `shared` is
    [example, weight] over the shared kinds. `rest` has the remainder, at the same positions of w in every call.
    """

    entropies: Array
    tables: list[Array]
    shared: Array
    rest: Rows


def no_output(k: int) -> None:
    """Stands in for outputs that nobody asked for, which then need not be made or sent."""
