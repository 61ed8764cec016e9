"""What is kept of a model: in its file, and in a pickle or a deep copy."""

from __future__ import annotations

import copy
import importlib
import itertools
import json
import os
import pickle
import re
import types
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from svmstruct.base.arrays import Array
from svmstruct.base.options import PREDICTION_OPTIONS, Options, names_with_scope
from svmstruct.base.version import __version__
from svmstruct.loading.plugins import Plugin, load_plugins
from svmstruct.loading.source_files import file_sources, import_file
from svmstruct.model.stored_weights import stored_weights
from svmstruct.model.upgrade import add_later_options, upgraded_summary
from svmstruct.structure.layers import Hooks
from svmstruct.structure.searches import Structure
from svmstruct.structure.vectors import Space, read_only
from svmstruct.training.results import Summary


class ModelContents(NamedTuple):
    """The arguments of `Model`."""

    structure: Structure
    space: Space
    w: Array
    summary: Summary

    def weight_names(self, positions: Array) -> list[Any]:
        if self.space.named:
            return [self.space.index.names[position] for position in positions]
        names = self.structure.hooks.first("weight_names", state=self.structure.state, positions=positions)
        return positions.tolist() if names is None else list(names)


def unstored_options(hooks: Hooks) -> set[str]:
    """The options that belong to one run. A file's word on them counts for nothing, since some can name code."""
    declared = [*PREDICTION_OPTIONS, *hooks.declared_options()]
    return {option.name for option in declared if option.stage == "classify" or option.scope == "run"}


def _without_folders(structure: Structure) -> dict[str, Any]:
    """The options, in which the files of the model's maker have only their names."""
    options = dict(structure.options)
    for option in structure.hooks.declared_options():
        if option.names_input and option.stage != "classify" and option.name in options:
            options[option.name] = _file_names(options[option.name])
    return options


def _file_names(value: Any) -> Any:
    """Paths may be listed with commas, and each may have a `NAME=` in front. Content from Python stays as it is."""
    if isinstance(value, str | os.PathLike):
        paths = [os.fspath(value)] if os.path.exists(value) else os.fspath(value).split(",")
        return ",".join(map(_file_name, paths))
    if isinstance(value, list | tuple):
        return [_file_names(one) if _is_path(one) else one for one in value]
    if isinstance(value, dict):
        return {key: _file_names(one) if _is_path(one) else one for key, one in value.items()}
    return value


def _file_name(path: str) -> str:
    named = None if os.path.exists(path) else re.match(r"\w+=", path)
    prefix = named[0] if named else ""
    return prefix + PureWindowsPath(path.removeprefix(prefix)).name  # which knows both kinds of slash


def _is_path(value: Any) -> bool:
    return isinstance(value, os.PathLike) or (
        isinstance(value, str) and (os.path.isabs(value) or os.path.exists(value))
    )


def _by_name(space: Space, w: Array) -> tuple[list[Any], Array]:
    """A named Ψ is numbered as training meets it, an order that would spell out the data."""
    names = space.index.names
    order = sorted(range(len(names)), key=lambda number: repr(names[number]))
    return [names[number] for number in order], w[order]


def file_form(structure: Structure, space: Space, w: Array, summary: Summary) -> tuple[dict[str, Any], dict[str, Any]]:
    """The header and the content of a model file."""
    hooks = structure.hooks
    unstored = unstored_options(hooks) | names_with_scope(structure.options, "run")
    options = {name: value for name, value in _without_folders(structure).items() if name not in unstored}
    for option in hooks.declared_options():
        if option.is_code and (code := options.get(option.name)) is not None:
            options[option.name] = os.path.basename(code) if isinstance(code, str) else getattr(code, "__name__", "?")
    header = {
        "written_by": __version__,
        "plugins": [{"name": one.name, "installed": one.installed, "sha256": one.digest} for one in hooks.plugins],
        "options": {name: value for name, value in options.items() if _is_json(value)},
        "given": sorted(filter(structure.options.was_given, options)),
        "summary": summary,
    }
    state, names = structure.saved_state(read_only(space.weights(w))), None
    if space.named:
        names, w = _by_name(space, w)
        names, w = list(itertools.compress(names, w)), w[w != 0]
    return header, {"state": state, "names": names, "w": stored_weights(w)}


def pickled_form(structure: Structure, space: Space, w: Array, summary: Summary) -> dict[str, Any]:
    """With the saved state, since the live one may hold caches and the training data."""
    own = {option.name for option in structure.hooks.declared_options()}
    of_the_run = names_with_scope(structure.options, "run") - {"jobs"}
    values = {
        name: value if name in own or (_is_json(value) and name not in of_the_run) else None
        for name, value in _without_folders(structure).items()
    }
    for option in structure.hooks.declared_options():
        if option.is_code:
            values[option.name] = _UsersCode(values.get(option.name))
    options = Options(values, filter(structure.options.was_given, values))
    options._scopes = structure.options._scopes
    names, w = _by_name(space, w) if space.named else ([], w)
    return {
        "plugins": [_portable(plugin) for plugin in structure.hooks.plugins],
        "options": options,
        "state": structure.saved_state(),
        "size": structure.size,
        "names": names,
        "w": w,
        "summary": dict(summary),
    }


def from_pickled_form(form: dict[str, Any]) -> ModelContents:
    hooks, options = Hooks(load_plugins(form["plugins"])), form["options"]
    add_later_options(options, hooks)
    structure = Structure.of_saved(hooks, form["state"], options, form["size"])
    summary = Summary(upgraded_summary(form["summary"]))
    return ModelContents(structure, Space(form["size"], form["names"]), form["w"], summary)


class _ModuleReference:
    """Comes out of a pickle or a deep copy as the module, which cannot itself go into one."""

    def __init__(self, module: types.ModuleType) -> None:
        self._module = module

    def __reduce__(self) -> tuple[Any, ...]:
        if self._module.__name__ in file_sources:
            return import_file, (self._module.__file__,)
        return importlib.import_module, (self._module.__name__,)


class _UsersCode:
    """Comes out of a pickle or a deep copy as the object, even if that is a lambda, a closure or of a local class."""

    def __init__(self, code: Any) -> None:
        self._code = code

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return copy.deepcopy(self._code, memo)

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            # By name where that works, since only such a pickle opens in other versions of Python.
            return pickle.loads, (pickle.dumps(self._code),)
        except (pickle.PicklingError, AttributeError):
            import cloudpickle

            return pickle.loads, (cloudpickle.dumps(self._code),)


def _portable(plugin: Plugin) -> Plugin | str:
    if plugin.installed:
        return plugin.name
    if isinstance(plugin.hooks, types.ModuleType):
        return Plugin(plugin.name, _ModuleReference(plugin.hooks), digest=plugin.digest)
    return Plugin(plugin.name, _UsersCode(plugin.hooks), digest=plugin.digest)


def _is_json(value: Any) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True
