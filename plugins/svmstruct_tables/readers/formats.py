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


def read(path: str, options: Options, model: ModelInput | None, gold: bool = False) -> Iterator[Example]:
    """The examples of a file or folder. Without a `model` they are training data, and each must have a label."""
    file = TextFile(path)
    if is_workbook(file) and not os.path.isdir(path):
        file = Sheet(path)
    training = model is None
    labels = [] if model is None else model.labels
    chosen = _choose_format(file, options, model)
    if chosen == "svmlight":
        if not training and not options.was_given("format") and guess_format(file.head()) in ("table", "labelled-text"):
            raise file.error("the model was trained on vectors, so it takes the SVMlight format, not a table or text")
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
    elif model is not None and model.columns:
        examples = read_known_table(file, options, model.columns, model.label_column)
    else:
        examples = read_table(file, options, training)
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
    line_format = _line_format(file, [] if model is None else model.labels)
    if model is None:
        return line_format or training_format(file, options)
    if line_format and model.detects_line_formats:
        return line_format
    if line_format:
        log.warning(
            "%s: the file looks like %s, which an older model reads only with --format %s",
            file.path,
            line_format,
            line_format,
        )
    return prediction_format(file, options, model)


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
