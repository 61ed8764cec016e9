"""What `multiclass` takes as x, from files and from Python."""

from __future__ import annotations

import logging
import os
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from svmstruct import InputError, Option, Options
from svmstruct.blocks import (
    Encoder,
    Example,
    SparseRows,
    TextFile,
    fit_vectors,
    load_vectors,
    read_svmlight,
    spelling_of,
)
from svmstruct_multiclass import columns, words
from svmstruct_multiclass.columns import ColumnEncoder
from svmstruct_multiclass.detection import prediction_format, training_format
from svmstruct_multiclass.documents import read_folder, read_labelled_text
from svmstruct_multiclass.tables import LABEL_NAMES, Row, read_known_table, read_table

log = logging.getLogger("svmstruct")
_FORMATS = ("svmlight", "text", "table", "folder")
OPTIONS = [
    Option("format", choices=_FORMATS, stage="both", help="the input format (default: detected)"),
    Option(
        "label_column",
        stage="both",
        metavar="NAME|NUMBER",
        help=f"a table's column of labels (default: the one named {' or '.join(LABEL_NAMES)}, else the last)",
    ),
    Option("decimal", choices=(".", ","), stage="both", metavar="MARK", help="a table's decimal mark, . or ,"),
    *columns.OPTIONS,
    *words.OPTIONS,
]


def one_line(label: Any) -> str:
    """A label as files have it: predictions could not hold a tab or a line end."""
    return " ".join(str(label).split())


def warn_of_lookalikes(labels: Sequence[Any]) -> None:
    """Such labels are mostly slips of the hand. Single letters are not, as in recognising characters."""
    first_spelling: dict[str, str] = {}
    for label in map(str, labels):
        key = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        if len(key) > 1 and first_spelling.setdefault(key, label) != label:
            log.warning(
                "%.60r and %.60r are two classes; if they are one, spell them alike", first_spelling[key], label
            )
            return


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
        yield from _read_vectors(file, names, training)
        return
    if chosen == "folder":
        examples = read_folder(path, training)
    elif chosen == "text":
        examples = read_labelled_text(file, training)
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
    for block in read_svmlight(file, labels):
        if training and None in block.labels:
            raise file.error("the line has no label", int(block.line_numbers[block.labels.index(None)]))
        for row, label in enumerate(block.labels):
            yield block.rows.slice(row, row + 1), label


def fit_encoder(xs: Sequence[Any], options: Options) -> tuple[Encoder, SparseRows]:
    return ColumnEncoder.fit(xs, options) if isinstance(xs[0], str | Row) else fit_vectors(xs)


def load_encoder(saved: Mapping[str, Any]) -> Encoder:
    return ColumnEncoder.load(saved) if saved["kind"] == "columns" else load_vectors(saved)


def one_row_each(rows: SparseRows, xs: Sequence[Any]) -> SparseRows:
    if len(rows) != len(xs):
        raise InputError("each x must be a single vector, not a matrix or a sequence")
    return rows
