import ast
import importlib

import pytest

from helpers.reference import ROOT

PUBLIC = {"svmstruct", "svmstruct.blocks", "svmstruct.testing"}


@pytest.mark.parametrize("folder", ["plugins", "examples"])
def test_plugins_use_only_the_public_api(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "svmstruct":
                assert node.module in PUBLIC, path
                assert {name.name for name in node.names} <= set(importlib.import_module(node.module).__all__), path


@pytest.mark.parametrize("name", ["svmstruct", "svmstruct.blocks"])
def test_every_exported_name_exists(name):
    module = importlib.import_module(name)
    assert all(getattr(module, exported) is not None for exported in module.__all__)
