"""Bundled plugins have no privileges, and every public name is in the manual."""

import ast
import importlib
import re

import pytest

from helpers.reference import ROOT

CORE = ["svmstruct", "svmstruct.blocks", "svmstruct.testing", "svmstruct.sklearn"]
PLUGINS = sorted(path.parent.name for path in ROOT.glob("plugins/svmstruct_*/__init__.py"))


def imports(path):
    """(module, name) for each import in a file; the name is None for a whole module."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)


def exports(module):
    return getattr(importlib.import_module(module), "__all__", [])


@pytest.mark.parametrize("folder", ["plugins", "examples"])
def test_plugins_use_only_what_others_export(folder):
    private = []
    for path in (ROOT / folder).rglob("*.py"):
        own_package = path.relative_to(ROOT / folder).parts[0]
        for module, name in imports(path):
            package = module.partition(".")[0]
            is_foreign = package.startswith("svmstruct") and package != own_package
            if is_foreign and (module not in CORE + PLUGINS or (name is not None and name not in exports(module))):
                private.append(f"{path.relative_to(ROOT)}: {module} {name}")
    assert private == []


@pytest.mark.parametrize("module", CORE + PLUGINS)
def test_every_public_name_exists_and_is_in_the_manual(module):
    manual = "\n".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").rglob("*.md"))
    prose = re.sub(r"```.*?```", "", manual, flags=re.DOTALL)
    mentioned = set(re.findall(r"\w+", " ".join(re.findall(r"`[^`]+`", prose))))
    assert all(hasattr(importlib.import_module(module), name) for name in exports(module))
    assert sorted(set(exports(module)) - mentioned) == []
