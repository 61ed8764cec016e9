"""Spans: over tokens, as tags mark them, and over characters, as annotation tools give them."""

from __future__ import annotations

import bisect
import functools
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from svmstruct import InputError
from svmstruct_words.counting import Counting
from svmstruct_words.cutting import Cutting
from svmstruct_words.given_spans import Span, given_spans
from svmstruct_words.offsets import Offsets
from svmstruct_words.sentences import Sentence
from svmstruct_words.tokenizer import as_one_sequence, cjk_tokenizer, find_tokenizer

log = logging.getLogger("svmstruct")
_POSITION_TAG = re.compile(r"[BIESLUMW]([-_](?P<after>.+))?|(?P<before>.+)[-_][BIESLUMW]", re.IGNORECASE)
PLACEHOLDERS = frozenset(["O", "o", "0", "-", "_", "*", ""])


class Mention(NamedTuple):
    """An entity as it is scored: the tokens that it touches, and its `characters` unless it is just those tokens."""

    type: str
    start: int
    end: int
    characters: Offsets | None = None


class SpanTags(tuple[Any, ...]):
    """The tags that come nearest to spans which tags cannot mark. Scores go by the true `mentions`."""

    mentions: frozenset[Mention]


def mentions(tags: Sequence[Any], scheme: SpanScheme) -> frozenset[Mention]:
    """The entities that a y stands for."""
    if isinstance(tags, SpanTags):
        return tags.mentions
    return frozenset(Mention(*span) for span in scheme.spans(tags))


class SpanScheme(Protocol):
    """How tags mark spans. A plugin that predicts spans hands its scheme to the readers."""

    def write(self, spans: Iterable[Span], length: int) -> tuple[Any, ...]: ...

    def spans(self, tags: Sequence[Any]) -> list[Span]: ...


def span_types(counts: Counter[str]) -> set[str] | None:
    """The types in a column with these counts of cells, or None if it is not one of tags such as B-PER and O."""
    filled = {cell: count for cell, count in counts.items() if cell not in PLACEHOLDERS}
    matches = {cell: match for cell in filled if (match := _POSITION_TAG.fullmatch(cell))}
    if not matches or sum(filled[cell] for cell in matches) < 0.9 * sum(filled.values()):
        return None
    return {match["after"] or match["before"] or "" for match in matches.values()}


class Aligner:
    """Turns spans over characters into tags, and counts those that do not fit."""

    def __init__(self, scheme: SpanScheme) -> None:
        self._scheme = scheme
        self._cut = self._overlapping = self._empty = 0
        self._first_line: int | None = None

    def tags(self, spans: Sequence[Span], text: str, sentence: Sentence) -> tuple[Any, ...]:
        """A span grows to the tokens that it touches. Of two that overlap, the longer is kept."""
        faults = self._cut + self._overlapping + self._empty
        given = _on_tokens(spans, text, sentence.offsets or ())
        is_taken = [False] * len(sentence)
        kept = []
        for kind, first, stop, characters in given:
            if first >= stop:
                self._empty += 1
            elif any(is_taken[first:stop]):
                self._overlapping += 1
            else:
                is_taken[first:stop] = [True] * (stop - first)
                kept.append(Span(kind, first, stop))
                self._cut += characters is not None
        if self._first_line is None and faults < self._cut + self._overlapping + self._empty:
            self._first_line = sentence.line
        tags = self._scheme.write(sorted(kept, key=lambda span: span.start), len(sentence))
        if mentions(tags, self._scheme) == set(given):
            return tags
        nearest = SpanTags(tags)
        nearest.mentions = frozenset(given)
        return nearest

    def warn(self, path: str | None = None) -> None:
        counts = {"cut a token": self._cut, "overlap a longer one": self._overlapping, "hold no token": self._empty}
        found = [f"{count:,} of the spans {what}" for what, count in counts.items() if count]
        if found:
            place = "" if path is None else f"{path}:{self._first_line}: "
            log.warning("%s%s; tags cannot mark these, but scores count them", place, "; ".join(found))


def _on_tokens(spans: Sequence[Span], text: str, offsets: Sequence[Offsets]) -> list[Mention]:
    """Each once, the longest first. Spaces at the edges of a span do not count."""
    starts, ends = [start for start, _ in offsets], [end for _, end in offsets]
    found = []
    for kind, start, end in sorted(spans, key=lambda span: (span.start - span.end, span.start, span.type)):
        first, stop = bisect.bisect_right(ends, start), bisect.bisect_left(starts, end)
        fits = first < stop and not text[starts[first] : start].strip() and not text[end : ends[stop - 1]].strip()
        found.append(Mention(kind, first, stop, None if fits else (start, end)))
    return list(dict.fromkeys(found))


def cutter_for_spans(choice: Any) -> Callable[[str], Sentence]:
    """From a model's `Cutting`, or from the choice of a tokeniser.

    Without one, Chinese and Japanese are cut into characters, since a span may begin at any of them.
    """
    if isinstance(choice, Cutting):
        return choice.as_one
    return functools.partial(as_one_sequence, tokenizer=cjk_tokenizer if choice is None else find_tokenizer(choice))


def tagged_texts(
    examples: Iterable[tuple[Any, Any]], scheme: SpanScheme, tokenizer: Any = None
) -> list[tuple[Any, Any]]:
    """The examples, with each pair of a text and its character spans turned into a sentence and its tags."""
    aligner, cut = Aligner(scheme), cutter_for_spans(tokenizer)
    converted: list[tuple[Any, Any]] = []
    for number, (x, y) in enumerate(examples, 1):
        given = y.get("entities", y.get("spans")) if isinstance(y, Mapping) else y  # as spaCy's examples are
        if not (isinstance(x, str) and are_spans(given)):
            converted.append((x, y))
            continue
        try:
            spans = Counting().spans(given_spans(given), x, checks_texts=False)
        except InputError as error:
            raise InputError(f"example {number}: {error.cause}") from None
        sentence = cut(x)
        converted.append((sentence, aligner.tags(spans, x, sentence)))
    aligner.warn()
    return converted


def are_spans(value: Any) -> bool:
    """As opposed to tags. An empty list counts."""
    return isinstance(value, list | tuple) and all(isinstance(item, list | tuple | Mapping) for item in value)
