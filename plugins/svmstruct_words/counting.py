"""How a file counts the offsets of its spans, which the spans themselves show."""

from __future__ import annotations

import itertools
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from svmstruct import InputError
from svmstruct_words.given_spans import GivenSpan, Span
from svmstruct_words.offsets import Offsets

_UNITS = {
    "characters": lambda char: 1,
    "utf-16": lambda char: 2 if char > "\uffff" else 1,
    "composed": lambda char: 0 if unicodedata.combining(char) else 1,
    "utf-8": lambda char: len(char.encode(errors="surrogatepass")),
}
_LINE_ENDS = ("", "crlf-as-one", "lf-as-two")
# What to add to a start and to an end, to have them as Python does.
_ENDS = {"exclusive": (0, 0), "inclusive": (0, 1), "from-1": (-1, 0)}
# How much each speaks against a way of counting: an edge at a space or within a token, no place, and another text.
_AT_SPACE, _IN_TOKEN, _NOWHERE, _OTHER_TEXT = 1, 2, 4, 8
_ENOUGH_SPANS = 5


def counting_name(value: Any) -> str:
    """The type of the option --offsets."""
    words = [*_UNITS, *_LINE_ENDS[1:], *_ENDS]
    if not set(str(value).split(",")) <= set(words):
        raise ValueError(f"must be some of {', '.join(words)}, parted by commas")
    return str(value)


class Counting(NamedTuple):
    unit: str = "characters"
    line_ends: str = ""
    ends: str = "exclusive"

    @classmethod
    def named(cls, name: str | None) -> Counting:
        words = (name or "").split(",")
        parts = zip((tuple(_UNITS), _LINE_ENDS, tuple(_ENDS)), cls(), strict=True)
        return cls(*(next((word for word in words if word in known), usual) for known, usual in parts))

    def __str__(self) -> str:
        return ",".join(word for word, usual in zip(self, Counting(), strict=True) if word != usual) or self.unit

    def _places(self, text: str) -> Sequence[int]:
        """The count before each character, and at the end."""
        if not self.line_ends and (self.unit == "characters" or text.isascii()):
            return range(len(text) + 1)
        widths = list(map(_UNITS[self.unit], text))
        for place in (place for place, char in enumerate(text) if char == "\n" and self.line_ends):
            ends_pair = text[place - 1 : place] == "\r"
            widths[place] += -ends_pair if self.line_ends == "crlf-as-one" else not ends_pair
        return [0, *itertools.accumulate(widths)]

    def read(self, spans: Sequence[GivenSpan], text: str) -> list[Offsets | None]:
        """Each span's characters, or None if it does not lie in the text."""
        places, (to_start, to_end) = self._places(text), _ENDS[self.ends]
        index: Any = places if isinstance(places, range) else {count: place for place, count in enumerate(places)}
        edges = [(span.start + to_start, span.end + to_end) for span in spans]
        return [(index[a], index[b]) if a < b and a in index and b in index else None for a, b in edges]

    def write(self, spans: Sequence[Offsets], text: str) -> list[Offsets]:
        places, (to_start, to_end) = self._places(text), _ENDS[self.ends]
        return [(places[start] - to_start, places[end] - to_end) for start, end in spans]

    def spans(self, given: Sequence[GivenSpan], text: str, checks_texts: bool) -> list[Span]:
        spans = []
        for span, place in zip(given, self.read(given, text), strict=True):
            subject = f"the span from {span.start} to {span.end}"
            if place is None:
                raise InputError(f"{subject} does not lie in the text, which has {len(text)} characters")
            if checks_texts and _misfit(span, place, text, set()) == _OTHER_TEXT:
                cause = f"{subject} is {text[slice(*place)]!r:.40}, but its own text is {span.text!r:.40}"
                raise InputError(f"{cause}; mend it, or give --offsets {self} to go by the offsets alone")
            spans.append(Span(span.type, *place))
        return spans


