"""Parent tables: a class tree given as (child, parent) pairs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from svmstruct import InputError
from svmstruct.blocks import read_lines, warn_of_lookalikes
from svmstruct_records import SEPARATORS, split_cells
from svmstruct_tables import one_line

Parents = dict[str, str | None]
Edge = tuple[int | None, str, str | None]


def load_parents(source: Any) -> Parents:
    """The parent of every node, or None at the top, from a file or a mapping of children to parents."""
    if isinstance(source, str):
        parents = _tree(_read_edges(source), source)
        warn_of_lookalikes(parents, f"nodes in {source}")
        return parents
    if not isinstance(source, Mapping):
        raise InputError(f"parents must be a file or a mapping of children to parents, not {source!r:.60}")
    return _tree((None, one_line(child), None if up is None else one_line(up)) for child, up in source.items())


def _read_edges(path: str) -> Iterator[Edge]:
    lines = [(number, line) for number, line in read_lines(path) if line.strip() and not line.startswith("#")]
    separator = _find_separator([line for _, line in lines])
    if separator == " ":
        lines = [(number, " ".join(line.split())) for number, line in lines]
    rows = list(split_cells(lines, separator, path))
    child_column, parent_column, width = 0, 1, 2
    header = [cell.lower() for cell in rows[0].cells] if rows else []
    if "parent" in header:
        rows = rows[1:]
        width = max(len(header), 2)
        parent_column = header.index("parent")
        if "child" in header:
            child_column = header.index("child")
        elif parent_column == 0:
            child_column = 1
    if not rows:
        raise InputError("the parent table is empty", path)
    for line, cells in rows:
        if any(cells[width:]):
            raise InputError(f"expected a child and its parent, found {len(cells)} cells", path, line)
        padded = cells + [""] * width
        child, parent = padded[child_column], padded[parent_column]
        if not child:
            raise InputError(f"the child of {parent!r} is missing", path, line)
        yield line, one_line(child), one_line(parent) or None


def _find_separator(lines: list[str]) -> str:
    """The first separator that at least half of the lines hold, or else a space."""
    for mark in SEPARATORS:
        holding = [line for line in lines if mark in line]
        if 2 * len(holding) >= len(lines):
            return mark
    return " "


def _tree(edges: Iterable[Edge], path: str | None = None) -> Parents:
    parents: Parents = {}
    for line, child, parent in edges:
        if parents.get(child, parent) != parent:
            cause = (
                f"{child!r} has two parents, {parents[child]!r} and {parent!r}; each row is a child, then its parent"
            )
            raise InputError(cause, path, line)
        above = ancestry(parents, parent)
        if child in above:
            cycle = " → ".join([child, *above[: above.index(child) + 1]])
            raise InputError(f"the taxonomy has a cycle: {cycle:.300}", path, line)
        parents[child] = parent
    # A node that appears only as a parent is at the top.
    tops: Parents = {parent: None for parent in parents.values() if parent is not None}
    return tops | parents


def ancestry(parents: Parents, node: str | None) -> list[str]:
    """The node and all above it, upwards."""
    nodes = []
    while node is not None:
        nodes.append(node)
        node = parents.get(node)
    return nodes
