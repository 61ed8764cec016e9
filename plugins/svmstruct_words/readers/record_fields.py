"""Which fields of JSON records hold the text, the tokens and the answer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from svmstruct import InputError
from svmstruct_words.readers.choices import Choices
from svmstruct_words.spans import SpanKeys, are_spans

Record = dict[str, Any]
_TEXT_FIELDS = ("text", "data", "sentence", "content")
_TOKEN_FIELDS = ("tokens", "words")
SPAN_FIELDS = ("spans", "entities", "ents", "label", "labels")
_ENTITY_TAG_FIELDS = ("ner_tags", "tags", "labels", "label", "ner", "chunk_tags")
_TAG_FIELDS = ("tags", "labels", "label", "pos_tags", "upos", "pos", "ner_tags", "ner", "chunk_tags")
_WITH_TRIPLES = ("label", "labels", "entities")


class Fields(NamedTuple):
    """`label` holds spans if `has_spans`, and else a tag for each token. Spans are triples if they have no `keys`."""

    text: str | None
    tokens: str | None
    label: str
    is_labelled: bool
    has_spans: bool
    keys: SpanKeys | None
    has_numbers: bool

    def __str__(self) -> str:
        roles = {self.text: "text", self.tokens: "tokens", self.label: "spans" if self.has_spans else "tags"}
        return ", ".join(f"{name} ({role})" for name, role in roles.items() if name is not None)


def find_fields(sample: Sequence[Record], choices: Choices, trained_label: str | None = None) -> Fields:
    """`trained_label` is the field that a model learnt from, which predictions go to if the records have none."""
    text = _first_with(sample, choices.text_field, _TEXT_FIELDS, str)
    tokens = _first_with(sample, choices.tokens_field, _TOKEN_FIELDS, list)
    if text is None and tokens is None:
        raise InputError(f"{_listing(sample)}; name the text with --text-field, or the tokens with --tokens-field")
    named = [name for name in (choices.label_field, trained_label) if name is not None]
    usual = _TAG_FIELDS if choices.scheme is None else _ENTITY_TAG_FIELDS
    # Only a model's own field may be absent, as it is in unlabelled data.
    candidates = named[:1] if choices.label_field and trained_label is None else [*named, *SPAN_FIELDS, *usual]
    present = [name for name in dict.fromkeys(candidates) if _values(sample, name, list)]
    filled = [name for name in present if any(_values(sample, name, list))]
    if filled and filled[0] not in named:
        with_spans = [name for name in filled if name in SPAN_FIELDS and _holds_spans(sample, name)]
        with_tags = [name for name in usual if name in filled and name not in with_spans]
        preferred = with_tags if tokens is not None and (choices.scheme is None or text is None) else with_spans
        filled = preferred or with_spans or with_tags or filled
    if filled:
        label = filled[0]
        first = next(filter(None, _values(sample, label, list)))[0]
        keys = SpanKeys.of(first) if isinstance(first, Mapping) else None
        return Fields(text, tokens, label, True, are_spans([first]), keys, has_numbers=isinstance(first, int))

    has_spans = choices.scheme is not None and text is not None
    fitting = [name for name in [*present, *named] if name == choices.label_field or (name in SPAN_FIELDS) == has_spans]
    label = next(iter(fitting), "spans" if has_spans else "tags")
    is_labelled = has_spans and (label in present or any(record.get("answer") == "accept" for record in sample))
    return Fields(text, tokens, label, is_labelled, has_spans, None if label in _WITH_TRIPLES else SpanKeys(), False)


def no_answers(sample: Sequence[Record]) -> InputError:
    return InputError(f"{_listing(sample)}; name the one with the spans or the tags with --label-field")


def _listing(sample: Sequence[Record]) -> str:
    names = dict.fromkeys(name for record in sample for name in record)
    return f"the records have the fields {', '.join(list(names)[:20]) or 'none'}"


def _values(sample: Sequence[Record], name: str, kind: type) -> list[Any]:
    return [record[name] for record in sample if isinstance(record.get(name), kind)]


def _holds_spans(sample: Sequence[Record], name: str) -> bool:
    return all(map(are_spans, _values(sample, name, list)))


def _first_with(sample: Sequence[Record], given: str | None, usual: Sequence[str], kind: type) -> str | None:
    names = usual if given is None else [given, *usual]
    return next((name for name in names if _values(sample, name, kind)), None)
