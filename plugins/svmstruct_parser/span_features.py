"""The features that look at both ends of a span, or at its length or inside. Those of one end are a boundary's."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, FeatureIndex, SparseRows, TupleIndex, check_types, known_entries
from svmstruct_pcfg import Sentence
from svmstruct_words import Keys, renumbered

# "before" and "after" are beside the span, "first" and "last" at its ends, "second" and "penult" just inside them.
# A tag's kind is its first letter, and "inside" is the set of the kinds in the span.
_TEMPLATES = """
    length+tag.first length+tag.last
    tag.first+tag.last tag.before+tag.after
    word.first+tag.last tag.first+word.last word.first+word.last word.before+word.after
    word.before+tag.last word.first+tag.after word.first+length word.before+length word.after+length
    tag.before+tag.first+tag.last tag.first+tag.last+tag.after
    kind.before+kind.first+kind.last+kind.after
    kind.first+kind.second+kind.penult+kind.last
    inside+kind.first inside+kind.after
"""
TEMPLATES = [template.split("+") for template in _TEMPLATES.split()]
_PARTS = ["", *sorted({part for template in TEMPLATES for part in template})]
_WIDTH = max(map(len, TEMPLATES))
_COLUMNS = np.array([[_PARTS.index(part) for part in [*template, *[""] * _WIDTH][:_WIDTH]] for template in TEMPLATES])
_IS_TEXT = np.array(["." in part for part in _PARTS])[_COLUMNS]
_ATTRIBUTES = ("tag", "word", "kind")
_LENGTHS = np.array([1, 2, 3, 4, 5, 6, 8, 11, 16, 21, 31])
_OUTSIDE, _UNSEEN = -1, -2
_MOST_KINDS = 31
_SPANS_AT_ONCE = 10_000


def all_spans(length: int) -> Array:
    """[(start, end), span], in the order of `cky.span_number`."""
    ends, starts = np.tril_indices(length)
    return np.array([starts, ends + 1])


class SpanFeatures:
    """Only the features that the spans of the training trees have often enough exist."""

    def __init__(self, texts: Sequence[str], kinds: Sequence[str], keys: Array) -> None:
        self._texts, self._kinds, self._index = FeatureIndex(texts), FeatureIndex(kinds), TupleIndex(keys)

    @classmethod
    def fit(
        cls, sentences: Sequence[Sentence], spans: Sequence[Array], min_count: int, keeps_order: bool
    ) -> SpanFeatures:
        """`spans` has [(start, end), span] for each sentence."""
        kinds = sorted({tag[:1] for sentence in sentences for tag in sentence.tags or ()})
        features = cls((), kinds, np.empty((0, 1 + _WIDTH), np.int32))
        numbers = [features._index.add(keys) for keys in features._keys(sentences, spans, features._texts.add)]
        as_met = Keys(features._index.keys, np.bincount(np.concatenate(numbers)), _IS_TEXT)
        texts, (kept,) = renumbered(features._texts.names, [as_met], min_count, keeps_order)
        return cls(texts, kinds, kept.keys)

    def __len__(self) -> int:
        return len(self._index)

    def encode(self, sentences: Sequence[Sentence]) -> SparseRows:
        """A row for every span of every sentence."""

        def number(text: str) -> int:
            return self._texts.get(text) if text in self._texts else _UNSEEN

        by_length = {length: all_spans(length) for length in {len(sentence.words) for sentence in sentences}}
        found = map(self._index.find, self._keys(sentences, [by_length[len(one.words)] for one in sentences], number))
        return SparseRows.concatenate([known_entries(np.arange(0, len(one) + 1, len(TEMPLATES)), one) for one in found])

    def _keys(
        self, sentences: Sequence[Sentence], spans: Sequence[Array], number: Callable[[str], int]
    ) -> Iterator[Array]:
        """The keys [span · template, (template, values…)] of these spans, some sentences at a time."""
        between = [_OUTSIDE] * (len(_ATTRIBUTES) + 1)
        tokens, pending, count = [between], [], 0
        for place, (sentence, own) in enumerate(zip(sentences, spans, strict=True), 1):
            pending.append(own + len(tokens))
            count += own.shape[1]
            for word, tag in zip(sentence.words, sentence.tags or (), strict=True):
                tokens.append([number(tag), number(word.lower()), number(tag[:1]), self._kinds.get(tag[:1])])
            tokens.append(between)
            if count >= _SPANS_AT_ONCE or place == len(sentences):
                yield _fill_templates(np.array(tokens, np.int32), *np.concatenate(pending, axis=1))
                tokens, pending, count = [between], [], 0

    def name(self, feature: int) -> str:
        template, *values = self._index.keys[feature].tolist()
        return " ".join(self._shown(*pair) for pair in zip(TEMPLATES[template % len(TEMPLATES)], values, strict=False))

    def _shown(self, part: str, value: int) -> str:
        if part == "length":
            return f"length≥{_LENGTHS.take(value - 1, mode='clip')}"
        if part == "inside":
            return "inside=" + "".join(
                kind for bit, kind in enumerate(self._kinds.names) if value >> bit % _MOST_KINDS & 1
            )
        return f"{part}={self._texts.names[value] if 0 <= value < len(self._texts) else '<none>'}"

    def save(self) -> dict[str, Any]:
        return {
            "texts": self._texts.names,
            "kinds": self._kinds.names,
            "keys": self._index.keys,
            "templates": TEMPLATES,
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> SpanFeatures:
        check_types(saved, texts=list[str], kinds=list[str])
        if saved["templates"] != TEMPLATES or saved["keys"].shape[1:] != (1 + _WIDTH,):
            raise InputError("its span features do not fit their templates")
        return cls(saved["texts"], saved["kinds"], saved["keys"])


def _kinds_inside(kinds: Array, starts: Array, ends: Array) -> Array:
    """A bit for each kind. Two overlapping stretches whose length is a power of two cover any span."""
    stretches = [np.where(kinds >= 0, 1 << kinds % _MOST_KINDS, 0)]
    levels = np.frexp(ends - starts)[1] - 1
    for level in range(levels.max()):
        stretches.append(stretches[-1] | np.roll(stretches[-1], -(2**level)))
    table = np.array(stretches)
    return table[levels, starts] | table[levels, ends - 2**levels]


def _fill_templates(tokens: Array, starts: Array, ends: Array) -> Array:
    """`tokens` is [token, (attributes…, number of the kind)]."""
    places = {"before": starts - 1, "first": starts, "last": ends - 1, "after": ends}
    places |= {"second": np.where(ends - starts > 1, starts + 1, 0), "penult": np.where(ends - starts > 1, ends - 2, 0)}
    values = np.zeros((len(starts), len(_PARTS)), np.int32)
    for column, part in enumerate(_PARTS):
        attribute, _, place = part.partition(".")
        if part == "length":
            values[:, column] = np.searchsorted(_LENGTHS, ends - starts, side="right")
        elif part == "inside":
            values[:, column] = _kinds_inside(tokens[:, -1], starts, ends)
        elif part:
            values[:, column] = tokens[places[place], _ATTRIBUTES.index(attribute)]
    keys = values.take(np.pad(_COLUMNS, ((0, 0), (1, 0))), axis=1)
    keys[:, :, 0] = np.arange(len(TEMPLATES))
    return keys.reshape(-1, 1 + _WIDTH)
