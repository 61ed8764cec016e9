"""A user's module: finding it, and calling its functions or their defaults."""

from __future__ import annotations

import importlib
import os
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import svmapi
from svmstruct import Error, PluginError, UsageError
from svmstruct.blocks import import_file

REQUIRED = ("read_examples", "init_model", "psi")


def _zero_one(y: Any, ybar: Any, sparm: svmapi.Sparm) -> float:
    return 0.0 if (np.array_equal(y, ybar) if isinstance(y, np.ndarray) else y == ybar) else 1.0


_DEFAULTS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("parse_parameters", "parse_parameters_classify", "init_constraints"), lambda *_: None),
    **dict.fromkeys(("eval_prediction", "print_testing_stats"), lambda *_: None),
    **dict.fromkeys(("print_help", "print_help_classify"), lambda: print(svmapi.default_help)),
    "loss": _zero_one,
    "write_label": lambda file, y: print(y, file=file),
}


class Module:
    """Calls are positional, and whatever they raise names the function at fault."""

    def __init__(self, module: types.ModuleType) -> None:
        self._module = module
        self.path: str | None = getattr(module, "__file__", None)
        self.name = os.path.basename(self.path or module.__name__)

    def __reduce__(self) -> tuple[Any, ...]:
        return find_module, (self.path,)

    def has(self, function: str) -> bool:
        return callable(getattr(self._module, function, None))

    def require(self, *functions: str) -> None:
        for function in functions:
            if not self.has(function):
                raise PluginError(f"{self.name} lacks the function {function}")

    def call(self, function: str, *arguments: Any) -> Any:
        if not self.has(function) and function in _DEFAULTS:
            return _DEFAULTS[function](*arguments)
        self.require(function)
        try:
            return getattr(self._module, function)(*arguments)
        except (Error, MemoryError, BrokenPipeError):
            raise
        except Exception as error:
            raise PluginError(f"{self.name}: {function} raised {type(error).__name__}: {error}") from error

    def read_examples(self, path: str, sparm: svmapi.Sparm) -> tuple[tuple[Any, Any], ...]:
        examples = self.call("read_examples", path, sparm)
        try:
            return tuple((x, y) for x, y in examples)
        except (TypeError, ValueError) as error:
            raise PluginError(f"{self.name}: read_examples must return (x, y) pairs: {error}") from error

    def read_model(self, path: str, sparm: svmapi.Sparm) -> svmapi.StructModel:
        sm = self.call("read_model", path, sparm)
        if not isinstance(sm, svmapi.StructModel):
            raise PluginError(f"{self.name}: read_model must return a StructModel, not {type(sm).__name__}")
        return sm

    def search(self, rescales_slack: bool) -> str:
        """The function that finds the most violated label."""
        general = "find_most_violated_constraint"
        return next(
            filter(self.has, (general + ("_slack" if rescales_slack else "_margin"), general)), "classify_example"
        )


def find_module(name: str) -> Module:
    """The module with this name, in the current folder or on the import path; or the file, if it ends in .py."""
    if name.endswith(".py"):
        return Module(import_file(name))
    if name == "svmstruct":  # the default name, which an import would take for the framework
        for folder in (".", *sys.path):
            if (path := Path(folder, "svmstruct.py")).is_file():
                return Module(import_file(path))
        raise UsageError("there is no svmstruct.py here; name the module with --m NAME or SVMPYTHON_MODULE")
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    try:
        return Module(importlib.import_module(name))
    except Exception as error:
        hint = "; it must be valid Python 3" if isinstance(error, SyntaxError) else ""
        raise PluginError(f"the module {name} cannot be imported: {type(error).__name__}: {error}{hint}") from error
