"""Entities with their text, and the ways to show them in it."""

from __future__ import annotations

import html
import itertools
import unicodedata
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from svmstruct import InputError, Model, UsageError
from svmstruct.blocks import Styled, printable
from svmstruct_chain import Pinned, Posterior, unpinned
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
    """`start` and `end` count characters in the text that was given, and `tokens` is the range of its words.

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
    """The entities that a `ner` model finds in a list of words, or in a string, which is cut as in training."""
    require_entity_model(model, "entities")
    given, observer = unpinned(x), model.state.observer
    if isinstance(given, str) and hasattr(observer, "featuriser"):
        sentences = observer.featuriser.cutting.sequences(given)
        return list(_in_text(model, given, sentences, x.tags if isinstance(x, Pinned) else {}))
    return locate_in_input(model, x)[1]


def require_entity_model(model: Model, function: str) -> None:
    if not isinstance(getattr(model.state, "tags", None), EntityTags):
        raise UsageError(f"{function} needs a model of the plugin ner")


def locate_in_input(model: Model, x: Any) -> tuple[Sequence[Any], list[Entity], Posterior | None]:
    """The tags and the entities of an x that is taken as one sequence."""
    given, observer = unpinned(x), model.state.observer
    if isinstance(given, str):
        sentence = observer.featuriser.cutting.sentence(given)
    elif isinstance(given, Sentence):
        sentence = observer.tokens(given)
    else:  # the offsets count the caller's words, and not their NFC forms
        words = getattr(observer.tokens(given), "words", itertools.repeat(None))
        sentence = Sentence(list(map(_as_given, given, words)))
    y = model.predict_one(x)
    posterior = posterior_of(model, _with_input(x, sentence) if isinstance(given, str) else x)
    return y, locate(model.state, sentence, y, posterior)[1], posterior


def _as_given(token: Any, word: str | None) -> Any:
    """The cell of a token that the model took as this word. Another, such as the token's number, may come first."""
    cells = [token] if isinstance(token, str) else list(token)
    return next((cell for cell in cells if unicodedata.normalize("NFC", str(cell)) == word), cells[0])


def _with_input(x: Any, sentence: Sentence) -> Any:
    return Pinned(sentence, x.tags) if isinstance(x, Pinned) else sentence


def _in_text(model: Model, text: str, sentences: Sequence[Sentence], pins: Mapping[int, Any]) -> Iterator[Entity]:
    """Offsets, tokens and pins all count from the start of the text."""
    firsts = [0, *itertools.accumulate(map(len, sentences))]
    for position, tag in pins.items():
        if not 0 <= position < firsts[-1]:
            raise InputError(f"cannot pin {tag!r} on token {position + 1}: there is no such token")
    xs: list[Any] = []
    for sentence, first in zip(sentences, firsts, strict=False):
        own_pins = {token: pins[first + token] for token in range(len(sentence)) if first + token in pins}
        xs.append(Pinned(sentence, own_pins) if own_pins else sentence)
    for x, y, first in zip(xs, model.predict(xs), firsts, strict=False):
        sentence = unpinned(x)
        _, found = locate(model.state, sentence, y, posterior_of(model, x))
        for entity in found:
            start, end = sentence.offsets[entity.tokens[0]][0], sentence.offsets[entity.tokens[-1]][1]
            tokens = range(first + entity.tokens.start, first + entity.tokens.stop)
            yield Entity(entity.type, text[start:end], start, end, tokens, entity.confidence)


def posterior_of(model: Model, x: Any) -> Posterior | None:
    return Posterior(model.state, model.w, x) if model.summary.get("probabilistic") else None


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


def as_segments(sentence: Sentence, found: Sequence[Entity]) -> str:
    """The words, parted by spaces, with each entity joined into one."""
    joined = {token for entity in found for token in entity.tokens[1:]}
    return "".join(word if token in joined else f" {word}" for token, word in enumerate(sentence.words))[1:] + "\n"
