"""Finding the header of a table or a sheet, below any title and notes."""

from __future__ import annotations

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from svmstruct import InputError
from svmstruct_records.cells import MISSING, CellRow, as_text, names_any, number_readings

log = logging.getLogger("svmstruct")

SAMPLE_LINES = 200
_LAST_ROWS, _MOST_TITLES = 5, 20


def usual_width(rows: Sequence[CellRow]) -> int:
    """That of the last rows, since notes above a short table can outnumber its rows."""
    return Counter(len(row.cells) for row in reversed(rows[-_LAST_ROWS:])).most_common(1)[0][0] if rows else 0


def _filled_width(row: CellRow) -> int:
    return max((place + 1 for place, cell in enumerate(row.cells) if cell), default=0)


def _columns_below(rows: Sequence[CellRow]) -> Iterator[tuple[str, list[str]]]:
    """Each cell of the first row, with the filled ones under it. Repeats of that row do not count."""
    others = [cells for _, cells in rows[1:] if cells != rows[0].cells]
    for place, name in enumerate(rows[0].cells):
        yield name, [cells[place] for cells in others if len(cells) > place and cells[place].lower() not in MISSING]


def looks_like_data(rows: Sequence[CellRow]) -> bool:
    """Whether the first row has a fraction, or a cell that comes again in its column, as values do and names do not."""
    has_fraction = any(number_readings(cell) and not cell.isdecimal() for cell in rows[0].cells)
    return has_fraction or any(name in column for name, column in _columns_below(rows))


def stands_above_numbers(rows: Sequence[CellRow]) -> bool:
    """Whether the first row has a word where the others have numbers."""
    words = [
        column for name, column in _columns_below(rows) if name.lower() not in MISSING and not number_readings(name)
    ]
    return any(column and all(map(number_readings, column)) for column in words)


def find_header(rows: Sequence[CellRow], given: Collection[str], usual: Collection[str], prose: Collection[int]) -> int:
    """The header's place. It has the names that the user has `given`, and may have `usual` ones.

    `prose` are the lines with a space after each separator, as sentences have, where the table's rows have none.
    """
    for place, row in enumerate(rows if given else ()):
        if all(names_any(row.cells, [name]) for name in given) and len(row.cells) > 1:
            return place
    # A title is narrower than the table, even where empty cells pad it.
    width = max((_filled_width(row) for row in rows[-_LAST_ROWS:] if len(row.cells) == usual_width(rows)), default=0)
    full = [place for place, row in enumerate(rows) if _filled_width(row) >= width < 2 * sum(map(bool, row.cells))]
    first = full[0] if full else 0
    may_be_title = not names_any(rows[first].cells, usual)
    looks_like_title = rows[first].line in prose or _filled_width(rows[first]) > width
    for place in [place for place in full if place == first or rows[place].line not in prose][:_MOST_TITLES]:
        has_usual_name = names_any(rows[place].cells, usual)
        if looks_like_data(rows[place:]) or (any(map(number_readings, rows[place].cells)) and not has_usual_name):
            if place > first:
                break
        elif stands_above_numbers(rows[place:]) and (place == first or has_usual_name or looks_like_title):
            return place
        elif place > first and may_be_title and (has_usual_name or rows[first].line in prose):
            if has_usual_name and looks_like_title:
                return place
            cause = f"this may be the header, or a title above line {rows[place].line}; give --label-column NAME"
            raise InputError(cause, line=rows[first].line)
    # R names every column but the first, so a row just above that is one cell short may be the header.
    above = rows[first - 1] if first else None
    if above and 1 < len(above.cells) == width - 1 and above.line not in prose and may_be_title:
        return first - 1 if above.line == rows[first].line - 1 else first
    return first


def prose_lines(lines: Sequence[tuple[int, str]], separator: str) -> set[int]:
    is_spaced = {number: not re.search(f"{separator}[^ ]", line) for number, line in lines if separator in line}
    if separator == "\t" or all(list(is_spaced.values())[-2:]):
        return set()
    return {number for number, spaced in is_spaced.items() if spaced}


def named_rows(
    header: CellRow, rows: Iterator[tuple[int, list[Any]]], path: str
) -> Iterator[tuple[int, dict[str, Any]]]:
    """The rows below a header. Only the first column may lack a name, as a row index does."""
    names = [as_text(name) for name in header.cells]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"the header has the column {repeated[0]!r} twice", path, header.line)
    width = max(place for place, name in enumerate(names) if name) + 1
    columns = {name: place for place, name in enumerate(names[:width]) if name or not place}
    unnamed = [place for place in range(1, width) if not names[place]]
    for count, (line, cells) in enumerate(rows):
        if len(cells) < width or any(map(as_text, cells[width:])):
            advice = f"; if line {header.line} is a title, remove it" if count < 3 else ""
            raise InputError(f"the row has {len(cells)} cells, but the header has {width}{advice}", path, line)
        for place in unnamed:
            if as_text(cells[place]):
                raise InputError(f"column {place + 1} holds {cells[place]!r:.40} but has no name", path, line)
        if as_text(cells[width - 1]) == names[width - 1] and list(map(as_text, cells[:width])) == names[:width]:
            log.info("%s:%d: passing over a repeat of the header", path, line)
        else:
            yield line, {name: cells[place] for name, place in columns.items()}
