"""Entities with their text, and the ways to write them."""

from __future__ import annotations

import html
import json
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from svmstruct import Model
from svmstruct.blocks import printable
from svmstruct_chain.inputs import unpinned
from svmstruct_ner.schemes import Span
from svmstruct_tagger import Sentence

PAGE_HEAD = """<!DOCTYPE html>
<meta charset="utf-8"><title>Entities</title>
<style>
body { font: 16px/1.9 system-ui, sans-serif; max-width: 50em; margin: 2em auto; padding: 0 1em }
mark { padding: .1em .3em; border-radius: .3em } small { font-weight: bold; font-size: .65em; margin-left: .4em }
</style>
"""


class Entity(NamedTuple):
    """`start` and `end` count characters in the sentence's text, and `tokens` is the range of its words."""

    type: str
    text: str
    start: int
    end: int
    tokens: range


def locate(sentence: Sentence, spans: Sequence[Span]) -> tuple[str, list[Entity]]:
    """The sentence's text and its entities."""
    text, starts = sentence.located()
    places = ((span, starts[span.start], starts[span.end - 1] + len(sentence.words[span.end - 1])) for span in spans)
    return text, [
        Entity(span.type, text[start:end], start, end, range(span.start, span.end)) for span, start, end in places
    ]


def entities(model: Model, x: Any) -> list[Entity]:
    """The entities that a `ner` model finds in a string or a list of words."""
    sentence = model.state.observer.tokens(unpinned(x))
    return locate(sentence, model.state.tags.scheme.spans(model.predict_one(x)))[1]


def as_json_lines(text: str, found: Sequence[Entity], number: int, more: Sequence[dict[str, Any]]) -> str:
    records = (
        {"type": one.type, "text": one.text, "sentence": number, "start": one.start, "end": one.end, "context": text}
        | own
        for one, own in zip(found, more, strict=True)
    )
    # JSON leaves some control characters and line separators as they are, which a terminal or a reader would act on.
    lines = (json.dumps(record, ensure_ascii=not text.isprintable()) for record in records)
    return "".join(f"{line}\n" for line in lines)


def _marked(
    text: str, found: Sequence[Entity], escape: Callable[[str], str], mark: Callable[[str, str, int], str]
) -> str:
    pieces, done = [], 0
    for one in found:
        pieces += [
            escape(text[done : one.start]),
            mark(escape(one.text), escape(one.type), zlib.crc32(one.type.encode())),
        ]
        done = one.end
    return "".join(pieces) + escape(text[done:])


def as_html(text: str, found: Sequence[Entity]) -> str:
    def mark(name: str, kind: str, colour: int) -> str:
        return f'<mark style="background: hsl({colour % 360} 80% 85%)">{name}<small>{kind}</small></mark>'

    return f"<p>{_marked(text, found, lambda piece: html.escape(printable(piece)), mark)}</p>\n"


def as_markup(text: str, found: Sequence[Entity], coloured: bool) -> str:
    def mark(name: str, kind: str, colour: int) -> str:
        return f"\x1b[1;{31 + colour % 6}m[{kind} {name}]\x1b[0m" if coloured else f"[{kind} {name}]"

    return _marked(text, found, printable, mark) + "\n"
