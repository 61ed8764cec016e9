"""Where in its file an example stands."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from svmstruct.base.arrays import Example
from svmstruct.base.errors import InputError
from svmstruct.base.options import Options
from svmstruct.io.patterns import files_of
from svmstruct.io.text import read_lines
from svmstruct.structure.examples import require_files, stream_examples
from svmstruct.structure.layers import Hooks

_QID = re.compile(r"\bqid:\S+")
# What may begin an example, from the commonest layout on.
_LAYOUTS = ("line", "line that is no comment", "unindented line", "qid", "paragraph")


class Place(NamedTuple):
    """`index` counts all the examples from 0. The others are None if unknown, and so is `file` if there is only one."""

    index: int  # type: ignore[assignment]
    file: str | None = None
    line: int | None = None
    id: str | None = None

    @classmethod
    def of(cls, index: int, x: Any) -> Place:
        """As far as x itself tells, by its attributes `line` and `id`."""
        line, name = getattr(x, "line", None), getattr(x, "id", None)
        return cls(index, None, line if type(line) is int else None, str(name) if type(name) in (str, int) else None)

    def __str__(self) -> str:
        known = self.file, f"line {self.line}" if self.line else None, f"id {self.id}" if self.id else None
        return ", ".join([f"Example {self.index + 1:,}", *filter(None, known)])


class PlacedStream:
    """The examples of some data. Once they have all been read, it can find the places of some."""

    def __init__(self, hooks: Hooks, data: Any, options: Options, state: Any) -> None:
        self._paths = files_of(data) or []
        self._counts: list[int] = []
        if self._paths:
            require_files(hooks, self._paths)
        self.examples = self._read([stream_examples(hooks, one, options, state) for one in self._paths or [data]])

    def _read(self, streams: list[Iterator[Example]]) -> Iterator[Example]:
        for stream in streams:
            self._counts.append(0)
            for example in stream:
                self._counts[-1] += 1
                yield example

    def places(self, xs: Mapping[int, Any]) -> dict[int, Place]:
        """For some inputs, by their index."""
        places, first = {index: Place.of(index, x) for index, x in xs.items()}, 0
        for path, count in zip(self._paths, self._counts, strict=False):
            own = [index for index in places if first <= index < first + count]
            lines = _lines_of(path, count, {index - first for index in own if places[index].line is None})
            for index in own:
                line = lines.get(index - first, places[index].line)
                places[index] = places[index]._replace(file=path if len(self._paths) > 1 else None, line=line)
            first += count
        return places


def _lines_of(path: str, count: int, wanted: set[int]) -> dict[int, int]:
    """The first lines of the wanted examples, if some layout gives the file exactly its `count` of them."""
    if not wanted or not os.path.isfile(path):
        return {}
    counts, lines = Counter[str](), defaultdict[str, dict[int, int]](dict)
    try:
        for number, layout in _beginnings(path):
            if counts[layout] in wanted:
                lines[layout][counts[layout]] = number
            counts[layout] += 1
    except InputError:  # it is no text
        return {}
    return next((lines[layout] for layout in _LAYOUTS if counts[layout] == count), {})


def _beginnings(path: str) -> Iterator[tuple[int, str]]:
    follows_blank, last_qid = True, None
    for number, line in read_lines(path):
        if line.strip():
            is_data = not line.startswith("#")
            qid = match[0] if is_data and (match := _QID.search(line)) else last_qid
            begins = True, is_data, not line[0].isspace(), qid != last_qid, follows_blank
            yield from ((number, layout) for layout, is_so in zip(_LAYOUTS, begins, strict=True) if is_so)
            last_qid = qid
        follows_blank = not line.strip()
