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
_IN_BILOU = {"E": "L", "S": "U"}


class Span(NamedTuple):
    """An entity over the tokens start:end."""

    type: str
    start: int
    end: int


class TagParts(NamedTuple):
    """`prefix` is one of B, I, O, E and S."""

    prefix: str
    type: str


@functools.lru_cache(maxsize=100_000)
def _parts(tag: Any, plain: bool, outside: str) -> TagParts:
    text = str(tag)
    if text in (outside, "O"):
        return TagParts("O", "")
    match = None if plain else _PREFIXED.fullmatch(text)
    if match is None:
        return TagParts("I", text)
    prefix, kind = match.groups(default="")
    return TagParts(_SYNONYMS.get(prefix, prefix), kind)


class Scheme(NamedTuple):
    """`name` is one of SCHEMES. Plain tags are just the types, and like IO cannot tell neighbours of a type apart."""

    name: str
    outside: str = "O"

    def parts(self, tag: Any) -> TagParts:
        return _parts(tag, self.name == "plain", self.outside)

    @property
    def separates_neighbours(self) -> bool:
        return self.name not in ("plain", "io")

    @property
    def marks_ends(self) -> bool:
        return self.name in ("bioes", "bilou")

    def spans(self, tags: Sequence[Any]) -> list[Span]:
        """A stray I or E opens an entity, and so does a change of type."""
        spans: list[Span] = []
        plain, outside = self.name == "plain", self.outside
        start: int | None = None  # of the entity that is open
        open_type = ""
        for position, tag in enumerate(tags):
            if start is None and tag == outside:
                continue
            prefix, kind = _parts(tag, plain, outside)
            if start is not None and (prefix in "OBS" or kind != open_type):
                spans.append(Span(open_type, start, position))
                start = None
            if prefix == "O":
                continue
            if start is None:
                start, open_type = position, kind
            if prefix in "ES":
                spans.append(Span(kind, start, position + 1))
                start = None
        if start is not None:
            spans.append(Span(open_type, start, len(tags)))
        return spans

    def tag(self, prefix: str, kind: str) -> str:
        if self.name == "plain":
            return kind
        if self.name == "bilou":
            prefix = _IN_BILOU.get(prefix, prefix)
        return f"{prefix}-{kind}" if kind else prefix

    def write(self, spans: Iterable[Span], length: int) -> tuple[str, ...]:
        tags = [self.outside] * length
        previous_kind, previous_end = "", -1
        for kind, start, end in spans:
            tags[start:end] = [self.tag("I", kind)] * (end - start)
            follows_its_like = kind == previous_kind and start == previous_end
            if self.marks_ends:
                tags[end - 1] = self.tag("E", kind)
                tags[start] = self.tag("B" if end - start > 1 else "S", kind)
            elif self.name == "iob2" or (self.name == "iob1" and follows_its_like):
                tags[start] = self.tag("B", kind)
            previous_kind, previous_end = kind, end
        return tuple(tags)

    def count_strays(self, tags: Sequence[Any]) -> int:
        """How many tags change when their entities are written in this scheme."""
        repaired = self.write(self.spans(tags), len(tags))
        return sum(1 for tag, proper in zip(tags, repaired, strict=True) if str(tag) != proper)


def detect(ys: Sequence[Sequence[Any]], name: str | None = None, outside: str | None = None) -> Scheme:
    """The scheme in which most of the tags are written."""
    counts = Counter(str(tag) for y in ys for tag in y)
    if not outside:
        outside = "0" if counts["0"] > counts["O"] else "O"
    if name is not None:
        return Scheme(name, outside)
    inside = {tag: count for tag, count in counts.items() if tag not in (outside, "O")}
    prefixed = sum(count for tag, count in inside.items() if _PREFIXED.fullmatch(tag))
    if prefixed <= sum(inside.values()) / 2:
        return Scheme("plain", outside)
    return Scheme(_prefixed_scheme(ys, outside), outside)


def _prefixed_scheme(ys: Sequence[Sequence[Any]], outside: str) -> str:
    """Tell the schemes apart by the prefixes with which entities begin and end."""
    firsts, lasts = Counter[str](), Counter[str]()
    any_prefixed = Scheme("iob2", outside)  # they all read spans alike
    for y in ys:
        for span in any_prefixed.spans(y):
            firsts[str(y[span.start])[0]] += 1
            lasts[str(y[span.end - 1])[0]] += 1
    half = firsts.total() / 2
    bioes_ends, bilou_ends = lasts["E"] + lasts["S"], lasts["L"] + lasts["U"]
    if bioes_ends + bilou_ends > half:
        return "bilou" if bilou_ends > bioes_ends else "bioes"
    if firsts["B"] > half:
        return "iob2"
    return "iob1" if firsts["B"] else "io"
