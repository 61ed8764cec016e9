"""A sentence, as readers yield it and featurisers take it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from svmstruct_words.columns import Columns


class Source(NamedTuple):
    """The lines that a sentence came from, with those around it. Token t is `lines[token_lines[t]]`."""

    lines: list[str]
    token_lines: list[int]


@dataclass(slots=True)
class Sentence:
    """Words, with further `columns` such as parts of speech, each as long as the words.

    `extra` gives each token more features: a mapping of names, a list of names, or a vector such as an embedding.
    `text` is what the words were cut from, if known.
    """

    words: Sequence[str]
    columns: Sequence[Sequence[str]] = ()
    extra: Sequence[Any] | None = None
    text: str | None = None
    layout: Columns | None = field(default=None, repr=False, compare=False)
    source: Source | None = field(default=None, repr=False, compare=False)

    def __len__(self) -> int:
        return len(self.words)

    def located(self) -> tuple[str, list[int]]:
        """The text, or else the words joined by spaces, and where each word starts in it."""
        if self.text is not None:
            starts = _word_starts(self.words, self.text)
            if starts is not None:
                return self.text, starts
        starts, start = [], 0
        for word in self.words:
            starts.append(start)
            start += len(word) + 1
        return " ".join(self.words), starts


def _word_starts(words: Sequence[str], text: str) -> list[int] | None:
    """None if a word is not in the text, because the tokeniser changed it."""
    starts, end = [], 0
    for word in words:
        start = text.find(word, end)
        if start < 0:
            return None
        starts.append(start)
        end = start + len(word)
    return starts
