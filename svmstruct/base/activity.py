"""What the process is busy with. The work only counts, and a command looks from time to time to show progress."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass
class Activity:
    """`done` counts examples. It goes beyond `total` where a pass visits them several times."""

    name: str
    total: int | None = None
    done: int = 0

    def __str__(self) -> str:
        if not self.done:
            return self.name
        if self.total is None:
            return f"{self.name}: {self.done:,} examples"
        return f"{self.name}: {(self.done - 1) % self.total + 1:,} of {self.total:,} examples"


current = Activity("starting")


def begin(name: str, total: int | None = None) -> Activity:
    global current
    current = Activity(name, total)
    return current


def counted(name: str, examples: Iterable[T]) -> Iterator[T]:
    activity = begin(name)
    for example in examples:
        activity.done += 1
        yield example
