"""What a learner reports: after each pass, and at the end."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import Array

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
    state: Any = field(default=None, repr=False)  # the plugin's, which `Model.assemble` can join with w


class Fit(NamedTuple):
    """A learner's result: the weights, and figures for the summary, among them `converged` (None if that has no
    meaning), and `probabilistic` if exp⟨w, Ψ⟩ / Z is a probability.

    `carry` is whatever helps the same learner to start from here with other settings.
    """

    w: Array
    figures: dict[str, Any]
    working_sets: Sequence[WorkingSet] | None = None
    carry: Any = None


class WorkingSet(NamedTuple):
    """One example's constraints: the output and α of each, and the slack ξ that they imply.

    `outputs` are None unless training has `keep_working_sets=True`.
    """

    outputs: list[Any]
    alphas: list[float]
    slack: float
