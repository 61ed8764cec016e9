"""Opening a model file, and finding the plugins and functions that it needs."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from typing import Any

from svmstruct.dataset import blaming
from svmstruct.errors import InputError
from svmstruct.hooks import HookFailure, Hooks
from svmstruct.loading import Plugin, PluginSpec, installed, load_entry_point, load_plugins
from svmstruct.model import Model, require_probabilities
from svmstruct.options import PREDICTION_OPTIONS, RUN_ONLY, Option, Options, path_or_value, resolve_options
from svmstruct.storage import archive
from svmstruct.storage.files import PathLike
from svmstruct.structure import Structure, predictor
from svmstruct.training import Summary
from svmstruct.vectors import Space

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
        self._content: Any
        foreign = _foreign(path)
        self._header, self._content = archive.read_archive(path, "model") if foreign is None else foreign._stored_form()
        with archive.reading(path, "model"):
            stored = [(str(one["name"]), one["installed"], one["sha256"]) for one in self._header["plugins"]]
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
            if digest is not None and plugin.digest not in (None, digest):
                log.warning("%s differs from the %s that the model was trained with", plugin.name, name)
            plugins.append(plugin)
        for plugin in others:
            if plugin.installed:
                raise InputError(f"the model is for {' + '.join(sorted(names))}, not for {plugin.name}", self._path)
        return plugins + others

    def declared_options(self) -> list[Option]:
        return prediction_options(self.hooks)

    def open(self, given: Mapping[str, Any]) -> Model:
        now = resolve_options(self.declared_options(), given)
        with archive.reading(self._path, "model"):
            defaults = {option.name: option.default for option in self.hooks.collect("add_options")}
            chosen = {name: value for name, value in now.items() if now.was_given(name)}
            own = ("format", *RUN_ONLY)  # the file has no say in these
            stored = {name: value for name, value in self._header["options"].items() if name not in own}
            for option in self.declared_options():
                if option.stage == "classify" and stored.get(option.name, option.default) != option.default:
                    stored[option.name] = option.convert(stored[option.name])
            options = Options(defaults | dict(now) | stored | chosen, [*self._header["given"], *chosen])
            w, names = archive.unpack_weights(self._content["w"]), self._content["names"]
            space = Space(len(w) if names is None else None, names or ())
            saved, summary = self._content["state"], Summary(self._header["summary"])
        for option in self.hooks.collect("add_options"):
            if option.name not in chosen and _names_code(option, options[option.name]):
                absent = _AbsentCode(str(options[option.name]), option.spellings[0], os.fspath(self._path))
                options = options.replace(**{option.name: absent})
        if now.probabilities or now.decode == "marginals":
            require_probabilities(summary)
        state = self._restore(saved, options)
        if space.size != len(w) or self.hooks.first("psi_size", state=state) not in (None, len(w)):
            raise InputError("the model is damaged: its weights do not fit its state", self._path)
        return Model(Structure(self.hooks, state, options, None if space.named else len(w)), space, w, summary)

    def _restore(self, saved: Any, options: Options) -> Any:
        try:
            state = self.hooks.first("load_state", saved=saved, options=options)
        except (HookFailure, InputError) as error:
            if getattr(error, "path", None) is not None:
                raise
            raise InputError(f"the model is damaged, or not for this plugin: {error}", self._path) from None
        return saved if state is None else state


def _names_code(option: Option, value: Any) -> bool:
    """An option such as a tokenizer takes either a built-in name, which a model may keep, or FILE.py:FUNCTION."""
    takes_either = option.type is path_or_value and option.stage != "learn" and not option.names_input
    return value is not None and (option.is_code or (takes_either and ".py" in str(value)))


class _AbsentCode:
    """Stands in for a function that the model names, which is never imported, and asks for it when called."""

    def __init__(self, name: str, flag: str, path: str) -> None:
        self.__name__, self._flag, self._path = name, flag, path

    def __call__(self, *arguments: Any) -> Any:
        raise InputError(f"the model needs the function {self.__name__}; give it again with {self._flag}", self._path)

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
