"""What hooks hand to the engine, beside Ψ and outputs."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from svmstruct.base.arrays import Array, SparseRows


class Prepared(NamedTuple):
    """An answer of `init_state` that had to encode the examples anyway, and so spares `pack` from doing it again.

    `data` is not part of the state. It is handed to `pack` as `prepared`, once, with those same examples.
    """

    state: Any
    data: Any


class Parts(NamedTuple):
    """One kind of part in one example, such as its tokens or its possible arcs.

    `features` has a row for each part: a 2-D array, a sparse matrix, or a list of mappings or of lists of names.
    `labels` is how many labels a part can take, or their names. Each part on which two outputs differ adds `cost` to Δ.
    With `many`, a part takes any number of its labels at once, and each of those counts in Δ.
    """

    features: Any
    labels: int | Sequence[str] = 1
    cost: float = 1.0
    many: bool = False


class Bounded(NamedTuple):
    """An answer of `decode` that may not be the best, but where no output scores more than `excess` above it."""

    output: Any
    excess: float


class Constraint(NamedTuple):
    """⟨w, a⟩ ≥ b, with `a` in the form of Ψ.

    It is hard unless it has a `slack`, which is any key: constraints with the same key share a slack variable, and
    each such variable costs as much as an example's.
    """

    a: Any
    b: float
    slack: Hashable = None


class Violations(NamedTuple):
    """The most violated output of each example in a batch.

    `differences` has a row δΨ = Ψ(x, y) − Ψ(x, y′) per example, in which repeated indices add up. `losses` has
    Δ(y, y′). `output(k)` gives the k-th y′, or None where y′ is y. `effort` is about how many arithmetic operations
    the search took; the engine works longer on stored rows when the oracle is dear. A search that is not
    exact may say in `excesses` by how much at most another output of each example is more violated.
    """

    differences: SparseRows
    losses: Array
    output: Callable[[int], Any]
    effort: float = math.inf
    excesses: Array | None = None


class Gradients(NamedTuple):
    """The likelihood of each example in a batch, with its gradient E[Ψ] − Ψ(x, y) by reference.

    `losses` has −log p(y | x), and `entropies` those of p(· | x); NaN in both stands for an example that is left out.
    `tables` has an array [part, label] for each kind of `part_features`, with the examples end to end: the label's
    probability, less 1 if y uses it. `rest` has the remainder of each gradient, at the same positions in every call.
    """

    losses: Array
    entropies: Array
    tables: Sequence[Array]
    rest: SparseRows | None = None
