"""Predicted labels in the records that they belong to, and back."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from svmstruct import Options
from svmstruct.blocks import SparseRows, TextFile, svmlight_features
from svmstruct_records import SEPARATORS, answer_in, as_prediction, leading_rows, open_container, with_answer
from svmstruct_tables.records import Document, FastTextLine, FromRecord, one_line

_JSON_LITERAL = re.compile(r"true|false|-?(0|[1-9][0-9]{0,17})(\.[0-9])?")


def with_prediction(
    x: Any, y: str | Sequence[str], names: Sequence[str], line: str | None, options: Options, extras: Any = None
) -> str:
    """The `line`, or where x came from a record, that record with y in its label field and `extras` beside it.

    y is one of the `names` of the model's labels, or a list of them.
    """
    if not isinstance(x, FromRecord):
        return line or ""
    record = x.record
    if options.get("label_columns"):
        for name in options.label_columns:
            record = record.with_value(name, int(name in y))
    else:
        is_cell = record.container.kind in ("table", "xlsx")
        value = _in_shape(y, names, answer_in(record, x.label_field), options, is_cell)
        record = with_answer(record, x.label_field, value)
    record.pop("svmstruct", None)  # that of an earlier prediction
    if extras is not None:
        record["svmstruct"] = extras
    return as_prediction(record, line)


def as_example(x: Any, y: str | Sequence[str], names: Sequence[str], options: Options) -> str:
    """x with the label or labels y, as `read_records` takes it. A document of a folder is given by its name."""
    if isinstance(x, FromRecord):
        return with_prediction(x, y, names, None, options)
    labels = [y] if isinstance(y, str) else y
    if isinstance(x, SparseRows):
        return f"{','.join(labels)}{svmlight_features(x)[0]}\n"
    text = one_line(x.name if isinstance(x, Document) else x)
    if isinstance(x, FastTextLine):
        return " ".join([*(x.PREFIX + label for label in labels), text]) + "\n"
    cell = (options.get("label_separator") or ",").join(labels)
    return f"{text}\t{cell}\n" if options.get("format") == "text-label" else f"{cell}\t{text}\n"


def _in_shape(y: str | Sequence[str], names: Sequence[str], given: Any, options: Options, is_cell: bool) -> Any:
    """In the shape and type of the answer that it replaces."""
    labels = [y] if isinstance(y, str) else list(y)
    if options.get("label_rows"):
        width = len(given) if isinstance(given, list) else max(map(int, names)) + 1
        return [int(str(place) in labels) for place in range(width)]
    if isinstance(given, dict):
        return {name: float(name in labels) for name in [*given, *names]}
    is_text = any(isinstance(one, str) for one in (given if isinstance(given, list) else [given]))
    values = labels if is_text or not all(map(_JSON_LITERAL.fullmatch, names)) else list(map(json.loads, labels))
    if isinstance(y, str):
        return values if isinstance(given, list) else values[0]
    separator = options.get("label_separator") or ","
    can_be_joined = (is_cell or is_text) and not any(re.search("[,;|]", name) or separator in name for name in names)
    return separator.join(labels) if can_be_joined and not isinstance(given, list) else values


def holds_records(path: str, options: Options) -> bool:
    """Whether a file of predictions has whole records, and not a line of labels for each example."""
    file = TextFile(path)
    if open_container(file) is not None:
        return True
    names = options.get("label_columns") or [options.label_column or ""]
    headers = [row.cells for mark in SEPARATORS for row in leading_rows(enumerate(file.head()[:1]), mark)]
    return any(len(cells) > len(names) and {*names} <= {*cells} for cells in headers)
