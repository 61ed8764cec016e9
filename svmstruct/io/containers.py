"""What the core knows of data that is no text file: a data frame on the way in, and a container on the way out."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from svmstruct.io.escaping import Styled, printable


class FramePath(str):
    """The `path` that `read_examples` gets for a data frame."""

    frame: Any

    @classmethod
    def of(cls, frame: Any) -> FramePath:
        path = cls("<data frame>")
        path.frame = frame
        return path


class InContainer(str):
    """A prediction's text, for which a container of its own can stand, such as a workbook."""

    def suits(self, path: str) -> bool:
        """Whether an output of this name should be that container."""
        raise NotImplementedError

    def write_all(self, file: BinaryIO, predictions: Iterable[Any]) -> None:
        raise NotImplementedError


def write_batches(file: BinaryIO, path: str, batches: Iterator[list[str]]) -> None:
    """Write each batch of predictions before the next is asked for, where the container allows that."""
    first = next(filter(None, batches), [])
    batches = itertools.chain([first], batches)
    if first and isinstance(first[0], InContainer) and first[0].suits(path) and not file.isatty():
        first[0].write_all(file, itertools.chain.from_iterable(batches))
        return
    for texts in batches:
        if file.isatty():
            texts = [text if isinstance(text, Styled) else printable(text) for text in texts]
        file.write("".join(texts).encode(errors="backslashreplace"))
        file.flush()
