"""Cutting plain text into the sentences and tokens of a treebank."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import svmstruct_words
from svmstruct_pcfg.trees import unescape
from svmstruct_words import Cutting


class TextSplitter:
    """A treebank's `counts` of words show whether it splits `don't`, `l'eau` and `well-known`, and how it quotes."""

    def __init__(self, counts: Mapping[str, int], tokenizer: Any = None) -> None:
        self._cutting = Cutting.of_counts(counts, _other_than_default(tokenizer))

    @classmethod
    def fit(cls, sentences: Iterable[Sequence[str]], tokenizer: Any = None) -> TextSplitter:
        """From the words of each tree."""
        given = _other_than_default(tokenizer)
        return cls._of(Cutting.fit(list(map(svmstruct_words.Sentence, sentences)), given, dash_ratio=1))

    @classmethod
    def load(cls, saved: Mapping[str, Any], tokenizer: Any = None) -> TextSplitter:
        cutting = Cutting.load(saved)
        is_as_trained = tokenizer in (None, cutting.name)
        return cls._of(cutting if is_as_trained else Cutting.load(saved, tokenizer))

    @classmethod
    def _of(cls, cutting: Cutting) -> TextSplitter:
        splitter = cls({})
        splitter._cutting = cutting
        return splitter

    def save(self) -> dict[str, Any]:
        return self._cutting.save()

    def sentences(self, line: str) -> list[tuple[str, ...]]:
        line = unescape(line)
        count = self._cutting.marked.get
        has_directed_quotes = self._cutting.follows_habits and min(count("``", 0), count("''", 0)) > count('"', 0)
        sentences = self._cutting.sequences(line)
        return [_with_directed_quotes(one, line) if has_directed_quotes else tuple(one.words) for one in sentences]

    def words(self, text: str) -> tuple[str, ...]:
        """Of a text that is one sentence."""
        return tuple(itertools.chain.from_iterable(self.sentences(" ".join(text.split()))))


def _other_than_default(tokenizer: Any) -> Any:
    """The default tokeniser follows the treebank, also where the user names it."""
    return None if tokenizer == "default" else tokenizer


def _with_directed_quotes(sentence: svmstruct_words.Sentence, line: str) -> tuple[str, ...]:
    words = list(sentence.words)
    for place, (start, _) in enumerate(sentence.offsets or ()):
        if words[place] in ('"', "“", "”"):
            words[place] = "``" if start == 0 or line[start - 1] in " \t([" else "''"
    return tuple(words)
