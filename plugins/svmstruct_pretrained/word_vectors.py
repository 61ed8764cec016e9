"""Word vectors as a source of features. A model keeps them, so it needs no file later."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, FeatureIndex, check_types
from svmstruct_pretrained import upgrade
from svmstruct_pretrained.cutting import CUTTINGS, listed_words, tokens
from svmstruct_pretrained.vector_files import read_vectors

log = logging.getLogger("svmstruct")
# The files list their commonest words first. Of the later ones, only those of the training data are kept.
MOST_WORDS = 500_000


class WordVectors:
    """`table` is [word, width], with a last row of zeros for unknown words. `cutting` is that of texts."""

    kind = "vectors"

    def __init__(self, words: Sequence[str], table: Array, cutting: str) -> None:
        self._words, self._table, self._cutting = FeatureIndex(words), table, cutting

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgrade.pickled_word_vectors(state))

    @classmethod
    def read(cls, path: str, items: Sequence[Any], cutting: str = "all-scripts") -> WordVectors:
        """`items` are the training data's texts or lists of words."""
        wanted, rows, left_out = _wanted_words(items, cutting), dict[str, Array](), 0
        for word, vector in read_vectors(path):
            if len(rows) < MOST_WORDS or word in wanted:
                rows.setdefault(word, vector)
            else:
                left_out += 1
        if not rows:
            raise InputError("there are no word vectors", path)
        vectors = cls(list(rows), np.stack([*rows.values(), np.zeros_like(vector)]), cutting)
        counts = Counter(word for item in items for word in vectors._words_of(item))
        covered = sum(count for word, count in counts.items() if vectors._has(word))
        if not covered:
            raise InputError("it has a vector for none of the training data's words", path)
        rest = f"; {left_out:,} rare words that training lacks are left out" if left_out else ""
        log.info(f"{path}: {len(rows):,} word vectors cover {covered / counts.total():.1%} of the tokens{rest}")
        return vectors

    def _number(self, word: str) -> int:
        return self._words.get(word if word in self._words else word.lower())

    def _has(self, word: str) -> bool:
        return self._number(word) >= 0

    def _words_of(self, item: Any) -> Iterable[str]:
        return listed_words(item, self._cutting, self._has) if isinstance(item, str) else item

    def vectors(self, items: Sequence[Any], is_training: bool = False) -> list[Array]:
        """For a list of words [word, width], and for a text [1, width]: the mean over its known words."""
        found = []
        for item in items:
            numbers = np.array(list(map(self._number, self._words_of(item))), np.int64)
            rows = self._table[numbers]
            if isinstance(item, str):
                rows = rows.sum(axis=0, dtype=np.float32, keepdims=True) / max(np.count_nonzero(numbers >= 0), 1)
            found.append(rows)
        return found

    def save(self) -> dict[str, Any]:
        return {"words": self._words.names, "table": self._table, "cutting": self._cutting}

    @classmethod
    def load(cls, saved: Mapping[str, Any]) -> WordVectors:
        saved = upgrade.word_vectors(saved)
        check_types(saved, words=list[str])
        table = saved["table"]
        if table.dtype != np.float16 or table.ndim != 2 or len(table) != len(saved["words"]) + 1:
            raise InputError("its word vectors do not fit their words")
        if saved["cutting"] not in CUTTINGS:
            raise InputError("its way of cutting texts is unknown")
        return cls(saved["words"], table, saved["cutting"])


def _wanted_words(items: Sequence[Any], cutting: str) -> set[str]:
    """The forms in which the words of these items may be looked up."""
    words: set[str] = set()
    for item in items:
        if not isinstance(item, str):
            words.update(item)
            continue
        words.update(tokens(item, cutting))
        if cutting != "letters":  # also the parts of l'eau, and Chinese words that stand between spaces
            words.update(item.replace("'", " ").replace("’", " ").split())
    return words | set(map(str.lower, words))
