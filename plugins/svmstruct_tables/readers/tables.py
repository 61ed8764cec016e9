"""Reading tables with a header."""

from __future__ import annotations

import itertools
import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from svmstruct import InputError, Options
from svmstruct.blocks import TextFile, blaming
from svmstruct_tables.cells import (
    CellRow,
    Line,
    column_named,
    decimal_mark,
    leading_rows,
    number_readings,
    split_cells,
    without_empty_end,
)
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
from svmstruct_tables.readers.label_sets import indicated_labels, indicator_columns
from svmstruct_tables.records import Row, Source

log = logging.getLogger("svmstruct")


def read_table(file: TextFile, options: Options, training: bool) -> Iterator[tuple[Row, Any]]:
    """A table whose columns are not known beforehand."""
    lines = file.lines()
    sample = list(itertools.islice(lines, SAMPLE_LINES))
    separator, width = find_separator(sample, options) or (",", 1)
    seen = leading_rows(sample, separator)
    rows = split_cells(itertools.chain(sample, lines), separator, file.path)
    with blaming(file.path):
        header_place = find_header(seen, width, options, prose_lines(sample, separator))
        title = list(itertools.islice(rows, header_place))
    header_row = next(rows, None)
    if header_row is None:
        return
    line, header = header_row
    if title:
        log.info("%s: taking line %d as the header, and what is above it as a title", file.path, line)
    indicators = _indicators(file, header_row, options)
    if training and options.get("label_columns") and not indicators:
        raise file.error(f"the header has none of the --label-columns, but {', '.join(header):.200}", line)
    label = None if indicators else named_label(header, options)
    if label is None and training and not indicators:
        label = _label_by_position(file, options, header_row, seen[len(title) + 1 :])
    if not header[0] and len(header) > 1:
        log.info("%s: leaving out the first column, which has no name", file.path)
    columns = {name: place for place, name in enumerate(header) if name and place not in (label, *indicators.values())}
    if not columns:
        raise file.error("a table needs a column besides the label", line)
    label_column = None if label is None else header[label]
    source = _source(file.path, separator, seen[len(title) :], label_column, options)
    yield from _examples(rows, header_row, columns, indicators or label, source)


def _indicators(file: TextFile, header: CellRow, options: Options) -> dict[str, int]:
    try:
        return indicator_columns(header.cells, options)
    except InputError as error:
        raise file.error(error.cause, header.line) from None


def _label_by_position(file: TextFile, options: Options, first: CellRow, rows: Sequence[CellRow]) -> int:
    line, header = first
    wanted = options.label_column
    if wanted is not None and not (wanted.isdecimal() and 1 <= int(wanted) <= len(header)):
        raise file.error(f"there is no column {wanted!r}; the header has {', '.join(header):.200}", line)
    column_number = len(without_empty_end(header)) if wanted is None else int(wanted)
    place = column_number - 1
    distinct_rows = {tuple(cells) for _, cells in rows if len(cells) > place and cells != header}
    values = [cells[place] for cells in distinct_rows]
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
                "%s:%d: taking this row for an example, though none of it recurs; %s", file.path, rows[0].line, advice
            )
        log.info("taking the last column, %r, as the label; choose another with --label-column", header[place])
    return place


def read_known_table(
    file: TextFile, options: Options, names: Sequence[str], label_column: str | None
) -> Iterator[tuple[Row, Any]]:
    """A table that must have a model's columns. It reads no line ahead, so that it answers on a pipe."""
    head, lines = file.head(), file.lines()
    header_line, separator = _find_known_header(file, lines, head, names, label_column)
    (header,) = leading_rows([header_line], separator)
    columns = _places(names, header.cells)
    label = column_named(label_column, header.cells) if label_column else None
    if label is None:
        label = named_label(header.cells, options)
    if label in columns.values():
        label = None
    _, header_text = header_line
    header_start = header_text.partition("\n")[0]
    below_title = itertools.dropwhile(lambda text: text != header_start, head)
    sample = leading_rows(enumerate(below_title), separator)
    source = _source(file.path, separator, sample, label_column, options)
    labels = _indicators(file, header, options) or label
    yield from _examples(split_cells(lines, separator, file.path), header, columns, labels, source)


def _find_known_header(
    file: TextFile, lines: Iterator[Line], head: Sequence[str], names: Sequence[str], label_column: str | None
) -> tuple[Line, str]:
    """Use up `lines` as far as the first that has all of these columns, and give it with its separator."""
    # A title can be the same word as a model's only column.
    has_title = len(names) == 1 and any(_names_both(text, names[0], label_column) for text in head[1:5])
    first_partial = None
    for number, text in itertools.islice(_unwrapped(lines), SAMPLE_LINES):
        separator = matching_header(text, names)
        if separator is None or (has_title and not _names_both(text, names[0], label_column)):
            continue
        (row,) = leading_rows([(number, text)], separator)
        if len(_places(names, row.cells)) == len(names):
            return (number, text), separator
        if first_partial is None:
            first_partial = row
    closest = first_partial or CellRow(1, [])
    missing = ", ".join(repr(name) for name in names if column_named(name, closest.cells) is None)
    raise file.error(f"the model needs columns that the header lacks: {missing:.300}", closest.line)


def _places(names: Sequence[str], header: Sequence[str]) -> dict[str, int]:
    """The column of each name that the header has."""
    places = {name: column_named(name, header) for name in names}
    return {name: place for name, place in places.items() if place is not None}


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
            has_open_quote = text.count('"') % 2 == 1 and re.search('(^|[\t;,]) *"[^"]*$', text)
            if not has_open_quote:
                break
            _, following = next(lines, (0, '"'))  # the end of the file closes the quote
            text += "\n" + following
        if text.strip():
            yield number, text


def _examples(
    rows: Iterator[CellRow], first: CellRow, columns: dict[str, int], label: int | dict[str, int] | None, source: Source
) -> Iterator[tuple[Row, Any]]:
    """`label` is the place of the label's column, or that of a column of 0 and 1 for each label."""
    header = first.cells
    repeated = [name for name, count in Counter(header).items() if name and count > 1]
    if repeated:
        raise InputError(f"the header has the column {repeated[0]!r} twice", source.path, first.line)
    width = max(place for place, name in enumerate(header) if name or place == label) + 1
    unnamed = [place for place in range(1, width) if not header[place] and place != label]
    for count, (line, cells) in enumerate(rows):
        if len(cells) < width or any(cells[width:]):
            advice = ""
            if count < 3 and not any(map(number_readings, cells)):
                advice = f"; if line {first.line} is a title, remove it"
            raise InputError(f"the row has {len(cells)} cells, but the header has {width}{advice}", source.path, line)
        for place in unnamed:
            if cells[place]:
                raise InputError(f"column {place + 1} holds {cells[place]!r:.40} but has no name", source.path, line)
        if cells == header:
            log.info("%s:%d: passing over a repeat of the header", source.path, line)
            continue
        row = Row({name: cells[place] for name, place in columns.items()})
        row.source, row.line = source, line
        if label is None:
            yield row, None
        elif isinstance(label, dict):
            try:
                labels = indicated_labels(cells, label)
            except InputError as error:
                raise InputError(error.cause, source.path, line) from None
            yield row, labels
        else:
            yield row, cells[label] or None
