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
    values that `tune` tries by default. A learner that returns its best w on `CutShort` sets `catches_cut_short`, and
    may then be cut short in its first pass too. `held_back(training)` is asked about a poor model, and gives the remedy
    if the options penalise w far more than suits the data. `variants` are options that together use all its kernels.
    Only a learner that sets `imputes` is given data with hidden variables. `weaker_penalty` is the advice for a model
    that underfits. One that `leaves_data_to_workers` under some options goes through all examples only by way of
    `training.shards` and the searches, so that the main process need not hold them. `begin(options)` runs before
    the data is read, and may start work in the background.
    """

    name: str
    train: Callable[[Training], Fit]
    options: Sequence[Option] = ()
    check: Callable[[Hooks, Options], Any] = lambda hooks, options: None
    uses_loss: bool = True
    grid: Callable[[Training], Mapping[str, Sequence[Any]]] = lambda training: {}
    catches_cut_short: bool = False
    held_back: Callable[[Training], str | None] = lambda training: None
    variants: Sequence[Mapping[str, Any]] = ({},)
    imputes: bool = False
    weaker_penalty: str = "weaken any penalty"
    leaves_data_to_workers: Callable[[Options], bool] = lambda options: False
    begin: Callable[[Options], Any] = lambda options: None
