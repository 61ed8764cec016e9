"""Word vectors from the text files of GloVe, word2vec and fastText. A model keeps them, so it needs no file later."""

from __future__ import annotations

import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, FeatureIndex, TextFile, check_types

log = logging.getLogger("svmstruct")
# The files list their commonest words first. Of the later ones, only those of the training data are kept.
MOST_WORDS = 500_000
_LARGEST = float(np.finfo(np.float16).max)
_HEADER = re.compile(r"\s*(?P<count>\d+)\s+(?P<width>\d+)\s*")
_WORD = re.compile(r"\w+")


def _words_of(item: Any) -> Sequence[str]:
    return _WORD.findall(item) if isinstance(item, str) else item


class WordVectors:
    """`table` is [word, width], with a last row of zeros for unknown words."""

    kind = "vectors"

    def __init__(self, words: Sequence[str], table: Array) -> None:
        self._words, self._table = FeatureIndex(words), table

    @classmethod
    def read(cls, path: str, items: Sequence[Any]) -> WordVectors:
        """`items` are the training data's texts or lists of words."""
        counts = Counter(word for item in items for word in _words_of(item))
        wanted, rows, left_out = {*counts, *map(str.lower, counts)}, dict[str, Array](), 0
        for word, vector in _entries(TextFile(path)):
            if len(rows) < MOST_WORDS or word in wanted:
                rows.setdefault(word, vector)
            else:
                left_out += 1
        if not rows:
            raise InputError("there are no word vectors", path)
        vectors = cls(list(rows), np.stack([*rows.values(), np.zeros_like(vector)]))
        covered = sum(count for word, count in counts.items() if vectors._number(word) >= 0)
        if not covered:
            raise InputError("it has a vector for none of the training data's words", path)
        rest = f"; {left_out:,} rare words that training lacks are left out" if left_out else ""
        log.info(f"{path}: {len(rows):,} word vectors cover {covered / counts.total():.1%} of the tokens{rest}")
        return vectors

    def _number(self, word: str) -> int:
        return self._words.get(word if word in self._words else word.lower())

    def vectors(self, items: Sequence[Any]) -> list[Array]:
        """For a list of words [word, width], and for a text [1, width]: the mean over its known words."""
        found = []
        for item in items:
            numbers = np.array(list(map(self._number, _words_of(item))), np.int64)
            rows = self._table[numbers]
            if isinstance(item, str):
                rows = rows.sum(axis=0, dtype=np.float32, keepdims=True) / max(np.count_nonzero(numbers >= 0), 1)
            found.append(rows)
        return found

    def save(self) -> dict[str, Any]:
        return {"words": self._words.names, "table": self._table}

    @classmethod
    def load(cls, saved: Mapping[str, Any]) -> WordVectors:
        check_types(saved, words=list[str])
        table = saved["table"]
        if table.dtype != np.float16 or table.ndim != 2 or len(table) != len(saved["words"]) + 1:
            raise InputError("its word vectors do not fit their words")
        return cls(saved["words"], table)


def _entries(file: TextFile) -> Iterator[tuple[str, Array]]:
    """A first line of two whole numbers gives the count and the width. A word may hold spaces."""
    width, announced, count = 0, None, 0
    for number, line in file.lines():
        if not line.strip():
            continue
        if not width and (header := _HEADER.fullmatch(line)):
            width, announced = int(header["width"]), int(header["count"])
            continue
        line = line.replace("\t", " ").rstrip(" ")
        width = width or len(line.split()) - 1
        word, *cells = line.rsplit(" ", width)
        try:
            vector: Array = np.array(cells, np.float32)
        except ValueError:
            vector = np.empty(0)
        has_a_further_number = re.fullmatch(r".+ -?\d+\.\d+\S*", word)
        if not width or len(vector) != width or has_a_further_number or not (np.abs(vector) <= _LARGEST).all():
            wanted = f"a word and {width or 'some'} numbers of a size below {_LARGEST:,.0f}"
            raise file.error(f"expected {wanted}, found {line[:60]!r}", number)
        count += 1
        yield word, vector.astype(np.float16)
    if announced not in (None, count):
        log.warning(f"{file.path} announces {announced:,} vectors, but has {count:,}")
