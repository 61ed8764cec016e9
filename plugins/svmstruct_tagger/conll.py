"""Reading and writing CoNLL columns and CoNLL-U."""

from __future__ import annotations

import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

from svmstruct import InputError
from svmstruct_chain.inputs import MAX_LENGTH
from svmstruct_tagger.columns import DOCUMENT_MARKS, fields_of
from svmstruct_tagger.sentences import Columns, Sentence, Source

log = logging.getLogger("svmstruct")
Example = tuple[Sentence, tuple[str, ...] | None]
_METADATA = re.compile(r"#+\s*[\w.-]+( id)?( =|:)( |$)")
_JOINER = " "


def read_conll(
    lines: Iterable[tuple[int, str]], path: str, layout: Columns, is_tag: Callable[[str], bool], keep_lines: bool
) -> Iterator[Example]:
    """The file's sentences. With `keep_lines`, every line of the file is in the `source` of one of them."""
    examples = _sentences(lines, path, layout, is_tag, keep_lines)
    if not keep_lines or not os.path.isfile(path):  # on a pipe, nothing may wait for the next sentence
        yield from (example for example in examples if example[0].words)
        return
    held = None
    for example in examples:
        if example[0].words:
            yield from [held] if held else []
            held = example
        elif held and held[0].source and example[0].source:
            held[0].source.lines.extend(example[0].source.lines)
    yield from [held] if held else []


def _sentences(
    lines: Iterable[tuple[int, str]], path: str, layout: Columns, is_tag: Callable[[str], bool], keep_lines: bool
) -> Iterator[Example]:
    """The last may have no words, only the lines after the last real one."""
    rows, source = list[list[str]](), Source([], [])
    for number, line in lines:
        fields = line.split()
        if keep_lines:
            source.lines.append(line)
        if not fields or fields[0] in DOCUMENT_MARKS:
            if rows:
                yield _example(rows, layout, source if keep_lines else None)
                rows, source = [], Source([], [])
            continue
        if len(fields) != layout.width or not line.isascii():
            by_separator = fields_of(line)
            fields = by_separator if len(by_separator) == layout.width or len(fields) != layout.width else fields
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
        rows.append(fields)
        source.token_lines.append(len(source.lines) - 1)
    yield _example(rows, layout, source if keep_lines else None) if rows else (Sentence((), source=source), None)


def _is_comment(line: str, fields: list[str], layout: Columns, inside: bool, is_tag: Callable[[str], bool]) -> bool:
    """A line that begins with # is a token if it has a token's columns, and does not read as a remark."""
    if layout.conllu:
        return True
    if len(fields) != layout.width:
        return not inside or fields[0] == "#"
    if inside or "\t" in line:
        return False
    tag = _JOINER.join(fields[column] for column in layout.tags)
    return bool(_METADATA.match(line)) or (bool(layout.tags) and fields[0] == "#" and tag != "#" and not is_tag(tag))


def _example(rows: list[list[str]], layout: Columns, source: Source | None) -> Example:
    columns = list(zip(*rows, strict=True))
    # Interned, since a large corpus repeats its words and tags.
    words, *others = (tuple(map(sys.intern, columns[column])) for column in layout.inputs)
    tags = zip(*(columns[column] for column in layout.tags), strict=True)
    y = tuple(map(sys.intern, map(_JOINER.join, tags)))
    return Sentence(words, others, layout=layout, source=source), y or None


def with_tags(sentence: Sentence, tags: Sequence[object], notes: Sequence[str], comment: str) -> str:
    """The sentence's lines with each tag and its note added; in CoNLL-U the tag takes the place of its column."""
    blank = Source([*sentence.words, ""], list(range(len(sentence))))
    lines, token_lines = sentence.source or blank
    lines = list(lines)
    for place, tag, note in zip(token_lines, tags, notes, strict=True):
        line = lines[place].rstrip(" \t")
        if sentence.layout is not None and sentence.layout.conllu:
            lines[place] = _conllu_line(fields_of(line), sentence.layout, str(tag), note.strip())
        else:
            tabbed = "\t" in line or " " not in line or " " in str(tag) or sentence.source is None
            cells = "\t".join(fields_of(line)) if " " in str(tag) and sentence.source else line
            lines[place] = f"{cells}\t{tag}{note}" if tabbed else f"{line} {tag}{note}".replace("\t", " ")
    if comment:
        lines.insert(token_lines[0], f"# {comment}")
        lines += [""] if lines[-1].strip() else []
    return "\n".join(lines) + "\n"


def _conllu_line(fields: list[str], layout: Columns, tag: str, note: str) -> str:
    parts = tag.split(_JOINER, len(layout.tags) - 1)
    for column, part in zip(layout.tags, parts, strict=False):
        fields[column] = part
    if note:
        fields[-1] = "|".join([*fields[-1:] * (fields[-1] != "_"), f"Confidence={note}"])
    return "\t".join(fields)
