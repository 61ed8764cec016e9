"""A token on each line, with its columns parted by tabs, spaces, or as in CSV."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Iterator, Sequence

from svmstruct import InputError
from svmstruct_words.columns import Columns
from svmstruct_words.readers import cells
from svmstruct_words.readers.choices import Choices, Example, Known
from svmstruct_words.readers.roles import LEAK, find_roles, stored_roles
from svmstruct_words.readers.token_files import TokenFile
from svmstruct_words.readers.token_lines import read_sentences
from svmstruct_words.sentences import Source
from svmstruct_words.tokenizer import character_tokenizer, cjk_tokenizer

log = logging.getLogger("svmstruct")
_TRAINING_SAMPLE = 10_000
_STEADY_ROWS = 5


def is_own(file: TokenFile, known: Known) -> bool:
    """As opposed to plain text: columns have the width of training, or a steady one with tabs or familiar cells."""
    table, trained = file.table(), known.trained
    rows, count = table.rows, len(table.rows) + table.others
    if file.separator:  # prose has commas too
        return bool(table.shape.names) or 2 * sum(any(map(known.is_tag, row)) for row in rows) > count > 1
    if table.shape.width == 1:  # a list of words, unless more than a tenth of the lines have several
        tokenizer = trained.cutting.tokenizer
        if tokenizer in (character_tokenizer, cjk_tokenizer):  # their texts have no spaces
            rows = [row for row in rows if sum(map(len, tokenizer(row[0]))) <= 1]
        return 10 * len(rows) >= 9 * count
    has_training_width = table.shape.width == trained.layout.width
    has_tags = any(all(map(known.is_tag, column)) for column in zip(*rows, strict=True))
    if len(rows) == count >= _STEADY_ROWS and (has_training_width or has_tags):
        return True

    def is_familiar(cell: str) -> bool:
        is_placeholder = cell in ("_", "?") and count > 1
        return is_placeholder or known.is_tag(cell) or trained.has_seen(len(trained.layout.inputs) - 1, cell)

    tag_column = trained.layout.tags[0] if has_training_width else -1
    familiar = sum(is_familiar(row[tag_column]) for row in rows)
    is_columns = 2 * max(familiar, sum("\t" in line.strip() for line in file.head)) > count
    if not is_columns and has_training_width and len(trained.layout.inputs) == 1:
        log.info("%s: reading this as plain text; if it has a token per line, give --format columns", file.path)
    return is_columns


def has_tokens(file: TokenFile, known: Known | None) -> bool:
    """Whether a table is not one of examples: it names the word, or has sentences, the model's tags or only words."""
    shape, rows, after_gap, _ = file.table()
    word_names = {*cells.WORD_NAMES, *map(str.lower, known.trained.layout.names if known else ())}
    if any(name.lower() in word_names for name in shape.names):
        return True
    if known is None:
        repeats = [sum(now in (last, "") for last, now in itertools.pairwise(one)) for one in zip(*rows, strict=True)]
        return not shape.names or bool(after_gap) or 2 * max(repeats[:-1], default=0) > len(rows)
    has_tags = any(all(map(known.is_tag, column)) for column in zip(*rows, strict=True))
    return has_tags or not (shape.names or any(" " in cell for row in rows for cell in row))


def for_training(file: TokenFile, choices: Choices) -> Iterator[Example]:
    # What a column is, and whether "# a remark" is a token, can depend on the rest of the file, so it is read ahead.
    numbered = list(file.lines)
    lines = [line for _, line in numbered]
    table = file.table(lines[:_TRAINING_SAMPLE])
    if len(lines) > _TRAINING_SAMPLE and (not table.rows or find_roles(table, choices)[1]):
        table = file.table(lines)
    if not table.rows:
        return
    if table.shape.width < 2:
        raise InputError("training needs a word and a tag on each line, but the file has one column")
    layout, unused = find_roles(table, choices)
    roles = dict.fromkeys(range(layout.width), "not used") | unused | dict.fromkeys(layout.inputs, "input")
    roles |= {layout.inputs[0]: "word"} | dict.fromkeys(layout.tags, "tag")
    listed = ", ".join(f"{layout.titles[place]} ({role})" for place, role in roles.items())
    log.info("%s: reading %sthe columns %s", file.path, "a header, and " if layout.names else "", listed)
    for title in (layout.titles[place] for place, role in unused.items() if role == LEAK):
        advice = "to use it all the same, name it with --feature-columns"
        log.warning("%s: column %s gives the tags away, so it is left out; %s", file.path, title, advice)
    tags: set[str] = set()

    def is_tag(tag: str) -> bool:
        if not tags:
            tags.update(_sure_tags(lines, layout))
        # A tag may occur only with the word #. Among codes such as NN, another code is no remark.
        return tags.issuperset(tag.split()) or (tag.isupper() and not any(map(str.islower, tags)))

    yield from read_sentences(numbered, file.path, layout, is_tag, keep_lines=False)


def _sure_tags(lines: Sequence[str], layout: Columns) -> Iterator[str]:
    """Those of all lines but the ones that begin with # and could be a comment above a sentence."""
    is_inside = False
    for line in lines:
        fields = cells.fields_of(line, layout.separator)
        is_inside = bool(line.strip()) and (is_inside or not line.startswith("#"))
        if is_inside and len(fields) == layout.width:
            yield from (fields[column] for column in layout.tags)


def for_model(file: TokenFile, known: Known, choices: Choices) -> Iterator[Example]:
    return read_sentences(file.lines, file.path, stored_roles(file.table(), known), known.is_tag, keep_lines=True)


def write(source: Source, layout: Columns | None, tags: Sequence[str], notes: Sequence[str], rank: int) -> list[str]:
    """Each tag, and any note, is added to its line. A header gets names for them, and comes only once."""
    lines = list(source.lines)
    for place, tag, note in zip(source.token_lines, tags, notes, strict=True):
        lines[place] = _extended(lines[place], layout, [tag, note] if note else [tag])
    if layout is None or not layout.names:
        return lines
    added_names = ["prediction", "probability"] if any(notes) else ["prediction"]
    written = []
    for line in lines:
        if tuple(cells.fields_of(line, layout.separator)) != layout.names:
            written.append(line)
        elif rank == 1:
            written.append(_extended(line, layout, added_names))
    return written


def _extended(line: str, layout: Columns | None, added: list[str]) -> str:
    """The line keeps its separator, unless the tag holds a space, which only tabs can keep in one cell."""
    if layout is None:
        return "\t".join([line, *added])
    if layout.separator:
        return line + layout.separator + cells.as_line(added, layout.separator)
    if line.count("\t") != layout.width - 1 or layout.width == 1:  # else its last cell may be empty
        line = line.rstrip(" \t")
    if " " in added[0]:
        return "\t".join([*cells.fields_for_width(line, layout.width), *added])
    separator = " " if " " in line and "\t" not in line else "\t"
    return separator.join([line, *added])
