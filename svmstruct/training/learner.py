"""What a learner is."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from svmstruct.base.options import Option, Options
from svmstruct.structure.layers import Hooks
from svmstruct.training.context import Training
from svmstruct.training.results import Fit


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
