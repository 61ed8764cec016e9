"""A plugin with its state, and its examples' parts without their features, which a network replaces."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from svmstruct.api.configuration import Run
from svmstruct.base.answers import Parts, PartsBatch
from svmstruct.base.arrays import Example
from svmstruct.base.errors import UsageError, blaming
from svmstruct.base.options import resolve_options
from svmstruct.io.decoding import reading_as
from svmstruct.loading.plugins import PluginSpec
from svmstruct.model.model import Model
from svmstruct.structure.examples import converted, stream_examples, training_set
from svmstruct.structure.layers import Hooks
from svmstruct.structure.parts.answers import kinds_of, part_count
from svmstruct.structure.parts.blocks import Packed
from svmstruct.structure.parts.fitted import Fitted, collect_chosen, collect_parts
from svmstruct.structure.parts.layout import Layout
from svmstruct.structure.searches import Structure, derive_state


class Task:
    """For a plugin that derives a state, such as its labels, from training data. `examples` has that data as (x, y).

    `plugin`, `data` and the options are as for `learn`.
    """

    def __init__(self, plugin: PluginSpec, data: Any, **options: Any) -> None:
        run = Run(plugin)
        resolved = resolve_options(run.declared_options(), options)
        with blaming(data), reading_as(resolved.encoding, data):
            self.examples, _ = training_set(run.hooks, data, resolved)
            self.state = derive_state(run.hooks, self.examples, resolved).state
        self._structure = Structure(run.hooks, self.state, resolved, None)

    def read(self, data: Any) -> list[Example]:
        """The (x, y) of further data, such as a test file."""
        structure = self._structure
        with blaming(data), reading_as(structure.options.encoding, data):
            return list(stream_examples(structure.hooks, data, structure.options, self.state))

    def shapes(self, x: Any) -> dict[str, tuple[int, ...]]:
        """The shape of each kind's scores for this x."""
        kinds = pack(self._structure, [(x, None)]).kinds.items()
        return {name: shape_of(kind, 0) for name, kind in kinds}


def shape_of(kind: Any, example: int) -> tuple[int, ...]:
    size = int(kind.sizes[example])
    return (size,) if kind.is_shared else (size // kind.table.width, kind.table.width)


def structure_of(plugin: Any) -> Structure:
    if isinstance(plugin, Task | Model):
        structure = plugin._structure
    elif isinstance(plugin, str | os.PathLike):
        structure = _by_name(os.fspath(plugin), os.getcwd())
    else:
        structure = _without_state(plugin)
    if not structure.hooks.is_derived("psi"):
        raise UsageError("svmstruct.torch needs a plugin of parts, whose searches take scores; this one has psi")
    return structure


def _without_state(plugin: PluginSpec) -> Structure:
    """A state from each batch would number the labels anew."""
    run = Run(plugin)
    if run.hooks.has("init_state"):
        raise UsageError(
            "the plugin derives a state from training data; give svmstruct.torch.Task(plugin, data) for it"
        )
    return Structure(run.hooks, None, resolve_options(run.declared_options(), {}), None)


@functools.cache
def _by_name(plugin: str, folder: str) -> Structure:
    """As with an import, a file is run once. A relative path means another file in another `folder`."""
    return _without_state(plugin)


def pack(structure: Structure, examples: Sequence[Example]) -> Packed:
    hooks, state = structure.hooks, structure.state
    examples = converted(hooks, list(examples), structure.options, state)
    if not hooks.derived.is_fitted:
        return hooks.derived.pack(state, examples)
    kinds, rows = collect_parts(_WithoutFeatures(hooks), state, [x for x, _ in examples], None)  # type: ignore[arg-type]
    chosen, layout = None, Layout(Fitted(kinds, {}).declared(lambda kind, column: kind))
    if examples[0][1] is not None:
        starts = [(one.labelling, None if one.encoder is None else rows[one.labelling.kind].starts) for one in kinds]
        chosen = collect_chosen(hooks, state, examples, np.arange(len(examples)), starts)
    packed = Packed(layout.kinds, layout.size, PartsBatch(rows, chosen), len(examples), "chosen")
    packed.examples = examples
    return packed


class _WithoutFeatures:
    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks

    def bound(self, hook: str, *names: str) -> Callable[..., dict[str, Parts]]:
        ask = self._hooks.bound(hook, *names)

        def emptied(name: str, parts: Parts) -> Parts:
            if parts.features is None:
                return parts
            return parts._replace(features=np.empty((part_count(name, parts.features), 0)))

        return lambda *given: {name: emptied(name, parts) for name, parts in kinds_of(ask(*given)).items()}
