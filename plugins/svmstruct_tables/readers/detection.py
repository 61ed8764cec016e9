"""Deciding which format a file of records has."""

from __future__ import annotations

import logging
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from svmstruct import Options
from svmstruct.blocks import TextFile, blaming, guess_format, wrong_format_hint
from svmstruct_tables.cells import SEPARATORS, CellRow, leading_rows
from svmstruct_tables.readers.documents import split_label
from svmstruct_tables.readers.headers import (
    columns_below,
    find_header,
    find_separator,
    matching_header,
    named_label,
    stands_above_numbers,
)

log = logging.getLogger("svmstruct")
_NO_TABLE_OR_TEXT = ("svmlight", "svmlight-qid", "brackets", "conllu", "arff", "brat", "json", "xml")
_ENTRY = re.compile(r"\d+:\S*|[^\s:]*:[-+]?[\d.]+([eE][-+]?\d+)?")
_COLUMN_NAME = re.compile(r"(#+ ?)?\w+([ .-]\w+)?")


class ModelInput(NamedTuple):
    """What a reader needs to know of a trained model. Only a model of a table has `columns`."""

    labels: Sequence[str]
    takes_vectors: bool = False
    takes_text: bool = False
    columns: Sequence[str] = ()
    label_column: str | None = None


def training_format(file: TextFile, options: Options) -> str:
    """Whatever is not recognised counts as SVMlight, whose reader then says what is wrong with it."""
    head = file.head()
    guess = guess_format(head)
    if guess in _NO_TABLE_OR_TEXT:
        return "svmlight"
    lines = [line for line in head if line.strip()]
    tabbed = [line for line in lines if "\t" in line]
    separator, _ = find_separator(list(enumerate(head)), options) or ("\t", 0)
    if separator == "\t" and _is_damaged_svmlight(head):
        return "svmlight"
    if separator != "\t":
        mostly_tabbed = 2 * len(tabbed) > len(lines)
        tabs_are_padding = re.search("[,;]\t", head[0])
        if tabs_are_padding or not mostly_tabbed:
            return "table"
    if not tabbed:
        return "svmlight"
    return _tabbed_format(file, options, guess)


def _tabbed_format(file: TextFile, options: Options, guess: str | None) -> str:
    """Whether training data with tabs is a table or labelled text. `guess` is the core's view of it."""
    head = file.head()
    rows = []
    for number, line in enumerate(head, 1):
        if line.strip():
            # Quotes need not pair up in labelled text, so they must not decide that a file is something else.
            rows.append(CellRow(number, [cell.strip().strip('"') for cell in line.split("\t")]))
    widths = Counter(len(line.rstrip().split("\t")) for line in head if line.strip() and "\t" in line)
    width, _ = widths.most_common(1)[0]
    if width > 2 and guess != "columns":
        return "table"
    trimmed = [CellRow(row.line, row.cells[:width]) for row in rows]
    with blaming(file.path):
        header_place = find_header(trimmed, width, options, prose=set())
    rows = rows[header_place:]
    if _is_surely_header(rows, options):
        return "table"
    if guess == "columns":
        hint = wrong_format_hint(head, "table", "labelled-text")
        raise file.error(f"cannot tell the format, so give --format{hint}", _first_line(file))
    if _may_be_header(rows):
        cause = f"{' / '.join(rows[0].cells)!r} may be a header or an example; give --format table or --format text"
        raise file.error(cause, _first_line(file))
    if _has_labels_last(rows):
        log.info("%s: the labels seem to follow the texts; if they do not, give --format text", file.path)
        return "text-label"
    return "text"


