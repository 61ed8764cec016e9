"""CSV and TSV."""

from __future__ import annotations

import csv
import functools
import io
import itertools
import json
import logging
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any, BinaryIO

from svmstruct.blocks import TextFile, blaming
from svmstruct_records.cells import SEPARATORS, CellRow, Line, leading_rows, names_any, padded_cells
from svmstruct_records.containers.headers import (
    SAMPLE_LINES,
    find_header,
    looks_like_data,
    named_rows,
    prose_lines,
    usual_width,
)
from svmstruct_records.record import Container, Record, aligned_rows

log = logging.getLogger("svmstruct")

_NUMBERED = re.compile(r"column \d+")


def find_separator(lines: Sequence[Line]) -> str | None:
    """The one that gives the most rows of one width."""
    counts = {}
    for separator in SEPARATORS:
        rows = leading_rows(lines, separator)
        is_padding = separator == "\t" and all(cells[0].endswith((",", ";")) for _, cells in rows)
        if (width := usual_width(rows)) > 1 and not is_padding:
            counts[separator] = sum(len(cells) == width for _, cells in rows)
    return max(counts, key=counts.__getitem__, default=None)


def open_table(
    file: TextFile, given: Collection[str] = (), usual: Collection[str] = (), *, may_lack_header: bool = False
) -> Container:
    """Delimited text, whose header has the `given` names and perhaps some `usual` ones.

    Given names are all that is looked for, so that a pipe is answered row by row. If it `may_lack_header`, a table
    that begins with data has the names `column 1`, `column 2` and so on.
    """
    sample = list(enumerate(file.head(SAMPLE_LINES)[:SAMPLE_LINES]))
    lines = itertools.dropwhile(lambda line: not line[1], file.lines(normalise=False))  # as `head` does
    first = next(lines, (1, ""))
    sample = [(first[0] + place, text) for place, text in sample]
    separator, place = _with_given_names(sample, given) or (find_separator(sample) or ",", None)
    seen = leading_rows(sample, separator)
    with blaming(file.path):
        place = find_header(seen, given, usual, prose_lines(sample, separator)) if place is None and seen else place
    rows = padded_cells(itertools.chain([first], lines), separator, file.path)
    title = list(itertools.islice(rows, place or 0))
    header = next(rows, None)
    if header is None:
        return Container(file.path, "table", (), separator=separator)
    below = seen[len(title) :]
    has_header = not below or names_any(below[0].cells, [*given, *usual]) or not looks_like_data(below)
    if given and all(map(_NUMBERED.fullmatch, given)) and not names_any(header.cells, given):
        has_header = False
    elif not has_header and (title or not may_lack_header):
        raise file.error("this row looks like data, but a table needs a header that names its columns", header.line)
    if not has_header:
        rows = itertools.chain([header], rows)
        header = CellRow(header.line, [f"column {number + 1}" for number in range(len(header.cells))])
    elif title:
        log.info("%s: taking line %d as the header, and what is above it as a title", file.path, header.line)
    write = functools.partial(_write, separator) if has_header else None
    return Container(file.path, "table", named_rows(header, rows, file.path), write, separator)


def _with_given_names(sample: Sequence[Line], given: Collection[str]) -> tuple[str, int] | None:
    """The separator, and the place of the widest row that has them all: a title may be a model's only column."""
    found = []
    for separator in SEPARATORS if given else ():
        for place, row in enumerate(leading_rows(sample, separator)):
            if all(names_any(row.cells, [name]) for name in given):
                found.append((len(row.cells) == 1, row.line, separator, place))
    return min(found)[2:] if found else None


def as_cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def _write(separator: str, file: BinaryIO, records: Iterable[Record]) -> None:
    for row in aligned_rows(records):
        text = io.StringIO()
        csv.writer(text, delimiter=separator, lineterminator="\n").writerow(map(as_cell, row))
        file.write(text.getvalue().encode(errors="backslashreplace"))
        file.flush()
