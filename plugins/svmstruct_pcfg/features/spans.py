"""Span features: what a labelled span sees of its sentence."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, FeatureIndex, SparseRows, TupleIndex, known_entries
from svmstruct_pcfg.searches.inputs import all_spans
from svmstruct_pcfg.trees import Sentence, Tree
from svmstruct_words import Keys, renumbered

# "before" and "after" are beside the span, "first" and "last" at its edges, "second" and "penult" just inside them.
_TEMPLATES = """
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
TEMPLATES = [template.split("+") for template in _TEMPLATES.split()]
_WIDTH = 1 + max(map(len, TEMPLATES))
_IS_TEXT = np.array([["." in part for part in [*template, *[""] * _WIDTH][: _WIDTH - 1]] for template in TEMPLATES])
_LENGTH_BUCKETS = np.array([1, 2, 3, 4, 5, 6, 8, 11, 16, 21])
_ATTRIBUTES = ("tag", "word", "suffix")
_OUTSIDE, _UNSEEN = -1, -2
_MARGIN = [[_OUTSIDE] * len(_ATTRIBUTES)] * 2  # the tokens beside a sentence, as far as a template looks
_SPANS_AT_ONCE = 20_000


class SpanFeatures:
    """Only the features of training's brackets exist. With plain words as input, suffixes stand in for tags."""

    def __init__(self, texts: Sequence[str], keys: Array, sees_tags: bool) -> None:
        self.texts, self.index, self.sees_tags = FeatureIndex(texts), TupleIndex(keys), bool(sees_tags)
        if keys.shape[1] != _WIDTH:
            raise InputError("its span features do not fit their templates")
        if len(keys) and not self._can_name(keys):
            raise InputError("its span features name templates or texts that it does not have")

    def _can_name(self, keys: Array) -> bool:
        limits = np.ones((len(TEMPLATES), _WIDTH - 1), np.int32)
        for number, template in enumerate(TEMPLATES):
            sizes = [len(_LENGTH_BUCKETS) + 1 if part == "length" else len(self.texts) for part in template]
            limits[number, : len(template)] = sizes
        templates, values = keys[:, 0], keys[:, 1:]
        if templates.min() < 0 or templates.max() >= len(TEMPLATES):
            return False
        return bool(values.min() >= _OUTSIDE and (values < limits[templates]).all())

    @classmethod
    def fit(cls, trees: Sequence[Tree], sees_tags: bool, keeps_order: bool = False) -> SpanFeatures:
        features = cls((), np.empty((0, _WIDTH), np.int32), sees_tags)
        spans = [_phrase_spans(tree) for tree in trees]
        found = features._keys([tree.sentence for tree in trees], spans, features.texts.add)
        counts = np.bincount(np.concatenate([features.index.add(keys) for keys in found]))
        as_met = Keys(features.index.keys, counts, _IS_TEXT)
        texts, (kept,) = renumbered(features.texts.names, [as_met], keeps_order=keeps_order)
        return cls(texts, kept.keys, sees_tags)

    def __len__(self) -> int:
        return len(self.index)

    def encode(self, sentences: Sequence[Sentence]) -> SparseRows:
        """A row for every span of every sentence, ordered by their end and then by their start."""

        def number(text: str) -> int:
            return self.texts.get(text) if text in self.texts else _UNSEEN

        spans = [np.array(all_spans(len(sentence.words))) for sentence in sentences]
        found = map(self.index.find, self._keys(sentences, spans, number))
        return SparseRows.concatenate([known_entries(np.arange(0, len(one) + 1, len(TEMPLATES)), one) for one in found])

    def _keys(
        self, sentences: Sequence[Sentence], spans: Sequence[Array], number: Callable[[str], int]
    ) -> Iterator[Array]:
        """The keys [span · template, width] of the given [start or end, span], some sentences at a time."""
        tokens, pending, count = list(_MARGIN), [], 0
        for place, (sentence, edges) in enumerate(zip(sentences, spans, strict=True), 1):
            pending.append(edges + len(tokens))
            count += edges.shape[1]
            for position, word in enumerate(sentence.words):
                lower = word.lower()
                tag = sentence.tags[position] if self.sees_tags and sentence.tags else _stand_in(word)
                tokens.append([number(tag), number(lower), number(lower[-3:])])
            tokens += _MARGIN
            if count >= _SPANS_AT_ONCE or place == len(sentences):
                yield _fill_templates(np.array(tokens, np.int32), *np.concatenate(pending, axis=1))
                tokens, pending, count = list(_MARGIN), [], 0

    def name(self, feature: int) -> str:
        template, *values = self.index.keys[feature].tolist()
        shown = (
            f"length≥{_LENGTH_BUCKETS[value - 1]}" if part == "length" else f"{part}={self._text(value)}"
            for part, value in zip(TEMPLATES[template], values, strict=False)
        )
        return " ".join(shown)

    def _text(self, value: int) -> str:
        return "<none>" if value < 0 else self.texts.names[value]

    def save(self) -> dict[str, Any]:
        return {"texts": self.texts.names, "keys": self.index.keys, "sees_tags": self.sees_tags}


def _phrase_spans(tree: Tree) -> Array:
    """[start or end, span] of the brackets below the root."""
    return np.array([(bracket.start, bracket.end) for bracket in tree.brackets[1:]], np.int64).reshape(-1, 2).T


def _stand_in(word: str) -> str:
    return ("X" if word[:1].isupper() else "") + word[-2:].lower()


def _fill_templates(tokens: Array, starts: Array, ends: Array) -> Array:
    """The keys of the spans starts:ends in `tokens` [token, attribute]: a template's number, and then its values."""
    places = {"before2": starts - 2, "before": starts - 1, "first": starts, "second": starts + 1}
    places |= {"penult": ends - 2, "last": ends - 1, "after": ends, "after2": ends + 1}
    values = {"length": np.searchsorted(_LENGTH_BUCKETS, ends - starts, side="right")}
    for column, attribute in enumerate(_ATTRIBUTES):
        for place, positions in places.items():
            inside = ends - starts > 1 if place in ("second", "penult") else True
            values[f"{attribute}.{place}"] = np.where(inside, tokens[positions, column], _OUTSIDE)
    keys = np.zeros((len(starts), len(TEMPLATES), _WIDTH), np.int32)
    for number, template in enumerate(TEMPLATES):
        keys[:, number, 0] = number
        for column, part in enumerate(template, 1):
            keys[:, number, column] = values[part]
    return keys.reshape(-1, _WIDTH)
