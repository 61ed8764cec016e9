"""Imports that wait for their first use, so that no run pays for what it does not need."""

import ast
import importlib
from pathlib import Path
from types import ModuleType
from typing import Any

import lazy_loader

from svmstruct.base.errors import UsageError


def lazy_exports(init_file: str) -> tuple[Any, Any, list[str]]:
    """`__getattr__`, `__dir__` and `__all__` for a public path that lists its exports under `if TYPE_CHECKING:`.

    lazy_loader's own reader of such lists cannot reach outside the package, as `svmstruct.blocks` must.
    """
    module = ast.parse(Path(init_file).read_bytes())
    (listing,) = (statement.body for statement in module.body if isinstance(statement, ast.If))
    names: dict[str, list[str]] = {}
    for statement in listing:
        assert isinstance(statement, ast.ImportFrom) and statement.module
        home = statement.module.removeprefix("svmstruct.")
        names.setdefault(home, []).extend(alias.name for alias in statement.names)
    return lazy_loader.attach("svmstruct", submod_attrs=names)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise UsageError(f"this needs {module.partition('.')[0]}: pip install 'svmstruct[{extra}]'") from None
