"""A token on each line, with its columns parted by tabs, spaces, or as in CSV."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Iterator, Sequence

from svmstruct import InputError
from svmstruct.blocks import TextFile
from svmstruct_words.columns import Columns
from svmstruct_words.readers import cells
from svmstruct_words.readers.choices import Choices, Example, Known
from svmstruct_words.readers.matching import layout_for_model
from svmstruct_words.readers.roles import LEAK, Roles, find_roles
from svmstruct_words.readers.token_lines import read_sentences
from svmstruct_words.sentences import Source
from svmstruct_words.tokenizer import character_tokenizer, cjk_tokenizer

log = logging.getLogger("svmstruct")
SAMPLE_LINES = 1000
_TRAINING_SAMPLE = 10_000
_STEADY_ROWS = 5


def is_own(file: TextFile, known: Known | None) -> bool:
    """As opposed to plain text: columns have the width of training, or a steady one with tabs or familiar cells."""
    if known is None or _separator(file, known):
        return True
    lines, trained = file.head(SAMPLE_LINES), known.trained
    rows = cells.data_rows(lines)
    width = cells.usual_width(rows)
    steady = [row for row in rows if len(row) == width]
    if width == 1:  # a list of words, unless more than a tenth of the lines have several
        tokenizer = trained.cutting.tokenizer
        if tokenizer in (character_tokenizer, cjk_tokenizer):  # their texts have no spaces
            steady = [row for row in steady if sum(map(len, tokenizer(row[0]))) <= 1]
        return 10 * len(steady) >= 9 * len(rows)
    has_training_width = width == trained.layout.width
    if has_training_width and len(steady) == len(rows) and len(rows) >= _STEADY_ROWS:
        return True
    last_input = len(trained.layout.inputs) - 1

    def is_familiar(cell: str) -> bool:
        is_placeholder = cell in ("_", "?") and len(rows) > 1
        return is_placeholder or known.is_tag(cell) or trained.has_seen(last_input, cell)

    tag_column = trained.layout.tags[0] if has_training_width else -1
    familiar = [row for row in steady if is_familiar(row[tag_column])]
    tabbed = [line for line in lines if "\t" in line.strip()]
    if max(len(familiar), len(tabbed)) > len(rows) / 2:
        return True
    if len(steady) == len(rows) >= _STEADY_ROWS and any(all(map(known.is_tag, one)) for one in zip(*rows, strict=True)):
        return True
    if has_training_width and len(trained.layout.inputs) == 1:
        log.warning("%s: reading this as plain text; if it has a token per line, give --format columns", file.path)
    return False


def _separator(file: TextFile, known: Known) -> str:
    """Prose has commas too, so CSV must show itself by its name, its header or its tags."""
    lines = file.head(SAMPLE_LINES)
    separator = cells.csv_separator(lines, file.suffix)
    if not separator or file.suffix == ".csv":
        return separator
    rows = cells.data_rows(lines, separator)
    with_tag = [row for row in rows if any(map(known.is_tag, row))]
    return separator if cells.header_of(rows) or 2 * len(with_tag) > len(rows) > 1 else ""


def is_table_of_tokens(file: TextFile, known: Known | None) -> bool:
    """As opposed to a table of records: a column has the model's tags, a header names the word, or all are words."""
    if known is None:
        return _has_sentences(file)
    shape, rows = shape_of(file.head(SAMPLE_LINES), _separator(file, known))
    word_names = {*cells.WORD_NAMES, *map(str.lower, known.trained.layout.names)}
    has_tags = any(all(map(known.is_tag, column)) for column in zip(*rows, strict=True))
    if not shape.names:
        return has_tags or not any(" " in cell for row in rows for cell in row)
    return has_tags or any(name.lower() in word_names for name in shape.names)


def _has_sentences(file: TextFile) -> bool:
    """Below a header that names no word, only blank lines or a column of repeated ids show that rows are tokens."""
    lines = file.head(SAMPLE_LINES)
    shape, rows = shape_of(lines, cells.csv_separator(lines, file.suffix))
    if not shape.names or any(name.lower() in cells.WORD_NAMES for name in shape.names):
        return True
    repeats = [sum(now in (last, "") for last, now in itertools.pairwise(one)) for one in zip(*rows, strict=True)]
    return not all(line.strip(" ,;") for line in lines[:-1]) or 2 * max(repeats[:-1], default=0) > len(rows)


def shape_of(lines: Sequence[str], separator: str) -> tuple[Columns, list[cells.Row]]:
    """The width, header and separator of these lines, and their rows of that width."""
    rows = cells.data_rows(lines, separator)
    width = cells.usual_width(rows)
    rows = [row for row in rows if len(row) == width]
    names = cells.header_of(rows)
    return Columns(False, width, (), (), names, separator), [row for row in rows if tuple(row) != names]


def has_blank_lines(lines: Sequence[str], separator: str) -> bool:
    """Between tokens. One below the header, or at the end, parts no sentences."""
    filled = [place for place, line in enumerate(lines) if not cells.is_blank(line, separator)]
    return any(after - before > 1 for before, after in itertools.pairwise(filled[1:]))


def _roles(lines: Sequence[str], separator: str, choices: Choices) -> Roles | None:
    shape, rows = shape_of(lines, separator)
    if not rows:
        return None
    if shape.width < 2:
        raise InputError("training needs a word and a tag on each line, but the file has one column")
    return find_roles(shape, rows, choices, has_blank_lines(lines, separator))


def for_training(file: TextFile, choices: Choices) -> Iterator[Example]:
    separator = cells.csv_separator(file.head(SAMPLE_LINES), file.suffix)
    # What a column is, and whether "# a remark" is a token, can depend on the rest of the file, so it is read ahead.
    lines = [line for _, line in file.lines()]
    roles = _roles(lines[:_TRAINING_SAMPLE], separator, choices)
    if len(lines) > _TRAINING_SAMPLE and (roles is None or roles.unused):
        roles = _roles(lines, separator, choices)
    if roles is None:
        return
    layout = roles.layout
    log.info("%s: reading %s", file.path, roles)
    for place, role in roles.unused.items():
        if role == LEAK:
            log.warning(
                f"{file.path}: column {layout.titles[place]} gives the tags away, so it is left out; "
                "to use it all the same, name it with --feature-columns"
            )
    tags: set[str] = set()

    def is_tag(tag: str) -> bool:
        if not tags:
            tags.update(_sure_tags(lines, layout))
        # A tag may occur only with the word #. Among codes such as NN, another code is no remark.
        return tags.issuperset(tag.split()) or (tag.isupper() and not any(map(str.islower, tags)))

    yield from read_sentences(enumerate(lines, 1), file.path, layout, is_tag, keep_lines=False)


def _sure_tags(lines: Sequence[str], layout: Columns) -> Iterator[str]:
    """Those of all lines but the ones that begin with # and could be a comment above a sentence."""
    is_inside = False
    for line in lines:
        fields = cells.fields_of(line, layout.separator)
        is_inside = bool(line.strip()) and (is_inside or not line.startswith("#"))
        if is_inside and len(fields) == layout.width:
            yield from (fields[column] for column in layout.tags)


def for_model(file: TextFile, known: Known, choices: Choices) -> Iterator[Example]:
    lines, separator = file.head(SAMPLE_LINES), _separator(file, known)
    shape, rows = shape_of(lines, separator)
    layout = layout_for_model(shape, rows, known, has_blank_lines(lines, separator))
    return read_sentences(file.lines(), file.path, layout, known.is_tag, keep_lines=True)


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
