"""Finding a table's separator, its header below any title, and its columns by name."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from svmstruct import InputError, Options
from svmstruct_tables.cells import (
    MISSING,
    SEPARATORS,
    CellRow,
    Line,
    column_named,
    leading_rows,
    number_readings,
    without_empty_end,
)

LABEL_NAMES = ("label", "class", "target", "klasse")
SAMPLE_LINES = 200
_MOST_RIVALS = 20


def named_label(header: Sequence[str], options: Options) -> int | None:
    """The column that --label-column names, or else one with a usual name for labels."""
    names = LABEL_NAMES if options.label_column is None else [options.label_column]
    return next((place for name in names if (place := column_named(name, header)) is not None), None)


def matching_header(line: str, names: Sequence[str]) -> str | None:
    """The separator under which the line holds most of these column names, if it holds any."""
    counts = {
        separator: sum(column_named(name, cells) is not None for name in names)
        for separator in SEPARATORS
        for _, cells in leading_rows([(0, line)], separator)
    }
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def columns_below(rows: Sequence[CellRow]) -> list[list[str]]:
    """The filled cells under each cell of the first row, without repeats of that row."""
    first, others = rows[0][1], [cells for _, cells in rows[1:] if cells != rows[0][1]]
    return [[cells[place] for cells in others if len(cells) > place and cells[place]] for place in range(len(first))]


def recurs(rows: Sequence[CellRow]) -> bool:
    """Whether a cell of the first row comes again in its column, as values do and names do not."""
    return any(map(list.__contains__, columns_below(rows), rows[0][1]))


def stands_above_numbers(rows: Sequence[CellRow]) -> bool:
    """Whether the first row has a word where the others have numbers."""
    below = ([cell for cell in column if cell.lower() not in MISSING] for column in columns_below(rows))
    return any(
        name.lower() not in MISSING and not number_readings(name) and column and all(map(number_readings, column))
        for name, column in zip(rows[0][1], below, strict=True)
    )


def may_be_data(rows: Sequence[CellRow]) -> bool:
    return any(map(number_readings, rows[0][1])) or recurs(rows)


def find_separator(lines: Sequence[Line], options: Options) -> tuple[str, int] | None:
    """The separator that splits the lines most evenly, and the usual number of cells."""
    best, found, below_notes = 0.0, None, None
    for separator in SEPARATORS:
        rows = leading_rows(lines, separator)
        widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        if not widths or (separator == "\t" and all(cells[0].endswith((",", ";")) for _, cells in rows)):
            continue
        width, count = widths.most_common(1)[0]
        if separator == "\t" and 2 * widths.total() > len(rows):
            return separator, width
        if below_notes is None and _ends_in_table(rows, options):
            below_notes = separator, len(rows[-1][1])
        if 2 * widths.total() >= len(rows) and count / len(rows) > best:
            best, found = count / len(rows), (separator, width)
    return below_notes or found


def _ends_in_table(rows: Sequence[CellRow], options: Options) -> bool:
    """Notes can outnumber the rows of a short table, whose header then has to vouch for it."""
    width = len(rows[-1][1])
    start = max((k + 1 for k, (_, cells) in enumerate(rows) if len(cells) != width), default=0)
    tail = rows[start:]
    if width < 2 or not 3 <= len(tail) <= start:
        return False
    tables = (tail[k:] for k in range(len(tail) - 2) if not may_be_data(tail[k:]))
    return any(named_label(table[0][1], options) is not None or stands_above_numbers(table) for table in tables)


def prose_lines(lines: Sequence[Line], separator: str) -> set[int]:
    """The lines that have a space after each separator, as sentences do, in a table whose rows do not."""
    spaced = {number: not re.search(f"{separator}[^ ]", line) for number, line in lines if separator in line}
    return set() if separator == "\t" or all([*spaced.values()][-2:]) else set(filter(spaced.get, spaced))


def find_header(rows: Sequence[CellRow], width: int, options: Options, prose: set[int]) -> int:
    """The place of the header. A title may hold separators too; it is passed over only for a row that is no data."""
    filled = [k for k, (_, cells) in enumerate(rows) if sum(map(bool, cells)) > 1]
    filled = [k for k in filled if len(rows[k][1]) == width or not rows[k][1][0].startswith("#")]
    full = [k for k in filled if 2 * sum(map(bool, rows[k][1])) > width <= len(rows[k][1])]
    if not full:
        return filled[0] if filled else 0
    first = full[0]
    others = (k for k in full[1:] if rows[k][0] not in prose)
    for rival in itertools.takewhile(lambda k: not recurs(rows[k:]), itertools.islice(others, _MOST_RIVALS)):
        if rows[rival][1] != rows[first][1] and _outweighs(rows[rival:], rows[first], options, prose):
            return rival
    if named_label(rows[first][1], options) is not None:
        return first
    # R names every column but the first, so a row just above that is one cell short may be the header.
    above = rows[first - 1] if first - 1 in filled else (0, [])
    is_doubtful = len(above[1]) == width - 1 and above[0] == rows[first][0] - 1 and above[0] not in prose
    return filled[0] if may_be_data(rows[first:]) or (is_doubtful and not stands_above_numbers(rows[first:])) else first


def _outweighs(rows: Sequence[CellRow], earlier: CellRow, options: Options, prose: set[int]) -> bool:
    """Whether the first of these rows is the header, in place of an `earlier` one as wide. That takes two signs."""
    (line, cells), names_label = rows[0], named_label(rows[0][1], options) is not None
    has_label = named_label(earlier[1], options) is not None
    if not names_label and (has_label or any(map(number_readings, cells))):
        return False
    is_title = earlier[0] in prose or len(without_empty_end(earlier[1])) != len(without_empty_end(cells))
    is_chosen = names_label and not has_label and options.label_column is not None
    if is_title + names_label + is_chosen + stands_above_numbers(rows) > 1:
        return True
    if (names_label or earlier[0] in prose) and not has_label and (options.label_column or "1").isdecimal():
        cause = f"this may be the header, or a title above line {line}; give --label-column NAME"
        raise InputError(cause, line=earlier[0])
    return False
