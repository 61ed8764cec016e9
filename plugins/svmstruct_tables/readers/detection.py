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
_ENTRY = re.compile(r"\d+:\S*|[^\s:]*:[-+]?[\d.]+([eE][-+]?\d+)?")
_COLUMN_NAME = re.compile(r"\w+([ .-]\w+)?")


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
    guess, lines = guess_format(head), list(enumerate(head))
    if guess in ("svmlight", "svmlight-qid", "brackets", "conllu"):
        return "svmlight"
    tabbed = ["\t" in line for line in head if line.strip()]
    mostly_tabbed = 2 * sum(tabbed) > len(tabbed)
    separator, _ = find_separator(lines, options) or ("\t", 0)
    if separator == "\t" and _is_damaged_svmlight(head):
        return "svmlight"
    if separator != "\t" and not (mostly_tabbed and not re.search("[,;]\t", "".join(head[:1]))):
        return "table"
    if not any(tabbed):
        return "svmlight"
    # Quotes need not pair up in labelled text, so they must not decide that a file is something else.
    rows = [(k + 1, [cell.strip().strip('"') for cell in line.split("\t")]) for k, line in lines if line.strip()]
    widths = Counter(len(line.rstrip().split("\t")) for line in head if line.strip() and "\t" in line)
    ((filled, _),) = widths.most_common(1)
    if filled > 2 and guess != "columns":
        return "table"
    with blaming(file.path):
        rows = rows[find_header([(k, cells[:filled]) for k, cells in rows], filled, options, set()) :]
    if _is_surely_header(rows, options):
        return "table"
    if guess == "columns":
        hint = wrong_format_hint(head, "table", "labelled-text")
        raise file.error(f"cannot tell the format, so give --format{hint}", _first_line(file))
    if _may_be_header(rows):
        cause = f"{' / '.join(rows[0][1])!r} may be a header or an example; give --format table or --format text"
        raise file.error(cause, _first_line(file))
    if _has_labels_last(rows):
        log.info("%s: the labels seem to follow the texts; if they do not, give --format text", file.path)
        return "text-label"
    return "text"


def prediction_format(file: TextFile, options: Options, model: ModelInput) -> str:
    """For a model of documents or tables. One line is enough, as a pipe may not offer more."""
    head = [line for line in file.head() if line.strip()]
    guess = guess_format(file.head())
    # A single short line, such as "at 10:30", is no evidence.
    is_ours = any(
        line.split()[0] in model.labels or matching_header(line, model.columns or ["text"]) for line in head[:5]
    )
    is_foreign = guess in ("svmlight", "svmlight-qid", "conllu", "brackets") or (guess == "columns" and not is_ours)
    if is_foreign and (len(head) > 1 or head[0].count(":") > 1):
        hint = wrong_format_hint(file.head())
        cause = f"the model takes documents or tables, unless --format overrules that{hint}"
        raise file.error(cause, _first_line(file))
    if not model.takes_text:
        return "table"
    if _has_header(head, options, model) or (file.suffix == ".csv" and "\t" not in "".join(head[:1])):
        return "table"
    starts = tuple(label + mark for label in model.labels for mark in ",;")
    if len(head) > 2 and all(line.startswith(starts) and "\t" not in line for line in head):
        cause = "each line begins with a label, but no tab follows it; use tabs, add a header, or give --format text"
        raise file.error(cause, _first_line(file))
    if len(head) > 1 and 2 * sum(len(line.strip().split("\t")) > 2 for line in head) > len(head):
        cause = "the lines have more columns than a label and a text; add a header, or give --format text"
        raise file.error(cause, _first_line(file))
    known = set(model.labels)
    first, last = (sum(split_label(line, label_last)[0] in known for line in head) for label_last in (False, True))
    return "text-label" if last > first else "text"


def _has_header(head: Sequence[str], options: Options, model: ModelInput) -> bool:
    """Below the first line it takes more than one fitting word, since all above a header is passed over."""
    for place, line in enumerate(head):
        if line.partition("\t")[0].strip() in model.labels:
            break
        names_text = matching_header(line, model.columns or ["text"]) is not None and len(line.split()) < 20
        if names_text and not place:
            return True
        for mark in filter(line.__contains__, SEPARATORS):
            rows = [cells for _, cells in leading_rows(enumerate(head[place : place + 4]), mark)]
            is_steady = bool(rows) and len(rows[0]) > 1 and all(len(cells) == len(rows[0]) for cells in rows)
            names_label = bool(rows) and named_label(rows[0], options) is not None
            if is_steady + names_label + names_text > 1 and (len(rows) > 1 or not place):
                return True
    return False


def _first_line(file: TextFile) -> int:
    return next(number for number, line in file.lines() if line.strip())


def _is_damaged_svmlight(head: Sequence[str]) -> bool:
    fields = [field for line in head for field in line.partition("#")[0].split()[1:]]
    return 2 * sum(bool(_ENTRY.fullmatch(field)) for field in fields) >= len(fields) > 0


def _is_surely_header(rows: Sequence[CellRow], options: Options) -> bool:
    first = rows[0][1]
    label = named_label(first, options)
    if options.label_column is not None or (label is not None and first[label] not in columns_below(rows)[label]):
        return True
    return stands_above_numbers(rows) and any(_COLUMN_NAME.fullmatch(name) for name in first[1:])


def _has_labels_last(rows: Sequence[CellRow]) -> bool:
    """First cells that hardly repeat, before ones that do; the longer the first, the less it takes."""
    firsts, lasts = ([cells[place] for _, cells in rows if len(cells) > 1] for place in (0, 1))
    long, short = (sum(len(cell.split()) for cell in column) for column in (firsts, lasts))
    share = 0.7 if long > 2 * short else 0.5 if long >= short else 0
    return len(set(firsts)) > 0.7 * len(firsts) and len(set(lasts)) <= share * len(lasts)


def _may_be_header(rows: Sequence[CellRow]) -> bool:
    """Two short names that never come again, in a file where other values do."""
    first, others = rows[0][1][:2], [cells for _, cells in rows[1:] if len(cells) > 1]
    columns = [[cells[place] for cells in others] for place in range(len(first))]
    if not all(map(_COLUMN_NAME.fullmatch, first)) or any(map(list.__contains__, columns, first)):
        return False
    return any(len(set(column)) < len(column) for column in columns)
