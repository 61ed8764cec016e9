"""JSON Lines, and JSON documents that hold a list of records."""

from __future__ import annotations

import functools
import json
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from svmstruct.blocks import TextFile
from svmstruct_records.record import Container, Record
from svmstruct_records.tools import usual_fields

_OPENING = re.compile(r'\{\s*"[^"\n]*"\s*:|\[\s*\{\s*"|\[\s*\[\s*"(?s:.*?)",\s*\{')


def open_json(file: TextFile) -> Container | None:
    head = [line for line in file.head() if line.strip()]
    if file.suffix not in (".json", ".jsonl", ".ndjson") and not _OPENING.match("\n".join(head).lstrip()):
        return None
    is_one_line = len(head) == 1 and os.path.isfile(file.path)
    try:
        first = json.loads(head[0]) if head else {}
        first = _by_rows(first) if is_one_line else first
    except (ValueError, TypeError, RecursionError):
        first = None
    if first is None:
        is_document = file.suffix not in (".jsonl", ".ndjson") or head[0].strip() in ("[", "{")
    else:
        is_document = _fields(first) is None or (is_one_line and _records_in(first) is not None)
    return _document(file) if is_document else Container(file.path, "jsonl", _lines(file))


def _fields(value: Any) -> dict[str, Any] | None:
    """An object, or spaCy's pair of a text and its annotations."""
    if isinstance(value, list) and len(value) == 2 and isinstance(value[0], str) and isinstance(value[1], dict):
        return {"text": value[0], **value[1]}
    return value if isinstance(value, dict) else None


def _lines(file: TextFile) -> Iterator[tuple[int, dict[str, Any]]]:
    # Offsets count the text as it was typed, and predictions repeat it.
    for number, line in file.lines(normalise=False):
        if line.strip():
            try:
                fields = _fields(json.loads(line))
            except (ValueError, RecursionError) as error:
                cause = f"expected a whole JSON object on each line ({getattr(error, 'msg', error)})"
                raise file.error(cause, number) from None
            if fields is None:
                raise file.error("expected one JSON object on each line", number)
            yield number, fields


def _by_rows(document: Any) -> Any:
    """A list of records for the layouts in which pandas and the like write a table. Others stay as they are."""
    if not isinstance(document, dict) or len(document) < 2:
        return document
    if all(isinstance(document.get(key), list) for key in ("columns", "data")):
        return [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
    has_texts = isinstance(document.get("text"), list) and " " in str(document["text"][:1])  # and not tokens
    if has_texts and all(isinstance(column, list) for column in document.values()):
        return [dict(zip(document, row, strict=True)) for row in zip(*document.values(), strict=True)]
    first, *others = document.values()
    if not all(isinstance(one, dict) and one and one.keys() == first.keys() for one in (first, *others)):
        return document
    if all(map(str.isdecimal, first)):
        return [{name: column[row] for name, column in document.items()} for row in first]
    return [{"id": key} | record for key, record in document.items()]


def _records_in(document: Any) -> list[Any] | None:
    """The document if it is a list of records, or else the longest such list in an object that is no record itself."""
    if isinstance(document, list):
        return document if document and _fields(document[0]) is not None else None
    if not isinstance(document, dict) or any(name in document for name in usual_fields("text", "tokens", "graph")):
        is_wrapper = isinstance(document, dict) and _records_in(document.get("data")) is not None
        return document["data"] if is_wrapper and isinstance(document["data"], list) else None
    return max(filter(None, map(_records_in, document.values())), key=len, default=None)


def _document(file: TextFile) -> Container:
    try:
        document = _by_rows(json.loads("\n".join(line for _, line in file.lines(normalise=False))))
    except (ValueError, TypeError, RecursionError) as error:
        cause = f"this is not valid JSON ({getattr(error, 'msg', error)})"
        raise file.error(cause, getattr(error, "lineno", None)) from None
    listed = document if isinstance(document, list) else _records_in(document) or [document]
    rows = []
    for number, value in enumerate(listed, 1):
        if (fields := _fields(value)) is None:
            raise file.error(f"record {number}: expected a JSON object, not {json.dumps(value):.40}")
        rows.append((number, fields))
    return Container(file.path, "json", rows, functools.partial(_write_document, document, listed))


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _write_document(document: Any, listed: list[Any], file: BinaryIO, records: Iterable[Record]) -> None:
    """The document with these records for its own. They may be only some of those, or come from several files."""
    is_one_record, has_pairs = listed[0] is document, isinstance(listed[0], list)
    listed[:] = [_as_pair(record) if has_pairs and "text" in record else record for record in records]
    if is_one_record:
        document = listed[0] if len(listed) == 1 else listed
    file.write(f"{as_json(document)}\n".encode(errors="backslashreplace"))


def _as_pair(record: Record) -> list[Any]:
    return [record["text"], {name: value for name, value in record.items() if name != "text"}]
