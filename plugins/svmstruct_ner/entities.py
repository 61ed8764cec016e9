"""Entities with their text, and the ways to write them."""

from __future__ import annotations

import html
import json
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from svmstruct import Model, UsageError
from svmstruct.blocks import Styled, printable
from svmstruct_chain import Posterior, unpinned
from svmstruct_ner.tagset import EntityTags
from svmstruct_words import Sentence

PAGE_HEAD = """<!DOCTYPE html>
<meta charset="utf-8"><title>Entities</title>
<style>
body { font: 16px/1.9 system-ui, sans-serif; max-width: 50em; margin: 2em auto; padding: 0 1em }
mark { padding: .1em .3em; border-radius: .3em } small { font-weight: bold; font-size: .65em; margin-left: .4em }
</style>
"""


class Entity(NamedTuple):
    """`start` and `end` count characters in the sentence's text, and `tokens` is the range of its words.

    A CRF's `confidence` is the probability that just these words are an entity of this type.
    """

    type: str
    text: str
    start: int
    end: int
    tokens: range
    confidence: float | None = None


def locate(state: Any, sentence: Sentence, y: Sequence[Any], posterior: Posterior | None) -> tuple[str, list[Entity]]:
    """The sentence's text and the entities that its tags mark."""
    text, starts = sentence.located()
    found = []
    for span in state.tags.scheme.spans(y):
        last = span.end - 1
        start, end = starts[span.start], starts[last] + len(sentence.words[last])
        confidence = None if posterior is None else posterior.of_event(state.tags.event(span, len(y)))
        found.append(Entity(span.type, text[start:end], start, end, range(span.start, span.end), confidence))
    return text, found


def entities(model: Model, x: Any) -> list[Entity]:
    """The entities that a `ner` model finds in a string or a list of words."""
    if not isinstance(getattr(model.state, "tags", None), EntityTags):
        raise UsageError("entities needs a model of the plugin ner")
    posterior = Posterior(model.state, model.w, x) if model.summary.get("probabilistic") else None
    sentence = model.state.observer.tokens(unpinned(x))
    _, found = locate(model.state, sentence, model.predict_one(x), posterior)
    return found


def as_json_lines(text: str, found: Sequence[Entity], number: int, figures: dict[str, float]) -> str:
    # JSON leaves some control characters and line separators as they are, which a terminal or a reader would act on.
    escape_all = not text.isprintable()
    lines = []
    for entity in found:
        record: dict[str, Any] = {
            "type": entity.type,
            "text": entity.text,
            "sentence": number,
            "start": entity.start,
            "end": entity.end,
            "context": text,
        }
        if entity.confidence is not None:
            record["confidence"] = entity.confidence
        lines.append(json.dumps(record | figures, ensure_ascii=escape_all) + "\n")
    return "".join(lines)


def _marked(
    text: str, found: Sequence[Entity], escape: Callable[[str], str], mark: Callable[[str, str, int], str]
) -> str:
    """The escaped text, with each entity replaced by `mark(its text, its type, a colour number)`."""
    pieces, done = [], 0
    for entity in found:
        colour = zlib.crc32(entity.type.encode())  # unlike hash(), the same in every run
        pieces.append(escape(text[done : entity.start]))
        pieces.append(mark(escape(entity.text), escape(entity.type), colour))
        done = entity.end
    return "".join(pieces) + escape(text[done:])


def as_html(text: str, found: Sequence[Entity]) -> str:
    def mark(name: str, kind: str, colour: int) -> str:
        return f'<mark style="background: hsl({colour % 360} 80% 85%)">{name}<small>{kind}</small></mark>'

    return f"<p>{_marked(text, found, lambda piece: html.escape(printable(piece)), mark)}</p>\n"


def as_markup(text: str, found: Sequence[Entity], coloured: bool) -> str:
    def mark(name: str, kind: str, colour: int) -> str:
        return f"\x1b[1;{31 + colour % 6}m[{kind} {name}]\x1b[0m" if coloured else f"[{kind} {name}]"

    return Styled(_marked(text, found, printable, mark) + "\n")
