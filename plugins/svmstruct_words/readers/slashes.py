"""A sentence on each line, as `word/TAG word/TAG`."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from svmstruct import InputError
from svmstruct.blocks import TextFile
from svmstruct_words.columns import require_words_only
from svmstruct_words.readers.choices import Choices, Example, Known
from svmstruct_words.sentences import Sentence

log = logging.getLogger("svmstruct")


class Slashed(NamedTuple):
    """The `source` of a sentence that was read from this format."""


def is_own(file: TextFile, known: Known | None) -> bool:
    """Nearly every token has a slash, and for a model most of them are followed by one of its tags."""
    lines = [line.split() for line in file.head() if line.strip() and not line.startswith("# ")]
    tokens = [token.rpartition("/") for line in lines for token in line]
    tags = [tag for word, _, tag in tokens if word and tag]
    if max(map(len, lines), default=0) < 2 or len(tags) < 0.9 * len(tokens):
        return False
    return known is None or 2 * sum(map(known.is_tag, tags)) > len(tags)


def read(lines: Iterable[tuple[int, str]], path: str, has_notes: bool = False) -> Iterator[Example]:
    """With `has_notes`, a probability follows each tag."""
    for number, line in lines:
        if not line.strip() or line.startswith("# "):
            continue
        words, tags = [], []
        for token in line.split():
            word, _, tag = (token.rpartition("/")[0] if has_notes else token).rpartition("/")
            if not word or not tag:
                raise InputError(f"expected word/TAG, found {token!r:.40}", path, number)
            words.append(sys.intern(word))
            tags.append(sys.intern(tag))
        yield Sentence(tuple(words), source=Slashed(), line=number), tuple(tags)


def for_training(file: TextFile, choices: Choices) -> Iterator[Example]:
    log.info("%s: reading a sentence on each line, as word/TAG", file.path)
    return read(file.lines(), file.path)


def for_model(file: TextFile, known: Known, choices: Choices) -> Iterator[Example]:
    require_words_only(known.trained.layout)
    return read(file.lines(), file.path)


def write(words: Sequence[str], tags: Sequence[str], notes: Sequence[str]) -> str:
    return " ".join("/".join(filter(None, parts)) for parts in zip(words, tags, notes, strict=True))
