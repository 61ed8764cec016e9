"""Finding a table's separator, its header below any title, and its columns by name."""

from __future__ import annotations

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
    for name in names:
        place = column_named(name, header)
        if place is not None:
            return place
    return None


def matching_header(line: str, names: Sequence[str]) -> str | None:
    """The separator under which the line holds most of these column names, if it holds any."""
    best, most = None, 0
    for separator in SEPARATORS:
        for row in leading_rows([(0, line)], separator):
            held = [name for name in names if column_named(name, row.cells) is not None]
            if len(held) > most:
                best, most = separator, len(held)
    return best


def columns_below(rows: Sequence[CellRow]) -> list[list[str]]:
    """The filled cells under each cell of the first row, without repeats of that row."""
    first = rows[0].cells
    others = [row.cells for row in rows[1:] if row.cells != first]
    columns = []
    for place in range(len(first)):
        columns.append([cells[place] for cells in others if len(cells) > place and cells[place]])
    return columns


def recurs(rows: Sequence[CellRow]) -> bool:
    """Whether a cell of the first row comes again in its column, as values do and names do not."""
    return any(cell in column for cell, column in zip(rows[0].cells, columns_below(rows), strict=True))


def stands_above_numbers(rows: Sequence[CellRow]) -> bool:
    """Whether the first row has a word where the others have numbers."""
    for name, column in zip(rows[0].cells, columns_below(rows), strict=True):
        is_word = name.lower() not in MISSING and not number_readings(name)
        present = [cell for cell in column if cell.lower() not in MISSING]
        if is_word and present and all(map(number_readings, present)):
            return True
    return False


def may_be_data(rows: Sequence[CellRow]) -> bool:
    return any(map(number_readings, rows[0].cells)) or recurs(rows)


def find_separator(lines: Sequence[Line], options: Options) -> tuple[str, int] | None:
    """The separator that splits the lines most evenly, and the usual number of cells."""
    most_even, best_share = None, 0.0
    below_notes = None
    for separator in SEPARATORS:
        rows = leading_rows(lines, separator)
        widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        if not widths:
            continue
        if separator == "\t" and all(row.cells[0].endswith((",", ";")) for row in rows):
            continue  # the tabs only pad another separator
        width, count = widths.most_common(1)[0]
        if separator == "\t" and 2 * widths.total() > len(rows):
            return separator, width
        if below_notes is None and _ends_in_table(rows, options):
            below_notes = separator, len(rows[-1].cells)
        if 2 * widths.total() >= len(rows) and count / len(rows) > best_share:
            most_even, best_share = (separator, width), count / len(rows)
    return below_notes or most_even


def _ends_in_table(rows: Sequence[CellRow], options: Options) -> bool:
    """Notes can outnumber the rows of a short table, whose header then has to vouch for it."""
    width = len(rows[-1].cells)
    start = max((k + 1 for k, (_, cells) in enumerate(rows) if len(cells) != width), default=0)
    tail = rows[start:]
    if width < 2 or not 3 <= len(tail) <= start:
        return False
    for title_rows in range(len(tail) - 2):
        table = tail[title_rows:]
        if may_be_data(table):
            continue
        if named_label(table[0].cells, options) is not None or stands_above_numbers(table):
            return True
    return False


def prose_lines(lines: Sequence[Line], separator: str) -> set[int]:
    """The lines that have a space after each separator, as sentences do, in a table whose rows do not."""
    if separator == "\t":
        return set()
    is_spaced = {number: not re.search(f"{separator}[^ ]", line) for number, line in lines if separator in line}
    last_two = list(is_spaced.values())[-2:]
    if all(last_two):  # the rows are spaced too
        return set()
    return {number for number, spaced in is_spaced.items() if spaced}


def find_header(rows: Sequence[CellRow], width: int, options: Options, prose: set[int]) -> int:
    """The place of the header. A title may hold separators too; it is passed over only for a row that is no data."""
    filled = []  # the places of rows that have several cells, other than comments
    full = []  # those of them that are as wide as the table and mostly filled
    for place, row in enumerate(rows):
        cell_count = len([cell for cell in row.cells if cell])
        is_comment = len(row.cells) != width and row.cells[0].startswith("#")
        if cell_count > 1 and not is_comment:
            filled.append(place)
            if 2 * cell_count > width and len(row.cells) >= width:
                full.append(place)
    if not full:
        return filled[0] if filled else 0

    first = full[0]
    rivals = [place for place in full[1:] if rows[place].line not in prose]
    for rival in rivals[:_MOST_RIVALS]:
        if recurs(rows[rival:]):
            break
        if rows[rival].cells != rows[first].cells and _outweighs(rows[rival:], rows[first], options, prose):
            return rival
    if named_label(rows[first].cells, options) is not None:
        return first
    if may_be_data(rows[first:]):
        return filled[0]
    if first - 1 in filled and not stands_above_numbers(rows[first:]):
        # R names every column but the first, so a row just above that is one cell short may be the header.
        above = rows[first - 1]
        if len(above.cells) == width - 1 and above.line == rows[first].line - 1 and above.line not in prose:
            return filled[0]
    return first


def _outweighs(rows: Sequence[CellRow], earlier: CellRow, options: Options, prose: set[int]) -> bool:
    """Whether the first of these rows is the header, in place of an `earlier` one as wide. That takes two signs."""
    line, cells = rows[0]
    names_label = named_label(cells, options) is not None
    earlier_names_label = named_label(earlier.cells, options) is not None
    if not names_label and (earlier_names_label or any(map(number_readings, cells))):
        return False
    is_prose = earlier.line in prose
    earlier_is_title = is_prose or len(without_empty_end(earlier.cells)) != len(without_empty_end(cells))
    is_chosen = names_label and not earlier_names_label and options.label_column is not None
    signs = [earlier_is_title, names_label, is_chosen, stands_above_numbers(rows)]
    if signs.count(True) >= 2:
        return True
    label_has_no_name = not options.label_column or options.label_column.isdecimal()
    if (names_label or is_prose) and not earlier_names_label and label_has_no_name:
        cause = f"this may be the header, or a title above line {line}; give --label-column NAME"
        raise InputError(cause, line=earlier.line)
    return False
