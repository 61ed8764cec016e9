"""Reading tables with a header."""

from __future__ import annotations

import itertools
import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from svmstruct import InputError, Options
from svmstruct.blocks import TextFile, blaming
from svmstruct_tables.cells import CellRow, Line, column_named, decimal_mark, leading_rows, number_readings, split_cells
from svmstruct_tables.dates import date_order
from svmstruct_tables.readers.headers import (
    SAMPLE_LINES,
    find_header,
    find_separator,
    matching_header,
    may_be_data,
    named_label,
    prose_lines,
    recurs,
)
from svmstruct_tables.records import Row, Source

log = logging.getLogger("svmstruct")


def read_table(file: TextFile, options: Options, training: bool) -> Iterator[tuple[Row, str | None]]:
    """A table whose columns are not known beforehand."""
    lines = file.lines()
    sample = list(itertools.islice(lines, SAMPLE_LINES))
    separator, width = find_separator(sample, options) or (",", 1)
    seen = leading_rows(sample, separator)
    rows = split_cells(itertools.chain(sample, lines), separator, file.path)
    with blaming(file.path):
        title = list(itertools.islice(rows, find_header(seen, width, options, prose_lines(sample, separator))))
    line, header = next(rows, (0, []))
    if not header:
        return
    if title:
        log.info("%s: taking line %d as the header, and what is above it as a title", file.path, line)
    label = named_label(header, options)
    if label is None and training:
        label = _label_by_position(file, options, (line, header), seen[len(title) + 1 :])
    if not header[0] and len(header) > 1:
        log.info("%s: leaving out the first column, which has no name", file.path)
    columns = {name: place for place, name in enumerate(header) if name and place != label}
    if not columns:
        raise file.error("a table needs a column besides the label", line)
    source = _source(file.path, separator, seen[len(title) :], None if label is None else header[label], options)
    yield from _examples(rows, (line, header), columns, label, source)


def _label_by_position(file: TextFile, options: Options, first: CellRow, rows: Sequence[CellRow]) -> int:
    line, header = first
    wanted = options.label_column
    if wanted is not None and not (wanted.isdecimal() and 1 <= int(wanted) <= len(header)):
        raise file.error(f"there is no column {wanted!r}; the header has {', '.join(header):.200}", line)
    place = max(place for place, name in enumerate(header) if name) if wanted is None else int(wanted) - 1
    values = [cells[place] for _, cells in rows if len(cells) > place and cells != header]
    if recurs([first, *rows]) or any(number_readings(name) and not name.isdecimal() for name in header):
        raise file.error("this row looks like data, but a table needs a header that names its columns", line)
    if wanted is None:
        wordy = sum(len(value.split()) for value in values) > 3 * len(values)
        if (len(values) >= 20 or wordy) and len(set(values)) > 0.7 * len(values):
            cause = f"the last column, {header[place]!r}, does not look like classes; name one with --label-column"
            raise file.error(cause, line)
        if len(set(values)) < len(values) and not may_be_data(rows):
            advice = f"if it is the header, remove the title on line {line}; if not, give --label-column"
            log.warning(
                "%s:%d: taking this row for an example, though none of it recurs; %s", file.path, rows[0][0], advice
            )
        log.info("taking the last column, %r, as the label; choose another with --label-column", header[place])
    return place


def read_known_table(
    file: TextFile, options: Options, names: Sequence[str], label_column: str | None
) -> Iterator[tuple[Row, str | None]]:
    """A table that must have a model's columns. It reads no line ahead, so that it answers on a pipe."""
    head, lines = file.head(), file.lines()
    partial: tuple[Line, str] | None = None
    # A title can be the same word as a model's only column.
    has_title = len(names) == 1 and any(_names_both(text, names[0], label_column) for text in head[1:5])
    for line in itertools.islice(_unwrapped(lines), SAMPLE_LINES):
        separator = matching_header(line[1], names)
        if separator is None or (has_title and not _names_both(line[1], names[0], label_column)):
            continue
        partial = partial or (line, separator)
        (first,) = leading_rows([line], separator)
        columns = {name: place for name in names if (place := column_named(name, first[1])) is not None}
        if len(columns) == len(names):
            break
    else:
        (number, text), separator = partial or ((1, ""), ",")
        header = [cell for _, cells in leading_rows([(number, text)], separator) for cell in cells]
        missing = ", ".join(repr(name) for name in names if column_named(name, header) is None)
        raise file.error(f"the model needs columns that the header lacks: {missing:.300}", number)
    label = column_named(label_column, first[1]) if label_column else None
    label = named_label(first[1], options) if label is None else label
    label = None if label in columns.values() else label
    below_title = itertools.dropwhile(lambda one: one[1] != line[1].partition("\n")[0], enumerate(head))
    source = _source(file.path, separator, leading_rows(below_title, separator), label_column, options)
    yield from _examples(split_cells(lines, separator, file.path), first, columns, label, source)


def _source(path: str, separator: str, sample: Sequence[CellRow], label: str | None, options: Options) -> Source:
    cells = [cell for row in sample for cell in row.cells]
    decimal = options.decimal or decimal_mark(cells)
    order = options.date_order or date_order(cells)
    return Source(path, separator, decimal, order, label)


def _names_both(text: str, name: str, label_column: str | None) -> bool:
    return label_column is not None and all(matching_header(text, [one]) for one in (name, label_column))


def _unwrapped(lines: Iterator[Line]) -> Iterator[Line]:
    """The lines with content, joined where a quoted name goes on in the next."""
    for number, text in lines:
        for _ in range(SAMPLE_LINES):
            if not (text.count('"') % 2 and re.search('(^|[\t;,]) *"[^"]*$', text)):
                break
            text += "\n" + next(lines, (0, '"'))[1]
        if text.strip():
            yield number, text


def _examples(
    rows: Iterator[CellRow], first: CellRow, columns: dict[str, int], label: int | None, source: Source
) -> Iterator[tuple[Row, str | None]]:
    header = first[1]
    repeated = [name for name, count in Counter(header).items() if name and count > 1]
    if repeated:
        raise InputError(f"the header has the column {repeated[0]!r} twice", source.path, first[0])
    width = max(place for place, name in enumerate(header) if name or place == label) + 1
    unnamed = [place for place in range(1, width) if not header[place] and place != label]
    for count, (line, cells) in enumerate(rows):
        if len(cells) < width or any(cells[width:]):
            advice = f"; if line {first[0]} is a title, remove it" * (
                count < 3 and not any(map(number_readings, cells))
            )
            raise InputError(f"the row has {len(cells)} cells, but the header has {width}{advice}", source.path, line)
        for place in unnamed:
            if cells[place]:
                raise InputError(f"column {place + 1} holds {cells[place]!r:.40} but has no name", source.path, line)
        if cells == header:
            log.info("%s:%d: passing over a repeat of the header", source.path, line)
            continue
        row = Row({name: cells[place] for name, place in columns.items()})
        row.source, row.line = source, line
        yield row, None if label is None else cells[label] or None
