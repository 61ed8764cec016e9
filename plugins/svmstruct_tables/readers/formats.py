"""Choosing the reader for a file or folder."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from svmstruct import Option, Options
from svmstruct.blocks import (
    Example,
    Labels,
    TextFile,
    guess_format,
    read_svmlight,
    spelling_of,
)
from svmstruct_tables.dates import ORDERS
from svmstruct_tables.readers.detection import ModelInput, prediction_format, training_format
from svmstruct_tables.readers.documents import read_folder, read_labelled_text
from svmstruct_tables.readers.excel import Sheet, is_workbook
from svmstruct_tables.readers.fasttext import is_fasttext, read_fasttext
from svmstruct_tables.readers.headers import LABEL_NAMES
from svmstruct_tables.readers.json_lines import LABEL_FIELDS, is_json_lines, read_json_lines
from svmstruct_tables.readers.label_sets import as_sets, with_own_labels
from svmstruct_tables.readers.labels import warn_of_label_sets, with_one_class, with_recurring_labels
from svmstruct_tables.readers.tables import read_known_table, read_table
from svmstruct_tables.records import Row, one_line

log = logging.getLogger("svmstruct")
_FORMATS = ("svmlight", "text", "text-label", "table", "folder", "jsonl", "fasttext")
# The option with which users say where the labels are. Once they have, the labels are not doubted.
_LABEL_OPTIONS = {"table": "label_column", "jsonl": "label_field", "text": "format", "text-label": "format"}
OPTIONS = [
    Option("format", choices=_FORMATS, stage="both", help="the input format (default: detected)", scope="file"),
    Option(
        "label_column",
        stage="both",
        metavar="NAME|NUMBER",
        help=f"a table's column of labels (default: the one named {' or '.join(LABEL_NAMES)}, else the last)",
    ),
    Option("text_field", stage="both", metavar="NAME", help="the field of JSON Lines with the text (default: text)"),
    Option(
        "label_field",
        stage="both",
        metavar="NAME",
        help=f"the field of JSON Lines with the class (default: the first of {', '.join(LABEL_FIELDS)})",
    ),
    Option("decimal", choices=(".", ","), stage="both", metavar="MARK", help="a table's decimal mark, . or ,"),
    Option(
        "date_order", choices=ORDERS, stage="both", help="whether a date like 1/2/2024 begins with the day or the month"
    ),
]


def _open(path: str, options: Options, model: ModelInput | None) -> tuple[TextFile, str]:
    """The file, and its format."""
    file = TextFile(path)
    if is_workbook(file) and not os.path.isdir(path):
        file = Sheet(path)
    chosen = _choose_format(file, options, model)
    is_doubtful = chosen == "svmlight" and model is not None and not options.was_given("format")
    if is_doubtful and guess_format(file.head()) in ("table", "labelled-text"):
        raise file.error("the model was trained on vectors, so it takes the SVMlight format, not a table or text")
    return file, chosen


def _read_table(file: TextFile, options: Options, model: ModelInput | None) -> Iterator[Example]:
    if model is not None and model.columns:
        return read_known_table(file, options, model.columns, model.label_column)
    return read_table(file, options, training=model is None)


def read_label_sets(path: str, options: Options, model: ModelInput | None) -> Iterator[Example]:
    """As `read`, but each y is a set of labels, which may be empty."""
    file, chosen = _open(path, options, model)
    training, labels = model is None, [] if model is None else model.labels
    examples: Iterator[Example]
    if chosen == "svmlight":
        blocks = read_svmlight(file)
        examples = ((one.rows.slice(row, row + 1), y) for one in blocks for row, y in enumerate(one.labels))
    elif chosen == "folder":
        examples = ((x, y and (y,)) for x, y in read_folder(path, training))
    elif chosen in ("text", "text-label"):
        examples = read_labelled_text(file, training=False, label_last=chosen == "text-label")
    elif chosen in ("jsonl", "fasttext"):
        examples = with_own_labels(
            read_json_lines(file, options) if chosen == "jsonl" else read_fasttext(file), file, training
        )
    else:
        examples = _read_table(file, options, model)
    yield from as_sets(examples, options, labels, training, may_wait=os.path.isfile(path))


def read(path: str, options: Options, model: ModelInput | None, gold: bool = False) -> Iterator[Example]:
    """The examples of a file or folder. Without a `model` they are training data, and each must have a label."""
    file, chosen = _open(path, options, model)
    training, labels = model is None, [] if model is None else model.labels
    if chosen == "svmlight":
        yield from _read_vectors(file, labels, training)
        return

    examples: Iterator[Example]
    if chosen == "folder":
        examples = read_folder(path, training)
    elif chosen in ("text", "text-label"):
        examples = read_labelled_text(file, training, label_last=chosen == "text-label")
    elif chosen == "jsonl":
        examples = with_one_class(read_json_lines(file, options), file, None if training else labels)
    elif chosen == "fasttext":
        examples = with_one_class(read_fasttext(file), file, None if training else labels)
    else:
        examples = _read_table(file, options, model)
    label_option = _LABEL_OPTIONS.get(chosen)
    if training and not gold and label_option and options[label_option] is None:
        examples = with_recurring_labels(examples, file, "--" + label_option.replace("_", "-"))
    spell = spelling_of(labels)
    for x, y in examples:
        if y is None and training and isinstance(x, Row):
            raise file.error(f"the row has no label in the column {x.source.label_column!r}", x.line)
        yield x, None if y is None else spell(one_line(y))


def _choose_format(file: TextFile, options: Options, model: ModelInput | None) -> str:
    if os.path.isdir(file.path):
        return "folder"
    if isinstance(file, Sheet):
        if model is not None and model.takes_vectors:
            raise file.error("the model was trained on vectors, so it takes the SVMlight format, not a workbook")
        return "table"
    if options.was_given("format") and options.format != "folder":
        return options.format
    if model is None and options.format == "folder":
        raise file.error("--format folder needs a folder")
    if model is not None and model.takes_vectors:
        return "svmlight"
    if model is None and options.get("label_columns"):
        return "table"
    line_format = _line_format(file, [] if model is None else model.labels)
    if model is None:
        return line_format or training_format(file, options)
    return line_format or prediction_format(file, options, model)


def _line_format(file: TextFile, model_labels: Sequence[str]) -> str | None:
    if is_json_lines(file):
        return "jsonl"
    return "fasttext" if is_fasttext(file, model_labels) else None


def _read_vectors(file: TextFile, labels: Sequence[str], training: bool) -> Iterator[Example]:
    blocks: Iterable[Any] = read_svmlight(file, labels)
    if training:
        # Blocks are compact, so a training file is checked whole before its examples take their memory.
        blocks = list(_labelled(blocks, file))
    has_warned = False
    for block in blocks:
        for row, label in enumerate(block.labels):
            if label and "," in label and not has_warned:
                warn_of_label_sets(file, int(block.line_numbers[row]))
                has_warned = True
            yield block.rows.slice(row, row + 1), label


def _labelled(blocks: Iterable[Any], file: TextFile) -> Iterator[Any]:
    seen: set[str | None] = set()
    for block in blocks:
        seen.update(block.labels)
        if None in seen:
            raise file.error("the line has no label", int(block.line_numbers[block.labels.index(None)]))
        Labels.check_count(len(seen), "class label")
        yield block
