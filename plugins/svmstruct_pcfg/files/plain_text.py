"""Cutting plain text as the tagger does, and then adjusting its tokens to those of a treebank."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from svmstruct_pcfg.trees import unescape
from svmstruct_words import tokenize

_CLITIC = re.compile(r"n['’]t|['’]\w{1,2}")
_ELISION = re.compile(r"\w{1,6}['’]")
_FAR_COMMONER = 20
_CHUNK = re.compile(r"\S+")


class TextSplitter:
    """A treebank's `counts` of words show whether it splits `don't`, `l'eau` and `well-known`, and how it quotes."""

    def __init__(self, counts: Mapping[str, int], tokenizer: Any = None) -> None:
        self._counts, self._tokenizer = Counter[str](), tokenizer
        for word, count in counts.items():
            self._counts[word.lower()] += count
        commonest = [word for word, _ in self._counts.most_common()]
        self._clitics, self._elisions = (list(filter(kind.fullmatch, commonest)) for kind in (_CLITIC, _ELISION))
        hyphenated = sum(count for word, count in self._counts.items() if re.search(r"[^\W\d]-[^\W\d]", word))
        self._splits_hyphens = self._counts["-"] > hyphenated
        self._has_directed_quotes = min(self._counts["``"], self._counts["''"]) > self._counts['"']

    def sentences(self, line: str) -> list[tuple[str, ...]]:
        line = unescape(line)
        sentences = tokenize(line, self._tokenizer)
        if self._tokenizer not in (None, "default"):
            return [tuple(sentence.words) for sentence in sentences]
        # What stands between spaces and is a word of the treebank is not cut at its marks, such as `'s` or `Inc.`.
        whole = {chunk.start(): chunk for chunk in _CHUNK.finditer(line) if chunk[0].lower() in self._counts}
        found: list[list[str]] = []
        done = 0
        for sentence in sentences:
            found.append([])
            for word, (start, end) in zip(sentence.words, sentence.offsets or (), strict=True):
                if start in whole:
                    word, end = whole[start][0], whole[start].end()
                if end > done:
                    found[-1] += self._pieces(word, opens=start == 0 or line[start - 1] in " \t([")
                    done = end
        return [tuple(words) for words in found if words]

    def words(self, text: str) -> tuple[str, ...]:
        """Of a text that is one sentence."""
        return tuple(itertools.chain.from_iterable(self.sentences(" ".join(text.split()))))

    def _affix(self, word: str, affixes: list[str], fits: Callable[[str, str], bool]) -> int:
        """The length of the commonest affix that the word has, or 0. A word that is about as common stays whole."""
        plain = word.lower().replace("’", "'")
        for affix in affixes:
            if len(affix) < len(word) and fits(plain, affix.replace("’", "'")):
                return len(affix) if self._counts[affix] > _FAR_COMMONER * self._counts[word.lower()] else 0
        return 0

    def _pieces(self, word: str, opens: bool) -> list[str]:
        if word in ('"', "“", "”") and self._has_directed_quotes:
            return ["``" if opens else "''"]
        if length := self._affix(word, self._clitics, str.endswith):
            return [*self._pieces(word[:-length], opens), word[-length:]]
        if length := self._affix(word, self._elisions, str.startswith):
            return [word[:length], word[length:]]
        if self._splits_hyphens and word.lower() not in self._counts and re.fullmatch(r"\w+(-\w+)+", word):
            return re.split("(-)", word)
        return [word]
