"""Reading CoNLL columns and CoNLL-U."""

from __future__ import annotations

import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator

from svmstruct import InputError
from svmstruct_words.columns import TAG_JOINER, Columns, fields_of
from svmstruct_words.readers.layouts import DOCUMENT_MARKS
from svmstruct_words.sentences import Sentence, Source

log = logging.getLogger("svmstruct")
Example = tuple[Sentence, tuple[str, ...] | None]
_METADATA = re.compile(r"#+\s*[\w.-]+( id)?( =|:)( |$)")
MAX_LENGTH = 1_000_000


def read_conll(
    lines: Iterable[tuple[int, str]], path: str, layout: Columns, is_tag: Callable[[str], bool], keep_lines: bool
) -> Iterator[Example]:
    """The file's sentences. With `keep_lines`, every line of the file is in the `source` of one of them."""
    examples = _sentences(lines, path, layout, is_tag, keep_lines)
    if not keep_lines or not os.path.isfile(path):  # on a pipe, nothing may wait for the next sentence
        yield from ((sentence, tags) for sentence, tags in examples if sentence.words)
        return
    # Each sentence is held back until the next is read, so that the last can take the lines that follow it.
    held, held_tags = None, None
    for sentence, tags in examples:
        if sentence.words:
            if held is not None:
                yield held, held_tags
            held, held_tags = sentence, tags
        elif held is not None and held.source and sentence.source:
            held.source.lines.extend(sentence.source.lines)
    if held is not None:
        yield held, held_tags


def _sentences(
    lines: Iterable[tuple[int, str]], path: str, layout: Columns, is_tag: Callable[[str], bool], keep_lines: bool
) -> Iterator[Example]:
    """The last may have no words, only the lines after the last real one."""
    rows, source, first_line = list[list[str]](), Source([], []), 0
    for number, line in lines:
        fields = line.split()
        if keep_lines:
            source.lines.append(line)
        if not fields or fields[0] in DOCUMENT_MARKS:
            if rows:
                yield _example(rows, layout, source if keep_lines else None, first_line)
                rows, source = [], Source([], [])
            continue
        if len(fields) != layout.width or not line.isascii():
            by_separator = fields_of(line)
            if len(by_separator) == layout.width or len(fields) != layout.width:
                fields = by_separator
        if fields[0].startswith("#") and _is_comment(line, fields, layout, bool(rows), is_tag):
            if len(fields) == layout.width and not layout.conllu and not _METADATA.match(line):
                log.warning("%s:%d: taking this line for a comment, since it does not end in a known tag", path, number)
            continue
        if len(fields) != layout.width:
            raise InputError(f"the line has {len(fields)} columns, but the others have {layout.width}", path, number)
        if layout.conllu and not fields[0].isdigit():
            if not re.fullmatch(r"\d+[-.]\d+", fields[0]):
                raise InputError(f"expected a token's ID, found {fields[0]!r}", path, number)
            continue  # a range or an empty node
        if len(rows) == MAX_LENGTH:
            raise InputError(f"the sentence is longer than the limit of {MAX_LENGTH:,} tokens", path, number)
        if not rows:
            first_line = number
        rows.append(fields)
        source.token_lines.append(len(source.lines) - 1)
    if rows:
        yield _example(rows, layout, source if keep_lines else None, first_line)
    else:
        yield Sentence((), source=source), None


def _is_comment(line: str, fields: list[str], layout: Columns, inside: bool, is_tag: Callable[[str], bool]) -> bool:
    """A line that begins with # is a token if it has a token's columns, and does not read as a remark."""
    if layout.conllu:
        return True
    if len(fields) != layout.width:
        return not inside or fields[0] == "#"
    if inside or "\t" in line:
        return False
    if _METADATA.match(line):
        return True
    if not layout.tags or fields[0] != "#":
        return False
    tag = TAG_JOINER.join(fields[column] for column in layout.tags)
    return tag != "#" and not is_tag(tag)


def _example(rows: list[list[str]], layout: Columns, source: Source | None, line: int) -> Example:
    columns = list(zip(*rows, strict=True))
    # Interned, since a large corpus repeats its words and tags.
    words, *others = (tuple(map(sys.intern, columns[column])) for column in layout.inputs)
    tags = zip(*(columns[column] for column in layout.tags), strict=True)
    y = tuple(map(sys.intern, map(TAG_JOINER.join, tags)))
    return Sentence(words, others, layout=layout, source=source, line=line), y or None
