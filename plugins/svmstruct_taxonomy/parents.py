"""Parent tables: a class tree given as (child, parent) pairs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from svmstruct import InputError
from svmstruct.blocks import read_lines, warn_of_lookalikes
from svmstruct_tables import SEPARATORS, one_line, split_cells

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
    separator = next((mark for mark in SEPARATORS if 2 * sum(mark in line for _, line in lines) >= len(lines)), " ")
    if separator == " ":
        lines = [(number, " ".join(line.split())) for number, line in lines]
    rows = list(split_cells(lines, separator, path))
    header = [cell.lower() for cell in rows[0][1]] if rows else []
    if "parent" in header:
        rows = rows[1:]
    if not rows:
        raise InputError("the parent table is empty", path)
    up = header.index("parent") if "parent" in header else 1
    down = header.index("child") if "parent" in header and "child" in header else int(up == 0)
    width = max(len(header) if "parent" in header else 0, 2)
    for line, cells in rows:
        if any(cells[width:]):
            raise InputError(f"expected a child and its parent, found {len(cells)} cells", path, line)
        child, parent = ([*cells, *[""] * width][place] for place in (down, up))
        if not child:
            raise InputError(f"the child of {parent!r} is missing", path, line)
        yield line, one_line(child), one_line(parent) or None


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
    return {parent: None for parent in parents.values() if parent is not None} | parents


def ancestry(parents: Parents, node: str | None) -> list[str]:
    """The node and all above it, upwards."""
    nodes = []
    while node is not None:
        nodes.append(node)
        node = parents.get(node)
    return nodes
