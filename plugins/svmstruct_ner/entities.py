"""Entities with their text, and the ways to write them."""

from __future__ import annotations

import html
import json
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from svmstruct import Model, UsageError
from svmstruct.blocks import Styled, printable
from svmstruct_chain.inputs import unpinned
from svmstruct_chain.probabilities import Posterior
from svmstruct_ner.tagset import EntityTags
from svmstruct_tagger import Sentence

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
    (text, starts), found = sentence.located(), []
    for span in state.tags.scheme.spans(y):
        start, end = starts[span.start], starts[span.end - 1] + len(sentence.words[span.end - 1])
        confidence = None if posterior is None else posterior.of_event(state.tags.event(span, len(y)))
        found.append(Entity(span.type, text[start:end], start, end, range(span.start, span.end), confidence))
    return text, found


def entities(model: Model, x: Any) -> list[Entity]:
    """The entities that a `ner` model finds in a string or a list of words."""
    if not isinstance(getattr(model.state, "tags", None), EntityTags):
        raise UsageError("entities needs a model of the plugin ner")
    posterior = Posterior(model.state, model.w, x) if model.summary.get("probabilistic") else None
    return locate(model.state, model.state.observer.tokens(unpinned(x)), model.predict_one(x), posterior)[1]


def as_json_lines(text: str, found: Sequence[Entity], number: int, figures: dict[str, float]) -> str:
    records = (
        {"type": one.type, "text": one.text, "sentence": number, "start": one.start, "end": one.end, "context": text}
        | ({} if one.confidence is None else {"confidence": one.confidence})
        | figures
        for one in found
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

    return Styled(_marked(text, found, printable, mark) + "\n")
