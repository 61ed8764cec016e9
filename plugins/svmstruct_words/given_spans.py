"""Spans over characters, in the spellings of labelling tools."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

from svmstruct import InputError
from svmstruct_records import as_text, usual_fields

_SPAN_KEYS = [usual_fields(f"span {part}") for part in ("start", "end", "type")]


class Span(NamedTuple):
    """An entity over the tokens, or the characters, start:end."""

    type: str
    start: int
    end: int


class GivenSpan(NamedTuple):
    """A span as a file has it, perhaps with its own `text`."""

    type: str
    start: int
    end: int
    text: str | None


def span_keys(span: Any) -> list[Any]:
    """Where an object or a triple has its start, its end and its type."""
    if isinstance(span, Mapping):
        return [next((key for key in keys if span.get(key) is not None), keys[0]) for keys in _SPAN_KEYS]
    return [0, 1, 2] if as_text(span[0]).lstrip("-").isdecimal() else [1, 2, 0]


def given_spans(given: Any) -> list[GivenSpan]:
    """From triples or objects, without those that an annotator rejected."""
    if not isinstance(given, list | tuple):
        raise InputError(f"the spans must be a list, not {given!r:.60}")
    spans = []
    for one in given:
        about = one if isinstance(one, Mapping) else {}
        try:
            start, end, kinds = (one[key] for key in span_keys(one))
            start, end = int(as_text(start)), int(as_text(end))
            kinds = kinds if isinstance(kinds, list) else [kinds]
            if not all(isinstance(kind, str | numbers.Integral) and as_text(kind) for kind in kinds):
                raise ValueError
        except (LookupError, TypeError, ValueError):
            raise InputError(f"a span needs a start, an end and a label, but this is {one!r:.60}") from None
        text = about["text"] if about.get("text") and isinstance(about["text"], str) else None
        if about.get("answer") not in ("reject", "ignore"):
            spans += [GivenSpan(str(kind), start, end, text) for kind in kinds]
    return spans


def written_like(model: Any, start: int, end: int, kind: str, text: str) -> Any:
    """A span in the spelling of the `model`."""
    keys = span_keys(model)
    spell = str if isinstance(model[keys[0]], str) else int
    label = int(kind) if isinstance(model[keys[2]], int) and kind.isdecimal() else kind
    values = [spell(start), spell(end), [label] if isinstance(model[keys[2]], list) else label]
    written = dict(zip(keys, values, strict=True))
    if not isinstance(model, Mapping):
        return [written[place] for place in range(3)]
    return written | ({"text": text} if "text" in model else {})
