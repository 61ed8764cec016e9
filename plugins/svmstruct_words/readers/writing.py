"""Writing a sentence's lines back with their tags."""

from __future__ import annotations

from collections.abc import Sequence

from svmstruct_words.columns import TAG_JOINER, Columns, fields_of
from svmstruct_words.sentences import Sentence, Source


def with_tags(sentence: Sentence, tags: Sequence[object], notes: Sequence[str] | None = None, comment: str = "") -> str:
    """The sentence's lines with each tag and its note added; in CoNLL-U the tag takes the place of its column."""
    source = sentence.source or Source(lines=[*sentence.words, ""], token_lines=list(range(len(sentence))))
    if notes is None:
        notes = [""] * len(tags)
    lines = list(source.lines)
    for place, tag, note in zip(source.token_lines, tags, notes, strict=True):
        line = lines[place].rstrip(" \t")
        if sentence.layout is not None and sentence.layout.conllu:
            lines[place] = _conllu_line(fields_of(line), sentence.layout, str(tag), note.strip())
        elif sentence.source is None:
            lines[place] = f"{line}\t{tag}{note}"
        else:
            lines[place] = _columns_line(line, str(tag), note)
    if comment:
        lines.insert(source.token_lines[0], f"# {comment}")
        if lines[-1].strip():
            lines.append("")
    return "\n".join(lines) + "\n"


def _columns_line(line: str, tag: str, note: str) -> str:
    """The line keeps its separator, unless the tag holds a space, which only tabs can keep in one cell."""
    if " " in tag:
        return "\t".join([*fields_of(line), tag]) + note
    if " " in line and "\t" not in line:
        return f"{line} {tag}{note}".replace("\t", " ")
    return f"{line}\t{tag}{note}"


def _conllu_line(fields: list[str], layout: Columns, tag: str, note: str) -> str:
    parts = tag.split(TAG_JOINER, len(layout.tags) - 1)
    for column, part in zip(layout.tags, parts, strict=False):
        fields[column] = part
    if note:
        misc, confidence = fields[-1], f"Confidence={note}"
        fields[-1] = confidence if misc == "_" else f"{misc}|{confidence}"
    return "\t".join(fields)
