"""Telling inputs of any kind that say nearly the same."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from svmstruct.base.arrays import SparseRows

# Of the words that either of two inputs has, both must have this share.
_ALIKE = 0.7
_DEEPEST = 6


def words_of(x: Any) -> list[str]:
    """The distinct words of texts, and the features of vectors with their rounded values. The longest come first."""
    return sorted(set(_words(x, "", _DEEPEST)), key=lambda word: (-len(word), word))


def _words(value: Any, name: str, depth: int) -> Iterator[str]:
    value = getattr(value, "words", value)
    if hasattr(value, "tocoo"):
        value = dict(value.todok())
    if isinstance(value, np.ndarray):
        value = dict(enumerate(value.ravel().tolist())) if value.dtype.kind in "biuf" else value.tolist()
    if isinstance(value, SparseRows):
        value = dict(enumerate(value.to_dicts()))
    if isinstance(value, str):
        yield from (name + word for word in re.findall(r"\w+", value.casefold()))
    elif isinstance(value, int | float | np.number):
        yield from [f"{name}{value:.2g}" if isinstance(value, float) else f"{name}{value}"] if value else []
    elif depth and isinstance(value, list | tuple | set | frozenset):
        for place, item in enumerate(value):
            yield from _words(item, name if isinstance(item, str) else f"{name}{place} ", depth - 1)
    elif depth:
        for key, item in (value if isinstance(value, Mapping) else getattr(value, "__dict__", {})).items():
            yield from _words(item, f"{name}{key} ", depth - 1)


class NearDuplicates:
    """Two sets that are alike share one of their first few words, so only those are indexed, and few pairs compared."""

    def __init__(self) -> None:
        self._sets: list[frozenset[str]] = []
        self._by_word = defaultdict[str, list[int]](list)

    def admits(self, words: list[str]) -> bool:
        """Remember these `words_of` an input, unless they are like some earlier ones."""
        own, firsts = frozenset(words), words[: math.floor((1 - _ALIKE) * len(words)) + 1]
        for number in {number for word in firsts for number in self._by_word[word]}:
            shared = len(own & self._sets[number])
            if shared >= _ALIKE * (len(own) + len(self._sets[number]) - shared):
                return False
        for word in firsts:
            self._by_word[word].append(len(self._sets))
        self._sets.append(own)
        return True
