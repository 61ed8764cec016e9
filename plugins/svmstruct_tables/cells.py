"""Splitting delimited text into cells, and reading numbers as spreadsheets write them."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from svmstruct import InputError

Line = tuple[int, str]
SEPARATORS = "\t;,"
MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "?", "-", "–", "—", "."])

_INSIDE_QUOTES = re.compile(r'(?:[^"]+|"")*')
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
    lines = iter(lines)
    for number, line in lines:
        try:
            cells = _split_quoted(line, lines, separator) if '"' in line else line.split(separator)
        except InputError as error:
            raise InputError(error.cause, path, number) from None
        cells = [cell.strip() for cell in cells]
        if any(cells):
            yield CellRow(number, cells)


def leading_rows(lines: Iterable[Line], separator: str) -> list[CellRow]:
    """As `split_cells`, up to the first fault: for guessing a layout from a sample that may end within quotes."""
    found: list[CellRow] = []
    try:
        found.extend(split_cells(lines, separator, ""))
    except InputError:
        return found
    return found


def column_named(name: str, header: Sequence[str]) -> int | None:
    """Case, spacing and a `#` that marks the header count only where they tell two columns apart."""
    name = unicodedata.normalize("NFC", name)
    if name in header:
        return header.index(name)
    matches = [place for place, other in enumerate(header) if _name_words(other) == _name_words(name)]
    return matches[0] if len(matches) == 1 else None


def _name_words(name: str) -> list[str]:
    return (name.lstrip("#") or name).casefold().split()


def without_empty_end(cells: list[str]) -> list[str]:
    last_filled = max(place for place, cell in enumerate(cells) if cell)
    return cells[: last_filled + 1]


def _split_quoted(line: str, more: Iterator[Line], separator: str) -> list[str]:
    # Unlike the csv module, this takes padding around quotes, and notices a quote that runs into a later row.
    cells = []
    mark = separator  # empty once the line is used up
    while mark:
        literal = line.partition(separator)
        if not literal[0].lstrip().startswith('"'):
            cell, mark, line = literal
        else:
            parts, rest = _quoted_lines(line.lstrip()[1:], more)
            padding, mark, line = rest.partition(separator)
            cell = "\n".join(parts).replace('""', '"')
            if padding.strip():
                if len(parts) > 1 or separator in cell:
                    raise InputError('a quote that opens on this line is not closed at the end of its cell (use "")')
                cell, mark, line = literal  # text that merely begins with a quotation
        cells.append(cell)
    return cells


def _quoted_lines(line: str, more: Iterator[Line]) -> tuple[list[str], str]:
    """The text up to the closing quote, by lines, and what follows that quote."""
    parts = []
    while True:
        parts.append(_INSIDE_QUOTES.findall(line)[0])
        if len(parts[-1]) < len(line):
            return parts, line[len(parts[-1]) + 1 :]
        following = next(more, None)
        if following is None:
            raise InputError("a quote that opens on this line is never closed")
        line = following[1]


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
