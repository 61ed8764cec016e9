"""Cells: splitting delimited text into them, and reading the numbers and lists that they spell."""

from __future__ import annotations

import ast
import contextlib
import csv
import json
import math
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from typing import Any, NamedTuple

from svmstruct import InputError

csv.field_size_limit(max(csv.field_size_limit(), 2**26))  # that of a line

Line = tuple[int, str]
SEPARATORS = "\t;,"
MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "?", "-", "–", "—", "."])

_PLACEHOLDERS = MISSING | {"-1", "-100", "_", "unk", "unknown", "unlabeled", "unlabelled"}
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_LIST = re.compile(r"\[.*\]|\{.*\}|(c|array|tensor|set|frozenset)?\(.*\)", re.DOTALL)
_PLAIN_NUMBER = re.compile(r"[-+]?([0-9]+|0\.[0-9]+)")
_DECORATION = re.compile(r"^[$€£]\s*|(?<=^-)[$€£]|\s*[$€£%]$|(?<=\d)[ '\xa0\u202f](?=\d{3}(?!\d))")
# Accountants put a negative amount in brackets, and write zero as a dash beside the currency sign.
_BRACKETED = re.compile(r"([$€£]?)\s*\(\s*([^-+()]+?)\s*\)\s*([$€£%]?)")
_DASH_FOR_ZERO = re.compile(r"[$€£]\s*-|-\s+[$€£]")
# Each decimal mark, with the mark that then groups thousands.
_POINTS_AND_GROUPS = [(".", ","), (",", ".")]
_NUMBERS = {
    point: re.compile(rf"[-+]?(?=[{point}]?\d)([1-9]\d{{0,2}}([{group}]\d{{3}})+|\d*)([{point}]\d*)?([eE][-+]?\d+)?")
    for point, group in _POINTS_AND_GROUPS
}


class CellRow(NamedTuple):
    """A row of delimited text, and the number of the line on which it begins."""

    line: int
    cells: list[str]


def split_cells(lines: Iterable[Line], separator: str, path: str) -> Iterator[CellRow]:
    """The rows that hold anything, each with its first line's number and its cells, unquoted and unpadded."""
    return (CellRow(line, [cell.strip() for cell in cells]) for line, cells in padded_cells(lines, separator, path))


def padded_cells(lines: Iterable[Line], separator: str, path: str) -> Iterator[CellRow]:
    """As `split_cells`, with the spaces that offsets into a text would count."""
    taken: list[Line] = []

    def feed() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line[1] + "\n"

    reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True)
    is_padded = None
    while True:
        taken.clear()
        try:
            cells = next(reader, None)
        except csv.Error:
            cells = _loosely_quoted(taken, separator, path)
        if cells is None:
            return
        if is_padded is None and len(cells) > 1:
            is_padded = f"{separator} " in taken[0][1]
        # Where the header has no padding, a space that opens a cell belongs to its text.
        if not is_padded and (taken[0][1].startswith(" ") or any(f"{separator} " in text for _, text in taken)):
            typed = next(csv.reader((text + "\n" for _, text in taken), delimiter=separator))
            cells = typed if [cell.strip() for cell in typed] == [cell.strip() for cell in cells] else cells
        if any(map(str.strip, cells)):
            yield CellRow(taken[0][0], cells)


def _loosely_quoted(lines: Sequence[Line], separator: str, path: str) -> list[str]:
    """A line with padding after a closing quote, or with a text that merely begins with a quotation."""
    number, text = lines[0]
    if len(lines) == 1:
        with contextlib.suppress(csv.Error):
            unpadded = re.sub(f'"[ ]+(?={separator}|$)', '"', text)
            return next(csv.reader([unpadded], delimiter=separator, skipinitialspace=True, strict=True))
        if all(cell.count('"') % 2 == 0 for cell in text.split(separator)):
            return text.split(separator)
    cause = 'a quote that opens on this line is not closed at the end of its cell; within quotes, write it as ""'
    raise InputError(cause, path, number)