def prediction_format(file: TextFile, options: Options, model: ModelInput) -> str:
    """For a model of documents or tables. One line is enough, as a pipe may not offer more."""
    head = [line for line in file.head() if line.strip()]
    if options.format in ("text", "text-label") and not _has_header(head, options, model):
        return options.format  # as it was given for the training data
    guess = guess_format(file.head())
    names = model.columns or ["text"]
    is_ours = any(line.split()[0] in model.labels or matching_header(line, names) for line in head[:5])
    is_foreign = guess in _NO_TABLE_OR_TEXT or (guess == "columns" and not is_ours)
    # A single short line, such as "at 10:30", is no evidence.
    if is_foreign and (len(head) > 1 or head[0].count(":") > 1):
        hint = wrong_format_hint(file.head())
        cause = f"the model takes documents or tables, unless --format overrules that{hint}"
        raise file.error(cause, _first_line(file))
    if not model.takes_text:
        return "table"
    begins_with_tabs = bool(head) and "\t" in head[0]
    if _has_header(head, options, model) or (file.suffix == ".csv" and not begins_with_tabs):
        return "table"
    starts = tuple(label + mark for label in model.labels for mark in ",;")
    if len(head) > 2 and all(line.startswith(starts) and "\t" not in line for line in head):
        cause = "each line begins with a label, but no tab follows it; use tabs, add a header, or give --format text"
        raise file.error(cause, _first_line(file))
    too_wide = [line for line in head if len(line.strip().split("\t")) > 2]
    if len(head) > 1 and 2 * len(too_wide) > len(head):
        cause = "the lines have more columns than a label and a text; add a header, or give --format text"
        raise file.error(cause, _first_line(file))
    labelled_first = _lines_with_label(head, model, label_last=False)
    labelled_last = _lines_with_label(head, model, label_last=True)
    return "text-label" if labelled_last > labelled_first else "text"


def _lines_with_label(head: Sequence[str], model: ModelInput, label_last: bool) -> int:
    known = set(model.labels)
    pairs = [split_label(line, label_last) for line in head]
    return len([label for label, _ in pairs if label in known])


def _has_header(head: Sequence[str], options: Options, model: ModelInput) -> bool:
    """Below the first line it takes more than one fitting word, since all above a header is passed over."""
    for place, line in enumerate(head):
        if line.partition("\t")[0].strip() in model.labels:
            break
        names_text = matching_header(line, model.columns or ["text"]) is not None and len(line.split()) < 20
        if names_text and place == 0:
            return True
        for mark in SEPARATORS:
            if mark not in line:
                continue
            rows = [row.cells for row in leading_rows(enumerate(head[place : place + 4]), mark)]
            if not rows:
                continue
            is_steady = len(rows[0]) > 1 and all(len(cells) == len(rows[0]) for cells in rows)
            names_label = named_label(rows[0], options) is not None
            signs = [is_steady, names_label, names_text]
            if signs.count(True) >= 2 and (len(rows) > 1 or place == 0):
                return True
    return False


def _first_line(file: TextFile) -> int:
    return next(number for number, line in file.lines() if line.strip())


def _is_damaged_svmlight(head: Sequence[str]) -> bool:
    fields = [field for line in head for field in line.partition("#")[0].split()[1:]]
    entries = [field for field in fields if _ENTRY.fullmatch(field)]
    return bool(fields) and 2 * len(entries) >= len(fields)


def _is_surely_header(rows: Sequence[CellRow], options: Options) -> bool:
    first = rows[0].cells
    label = named_label(first, options)
    if options.label_column is not None or (label is not None and first[label] not in columns_below(rows)[label]):
        return True
    return stands_above_numbers(rows) and any(_COLUMN_NAME.fullmatch(name) for name in first[1:])


def _has_labels_last(rows: Sequence[CellRow]) -> bool:
    """Whether the last cells are shorter and have fewer values than the first. Repeated rows count once."""
    pairs = {(row.cells[0], row.cells[1]) for row in rows if len(row.cells) > 1}
    first_words = sum(len(first.split()) for first, _ in pairs)
    last_words = sum(len(last.split()) for _, last in pairs)
    firsts = {first for first, _ in pairs}
    lasts = {last for _, last in pairs}
    if first_words > 2 * last_words > 0:
        return len(lasts) <= len(firsts)
    return first_words >= last_words and 2 * len(lasts) <= len(firsts)


def _may_be_header(rows: Sequence[CellRow]) -> bool:
    """Two short names that never come again, in a file where other values do."""
    first = rows[0].cells[:2]
    others = [row.cells for row in rows[1:] if len(row.cells) > 1]
    columns = [[cells[place] for cells in others] for place in range(len(first))]
    for name, column in zip(first, columns, strict=True):
        if not _COLUMN_NAME.fullmatch(name) or name in column:
            return False
    return any(len(set(column)) < len(column) for column in columns)
