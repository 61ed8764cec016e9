"""Cutting plain text as the tagger does, and then adjusting its tokens to those of a treebank."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from svmstruct_pcfg.trees import unescape
from svmstruct_words import tokenize

_CLITIC = re.compile(r"\w?['’]\w{1,2}")
_ELISION = re.compile(r"\w{1,6}['’]")
_CHUNK = re.compile(r"\S+")


class TextSplitter:
    """`words` are the treebank's. They show whether it splits `don't`, `l'eau` and `well-known`, and how it quotes."""

    def __init__(self, words: Iterable[str], tokenizer: Any = None) -> None:
        self._known, self._tokenizer = {word.lower() for word in words}, tokenizer
        # One that is also a whole word, as "i'm" may be, is found among the known words before these are tried.
        self._clitics = sorted(filter(_CLITIC.fullmatch, self._known), key=lambda one: (one[0] not in "'’n", -len(one)))
        self._elisions = sorted(filter(_ELISION.fullmatch, self._known))
        hyphenated = sum(bool(re.search(r"[^\W\d]-[^\W\d]", word)) for word in self._known)
        self._splits_hyphens = "-" in self._known and hyphenated < len(self._known) / 50
        self._has_directed_quotes = '"' not in self._known and {"``", "''"} <= self._known

    def sentences(self, line: str) -> list[tuple[str, ...]]:
        line = unescape(line)
        sentences = tokenize(line, self._tokenizer)
        if self._tokenizer not in (None, "default"):
            return [tuple(sentence.words) for sentence in sentences]
        # What stands between spaces and is a word of the treebank stays whole, such as `'s` or `Inc.`.
        whole = {chunk.start(): chunk for chunk in _CHUNK.finditer(line) if chunk[0].lower() in self._known}
        found: list[list[str]] = []
        done = 0
        for sentence in sentences:
            found.append([])
            for word, (start, end) in zip(sentence.words, sentence.offsets or (), strict=True):
                if start in whole:
                    found[-1].append(whole[start][0])
                    done = whole[start].end()
                elif end > done:
                    found[-1] += self._pieces(word, opens=start == 0 or line[start - 1] in " \t([")
        return [tuple(words) for words in found if words]

    def words(self, text: str) -> tuple[str, ...]:
        """Of a text that is one sentence."""
        return tuple(itertools.chain.from_iterable(self.sentences(" ".join(text.split()))))

    def _pieces(self, word: str, opens: bool) -> Iterator[str]:
        if word in '"“”' and self._has_directed_quotes:
            yield "``" if opens else "''"
            return
        plain = word.lower().replace("’", "'")
        clitic = next(
            (one for one in self._clitics if plain.endswith(one.replace("’", "'")) and len(one) < len(word)), ""
        )
        elision = next(
            (one for one in self._elisions if plain.startswith(one.replace("’", "'")) and len(one) < len(word)), ""
        )
        if word.lower() in self._known:
            yield word
        elif clitic:
            yield from self._pieces(word[: -len(clitic)], opens)
            yield word[-len(clitic) :]
        elif elision:
            yield from (word[: len(elision)], word[len(elision) :])
        elif self._splits_hyphens and re.fullmatch(r"\w+(-\w+)+", word):
            yield from re.split("(-)", word)
        else:
            yield word
