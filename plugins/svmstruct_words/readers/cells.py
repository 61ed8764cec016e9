"""Cutting the lines of a file with a token on each into cells."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from svmstruct_words.spans import span_types

DOCUMENT_MARKS = ("-DOCSTART-", "-X-")
WORD_NAMES = ("word", "words", "token", "tokens", "form", "char", "character", "text")
TAG_NAMES = ("tag", "tags", "label", "labels", "ner", "ne", "ner_tag", "ner_tags", "entity", "iob", "bio", "class")
_OTHER_NAMES = ("pos", "upos", "xpos", "lemma", "chunk", "id", "index")
_HEADER_NAMES = frozenset(WORD_NAMES + TAG_NAMES + _OTHER_NAMES)
Row = list[str]


def fields_of(line: str, separator: str = "") -> Row:
    """Without a separator, cells are parted by tabs if the line has one between them, and else by spaces."""
    if separator:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if '"' in line else None
        return [cell.strip(" ") for cell in cells or line.split(separator)]
    line = line.strip(" \t")
    if "\t" in line:
        return [cell.strip(" ") for cell in re.split(r"\t[\t ]*", line)]
    return re.split(" +", line)


def fields_for_width(line: str, width: int, separator: str = "") -> Row:
    """As `fields_of`, but a line that is short of cells may have empty ones, or a space as its token."""
    fields = fields_of(line, separator)
    if separator or len(fields) == width:
        return fields
    if line.count("\t") == width - 1:
        return [cell.strip(" ") for cell in line.split("\t")]
    if len(fields) == width - 1 and line.startswith("  "):
        return ["", *fields]
    return line.split() if len(line.split()) == width else fields


def as_line(cells: Sequence[str], separator: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="").writerow(cells)
    return text.getvalue()


def is_blank(line: str, separator: str = "") -> bool:
    """A spreadsheet writes an empty row as its separators."""
    return not line.strip().strip(separator + " ")


def data_lines(lines: Iterable[str], separator: str = "") -> list[str]:
    """The lines that are surely tokens, or a header."""
    others = ("#", *DOCUMENT_MARKS)
    return [line for line in lines if not is_blank(line, separator) and not line.lstrip().startswith(others)]


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else 1


def data_rows(lines: Iterable[str], separator: str = "") -> list[Row]:
    kept = data_lines(lines, separator)
    rows = [fields_of(line, separator) for line in kept]
    tab_counts = {line.count("\t") for line in kept}
    if not separator and len(set(map(len, rows))) > 1 and len(tab_counts) == 1 and tab_counts != {0}:
        width = tab_counts.pop() + 1  # some cells are empty
        return [fields_for_width(line, width) for line in kept]
    return rows


def csv_separator(lines: Sequence[str], suffix: str) -> str:
    """The comma or semicolon that gives nearly all lines one width. Spaces come first, unless the file is a .csv."""

    def is_steady(separator: str) -> bool:
        rows = data_rows(lines, separator)
        width = usual_width(rows)
        return width > 1 and sum(len(row) == width for row in rows) >= 0.9 * len(rows)

    has_tabs = any("\t" in line.strip() for line in data_lines(lines)[:1])
    if has_tabs or (suffix != ".csv" and is_steady("") and not _has_csv_header(lines)):
        return ""
    return next(filter(is_steady, ",;"), "")


def _has_csv_header(lines: Sequence[str]) -> bool:
    return any(_known_names(re.split("[,;]", line)) >= 2 for line in data_lines(lines)[:1])


def _known_names(row: Sequence[str]) -> int:
    return sum(cell.strip('" ').lower() in _HEADER_NAMES for cell in row)


def header_of(rows: Sequence[Row]) -> tuple[str, ...]:
    """The first row, if it names the columns. Otherwise nothing."""
    if not rows:
        return ()
    first = rows[0]
    below = [row for row in rows[1:] if len(row) == len(first) and row != first]
    columns = [Counter(cells) for cells in zip(*below, strict=True)]
    if _known_names(first) >= 2 and (not columns or first[-1] not in columns[-1] or first[0] not in columns[0]):
        return tuple(first)
    for title, counts in zip(first, columns, strict=False):
        holds_numbers = len(counts) > 1 and all(cell.isdigit() for cell in counts)
        has_typed_spans = (span_types(counts) or {""}) != {""}
        is_unlike_numbers = holds_numbers and not any(map(str.isdigit, title))
        is_unlike_spans = has_typed_spans and title not in counts and span_types(Counter([title, "B"])) is None
        if (is_unlike_numbers or is_unlike_spans) and (_known_names(first) or len(below) >= 20):
            return tuple(first)
    return ()
