"""A sentence, as readers yield it and featurisers take it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from svmstruct.blocks import Array
from svmstruct_words.columns import Columns
from svmstruct_words.offsets import exact_offsets

MAX_LENGTH = 1_000_000


class Source(NamedTuple):
    """The lines that a sentence came from, with those around it. Token t is `lines[token_lines[t]]`."""

    lines: list[str]
    token_lines: list[int]


@dataclass
class Sentence:
    """Words, with further `columns` such as parts of speech, each as long as the words.

    `extra` gives each token more features: a mapping of names, a list of names, or a vector such as an embedding.
    `text` is what the words were cut from, if known. `line` is the line of the first word, from 1. `offsets` has the
    start and end of each word in the string that was tokenised, or in its line of a file, before any normalisation.
    Where the words are those of a whole document, `breaks` has the first word of each further sentence.
    `cut_by` names the tokeniser that made the words. In training, `lists` has the word lists that they may see.
    """

    words: Sequence[str]
    columns: Sequence[Sequence[str]] = ()
    extra: Sequence[Any] | Array | None = None
    text: str | None = None
    layout: Columns | None = field(default=None, repr=False, compare=False)
    source: Any = field(default=None, repr=False, compare=False)
    line: int | None = field(default=None, repr=False, compare=False)
    offsets: Sequence[tuple[int, int]] | None = field(default=None, repr=False, compare=False)
    breaks: Sequence[int] = ()
    cut_by: str | None = field(default=None, repr=False, compare=False)
    lists: Any = field(default=None, repr=False, compare=False)

    def __len__(self) -> int:
        return len(self.words)

    @property
    def id(self) -> Any:
        """That of the record which it was read from, if any."""
        return self.source.record.id if hasattr(self.source, "record") else None

    def located(self) -> tuple[str, list[int]]:
        """The text, or else the words joined by spaces, and where each word starts in it."""
        if self.text is not None:
            offsets = exact_offsets(self.words, self.text)
            if offsets is not None:
                return self.text, [start for start, _ in offsets]
        starts, start = [], 0
        for word in self.words:
            starts.append(start)
            start += len(word) + 1
        return " ".join(self.words), starts
