"""The tagger's input."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Columns(NamedTuple):
    """Which of a file's `width` columns, from 0, are the inputs (the word first) and which make up the tag."""

    conllu: bool
    width: int
    inputs: tuple[int, ...]
    tags: tuple[int, ...]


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
        starts, end = [], 0
        for word in self.words if self.text is not None else ():
            start = (self.text or "").find(word, end)
            if start < 0:  # the tokeniser changed the word
                break
            starts.append(start)
            end = start + len(word)
        if self.text is not None and len(starts) == len(self.words):
            return self.text, starts
        return " ".join(self.words), [0, *itertools.accumulate(len(word) + 1 for word in self.words)][:-1]
