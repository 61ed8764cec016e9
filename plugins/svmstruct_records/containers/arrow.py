"""Parquet and Arrow files, through pyarrow."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from svmstruct import InputError
from svmstruct.blocks import import_extra
from svmstruct_records.record import Container, Record, aligned_rows

_ROWS_AT_ONCE = 1024


def open_arrow(path: str, kind: str, is_stream: bool) -> Container:
    """`kind` is parquet or arrow. Hugging Face's data sets keep Arrow's form for streams, and Feather the other."""
    pyarrow = import_extra("pyarrow", "arrow")
    try:
        if kind == "parquet":
            opened = import_extra("pyarrow.parquet", "arrow").ParquetFile(path)
            schema, batches = opened.schema_arrow, opened.iter_batches(_ROWS_AT_ONCE)
        else:
            opened = (pyarrow.ipc.open_stream if is_stream else pyarrow.ipc.open_file)(pyarrow.memory_map(path))
            schema, batches = opened.schema, opened.read_all().to_batches(_ROWS_AT_ONCE)
        names = _class_names(schema)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise _damaged(path, kind, error) from None

    def rows() -> Iterator[dict[str, Any]]:
        try:
            for batch in batches:
                yield from batch.to_pylist()
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise _damaged(path, kind, error) from None

    return Container(path, kind, enumerate(rows(), 1), functools.partial(_write, schema, kind, is_stream), names=names)


def _damaged(path: str, kind: str, error: Exception) -> InputError:
    return InputError(f"the {kind.title()} file is damaged or cut off ({str(error).partition(chr(10))[0]:.100})", path)


def _class_names(schema: Any) -> dict[str, list[str]]:
    """Hugging Face describes its fields in the metadata, with the names for a class or for a list of them."""
    about = json.loads((schema.metadata or {}).get(b"huggingface", b"{}"))
    names = {}
    for field, feature in about.get("info", {}).get("features", {}).items():
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(feature, dict) and isinstance(feature.get("names"), list):
            names[field] = list(map(str, feature["names"]))
    return names


def _write(schema: Any, kind: str, is_stream: bool, file: BinaryIO, records: Iterable[Record]) -> None:
    """Each field keeps its type, unless the predictions do not fit that."""
    import pyarrow
    import pyarrow.parquet

    columns = {}
    for name, *values in zip(*aligned_rows(records), strict=True):
        try:
            is_whole = pyarrow.types.is_integer(wanted := schema.field(name).type)
            # Made as integers at once, fractions would be cut off without an error.
            columns[name] = pyarrow.array(values).cast(wanted) if is_whole else pyarrow.array(values, wanted)
        except (KeyError, pyarrow.ArrowException):
            try:
                columns[name] = pyarrow.array(values)
            except pyarrow.ArrowException:
                raise InputError(
                    f"the model has labels that the file's names for {name!r} lack; write .jsonl"
                ) from None
    table = pyarrow.table(columns, metadata=schema.metadata)
    if kind == "parquet":
        pyarrow.parquet.write_table(table, file)
    else:
        with (pyarrow.ipc.new_stream if is_stream else pyarrow.ipc.new_file)(file, table.schema) as writer:
            writer.write_table(table)
