"""Tagging schemes. A tag is a position and a type, however it is spelt.

Spans are read from tags as conlleval reads them, and tags are written from spans.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from svmstruct_words import Span

# The positions in an entity: at its beginning, inside, at its end, and as its single token.
POSITIONS = "BIES"
# Each scheme's letter for each position. iob1 and ioe1 mark a border only between neighbours of one type.
LETTERS = {
    "plain": "IIII",
    "iob2": "BIIB",
    "bioes": "BIES",
    "bilou": "BILU",
    "iob1": "IIII",
    "ioe2": "IIEE",
    "ioe1": "IIII",
    "io": "IIII",
    "bios": "BIIS",
    "bioe": "BIEB",
    "bmewo": "BIEW",
}
SCHEMES = tuple(LETTERS)
_POSITION_OF = {"B": "B", "I": "I", "E": "E", "S": "S", "L": "E", "U": "S"}


class TagParts(NamedTuple):
    """`position` is one of B, I, O, E and S, and `letter` is how the tag has it, in upper case and with I for M."""

    position: str
    type: str
    letter: str


class Spelling(NamedTuple):
    """How a letter and a type make a tag. `inside` is the letter that stands for I."""

    joiner: str = "-"
    is_suffix: bool = False
    is_lower: bool = False
    inside: str = "I"

    def join(self, letter: str, kind: str) -> str:
        letter = self.inside if letter == "I" else letter
        letter = letter.lower() if self.is_lower else letter
        if not kind:
            return letter
        return kind + self.joiner + letter if self.is_suffix else letter + self.joiner + kind

    def split(self, tag: str) -> tuple[str, str] | None:
        """The letter, in upper case and with I for M, and the type. None if the tag is not spelt so."""
        if self.is_suffix:
            kind, joiner, letter = tag.rpartition(self.joiner)
        else:
            letter, joiner, kind = tag.partition(self.joiner)
        if len(letter) != 1 or letter.islower() != self.is_lower or (joiner and not kind):
            return None
        letter = "I" if letter.upper() == self.inside else letter.upper()
        return (letter, kind) if letter in "BIESLUW" else None


class Scheme(NamedTuple):
    """`name` is one of SCHEMES. Plain tags are just the types, and like IO cannot tell neighbours of a type apart.

    With `names`, the data has a tag's place among them in its stead: as a number if `has_numbers`, else as digits.
    """

    name: str
    outside: str = "O"
    spelling: Spelling = Spelling()
    names: tuple[str, ...] = ()
    has_numbers: bool = False

    def parts(self, tag: Any) -> TagParts:
        return _parts(self, tag)

    @property
    def separates_neighbours(self) -> bool:
        return self.name not in ("plain", "io")

    @property
    def marks_ends(self) -> bool:
        """Whether the last token of every entity shows it."""
        _, inside, end, single = tuple(LETTERS[self.name])
        return end != inside and single != "B"

    @property
    def outside_tag(self) -> Any:
        return self._as_given(self.outside)

    def spans(self, tags: Sequence[Any]) -> list[Span]:
        """A stray I or E opens an entity, and so does a change of type."""
        spans: list[Span] = []
        outside = self.outside_tag
        start: int | None = None  # of the entity that is open
        open_type = ""
        for place, tag in enumerate(tags):
            if start is None and tag == outside:
                continue
            position, kind, _ = _parts(self, tag)
            if start is not None and (position in "OBS" or kind != open_type):
                spans.append(Span(open_type, start, place))
                start = None
            if position == "O":
                continue
            if start is None:
                start, open_type = place, kind
            if position in "ES":
                spans.append(Span(kind, start, place + 1))
                start = None
        if start is not None:
            spans.append(Span(open_type, start, len(tags)))
        return spans

    def tag(self, letter: str, kind: str) -> Any:
        return _tag(self, letter, kind)

    def _as_given(self, name: str) -> Any:
        if name not in self.names:
            return name
        return self.names.index(name) if self.has_numbers else str(self.names.index(name))

    def letters(self, length: int, follows_its_like: bool, precedes_its_like: bool) -> str:
        """Those of the tokens of one entity."""
        first, inside, last, single = tuple(LETTERS[self.name])
        if self.name == "iob1" and follows_its_like:
            first = single = "B"
        if self.name == "ioe1" and precedes_its_like:
            last = single = "E"
        return single if length == 1 else first + inside * (length - 2) + last

    def write(self, spans: Iterable[Span], length: int) -> tuple[Any, ...]:
        tags = [self.outside_tag] * length
        for (kind, start, end), follows, precedes in with_neighbours(list(spans)):
            tags[start:end] = [_tag(self, letter, kind) for letter in self.letters(end - start, follows, precedes)]
        return tuple(tags)

    def save(self) -> tuple[Any, ...]:
        return self.name, self.outside, tuple(self.spelling), self.names, self.has_numbers

    @classmethod
    def load(cls, name: str, outside: str, spelling: tuple[Any, ...], *naming: Any) -> Scheme:
        return cls(name, outside, Spelling(*spelling), *naming)


def with_neighbours(spans: Sequence[Span]) -> Iterable[tuple[Span, bool, bool]]:
    """Each span, with whether one of its type ends where it starts, and whether one starts where it ends."""
    starts, ends = {(span.type, span.start) for span in spans}, {(span.type, span.end) for span in spans}
    return [(span, (span.type, span.start) in ends, (span.type, span.end) in starts) for span in spans]


@functools.lru_cache(maxsize=100_000)
def _parts(scheme: Scheme, tag: Any) -> TagParts:
    text = str(tag)
    if scheme.names and text.isdecimal() and int(text) < len(scheme.names):
        text = scheme.names[int(text)]
    if text in (scheme.outside, "O"):
        return TagParts("O", "", "O")
    split = None if scheme.name == "plain" else scheme.spelling.split(text)
    if split is None or (split[0] == "W" and scheme.name != "bmewo"):
        return TagParts("I", text, "I" if scheme.name == "plain" else "?")
    letter, kind = split
    return TagParts(_POSITION_OF.get(letter, "S"), kind, letter)


@functools.lru_cache(maxsize=100_000)
def _tag(scheme: Scheme, letter: str, kind: str) -> Any:
    name = kind if scheme.name == "plain" else scheme.spelling.join(letter, kind)
    if scheme.names and name not in scheme.names:  # the list lacks this position, so another of the type must do
        name = next((other for other in scheme.names if _parts(scheme, other).type == kind), name)
    return scheme._as_given(name)
