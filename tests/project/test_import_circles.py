"""import-linter's layers order the core's packages. This covers the modules inside each of them too."""

import ast
import graphlib

from helpers.reference import ROOT


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def imports_of(path, modules):
    """Those inside functions and under TYPE_CHECKING are included."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in modules else node.module


def test_no_modules_of_the_core_import_each_other_in_a_circle():
    modules = {module_name(path): path for path in (ROOT / "svmstruct").rglob("*.py")}
    graph = {name: set(imports_of(path, modules)) for name, path in modules.items()}
    order = list(graphlib.TopologicalSorter(graph).static_order())  # a CycleError names the circle
    assert order.index("svmstruct.base.errors") < order.index("svmstruct.io.text")
