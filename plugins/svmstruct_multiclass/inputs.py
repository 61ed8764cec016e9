"""What `multiclass` takes as x, from files and from Python."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from svmstruct import InputError, Option, Options
from svmstruct.blocks import Encoder, SparseRows, TextFile, fit_vectors, load_vectors, read_svmlight

OPTIONS = [Option("format", choices=("svmlight",), stage="both", help="the input format (default: detected)")]


def read(path: str, options: Options, encoder: Encoder | None, labels: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
    """The examples of a file. `encoder` and `labels` are those of the model, if there is one yet."""
    file = TextFile(path)
    for block in read_svmlight(file, labels):
        if encoder is None and None in block.labels:
            raise file.error("the line has no label", int(block.line_numbers[block.labels.index(None)]))
        for row, label in enumerate(block.labels):
            yield block.rows.slice(row, row + 1), label


def fit_encoder(xs: Sequence[Any], options: Options) -> tuple[Encoder, SparseRows]:
    return fit_vectors(xs)


def load_encoder(saved: Mapping[str, Any], options: Options) -> Encoder:
    return load_vectors(saved)


def one_row_each(rows: SparseRows, xs: Sequence[Any]) -> SparseRows:
    if len(rows) != len(xs):
        raise InputError("each x must be a single vector, not a matrix or a sequence")
    return rows
