"""Finding tokens in the text that they were cut from, which normalising and tokenising may both have changed."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterator, Sequence

Offsets = tuple[int, int]
_PIECE = re.compile(r"\w+|\S")


def exact_offsets(words: Sequence[str], text: str) -> list[Offsets] | None:
    """The start and end of each word, or None if one is not in the text because the tokeniser changed it."""
    offsets, end = [], 0
    for word in words:
        start = text.find(word, end)
        if start < 0:
            return None
        end = start + len(word)
        offsets.append((start, end))
    return offsets


def aligned_offsets(words: Sequence[str], text: str) -> list[Offsets]:
    """The start and end of what each word stands for, where the tokeniser has changed, added or dropped some."""
    in_text = list(_PIECE.finditer(text))
    in_words = [(number, piece.lower()) for number, word in enumerate(words) for piece in _PIECE.findall(word)]
    matcher = difflib.SequenceMatcher(None, [piece for _, piece in in_words], [match[0].lower() for match in in_text])
    covered: list[list[re.Match[str]]] = [[] for _ in words]
    for _, first, stop, text_first, text_stop in matcher.get_opcodes():
        matches = in_text[text_first:text_stop]
        for place, (number, _) in enumerate(in_words[first:stop]):
            if len(matches) == stop - first:
                covered[number].append(matches[place])
            elif matches:  # there is no telling which piece became which, so each stands for all
                covered[number] += [matches[0], matches[-1]]
    offsets, end = [], 0
    for matches in covered:
        start, end = (matches[0].start(), matches[-1].end()) if matches else (end, end)
        offsets.append((start, end))
    return offsets


def before_normalising(offsets: list[Offsets], typed: str) -> list[Offsets]:
    """Offsets in the NFC form of `typed`, as offsets in `typed` itself."""
    if unicodedata.is_normalized("NFC", typed):
        return offsets
    starts: list[int] = []  # for each character of the NFC form, where its source starts
    ends = [0]  # and, one place later, where it ends
    for start, end in _clusters(typed):
        composed = unicodedata.normalize("NFC", typed[start:end])
        if len(composed) > 1 and composed[0] == typed[start]:  # a token may begin after it, as after a space
            starts.append(start)
            ends.append(start + 1)
            start, composed = start + 1, composed[1:]
        starts += [start] * len(composed)
        ends += [end] * len(composed)
    starts.append(len(typed))
    return [(starts[start], ends[end]) for start, end in offsets]


def _clusters(text: str) -> Iterator[Offsets]:
    """Stretches that NFC treats independently: a letter with its marks, or the jamo of a Hangul syllable."""
    start = 0
    for place, char in enumerate(text[1:], 1):
        if not char.isascii():
            if unicodedata.combining(unicodedata.normalize("NFD", char)[0]):
                continue
            last = unicodedata.normalize("NFC", text[start:place])[-1]
            if unicodedata.normalize("NFC", last + char) != last + unicodedata.normalize("NFC", char):
                continue
        yield start, place
        start = place
    yield start, len(text)
