"""Cutting the lines of a file with a token on each into cells."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from svmstruct_words.columns import Columns
from svmstruct_words.spans import span_types

DOCUMENT_MARKS = ("-DOCSTART-", "-X-")
WORD_NAMES = ("word", "words", "token", "tokens", "form", "char", "character", "text")
TAG_NAMES = ("tag", "tags", "label", "labels", "ner", "ne", "ner_tag", "ner_tags", "entity", "iob", "bio", "class")
HEADER_NAMES = (*WORD_NAMES, *TAG_NAMES, "pos", "upos", "xpos", "lemma", "chunk", "id", "index")
MOST_TITLES = 20
Row = list[str]


class Table(NamedTuple):
    """Some lines of a file: their width, header and separator, the tokens' rows, and which of them follow a gap."""

    shape: Columns
    rows: list[Row]
    after_gap: set[int]
    others: int  # how many rows have another width

    @property
    def is_steady(self) -> bool:
        return len(self.rows) >= 9 * self.others


def fields_of(line: str, separator: str = "") -> Row:
    """Without a separator, cells are parted by tabs if the line has one between them, and else by spaces."""
    if not separator:
        line = line.strip(" \t")
        return [cell.strip(" ") for cell in re.split(r"\t[\t ]*" if "\t" in line else " +", line)]
    if separator.isspace():  # R escapes a quote with a backslash
        line = re.sub(r'\\"(?=\S)', '""', line.strip(" "))
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if '"' in line else None
    return [cell.strip(" ") for cell in cells or line.split(separator)]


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


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else 1


def table_of(lines: Sequence[str], separator: str = "", names: tuple[str, ...] = ()) -> Table:
    """Of the lines that are surely tokens, or a header. `names` are those of a header that is known to be there."""
    unsure = () if names else ("#", *DOCUMENT_MARKS)
    kept = {place: line for place, line in enumerate(lines) if not is_blank(line, separator)}
    kept = {place: line for place, line in kept.items() if not line.lstrip().startswith(unsure)}
    rows = {place: fields_of(line, separator) for place, line in kept.items()}
    tab_counts = {line.count("\t") for line in kept.values()}
    if not separator and len(set(map(len, rows.values()))) > 1 and len(tab_counts) == 1 and tab_counts != {0}:
        rows = {place: fields_for_width(line, max(tab_counts) + 1) for place, line in kept.items()}  # some are empty
    width = usual_width(list(rows.values()))
    full = [row for row in rows.values() if len(row) == width]
    names = names or _header([row for row in full if 2 * sum(map(bool, row)) > width])
    header = next((place for place, row in rows.items() if tuple(row) == names), -1)
    below = {place: row for place, row in rows.items() if place > header and tuple(row) != names}
    places = [place for place, row in below.items() if len(row) == width]
    after_gap = {number for number, place in enumerate(places) if number and is_blank(lines[place - 1], separator)}
    after_gap |= {number for number, place in enumerate(places) if number and place - places[number - 1] > 2}
    shape = Columns(False, width, (), (), names, separator)
    return Table(shape, [rows[place] for place in places], after_gap, len(below) - len(places))


def separator_of(lines: Sequence[str], suffix: str, may_be_quoted: bool = True) -> str:
    """That of CSV, or of other quoted cells, and else nothing. Spaces come first, unless the file is a .csv."""
    spaced = table_of(lines)
    filled = [line for line in lines if line.strip() and not line.startswith("#")]
    has_tabs = 2 * sum("\t" in line.strip() for line in filled) > len(filled)
    has_csv_header = any(_known_names(re.split("[,;]", line)) >= 2 for line in filled[:1])
    if not has_tabs and (suffix == ".csv" or has_csv_header or spaced.shape.width == 1 or not spaced.is_steady):
        for table in (table_of(lines, separator) for separator in ",;"):
            if table.shape.width > 1 and table.is_steady:
                return table.shape.separator
    columns = list(zip(*spaced.rows, strict=True))
    is_quoted = any(all(re.fullmatch('".+"', cell) for cell in column) for column in columns)
    quotes_quotes = any('""""' in column and '"' not in column for column in columns)  # as a spreadsheet does
    return ("\t" if has_tabs else " ") if may_be_quoted and len(columns) > 1 and (is_quoted or quotes_quotes) else ""


def _known_names(row: Sequence[str]) -> int:
    return sum(cell.strip('" ').lower() in HEADER_NAMES for cell in row)


def _header(rows: Sequence[Row]) -> tuple[str, ...]:
    """The first row, if it names the columns, or such a row below a title. Otherwise nothing."""
    if not rows:
        return ()
    tops = rows[: min(MOST_TITLES, len(rows) // 2)]
    named = (row for row in tops if _known_names(row) >= 2 and all(row[-1] != one[-1] or row == one for one in rows))
    first = next(named, rows[0])
    below = [row for row in rows if row != first]
    columns = [Counter(cells) for cells in zip(*below, strict=True)]
    if _known_names(first) >= 2 and (not columns or first[-1] not in columns[-1] or first[0] not in columns[0]):
        return tuple(first)
    for title, counts in zip(first, columns, strict=False):
        holds_numbers = len(counts) > 1 and all(cell.isdigit() for cell in counts)
        has_typed_spans = (span_types(counts) or {""}) != {""}
        is_unlike_numbers = holds_numbers and not any(map(str.isdigit, title))
        is_unlike_spans = has_typed_spans and title not in counts and span_types(Counter([title, "B"])) is None
        if (is_unlike_numbers or is_unlike_spans) and (_known_names(first) or len(below) >= MOST_TITLES):
            return tuple(first)
    return ()
