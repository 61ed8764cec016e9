"""Reading tables with a header."""

from __future__ import annotations

import itertools
import logging
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from svmstruct import InputError, Options
from svmstruct.blocks import TextFile
from svmstruct_multiclass.cells import SEPARATORS, Line, Record, decimal_mark, leading_records, readings, records

log = logging.getLogger("svmstruct")
LABEL_NAMES = ("label", "class", "target", "klasse")
_SAMPLE = 200
_LONGEST_TITLE = 20


@dataclass(frozen=True)
class Source:
    """What the rows of one file share. `decimal` is None if the file does not show its decimal mark."""

    path: str
    separator: str
    decimal: str | None
    label_column: str | None


class Row(dict[str, str]):
    """A table's cells by column name, without the label. They stay text until the model says what they are."""

    __slots__ = ("line", "source")
    line: int
    source: Source


def find_separator(lines: Sequence[Line]) -> tuple[str, int] | None:
    """The separator that splits the lines most evenly, and the usual number of cells."""
    best, found = 0.0, None
    for separator in SEPARATORS:
        rows = leading_records(lines, separator)
        widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        if not widths or (separator == "\t" and all(cells[0].endswith((",", ";")) for _, cells in rows)):
            continue
        width, count = widths.most_common(1)[0]
        if separator == "\t" and 2 * widths.total() > len(rows):
            return separator, width
        if 2 * widths.total() >= len(rows) and count / len(rows) > best:
            best, found = count / len(rows), (separator, width)
    return found


def column_named(name: str, header: Sequence[str]) -> int | None:
    """Case and spacing count only where they tell two columns apart."""
    name = unicodedata.normalize("NFC", name)
    if name in header:
        return header.index(name)
    matches = [place for place, other in enumerate(header) if other.casefold().split() == name.casefold().split()]
    return matches[0] if len(matches) == 1 else None


def named_label(header: Sequence[str], options: Options) -> int | None:
    """The column that --label-column names, or else one with a usual name for labels."""
    names = LABEL_NAMES if options.label_column is None else [options.label_column]
    return next((place for name in names if (place := column_named(name, header)) is not None), None)


def find_header(rows: Sequence[Record], width: int) -> int:
    """The place of the header, below any title or comment."""
    filled = [k for k, (_, cells) in enumerate(rows) if sum(map(bool, cells)) > 1]
    filled = [k for k in filled if len(rows[k][1]) == width or not rows[k][1][0].startswith("#")]
    if not filled:
        return 0
    # A title may hold separators too. It is passed over only for a row that cannot be data.
    full = next((k for k in filled if 2 * sum(map(bool, rows[k][1])) > width <= len(rows[k][1])), filled[0])
    cells = rows[full][1]
    recurs = any(a and a == b for _, other in rows[full + 1 :] for a, b in zip(cells, other, strict=False))
    return filled[0] if recurs or any(map(readings, cells)) else full


def matching_header(line: str, names: Sequence[str]) -> str | None:
    """The separator under which the line holds most of these column names, if it holds any."""
    counts = {
        separator: sum(column_named(name, cells) is not None for name in names)
        for separator in SEPARATORS
        for _, cells in leading_records([(0, line)], separator)
    }
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def read_table(file: TextFile, options: Options, training: bool) -> Iterator[tuple[Row, str | None]]:
    """A table whose columns are not known beforehand."""
    lines = file.lines()
    sample = list(itertools.islice(lines, _SAMPLE))
    separator, width = find_separator(sample) or (",", 1)
    seen = leading_records(sample, separator)
    rows = records(itertools.chain(sample, lines), separator, file.path)
    title = list(itertools.islice(rows, find_header(seen, width)))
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
    decimal = options.decimal or decimal_mark(cell for _, cells in seen for cell in cells)
    source = Source(file.path, separator, decimal, None if label is None else header[label])
    yield from _examples(rows, (line, header), columns, label, source)


def _label_by_position(file: TextFile, options: Options, first: Record, rows: Sequence[Record]) -> int:
    line, header = first
    wanted = options.label_column
    if wanted is not None and not (wanted.isdecimal() and 1 <= int(wanted) <= len(header)):
        raise file.error(f"there is no column {wanted!r}; the header has {', '.join(header):.200}", line)
    place = max(place for place, name in enumerate(header) if name) if wanted is None else int(wanted) - 1
    values = [cells[place] for _, cells in rows if len(cells) > place and cells != header]
    if header[place] in values or any(readings(name) and not name.isdecimal() for name in header):
        raise file.error("this row looks like data, but a table needs a header that names its columns", line)
    if wanted is None:
        wordy = sum(len(value.split()) for value in values) > 3 * len(values)
        if (len(values) >= 20 or wordy) and len(set(values)) > 0.7 * len(values):
            cause = f"the last column, {header[place]!r}, does not look like classes; name one with --label-column"
            raise file.error(cause, line)
        log.info("taking the last column, %r, as the label; choose another with --label-column", header[place])
    return place


def read_known_table(
    file: TextFile, options: Options, names: Sequence[str], label_column: str | None
) -> Iterator[tuple[Row, str | None]]:
    """A table that must have a model's columns. It reads no line ahead, so that it answers on a pipe."""
    head, lines = file.head(), file.lines()
    partial: tuple[Line, str] | None = None
    for line in itertools.islice((line for line in lines if line[1].strip()), _LONGEST_TITLE):
        separator = matching_header(line[1], names)
        if separator is None:
            continue
        partial = partial or (line, separator)
        (first,) = leading_records([line], separator)
        columns = {name: place for name in names if (place := column_named(name, first[1])) is not None}
        if len(columns) == len(names):
            break
    else:
        (number, text), separator = partial or ((1, ""), ",")
        header = [cell for _, cells in leading_records([(number, text)], separator) for cell in cells]
        missing = ", ".join(repr(name) for name in names if column_named(name, header) is None)
        raise file.error(f"the model needs columns that the header lacks: {missing:.300}", number)
    label = column_named(label_column, first[1]) if label_column else None
    label = named_label(first[1], options) if label is None else label
    label = None if label in columns.values() else label
    sample = leading_records(enumerate(head), separator)
    decimal = options.decimal or decimal_mark(cell for _, cells in sample for cell in cells)
    source = Source(file.path, separator, decimal, label_column)
    yield from _examples(records(lines, separator, file.path), first, columns, label, source)


def _examples(
    rows: Iterator[Record], first: Record, columns: dict[str, int], label: int | None, source: Source
) -> Iterator[tuple[Row, str | None]]:
    header = first[1]
    repeated = [name for name, count in Counter(header).items() if name and count > 1]
    if repeated:
        raise InputError(f"the header has the column {repeated[0]!r} twice", source.path, first[0])
    width = max(place for place, name in enumerate(header) if name or place == label) + 1
    unnamed = [place for place in range(1, width) if not header[place] and place != label]
    for line, cells in rows:
        if len(cells) < width or any(cells[width:]):
            raise InputError(f"the row has {len(cells)} cells, but the header has {width}", source.path, line)
        for place in unnamed:
            if cells[place]:
                raise InputError(f"column {place + 1} holds {cells[place]!r:.40} but has no name", source.path, line)
        if cells == header:
            log.info("%s:%d: passing over a repeat of the header", source.path, line)
            continue
        row = Row({name: cells[place] for name, place in columns.items()})
        row.source, row.line = source, line
        yield row, None if label is None else cells[label] or None