def leading_rows(lines: Iterable[Line], separator: str) -> list[CellRow]:
    """As `split_cells`, up to the first fault: for guessing a layout from a sample that may end within quotes."""
    found: list[CellRow] = []
    with contextlib.suppress(InputError):
        found.extend(split_cells(lines, separator, ""))
    return found


def column_named(name: str, header: Sequence[str]) -> int | None:
    """Case, spacing and a `#` that marks the header count only where they tell two columns apart."""
    name = unicodedata.normalize("NFC", name)
    if name in header:
        return header.index(name)
    matches = [place for place, other in enumerate(header) if _name_words(other) == _name_words(name)]
    return matches[0] if len(matches) == 1 else None


def names_any(header: Sequence[str], names: Iterable[str]) -> bool:
    return any(column_named(name, header) is not None for name in names)


def listed_names(value: Any) -> tuple[str, ...]:
    """The type of an option that names columns: with commas between them, or as a list from Python."""
    return tuple(name.strip() for name in (value.split(",") if isinstance(value, str) else map(str, value)))


def _name_words(name: str) -> list[str]:
    return (name.lstrip("#") or name).casefold().split()


class _WithoutCalls(ast.NodeTransformer):
    """`array([1], dtype=int)` and `np.int64(1)` stand for their argument, and R's `c(1)` for a list."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        return node.args[0] if len(node.args) == 1 and ast.unparse(node.func) != "c" else ast.List(node.args)


def as_list(value: Any) -> Any:
    """The list or mapping that a cell spells as JSON, Python, numpy or R do. Any other value stays as it is."""
    if isinstance(value, tuple):
        return list(value)
    if not isinstance(value, str) or not _LIST.fullmatch(text := value.strip().replace("character(0)", "c()")):
        return value
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(text)
    # numpy writes no commas, and Python would join its strings into one.
    if text[0] == "[" and not re.search("[,(]", re.sub(_QUOTED, "", text)):
        text = f"[{','.join(re.findall(_QUOTED + '|[^ ]+', ' '.join(text[1:-1].splitlines())))}]"
    with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        with warnings.catch_warnings(action="ignore"):  # of escapes that Python does not know
            parsed = ast.literal_eval(_WithoutCalls().visit(ast.parse(text, mode="eval")))
        if isinstance(parsed, list | tuple | set | dict):
            return parsed if isinstance(parsed, dict) else sorted(parsed) if isinstance(parsed, set) else list(parsed)
    return value


def as_text(value: Any) -> str:
    """A value as a table would spell it, in NFC and without padding."""
    if isinstance(value, str):
        # An escape can spell half of an emoji that was cut off, which no model file could hold.
        text = value if value.isascii() else unicodedata.normalize("NFC", value.encode(errors="replace").decode())
        return text.strip()
    if value is None or value != value:  # only NaN differs from itself
        return ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value).removesuffix(".0")


def is_placeholder(label: Any) -> bool:
    """Whether this is how test files say that an answer is withheld. It may also be a class like any other."""
    return as_text(label).lower() in _PLACEHOLDERS


def number_readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark with which it is a finite number. `1,234` has two."""
    if _PLAIN_NUMBER.fullmatch(cell) and len(cell) < 300:
        marks = "." if "." in cell else ".,"
        return dict.fromkeys(marks, float(cell))
    if _DASH_FOR_ZERO.fullmatch(cell):
        return number_readings("0")
    if len(cell) < 100 and (bracketed := _BRACKETED.fullmatch(cell)):
        return {point: -value for point, value in number_readings("".join(bracketed.groups())).items()}
    bare = _DECORATION.sub("", cell.replace("−", "-"))
    unit = 100 if cell.endswith("%") else 1
    values = {}
    for point, group in _POINTS_AND_GROUPS:
        if _NUMBERS[point].fullmatch(bare):
            values[point] = float(bare.replace(group, "").replace(point, ".")) / unit
    return {point: value for point, value in values.items() if math.isfinite(value)}


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that these cells show to be the decimal one, unless they show none or both."""
    marks = {next(iter(values)) for values in map(number_readings, cells) if len(values) == 1}
    return marks.pop() if len(marks) == 1 else None