def _misfit(span: GivenSpan, place: Offsets | None, text: str, token_edges: set[int]) -> int:
    if place is None:
        return _NOWHERE
    found = text[slice(*place)]
    if span.text is not None:
        return 0 if found == span.text else _AT_SPACE if _bare(found) == _bare(span.text) else _OTHER_TEXT
    edges = zip(place, (found[0], found[-1]), strict=True)
    return sum(_AT_SPACE if char.isspace() else _IN_TOKEN * (edge not in token_edges) for edge, char in edges)


def _bare(text: str) -> str:
    """Label Studio writes a line end within a span's text as a backslash and an n."""
    return "".join(unicodedata.normalize("NFC", text).replace("\\n", "").split()).casefold()


class Evidence:
    """How well each way of counting fits the spans so far. The `hint` names that of a model's training file."""

    def __init__(self, hint: str | None, is_table: bool) -> None:
        self._expected = Counting.named(hint)
        self._knows_unit = any(word not in _ENDS for word in hint.split(",")) if hint else False
        # Reading a table turns each CR LF into LF, also within a cell.
        line_ends = _LINE_ENDS if is_table else _LINE_ENDS[:2]
        self._readings = {Counting(*parts): 0 for parts in itertools.product(_UNITS, line_ends, _ENDS)}
        self._misfits, self._count = Counter[Counting](), 0

    def add(self, spans: Sequence[GivenSpan], text: str, tokens: Sequence[Offsets]) -> None:
        edges = set(itertools.chain.from_iterable(tokens))
        units = {"utf-16": max(text, default="") > "\uffff", "utf-8": not text.isascii()}
        units["composed"] = not unicodedata.is_normalized("NFC", text)
        judged: dict[tuple[str, str, str], tuple[int, int]] = {}
        for way, reading in self._readings.items():
            # Most ways come to the same for most texts.
            same = (way.unit if units.get(way.unit) else "characters", way.line_ends if "\n" in text else "", way.ends)
            if same not in judged:
                places = Counting(*same).read(spans, text)
                misfits = (_misfit(span, place, text, edges) for span, place in zip(spans, places, strict=True))
                judged[same] = sum(misfits), hash(tuple(places))
            self._misfits[way] += judged[same][0]
            self._readings[way] = hash((reading, judged[same][1]))
        self._count += len(spans)

    def _doubt(self, way: Counting) -> int:
        """Rare ways must fit far better: where words have suffixes, many spans end one letter before their token."""
        doubt = self._misfits[way] if way.ends == self._expected.ends else 3 * self._misfits[way] + _NOWHERE
        return doubt + _NOWHERE * (way.unit == "utf-8" != self._expected.unit)

    def settled(self) -> Counting:
        best, *others = sorted(self._readings, key=lambda way: (self._doubt(way), way != self._expected))
        if self._count >= _ENOUGH_SPANS and _IN_TOKEN + 0.5 < self._misfits[best] / self._count <= _NOWHERE:
            raise InputError(
                "however their offsets are counted, most spans begin and end within tokens; for a script without "
                "spaces give --tokenizer characters, else mend the offsets, or confirm them with --offsets characters"
            )
        rivals = [way for way in others if self._doubt(way) == self._doubt(best)]
        rivals = [way for way in rivals if self._readings[way] != self._readings[best]]
        if rivals and not (self._knows_unit and best == self._expected):
            raise InputError(
                "nothing shows how the spans' offsets are counted: tools in a browser count an emoji as two UTF-16 "
                f"units, and may count CR LF as one; give --offsets {best} or --offsets {rivals[0]}"
            )
        return best

    def name(self, way: Counting) -> str:
        """For a model to store. It has a unit only if that made a difference."""
        rivals = [way._replace(unit="utf-16"), way._replace(line_ends="crlf-as-one")]
        if way[:2] != Counting()[:2] or any(self._readings[rival] != self._readings[way] for rival in rivals):
            return ",".join(filter(None, way))
        return way.ends
