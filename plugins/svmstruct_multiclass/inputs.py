"""What `multiclass` takes as x, from files and from Python."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from svmstruct import InputError, Option, Options
from svmstruct.blocks import (
    Encoder,
    Example,
    Labels,
    SparseRows,
    TextFile,
    fit_vectors,
    guess_format,
    load_vectors,
    read_svmlight,
    spelling_of,
)
from svmstruct_multiclass import kinds, words
from svmstruct_multiclass.columns import ColumnEncoder
from svmstruct_multiclass.dates import ORDERS
from svmstruct_multiclass.detection import prediction_format, training_format
from svmstruct_multiclass.documents import read_folder, read_labelled_text
from svmstruct_multiclass.headers import LABEL_NAMES
from svmstruct_multiclass.tables import Row, read_known_table, read_table

_FORMATS = ("svmlight", "text", "text-label", "table", "folder")
OPTIONS = [
    Option("format", choices=_FORMATS, stage="both", help="the input format (default: detected)"),
    Option(
        "label_column",
        stage="both",
        metavar="NAME|NUMBER",
        help=f"a table's column of labels (default: the one named {' or '.join(LABEL_NAMES)}, else the last)",
    ),
    Option("decimal", choices=(".", ","), stage="both", metavar="MARK", help="a table's decimal mark, . or ,"),
    Option(
        "date_order", choices=ORDERS, stage="both", help="whether a date like 1/2/2024 begins with the day or the month"
    ),
    *kinds.OPTIONS,
    *words.OPTIONS,
]


def one_line(label: Any) -> str:
    """A label as files have it: predictions could not hold a tab or a line end."""
    return " ".join(str(label).split())


def read(path: str, options: Options, encoder: Encoder | None, labels: Sequence[Any]) -> Iterator[Example]:
    """The examples of a file. `encoder` and `labels` are those of the model, if there is one yet."""
    names = [one_line(label) for label in labels]
    training, model = encoder is None, encoder if isinstance(encoder, ColumnEncoder) else None
    file, chosen = TextFile(path), options.format
    examples: Iterator[Example]
    # A model stores the format of its training data, but one that learned from folders also classifies lines.
    if training and chosen == "folder" and not os.path.isdir(path):
        raise file.error("--format folder needs a folder")
    if os.path.isdir(path):
        chosen = "folder"
    elif chosen in (None, "folder") and training:
        chosen = training_format(file, options)
    elif chosen in (None, "folder"):
        chosen = prediction_format(file, options, model, names) if model else "svmlight"

    if chosen == "svmlight":
        if not training and not options.format and guess_format(file.head()) in ("table", "labelled-text"):
            raise file.error("the model was trained on vectors, so it takes the SVMlight format, not a table or text")
        yield from _read_vectors(file, names, training)
        return
    if chosen == "folder":
        examples = read_folder(path, training)
    elif chosen in ("text", "text-label"):
        examples = read_labelled_text(file, training, label_last=chosen == "text-label")
    elif model and model.names:
        examples = read_known_table(file, options, model.names, model.label_column)
    else:
        examples = read_table(file, options, training)
    spell = spelling_of(names)
    for x, y in examples:
        if y is None and training and isinstance(x, Row):
            raise file.error(f"the row has no label in the column {x.source.label_column!r}", x.line)
        yield x, None if y is None else spell(one_line(y))


def _read_vectors(file: TextFile, labels: Sequence[str], training: bool) -> Iterator[Example]:
    blocks = read_svmlight(file, labels)
    # Blocks are compact, so a training file is checked whole before its examples take their memory.
    for block in list(_labelled(blocks, file)) if training else blocks:
        for row, label in enumerate(block.labels):
            yield block.rows.slice(row, row + 1), label


def _labelled(blocks: Iterator[Any], file: TextFile) -> Iterator[Any]:
    seen: set[str | None] = set()
    for block in blocks:
        seen.update(block.labels)
        if None in seen:
            raise file.error("the line has no label", int(block.line_numbers[block.labels.index(None)]))
        Labels.check_count(len(seen), "class label")
        yield block


def fit_encoder(xs: Sequence[Any], options: Options) -> tuple[Encoder, SparseRows]:
    return ColumnEncoder.fit(xs, options) if isinstance(xs[0], str | Row) else fit_vectors(xs)


def load_encoder(saved: Mapping[str, Any]) -> Encoder:
    return ColumnEncoder.load(saved) if saved["kind"] == "columns" else load_vectors(saved)


def one_row_each(rows: SparseRows, xs: Sequence[Any]) -> SparseRows:
    if len(rows) != len(xs):
        raise InputError("each x must be a single vector, not a matrix or a sequence")
    return rows
