"""What hooks hand to the engine, beside Ψ and outputs."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from svmstruct.base.arrays import Array, SparseRows


class Prepared(NamedTuple):
    """An answer of `init_state` that had to encode the examples anyway, and so spares `parts_batch` that work.

    `data` is not part of the state. It is handed to `parts_batch` as `prepared`, once, with those same examples.
    """

    state: Any
    data: Any


class Parts(NamedTuple):
    """One kind of part in one example, such as its tokens or its possible arcs.

    `features` has a row for each part: a 2-D array, a sparse matrix, or a list of mappings or of lists of names. None
    makes the kind *shared*: each label is just a weight, such as that of a transition, and has no cost.
    `labels` is how many labels a part can take, or their names. Each part on which two outputs differ adds `cost` to Δ,
    which is a number or a matrix [gold label, label]. With `many`, a part takes any number of its labels at once, and
    each of those counts in Δ. `allowed` [part, label] is False for the labels that a part may not take.
    """

    features: Any
    labels: int | Sequence[str] = 1
    cost: Any = 1.0
    many: bool = False
    allowed: Any = None


class PartRows(NamedTuple):
    """One kind of part in many examples. Example i has the parts `starts[i]:starts[i + 1]`.

    `features` has a row for each part, numbered as in the kind's table. A row of `allowed` lists the only labels that
    its part may take, and an empty one allows all. `cost_rows` gives each part's row of the kind's matrix of costs,
    where that is not its gold label. `cost_scales` multiplies the costs of each example.
    """

    starts: Array
    features: SparseRows
    allowed: SparseRows | None = None
    cost_rows: Array | None = None
    cost_scales: Array | None = None


class PartsBatch(NamedTuple):
    """The `parts` of many examples, for each kind that is not shared. `data` comes back to the searches.

    `chosen` says, as in `Found`, what the examples' own outputs use. It is None if they have none. A kind
    with `many` labels and a cost may list its cells in use, as `SparseRows` without values, to save memory.
    """

    parts: Mapping[str, PartRows]
    chosen: Mapping[str, Any] | None
    data: Any = None


class Found(NamedTuple):
    """What a search found for a block of examples. `output(k)` gives the y of the k-th.

    `chosen` has, for each kind, the label of each part, with the examples end to end. Or it has counts: `SparseRows`
    with a row for each example, whose indices are part · labels + label. A shared kind always has counts. `chosen` may
    be a function that gives all this, since prediction does not need it.

    An oracle adds the `losses`, which are Δ. `effort` is about how many arithmetic operations the search took; the
    engine works longer on stored rows when the oracle is dear. A search that is not exact may say in `excesses` by how
    much at most another output of each example is better.
    """

    output: Callable[[int], Any]
    chosen: Mapping[str, Any] | Callable[[], Mapping[str, Any]] | None = None
    losses: Array | None = None
    effort: float = 0.0
    excesses: Array | None = None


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
