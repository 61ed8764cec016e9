"""The features that look at both ends of a span, or at its length or inside. Those of one end are a boundary's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, FeatureIndex, check_types
from svmstruct_pcfg import Sentence, SpanFeatures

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
_MOST_KINDS = 31


class PhraseFeatures(SpanFeatures):
    TEMPLATES: ClassVar = [template.split("+") for template in _TEMPLATES.split()]
    LENGTHS = np.array([1, 2, 3, 4, 5, 6, 8, 11, 16, 21, 31])
    ATTRIBUTES = ("tag", "word", "kind", "bit")

    def __init__(self, kinds: Sequence[str], texts: Sequence[str] = (), keys: Array | None = None) -> None:
        super().__init__(texts, keys)
        self._kinds = FeatureIndex(kinds)

    def attributes(self, sentence: Sentence, number: Callable[[str], int]) -> list[list[int]]:
        tokens = zip(sentence.words, sentence.tags or (), strict=True)
        return [[number(tag), number(word.lower()), number(tag[:1]), self._kinds.get(tag[:1])] for word, tag in tokens]

    def values(self, item: str, tokens: Array, starts: Array, ends: Array) -> Array:
        if item != "inside":
            return super().values(item, tokens, starts, ends)
        return _kinds_inside(tokens[:, -1], starts, ends)

    def shown(self, item: str, value: int) -> str:
        if item != "inside":
            return super().shown(item, value)
        return "inside=" + "".join(kind for bit, kind in enumerate(self._kinds.names) if value >> bit % _MOST_KINDS & 1)

    def save(self) -> dict[str, Any]:
        own = {"kinds": self._kinds.names, "templates": self.TEMPLATES}
        return own | {"texts": self.texts.names, "keys": self.index.keys}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> PhraseFeatures:
        check_types(saved, texts=list[str], kinds=list[str])
        if saved["templates"] != cls.TEMPLATES:
            raise InputError("its span features do not fit their templates")
        return cls(saved["kinds"], saved["texts"], saved["keys"])


def _kinds_inside(kinds: Array, starts: Array, ends: Array) -> Array:
    """A bit for each kind. Two overlapping stretches whose length is a power of two cover any span."""
    stretches = [np.where(kinds >= 0, 1 << kinds % _MOST_KINDS, 0)]
    levels = np.frexp(ends - starts)[1] - 1
    for level in range(levels.max()):
        stretches.append(stretches[-1] | np.roll(stretches[-1], -(2**level)))
    table = np.array(stretches)
    return table[levels, starts] | table[levels, ends - 2**levels]
