"""What a learner is, and what it reports."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from svmstruct.batch import Array
from svmstruct.hooks import Hooks
from svmstruct.options import Option, Options

if TYPE_CHECKING:
    from svmstruct.engine.working_sets import WorkingSet
    from svmstruct.training.context import Training

_STANDARD_KEYS = (
    *("examples", "primal", "dual", "gap", "converged", "certified"),
    *("iterations", "constraints", "oracle_calls", "qp", "seconds"),
)


def plain_figures(figures: Mapping[str, Any]) -> dict[str, Any]:
    """With numpy's scalars as Python's, so that a model's header can hold them."""
    return {name: value.item() if isinstance(value, np.generic) else value for name, value in figures.items()}


class Summary(dict[str, Any]):
    """How training went, read as `summary.gap` or `summary["gap"]`. Standard keys that do not apply are None."""

    def __init__(self, *figures: Any) -> None:
        super().__init__(dict.fromkeys(_STANDARD_KEYS) | dict(*figures))

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


@dataclass(frozen=True)
class Progress:
    """The state after one pass over the data. `w` and `working_set(i)` are valid only during the callback."""

    iteration: int
    seconds: float
    figures: dict[str, Any]
    w: Array = field(repr=False)
    working_set: Callable[[int], WorkingSet] | None = field(default=None, repr=False)


class Fit(NamedTuple):
    """A learner's result: the weights, and figures for the summary, among them `converged` (None if that has no
    meaning), and `probabilistic` if exp⟨w, Ψ⟩ / Z is a probability.

    `carry` is whatever helps the same learner to start from here with other settings.
    """

    w: Array
    figures: dict[str, Any]
    working_sets: Sequence[WorkingSet] | None = None
    carry: Any = None


@dataclass(frozen=True)
class Learner:
    """A way to find w, chosen with `--learner NAME`.

    `check(hooks, options)` runs before the data is read, and raises for options that conflict or hooks that lack.
    A learner that never looks at Δ sets `uses_loss` to False, and `--loss` is then refused. `grid(training)` gives the
    values that `tune` tries by default.
    """

    name: str
    train: Callable[[Training], Fit]
    options: Sequence[Option] = ()
    check: Callable[[Hooks, Options], Any] = lambda hooks, options: None
    uses_loss: bool = True
    grid: Callable[[Training], Mapping[str, Sequence[Any]]] = lambda training: {}
