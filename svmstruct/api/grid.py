"""The settings that `tune` tries: their values, their combinations, and how a grid grows."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from svmstruct.api.configuration import Run
from svmstruct.base.errors import UsageError
from svmstruct.base.options import Option, suggestion

Setting = dict[str, Any]
Grid = dict[str, list[Any]]


def tunable(run: Run, name: str) -> Option:
    """The option of the learner or of a plugin that has this name or flag."""
    options = [*run.learner.options, *run.hooks.declared_options()]
    known = {spelling.lstrip("-"): one for one in options for spelling in [one.name, *one.spellings]}
    if name not in known:
        raise UsageError(
            f"cannot tune {name}: it is no option of --learner {run.learner.name} or of the plugin"
            + suggestion(name, known)
        )
    return known[name]


def checked(run: Run, grid: Mapping[str, Iterable[Any]], given: Setting) -> Grid:
    """The grid with the options' own names and types, once it is clear that every combination can be trained."""
    values: Grid = {}
    for name, listed in grid.items():
        option = tunable(run, name)
        if given.get(option.name) is not None or option.name in values:
            raise UsageError(f"cannot tune {name}: it is also set")
        if isinstance(listed, str) or not isinstance(listed, Iterable):
            raise UsageError(f"the grid needs a list of values for {name}, not {listed!r}")
        converted = [_value(option, value) for value in listed]
        values[option.name] = [value for place, value in enumerate(converted) if value not in converted[:place]]
    if not values or not all(values.values()):
        raise UsageError(f"there is nothing to tune for --learner {run.learner.name} with these options; give a --grid")
    for setting in combinations(values):
        run.resolve(given | setting)
    return values


def _value(option: Option, value: Any) -> Any:
    """What converts to more than a number or a word stays as it was given, which is how it is best shown."""
    converted = option.convert(value)
    return converted if isinstance(converted, str | int | float) else value


def combinations(grid: Grid) -> list[Setting]:
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def beyond_edges(grid: Grid, winners: Sequence[Setting]) -> Setting:
    """The next value for each option whose best value is its largest or smallest, in the ratio of the last two.

    `winners` share the best score. If they differ in an option, going further in it promises nothing.
    """
    beyond = {}
    for name, values in grid.items():
        if not all(isinstance(value, float) and value >= 0 for value in values) or len(set(values)) < 3:
            continue
        ordered, best = sorted(set(values)), {winner[name] for winner in winners}
        for edge, inner in (ordered[:2], ordered[:-3:-1]):
            if best == {edge} and edge > 0:
                beyond[name] = float(f"{edge * edge / inner:.2g}")
    return beyond
