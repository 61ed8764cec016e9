"""`svmstruct plugins`."""

from collections.abc import Sequence
from importlib.metadata import EntryPoint
from typing import Any

from svmstruct.base.errors import Error
from svmstruct.base.scores import Table
from svmstruct.cli.arguments import Parser
from svmstruct.cli.console import show_json, show_table
from svmstruct.loading.plugins import installed, load_entry_point
from svmstruct.structure.dependencies import HOOK_ARGUMENTS
from svmstruct.structure.layers import Hooks


def main(argv: Sequence[str]) -> None:
    parser = Parser("svmstruct plugins [--json]", "List the installed plugins.", "svmstruct plugins")
    parser.add_json()
    arguments = parser.parse(argv)
    found = [_describe(point) for point in installed().values()]
    if arguments.json:
        show_json({"plugins": found})
    else:
        rows = [[one["name"], one["package"], one["summary"] or f"BROKEN: {one['error']}"] for one in found]
        show_table(Table("Plugins", ["name", "package", "summary"], rows))


def _describe(point: EntryPoint) -> dict[str, Any]:
    described = {"name": point.name, "package": point.dist.name if point.dist else "", "summary": None, "error": None}
    try:
        plugin = load_entry_point(point)
        hooks = Hooks([plugin])
    except Error as error:
        return described | {"error": str(error), "hooks": []}
    return described | {"summary": plugin.summary or "-", "hooks": list(filter(hooks.has, HOOK_ARGUMENTS))}
