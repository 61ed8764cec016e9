"""Plain text, which has no tags and so serves only prediction."""

from __future__ import annotations

from collections.abc import Iterator

from svmstruct import UsageError
from svmstruct.blocks import TextFile
from svmstruct_words.columns import require_words_only
from svmstruct_words.readers.choices import Choices, Example, Known


def for_training(file: TextFile, choices: Choices) -> Iterator[Example]:
    raise UsageError("plain text has no tags to learn from")


def for_model(file: TextFile, known: Known, choices: Choices) -> Iterator[Example]:
    require_words_only(known.trained.layout)
    for number, line in file.lines(normalise=False):
        for sentence in known.trained.cutting.of_line(line, number):
            yield sentence, None
