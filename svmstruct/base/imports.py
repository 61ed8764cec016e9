"""Imports that wait for their first use, so that no run pays for what it does not need."""

import ast
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import lazy_loader

from svmstruct.base.errors import UsageError


def lazy_exports(public_path: str) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """`__getattr__`, `__dir__` and `__all__` for a package that lists its exports under `if TYPE_CHECKING:`.

    lazy_loader reaches only the modules of one package, so each line of the list is attached to its own.
    """
    package = sys.modules[public_path]
    source = ast.parse(Path(str(package.__file__)).read_bytes())
    (listing,) = (statement.body for statement in source.body if isinstance(statement, ast.If))
    loaders: dict[str, Callable[[str], Any]] = {}
    for line in listing:
        assert isinstance(line, ast.ImportFrom) and line.module
        parent, _, module = line.module.rpartition(".")
        loader, _, names = lazy_loader.attach(parent, submod_attrs={module: [alias.name for alias in line.names]})
        loaders.update(dict.fromkeys(names, loader))

    def export(name: str) -> Any:
        if name not in loaders:
            raise AttributeError(f"module {public_path!r} has no attribute {name!r}")
        value = loaders[name](name)
        setattr(package, name, value)
        return value

    return export, lambda: sorted({*loaders, *vars(package)}), sorted(loaders)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise UsageError(f"this needs {module.partition('.')[0]}: pip install 'svmstruct[{extra}]'") from None
