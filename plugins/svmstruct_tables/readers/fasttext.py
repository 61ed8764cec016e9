"""Reading fastText's lines, in which every word that begins with `__label__` is a label."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from svmstruct.blocks import TextFile
from svmstruct_tables.records import FastTextLine


def is_fasttext(file: TextFile, model_labels: Sequence[str]) -> bool:
    """A model whose labels have the prefix learnt them as whole cells, and reads its files that way."""
    if any(label.startswith(FastTextLine.PREFIX) for label in model_labels):
        return False
    first_line = next((line for line in file.head() if line.strip()), "")
    return any(word.startswith(FastTextLine.PREFIX) for word in first_line.split())


def read_fasttext(file: TextFile) -> Iterator[FastTextLine]:
    prefix = FastTextLine.PREFIX
    for number, line in file.lines():
        words = line.split()
        if not words:
            continue
        if prefix in words:
            raise file.error(f"{prefix} has no name after it", number)
        record = FastTextLine(" ".join(word for word in words if not word.startswith(prefix)))
        record.labels = tuple(word.removeprefix(prefix) for word in words if word.startswith(prefix))
        record.line = number
        yield record
