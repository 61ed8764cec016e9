"""Reading JSON Lines of texts with classes, as annotation tools and data set libraries write them."""

from __future__ import annotations

import json
import logging
import unicodedata
from collections.abc import Iterator
from typing import Any

from svmstruct import InputError, Options
from svmstruct.blocks import TextFile
from svmstruct_tables.records import JsonRecord

log = logging.getLogger("svmstruct")
# Where Prodigy writes both `accept` and `label`, the first holds the annotator's choice.
LABEL_FIELDS = ("accept", "label", "labels", "cats", "class", "target")


def is_json_lines(file: TextFile) -> bool:
    if file.suffix in (".jsonl", ".ndjson"):
        return True
    first_line = next((line for line in file.head() if line.strip()), "")
    try:
        _parse(first_line)
    except InputError:
        return False
    return True


def read_json_lines(file: TextFile, options: Options) -> Iterator[JsonRecord]:
    left_out = 0
    # Predictions repeat the records, so their other fields must stay as they were typed.
    for number, line in file.lines(normalise=False):
        if not line.strip():
            continue
        try:
            fields = _parse(line)
            if fields.get("answer") in ("reject", "ignore") and options.label_field != "answer":
                left_out += 1
                continue
            record = _record(fields, options)
        except InputError as error:
            raise file.error(error.cause, number) from None
        record.line = number
        yield record
    if left_out:
        log.warning("%s: left out the examples whose answer is reject or ignore: %d", file.path, left_out)


def _parse(line: str) -> dict[str, Any]:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"expected a whole JSON object on each line ({getattr(error, 'msg', error)})") from None
    if not isinstance(fields, dict):
        raise InputError("expected one JSON object on each line")
    return fields


def _record(fields: dict[str, Any], options: Options) -> JsonRecord:
    text_field = options.text_field or "text"
    if not isinstance(fields.get(text_field), str):
        cause = f"the record has no text in the field {text_field!r}; name one of {', '.join(fields):.200}"
        raise InputError(f"{cause} with --text-field, or give --format text to read whole lines as texts")
    record = JsonRecord(_clean(fields[text_field]))
    record.fields = fields
    record.label_field = options.label_field or _usual_label_field(fields, text_field)
    if record.label_field == text_field:
        raise InputError(f"the field {text_field!r} cannot be both the text and the label; give --label-field")
    record.labels = _labels(fields.get(record.label_field), record.label_field)
    return record


def _usual_label_field(fields: dict[str, Any], text_field: str) -> str:
    present = [name for name in LABEL_FIELDS if name in fields and name != text_field]
    filled = [name for name in present if fields[name] not in (None, "", [], {})]
    return [*filled, *present, "label"][0]


def _labels(value: Any, field: str) -> tuple[str, ...]:
    """A class, a list of classes, or spaCy's mapping from each class to its truth."""
    if isinstance(value, dict) and all(isinstance(truth, int | float) for truth in value.values()):
        classes = [name for name, truth in value.items() if truth >= 0.5]
    elif isinstance(value, list):
        classes = value
    else:
        classes = [value]
    if any(isinstance(one, list | dict) for one in classes):
        cause = f"the field {field!r} holds {json.dumps(value):.60}, which is no class"
        raise InputError(f"{cause}; name another with --label-field, or use --plugin ner for spans")
    names = [_clean(one) if isinstance(one, str) else json.dumps(one) for one in classes if one is not None]
    return tuple(name for name in names if name.strip())


def _clean(text: str) -> str:
    # An escape can spell half of an emoji that was cut off, which no model file could hold.
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode())
