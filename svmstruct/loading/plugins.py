"""Finding plugins: by entry point, as a single file, or as a module or object."""

from __future__ import annotations

import functools
import inspect
import os
import types
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from svmstruct.base.errors import Error, PluginError, UsageError
from svmstruct.base.options import suggestion
from svmstruct.loading.source_files import import_file, source_digest

PLUGIN_GROUP, LEARNER_GROUP = "svmstruct", "svmstruct.learners"
PluginSpec = Any  # a name, a path, a module, a class or an object, or a list of those


@dataclass(frozen=True)
class Plugin:
    """A loaded plugin. Only an `installed` one can be found again from its name alone."""

    name: str
    hooks: Any
    installed: bool = False
    digest: str | None = None

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.hooks) or "").partition("\n")[0]


@functools.cache
def installed(group: str = PLUGIN_GROUP) -> dict[str, EntryPoint]:
    return {point.name: point for point in sorted(entry_points(group=group), key=lambda point: point.name)}


def contributed_attributes(module: str, group: str) -> Callable[[str], Any]:
    """A `__getattr__` for the module, which gives the entry points of this group by their names."""

    def attribute(name: str) -> Any:
        if name not in installed(group):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return installed(group)[name].load()

    return attribute


def load_plugins(spec: PluginSpec) -> list[Plugin]:
    specs: Iterable[Any] = spec if isinstance(spec, list | tuple) else [] if spec is None else [spec]
    return [_load_one(one) for one in specs]


def load_entry_point(point: EntryPoint) -> Plugin:
    try:
        return Plugin(point.name, _instance(point.load()), installed=True)
    except Error:
        raise
    except Exception as error:
        raise PluginError(f"the plugin {point.name} cannot be loaded: {type(error).__name__}: {error}") from error


def _instance(hooks: Any) -> Any:
    return hooks() if isinstance(hooks, type) else hooks


def _load_one(spec: Any) -> Plugin:
    if isinstance(spec, Plugin):
        return spec
    if isinstance(spec, os.PathLike) or (isinstance(spec, str) and spec.endswith(".py")):
        return _load_file(Path(spec))
    if isinstance(spec, str):
        if spec not in installed():
            known = ", ".join(installed())
            hint = f"; did you mean --learner {spec}?" if spec in installed(LEARNER_GROUP) else ""
            hint = f"; did you mean {spec}.py?" if os.path.isfile(f"{spec}.py") else hint
            raise UsageError(f"there is no plugin {spec!r} (installed: {known}){hint or suggestion(spec, installed())}")
        return load_entry_point(installed()[spec])
    if isinstance(spec, types.ModuleType):
        return _from_module(spec)
    hooks = _instance(spec)
    return Plugin(type(hooks).__name__, hooks)


def _from_module(module: types.ModuleType) -> Plugin:
    points = installed().values()
    exact = [point for point in points if point.module == module.__name__]
    inside = [point for point in points if point.module.rpartition(".")[0] == module.__name__]
    if len(exact or inside) == 1:
        return load_entry_point((exact or inside)[0])
    if module.__name__ == "__main__":  # another process has its own, so send the hooks themselves
        marked = {name: value for name, value in vars(module).items() if hasattr(value, "svmstruct_impl")}
        return Plugin(Path(getattr(module, "__file__", "__main__")).name, types.SimpleNamespace(**marked))
    file = Path(getattr(module, "__file__", None) or "")
    if file.suffix == ".py" and file.is_file():
        return Plugin(file.name, module, digest=source_digest(file.read_bytes()))
    return Plugin(module.__name__, module)


def _load_file(path: Path) -> Plugin:
    return Plugin(path.name, _adapted(import_file(path)), digest=source_digest(path.read_bytes()))


def _adapted(module: types.ModuleType) -> Any:
    """A file without hooks may be written for another interface, which an installed `adapter(module)` recognises."""
    if any(hasattr(value, "svmstruct_impl") for value in vars(module).values()):
        return module
    adapted = (load_entry_point(point).hooks(module) for point in installed("svmstruct.adapters").values())
    return next((hooks for hooks in adapted if hooks is not None), module)
