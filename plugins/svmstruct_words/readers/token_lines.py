"""Reading sentences from a file with a token on each line, once its layout is known."""

from __future__ import annotations

import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator

from svmstruct import InputError
from svmstruct_words.columns import TAG_JOINER, Columns
from svmstruct_words.readers.cells import DOCUMENT_MARKS, Row, fields_for_width, is_blank
from svmstruct_words.readers.choices import Example
from svmstruct_words.readers.roles import starts_again
from svmstruct_words.readers.token_files import RecordLine
from svmstruct_words.sentences import MAX_LENGTH, Sentence, Source

log = logging.getLogger("svmstruct")
_METADATA = re.compile(r"#+\s*[\w.-]+( id)?( =|:)( |$)")
Lines = Iterable[tuple[int, str]]


def read_sentences(
    lines: Lines, path: str, layout: Columns, is_tag: Callable[[str], bool], keep_lines: bool
) -> Iterator[Example]:
    """With `keep_lines`, every line of the file is in the `source` of one of the sentences."""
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
        elif held is not None and isinstance(held.source, Source) and isinstance(sentence.source, Source):
            held.source.lines.extend(sentence.source.lines)
    if held is not None:
        yield held, held_tags


def _sentences(
    lines: Lines, path: str, layout: Columns, is_tag: Callable[[str], bool], keep_lines: bool
) -> Iterator[Example]:
    """The last may have no words, only the lines after the last real one."""
    rows, source, first_line = list[Row](), Source([], []), 0
    header = [] if layout.conllu else list(layout.names)
    id_column = layout.titles.index("ID") if layout.conllu and "ID" in layout.titles else None
    marks_sentences = bool(layout.ids) or layout.counter is not None
    is_title = bool(header)
    for number, line in lines:
        if keep_lines:
            source.lines.append(line)
        fields = _fields(line, layout)
        is_title = is_title and fields != header
        if is_title or not fields or fields[0] in DOCUMENT_MARKS or fields == header:
            if rows and (not marks_sentences or (fields and fields[0] in DOCUMENT_MARKS)):
                yield _example(rows, layout, source if keep_lines else None, first_line)
                rows, source = [], Source([], [])
            continue
        if fields[0].startswith("#") and _is_comment(line, fields, layout, bool(rows), is_tag):
            if len(fields) == layout.width and fields[0] == "#" and 0 in layout.inputs and not _METADATA.match(line):
                log.info("%s:%d: taking this line for a comment, since it does not end in a known tag", path, number)
            continue
        if len(fields) != layout.width:
            raise InputError(f"the line has {len(fields)} columns, but the others have {layout.width}", path, number)
        if id_column is not None and not fields[id_column].isdigit():
            if not re.fullmatch(r"\d+[-.]\d+", fields[id_column]):
                raise InputError(f"expected a token's ID, found {fields[id_column]!r}", path, number)
            continue  # a range or an empty node
        if "" in fields and layout.tags and not keep_lines and not fields[layout.tags[0]]:
            raise InputError("the token has no tag", path, number)
        if marks_sentences and rows and _begins_sentence(fields, rows, layout):
            own_line = [source.lines.pop()] if keep_lines else []
            yield _example(rows, layout, source if keep_lines else None, first_line)
            rows, source = [], Source(own_line, [])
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


def _fields(line: str, layout: Columns) -> Row:
    """None at all for a blank line."""
    if not layout.separator:
        fields = line.split()
        is_plain = line.isascii() and not ("\t" in line and " " in line.strip())
        if not fields or (len(fields) == layout.width and is_plain):
            return fields
    elif is_blank(line, layout.separator):
        return []
    return fields_for_width(line, layout.width, layout.separator)


def _begins_sentence(fields: Row, rows: list[Row], layout: Columns) -> bool:
    if any(fields[column] not in ("", rows[0][column]) for column in layout.ids):
        return True
    return layout.counter is not None and starts_again(rows[-1][layout.counter], fields[layout.counter])


def _is_comment(line: str, fields: Row, layout: Columns, inside: bool, is_tag: Callable[[str], bool]) -> bool:
    """A line that begins with # is a token if it has a token's columns, and does not read as a remark."""
    if isinstance(line, RecordLine):
        return False
    if layout.conllu or 0 not in layout.inputs + layout.tags:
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


def _example(rows: list[Row], layout: Columns, source: Source | None, line: int) -> Example:
    columns = list(zip(*rows, strict=True))
    # Interned, since a large corpus repeats its words and tags.
    words, *others = (tuple(map(sys.intern, columns[column])) for column in layout.inputs)
    if "" in words:
        words = tuple(word or " " for word in words)
    tags: Iterable[str] = map(TAG_JOINER.join, zip(*(columns[column] for column in layout.tags), strict=True))
    if layout.key:
        tags = (attributes(cell).get(layout.key, "O") for cell in tags)
    y = tuple(map(sys.intern, tags))
    return Sentence(words, others, layout=layout, source=source, line=line), y or None


def attributes(cell: str) -> dict[str, str]:
    """The keys and values of a cell such as CoNLL-U's MISC."""
    items = [] if cell == "_" else [item.partition("=") for item in cell.split("|")]
    return {key: value for key, _, value in items}
