"""Reading entities back from marked-up sentences, as `--output markup`, `colour` and `html` write them."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator, Sequence

from svmstruct.blocks import TextFile, printable
from svmstruct_ner.entities import PAGE_HEAD
from svmstruct_words import Sentence, Span

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_HTML_MARK = re.compile(r"<mark [^>]*>(?P<text>[^<]*)<small>(?P<type>[^<]*)</small></mark>")
_OPENING = re.compile(r"\[(?P<type>[^\s\[\]]*) ")
_WHOLE_MARK = re.compile(r"""\[(?![-\d\s]+\]|["'{])[^\s\[\],]+ [^\t\[\]]*[^\s\[\]]\]""")  # and no cell's list
_PAGE_LINES = PAGE_HEAD.splitlines()


def is_marked(head: Sequence[str]) -> bool:
    """Whether these first lines of a file are a page or marked-up text, and not a token on each line."""
    if head[0] == _PAGE_LINES[0]:
        return True
    if head[0].startswith(('{"', "[{", '[["')) or "" in head or all("\t" in line for line in head):
        return False
    return any(map(_WHOLE_MARK.search, head))


def read_marked(file: TextFile, sentences: Sequence[Sentence]) -> list[list[Span]]:
    """The entities of each sentence. A line that only repeats the words of the one before is a lower-ranked tagging."""
    spans: list[list[Span]] = []
    ranked: list[list[Span]] = []  # the taggings of the latest sentence, which all differ
    for number, line in _markup_lines(file):
        again = _spans(line, sentences[len(spans) - 1].words) if spans else None
        following = _spans(line, sentences[len(spans)].words) if len(spans) < len(sentences) else None
        if again is not None and (following is None or again not in ranked):
            ranked.append(again)
        elif following is not None:
            spans.append(following)
            ranked = [following]
        else:
            raise file.error(f"this is not sentence {len(spans) + 1} of the gold file", number)
    if len(spans) < len(sentences):
        raise file.error(f"there is no prediction for sentence {len(spans) + 1} of the gold file")
    return spans


def _markup_lines(file: TextFile) -> Iterator[tuple[int, str]]:
    is_page = file.head()[0] == _PAGE_LINES[0]
    for number, line in file.lines():
        if not line.strip():
            continue
        if not is_page:
            yield number, _COLOUR.sub("", line)
        elif line.startswith("<p>"):
            paragraph = line.removeprefix("<p>").removesuffix("</p>")
            yield number, html.unescape(_HTML_MARK.sub(r"[\g<type> \g<text>]", paragraph))


def _spans(line: str, words: Sequence[str]) -> list[Span] | None:
    """None if the line is not these words. They show which brackets are marks, and which belong to the text."""
    spans: list[Span] = []
    shown = [printable(word) for word in words]
    place, kind, first = 0, None, 0
    for token, word in enumerate(shown):
        place = _after_spaces(line, place)
        opening = _OPENING.match(line, place)
        if kind is None and opening and line.startswith(word, opening.end()) and not line.startswith(word + " ", place):
            place, kind, first = opening.end(), opening["type"], token
        if not line.startswith(word, place):
            return None
        place += len(word)
        if kind is not None and line.startswith("]", place):
            spans.append(Span(kind, first, token + 1))
            place, kind = place + 1, None
    return spans if kind is None and not line[place:].strip() else None


def _after_spaces(line: str, place: int) -> int:
    while line[place : place + 1].isspace():
        place += 1
    return place
