"""Span features: what a labelled span sees of its sentence."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, FeatureIndex, SparseRows, TupleIndex, known_entries
from svmstruct_pcfg.searches.inputs import all_spans
from svmstruct_pcfg.trees import Sentence
from svmstruct_words import Keys, renumbered

_OUTSIDE, _UNSEEN = -1, -2
_MARGIN = 2  # the tokens beside a sentence, as far as a template looks
_SPANS_AT_ONCE = 10_000
_FROM_START = {"before2": -2, "before": -1, "first": 0, "second": 1}
_FROM_END = {"penult": -2, "last": -1, "after": 0, "after2": 1}


class SpanFeatures:
    """A subclass gives the `TEMPLATES`, the lower ends of the buckets of `LENGTHS`, and each token's `ATTRIBUTES`.

    A template joins "length" and items such as "tag.first". "before" and "after" are beside the span, "first" and
    "last" at its ends, and "second" and "penult" just inside them. A feature's key is its template's number and values.
    """

    TEMPLATES: ClassVar[list[list[str]]]
    LENGTHS: ClassVar[Array]
    ATTRIBUTES: ClassVar[tuple[str, ...]]

    def __init__(self, texts: Sequence[str] = (), keys: Array | None = None) -> None:
        self._width = max(map(len, self.TEMPLATES))
        self._items = ["", *sorted({item for template in self.TEMPLATES for item in template})]
        padded = [[*template, *[""] * self._width][: self._width] for template in self.TEMPLATES]
        self._columns = np.array([[0, *map(self._items.index, template)] for template in padded])
        keys = np.empty((0, 1 + self._width), np.int32) if keys is None else keys
        self.texts, self.index = FeatureIndex(texts), TupleIndex(keys)
        if keys.shape[1] != 1 + self._width:
            raise InputError("its span features do not fit their templates")
        if len(keys) and not self._can_name(keys):
            raise InputError("its span features name templates or texts that it does not have")

    def _is_text(self) -> Array:
        """[template, value]."""
        return np.array(["." in item for item in self._items])[self._columns[:, 1:]]

    def _can_name(self, keys: Array) -> bool:
        if keys[:, 0].min() < 0 or keys[:, 0].max() >= len(self.TEMPLATES):
            return False
        texts = keys[:, 1:][self._is_text()[keys[:, 0]]]
        return bool(keys.min() >= _OUTSIDE and (texts < len(self.texts)).all())

    def attributes(self, sentence: Sentence, number: Callable[[str], int]) -> list[list[int]]:
        """[token, attribute], with each text as its `number`."""
        raise NotImplementedError

    def learn(self, sentences: Sequence[Sentence], spans: Sequence[Array], min_count: int, keeps_order: bool) -> None:
        """Keep the features that these [start or end, span] of each sentence have often enough."""
        numbers = [self.index.add(keys) for keys in self._keys(sentences, spans, self.texts.add)]
        as_met = Keys(self.index.keys, np.bincount(np.concatenate(numbers)), self._is_text())
        texts, (kept,) = renumbered(self.texts.names, [as_met], min_count, keeps_order)
        self.texts, self.index = FeatureIndex(texts), TupleIndex(kept.keys)

    def __len__(self) -> int:
        return len(self.index)

    def encode(self, sentences: Sequence[Sentence]) -> SparseRows:
        """A row for every span of every sentence, ordered by their end and then by their start."""

        def number(text: str) -> int:
            return self.texts.get(text) if text in self.texts else _UNSEEN

        by_length = {length: np.array(all_spans(length)) for length in {len(one.words) for one in sentences}}
        found = map(self.index.find, self._keys(sentences, [by_length[len(one.words)] for one in sentences], number))
        count = len(self.TEMPLATES)
        return SparseRows.concatenate([known_entries(np.arange(0, len(one) + 1, count), one) for one in found])

    def _keys(
        self, sentences: Sequence[Sentence], spans: Sequence[Array], number: Callable[[str], int]
    ) -> Iterator[Array]:
        """The keys [span · template, (template, values…)] of these spans, some sentences at a time."""
        margin = [[_OUTSIDE] * len(self.ATTRIBUTES)] * _MARGIN
        tokens, pending, count = list(margin), [], 0
        for place, (sentence, own) in enumerate(zip(sentences, spans, strict=True), 1):
            pending.append(own + len(tokens))
            count += own.shape[1]
            tokens += self.attributes(sentence, number) + margin
            if count >= _SPANS_AT_ONCE or place == len(sentences):
                yield self._filled(np.array(tokens, np.int32), *np.concatenate(pending, axis=1))
                tokens, pending, count = list(margin), [], 0

    def _filled(self, tokens: Array, starts: Array, ends: Array) -> Array:
        values = np.zeros((len(starts), len(self._items)), np.int32)
        for column, item in enumerate(self._items[1:], 1):
            values[:, column] = self.values(item, tokens, starts, ends)
        keys = values.take(self._columns, axis=1)
        keys[:, :, 0] = np.arange(len(self.TEMPLATES))
        return keys.reshape(-1, 1 + self._width)

    def values(self, item: str, tokens: Array, starts: Array, ends: Array) -> Array:
        """Of the spans starts:ends in `tokens` [token, attribute]."""
        if item == "length":
            return np.searchsorted(self.LENGTHS, ends - starts, side="right")
        attribute, _, place = item.partition(".")
        positions = starts + _FROM_START[place] if place in _FROM_START else ends + _FROM_END[place]
        values = tokens[positions, self.ATTRIBUTES.index(attribute)]
        return np.where(ends - starts > 1, values, _OUTSIDE) if place in ("second", "penult") else values

    def name(self, feature: int) -> str:
        template, *values = self.index.keys[feature].tolist()
        return " ".join(self.shown(*pair) for pair in zip(self.TEMPLATES[template], values, strict=False))

    def shown(self, item: str, value: int) -> str:
        if item == "length":
            return f"length≥{self.LENGTHS.take(value - 1, mode='clip')}"
        return f"{item}={'<none>' if value < 0 else self.texts.names[value]}"


_BRACKET_TEMPLATES = """
    length
    tag.first tag.last tag.before tag.after
    word.first word.last word.before word.after
    suffix.first suffix.last
    tag.first+tag.last tag.before+tag.after tag.before+tag.first tag.last+tag.after
    tag.first+tag.second tag.penult+tag.last tag.before2+tag.before tag.after+tag.after2
    tag.first+length tag.last+length
    word.before+tag.first word.first+tag.last tag.before+word.first word.last+tag.after
    tag.before+tag.first+tag.last tag.first+tag.last+tag.after
    tag.before+tag.first+tag.last+tag.after
    tag.first+tag.second+tag.penult+tag.last+length
"""


class BracketFeatures(SpanFeatures):
    """Those of `--features spans`. With plain words as input, suffixes stand in for tags."""

    TEMPLATES: ClassVar = [template.split("+") for template in _BRACKET_TEMPLATES.split()]
    LENGTHS = np.array([1, 2, 3, 4, 5, 6, 8, 11, 16, 21])
    ATTRIBUTES = ("tag", "word", "suffix")

    def __init__(self, sees_tags: bool, texts: Sequence[str] = (), keys: Array | None = None) -> None:
        super().__init__(texts, keys)
        self.sees_tags = bool(sees_tags)

    def attributes(self, sentence: Sentence, number: Callable[[str], int]) -> list[list[int]]:
        tags = sentence.tags if self.sees_tags and sentence.tags else map(_stand_in, sentence.words)
        tokens = zip(tags, map(str.lower, sentence.words), strict=True)
        return [[number(tag), number(word), number(word[-3:])] for tag, word in tokens]

    def save(self) -> dict[str, Any]:
        return {"texts": self.texts.names, "keys": self.index.keys, "sees_tags": self.sees_tags}


def _stand_in(word: str) -> str:
    return ("X" if word[:1].isupper() else "") + word[-2:].lower()
