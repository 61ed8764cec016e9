"""Opening a model file, and finding the plugins and functions that it needs."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from typing import Any

from svmstruct.base.errors import InputError, PathLike, blaming
from svmstruct.base.haste import answering_quickly
from svmstruct.base.options import PREDICTION_OPTIONS, Option, Options, resolve_options
from svmstruct.io import archive
from svmstruct.loading.plugins import Plugin, PluginSpec, installed, load_entry_point, load_plugins
from svmstruct.model.model import Model, require_probabilities
from svmstruct.model.saving import file_form, unstored_options
from svmstruct.model.stored_weights import weights_of
from svmstruct.model.upgrade import upgraded_summary
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.layers import Hooks
from svmstruct.structure.searches import Structure, predictor
from svmstruct.structure.vectors import Space
from svmstruct.training.results import Summary

log = logging.getLogger("svmstruct")


def load(path: PathLike, plugin: PluginSpec = None, **options: Any) -> Model:
    """Open a model. No code is run from the file, so a plugin that is not installed must be given again.

    The options are those of `svmstruct classify`.
    """
    return StoredModel(path, plugin).open(options)


class StoredModel:
    """A model file that has been read, with its plugins found, so that their options are known."""

    def __init__(self, path: PathLike, plugin: PluginSpec) -> None:
        self._path, given = path, load_plugins(plugin)
        foreign = _foreign(path)
        form: tuple[Any, Any] = (
            archive.read_archive(path, "model") if foreign is None else file_form(*foreign._contents)
        )
        self._header, self._content = form
        with archive.reading(path, "model"):
            stored = [(str(one["name"]), one["installed"], one["sha256"]) for one in self._header["plugins"]]
            if not stored:
                raise InputError("it names no plugin")
        self.hooks = Hooks(self._find_plugins(stored, given))
        predictor(self.hooks)

    def _find_plugins(self, stored: list[tuple[str, bool, str | None]], given: list[Plugin]) -> list[Plugin]:
        names = {name for name, _, _ in stored}
        by_name = {plugin.name: plugin for plugin in given}
        others = [plugin for plugin in given if plugin.name not in names]
        plugins = []
        for name, was_installed, digest in stored:
            if name in by_name:
                plugin = by_name[name]
            elif was_installed and name in installed():
                (plugin,) = load_plugins(name)
            elif others:  # the same plugin under another name: renamed, or installed since
                plugin = others.pop(0)
            else:
                advice = "install it" if was_installed else f"give it again with --plugin {name}"
                raise InputError(f"the model needs the plugin {name}; {advice}", self._path)
            is_stranger = plugin.installed and plugin.name.replace("-", "_") not in name.replace("-", "_")
            if is_stranger or (digest is not None and plugin.digest not in (None, digest)):
                log.warning("%s differs from the %s that the model was trained with", plugin.name, name)
            plugins.append(plugin)
        for plugin in others:
            if plugin.installed:
                raise InputError(f"the model is for {' + '.join(sorted(names))}, not for {plugin.name}", self._path)
        return plugins + others

    @answering_quickly()
    def open(self, given: Mapping[str, Any]) -> Model:
        now = resolve_options(prediction_options(self.hooks), given)
        with archive.reading(self._path, "model"):
            options = self._options(now)
            w, names = weights_of(self._content["w"]), self._content["names"]
            space = Space(len(w) if names is None else None, names or ())
            saved, summary = self._content["state"], Summary(upgraded_summary(self._header["summary"]))
        if now.probabilities or now.decode == "marginals":
            require_probabilities(summary)
        try:
            structure = Structure.of_saved(self.hooks, saved, options, None if space.named else len(w))
            size = structure.hooks.psi_size(structure.state)
        except (HookFailure, InputError) as error:
            if getattr(error, "path", None) is not None:
                raise
            raise InputError(f"the model is damaged, or not for this plugin: {error}", self._path) from None
        if space.size != len(w) or size not in (None, len(w)):
            raise InputError("the model is damaged: its weights do not fit its state", self._path)
        return Model(structure, space, w, summary)

    def _options(self, now: Options) -> Options:
        """Those given now, above the stored ones, above the defaults."""
        declared, unstored = self.hooks.declared_options(), unstored_options(self.hooks)
        stored = {name: value for name, value in self._header["options"].items() if name not in unstored}
        for option in declared:
            if option.is_code and stored.get(option.name) is not None:
                stored[option.name] = _AbsentCode(str(stored[option.name]), option.spellings[0], os.fspath(self._path))
        defaults = {option.name: option.default for option in declared}
        chosen = {name: value for name, value in now.items() if now.was_given(name)}
        return Options(defaults | dict(now) | stored | chosen, [*self._header["given"], *chosen])


class _AbsentCode:
    """Stands in for a function that the model names, which is never imported, and asks for it when called."""

    def __init__(self, name: str, flag: str, path: str) -> None:
        self.__name__, self._flag, self._path = name, flag, path

    def __call__(self, *arguments: Any) -> Any:
        remedy = f"give it again with {self._flag} if the command has that option, or else to svmstruct.load"
        raise InputError(f"the model needs the function {self.__name__}; {remedy}", self._path)

    def __repr__(self) -> str:
        return self.__name__


def prediction_options(hooks: Hooks) -> list[Option]:
    return [*PREDICTION_OPTIONS, *hooks.options("classify")]


def _foreign(path: PathLike) -> Model | None:
    """A model in another program's format, if an installed `reader(path)` knows it."""
    if archive.is_archive(path) or not os.path.isfile(path):
        return None
    with blaming(path):
        found = (
            load_entry_point(point).hooks(os.fspath(path)) for point in installed("svmstruct.model_readers").values()
        )
        return next(filter(None, found), None)
