"""Tagging schemes: reading spans from tags as conlleval does, and writing tags from spans."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

SCHEMES = ("plain", "io", "iob1", "iob2", "bioes", "bilou")
_PREFIXED = re.compile(r"([BIESLU])(?:-(.+))?")
_SYNONYMS = {"L": "E", "U": "S"}


class Span(NamedTuple):
    """An entity over the tokens start:end."""

    type: str
    start: int
    end: int


@functools.lru_cache(maxsize=100_000)
def _parts(tag: Any, plain: bool, outside: str) -> tuple[str, str]:
    text = str(tag)
    if text in (outside, "O"):
        return "O", ""
    match = None if plain else _PREFIXED.fullmatch(text)
    return (_SYNONYMS.get(match[1], match[1]), match[2] or "") if match else ("I", text)


class Scheme(NamedTuple):
    """`name` is one of SCHEMES. Plain tags are just the types, and like IO cannot tell neighbours of a type apart."""

    name: str
    outside: str = "O"

    def parts(self, tag: Any) -> tuple[str, str]:
        """The prefix, one of B I O E S, and the type."""
        return _parts(tag, self.name == "plain", self.outside)

    @property
    def separates_neighbours(self) -> bool:
        return self.name not in ("plain", "io")

    def spans(self, tags: Sequence[Any]) -> list[Span]:
        """A stray I or E opens an entity, and so does a change of type."""
        spans: list[Span] = []
        start, open_type, plain, outside = -1, "", self.name == "plain", self.outside
        for position, tag in enumerate(tags):
            if start < 0 and tag == outside:
                continue
            prefix, kind = _parts(tag, plain, outside)
            if start >= 0 and (prefix in "OBS" or kind != open_type):
                spans.append(Span(open_type, start, position))
                start = -1
            if start < 0 and prefix != "O":
                start, open_type = position, kind
            if prefix in "ES":
                spans.append(Span(kind, start, position + 1))
                start = -1
        return [*spans, Span(open_type, start, len(tags))] if start >= 0 else spans

    def tag(self, prefix: str, kind: str) -> str:
        prefix = {"E": "L", "S": "U"}.get(prefix, prefix) if self.name == "bilou" else prefix
        return kind if self.name == "plain" else f"{prefix}-{kind}" if kind else prefix

    def write(self, spans: Iterable[Span], length: int) -> tuple[str, ...]:
        tags, previous = [self.outside] * length, ("", -1)
        for kind, start, end in spans:
            tags[start:end] = [self.tag("I", kind)] * (end - start)
            if self.name in ("bioes", "bilou"):
                tags[end - 1] = self.tag("E", kind)
                tags[start] = self.tag("B" if end - start > 1 else "S", kind)
            elif self.name == "iob2" or (self.name == "iob1" and previous == (kind, start)):
                tags[start] = self.tag("B", kind)
            previous = kind, end
        return tuple(tags)


def detect(ys: Sequence[Sequence[Any]], name: str | None = None, outside: str | None = None) -> Scheme:
    """The scheme in which most of the tags are written."""
    counts = Counter(str(tag) for y in ys for tag in y)
    outside = outside or ("0" if counts["0"] > counts["O"] else "O")
    inside = {tag: count for tag, count in counts.items() if tag not in (outside, "O")}
    prefixed = sum(count for tag, count in inside.items() if _PREFIXED.fullmatch(tag))
    if name is None and 2 * prefixed <= sum(inside.values()):
        name = "plain"
    if name is not None:
        return Scheme(name, outside)
    edges = [(str(y[start])[0], str(y[end - 1])[0]) for y in ys for _, start, end in Scheme("iob2", outside).spans(y)]
    firsts, lasts = Counter(first for first, _ in edges), Counter(last for _, last in edges)
    if 2 * sum(lasts[prefix] for prefix in "ESLU") > len(edges):
        return Scheme("bilou" if lasts["L"] + lasts["U"] > lasts["E"] + lasts["S"] else "bioes", outside)
    return Scheme("iob2" if 2 * firsts["B"] > len(edges) else "iob1" if firsts["B"] else "io", outside)
