"""Choosing the reader for a file or folder. Each yields inputs with their labels as they are written."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from svmstruct import Option, Options
from svmstruct.blocks import Example, FramePath, TextFile, guess_format, read_svmlight, wrong_format_hint
from svmstruct_records import (
    SEPARATORS,
    CellRow,
    find_separator,
    leading_rows,
    looks_like_data,
    names_any,
    open_container,
    open_table,
    stands_above_numbers,
    usual_fields,
)
from svmstruct_tables.dates import ORDERS
from svmstruct_tables.readers import documents
from svmstruct_tables.readers.fields import read_fields
from svmstruct_tables.readers.model_input import ModelInput

_FORMATS = ("svmlight", "text", "text-label", "table", "folder", "jsonl", "fasttext")
_NO_TABLE_OR_TEXT = ("svmlight", "svmlight-qid", "brackets", "conllu", "arff", "brat", "xml")
_BINARY_SUFFIXES = (".xlsx", ".xlsm", ".parquet", ".arrow", ".feather")
_ENTRY = re.compile(r"\d+:\S*|[^\s:]*:[-+]?[\d.]+([eE][-+]?\d+)?")
_COLUMN_NAME = re.compile(r"(#+ ?)?\w+([ .-]\w+)?")

OPTIONS = [
    Option("format", choices=_FORMATS, stage="both", help="the input format (default: detected)", scope="file"),
    Option(
        "label_column",
        stage="both",
        metavar="NAME|NUMBER",
        help="a table's column of labels (default: one with a usual name, such as label, else the last)",
    ),
    Option("label_field", stage="both", metavar="NAME", help="the same for JSON, where a.b is the field b within a"),
    Option(
        "text_field", stage="both", metavar="NAME", help="the only field to read, as a text (default in JSON: text)"
    ),
    Option(
        "label_rows", bool, stage="both", help="a list of labels is a row with a 0 or 1 for each (default: detected)"
    ),
    Option("decimal", choices=(".", ","), stage="both", metavar="MARK", help="a table's decimal mark, . or ,"),
    Option(
        "date_order", choices=ORDERS, stage="both", help="whether a date like 1/2/2024 begins with the day or the month"
    ),
]


def open_examples(path: str, options: Options, model: ModelInput | None, sets: bool) -> tuple[str, Iterator[Example]]:
    """The format, and the examples. Without a `model` they are training data."""
    if os.path.isdir(path):
        return "folder", documents.read_folder(path, training=model is None)
    file = TextFile(path)
    chosen = options.format if options.was_given("format") and options.format != "folder" else None
    given, usual = _header_names(options, model), usual_fields("classes")
    cannot_be_text = isinstance(path, FramePath) or file.suffix in _BINARY_SUFFIXES
    container = open_container(file, given, usual) if chosen in (None, "jsonl") or cannot_be_text else None
    if container is None and chosen == "jsonl":
        raise file.error("expected a whole JSON object on each line", _first_line(file))
    if container is None:
        chosen = chosen or _recognise(file, options, model)
        if chosen == "svmlight":
            blocks = read_svmlight(file, () if model is None else model.labels, blank_rows=sets)
            return chosen, documents.read_vectors(file, blocks, needs_labels=model is None and not sets)
        if chosen == "fasttext":
            return chosen, documents.read_fasttext(file)
        if chosen != "table":
            return chosen, documents.read_labelled_text(file, model is None, chosen == "text-label", sets)
        container = open_table(file, given, usual, may_lack_header=find_separator(list(enumerate(file.head()))) == "\t")
    if model is not None and model.takes_vectors:
        raise file.error("the model was trained on vectors, so it takes the SVMlight format, not records")
    return "records", read_fields(container, options, model, sets)


def _header_names(options: Options, model: ModelInput | None) -> list[str]:
    """Names that the header must have."""
    if model is not None:
        return list(model.columns) or [options.text_field or "text"]
    named = [options.label_column, options.label_field, options.text_field, *(options.get("label_columns") or ())]
    return [name for name in named if name and not name.isdecimal()]


def _recognise(file: TextFile, options: Options, model: ModelInput | None) -> str:
    """In training, what is not recognised counts as SVMlight, whose reader then says what is wrong with it."""
    head, guess = file.head(), guess_format(file.head())
    if model is None and options.format == "folder":
        raise file.error("--format folder needs a folder")
    if model is not None and model.takes_vectors:
        if guess in ("table", "labelled-text"):
            raise file.error("the model was trained on vectors, so it takes the SVMlight format, not a table or text")
        return "svmlight"
    if documents.is_fasttext(head, () if model is None else model.labels):
        return "fasttext"
    if model is not None:
        return _for_model(file, options, model)
    separator = find_separator(list(enumerate(head)))
    fields = [field for line in head for field in line.partition("#")[0].split()[1:]]
    is_damaged_svmlight = fields and 2 * len(list(filter(_ENTRY.fullmatch, fields))) >= len(fields)
    if guess in _NO_TABLE_OR_TEXT or (is_damaged_svmlight and separator in ("\t", None)):
        return "svmlight"
    # Quotes need not pair up in labelled text, so they must not decide that a file is something else.
    rows = [
        CellRow(0, [cell.strip().strip('"') for cell in line.rstrip().split("\t")]) for line in head if "\t" in line
    ]
    rows = [row for row in rows if len(row.cells) > 1 and not row.cells[0].endswith((",", ";"))]
    is_tabbed = separator == "\t" or 2 * len(rows) > len([line for line in head if line.strip()])
    if not rows or not (is_tabbed or separator is None):
        return "svmlight" if separator is None else "table"
    names = [*_header_names(options, None), *usual_fields("classes")]
    has_header = names_any(rows[0].cells, names) and not looks_like_data(rows)
    has_header = has_header or (stands_above_numbers(rows) and any(map(_COLUMN_NAME.fullmatch, rows[0].cells[1:])))
    is_wide = 2 * sum(len(row.cells) > 2 for row in rows) > len(rows)
    if has_header or options.label_column or (is_wide and guess != "columns"):
        return "table"
    if guess == "columns":
        hint = wrong_format_hint(head, "table", "labelled-text")
        raise file.error(f"cannot tell the format, so give --format{hint}", _first_line(file))
    has_repeats = any(len({row.cells[place] for row in rows}) < len(rows) for place in (0, 1))
    if has_repeats and all(map(_COLUMN_NAME.fullmatch, rows[0].cells[:2])) and not looks_like_data(rows):
        cause = f"{' / '.join(rows[0].cells)!r} may be a header or an example; give --format table or --format text"
        raise file.error(cause, _first_line(file))
    whole = leading_rows(enumerate(head), "\t")  # which joins the lines of a quoted text
    rows = whole if len(whole) == len(rows) and all(len(row.cells) > 1 for row in whole) else rows
    return documents.order_of_columns(file.path, [row.cells for row in rows])


def _for_model(file: TextFile, options: Options, model: ModelInput) -> str:
    """For a model of documents or tables. One line is enough, as a pipe may not offer more."""
    head, guess = [line for line in file.head() if line.strip()], guess_format(file.head())
    if _has_header(head, options, model):
        return "table"
    is_ours = any(line.split()[end] in model.labels for line in head[:5] for end in (0, -1))
    is_foreign = options.format is None and (guess in _NO_TABLE_OR_TEXT or (guess == "columns" and not is_ours))
    if is_foreign and (len(head) > 1 or head[0].count(":") > 1):  # a single line such as "at 10:30" is no evidence
        cause = f"the model takes documents or tables, unless --format overrules that{wrong_format_hint(file.head())}"
        raise file.error(cause, _first_line(file))
    is_wide = 2 * sum(len(line.strip().split("\t")) > 2 for line in head) > len(head)
    if not model.takes_text or (file.suffix == ".csv" and head and "\t" not in head[0] and options.format is None):
        return "table"
    if is_wide and (model.label_column or "").startswith("column "):
        return "table"
    starts = tuple(label + mark for label in model.labels for mark in ",;")
    if options.format is None and len(head) > 2 and all(line.startswith(starts) and "\t" not in line for line in head):
        cause = "each line begins with a label, but no tab follows it; use tabs, add a header, or give --format text"
        raise file.error(cause, _first_line(file))
    if options.format is None and is_wide and len(head) > 1:
        cause = "the lines have more columns than a label and a text; add a header, or give --format text"
        raise file.error(cause, _first_line(file))
    return documents.order_of_known_labels(head, model.labels, options.format)


def _has_header(head: list[str], options: Options, model: ModelInput) -> bool:
    """Whether a line names the model's input or label. Below the first, the rows that follow must bear that out."""
    inputs, labels = _header_names(options, model), [model.label_column or "label", *usual_fields("classes")]
    for place, line in enumerate(head):
        if line.partition("\t")[0].strip() in model.labels:
            break
        for separator in SEPARATORS:
            rows = [cells for _, cells in leading_rows(enumerate(head[place : place + 4]), separator)] or [[]]
            is_steady = len(rows) > 1 and all(len(cells) == len(rows[0]) > 1 for cells in rows)
            if names_any(rows[0], inputs) and len(line.split()) < 20 and (place == 0 or is_steady):
                return True
            if names_any(rows[0], labels) and is_steady:
                return True
    return False


def _first_line(file: TextFile) -> int | None:
    return next((number for number, line in file.lines() if line.strip()), None)
