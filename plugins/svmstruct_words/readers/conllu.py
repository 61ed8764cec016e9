"""CoNLL-U and CoNLL-U Plus: finding the tags, and writing them back so that the file stays valid."""

from __future__ import annotations

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from svmstruct import InputError, UsageError
from svmstruct.blocks import TextFile, guess_format
from svmstruct_words.columns import CONLLU, TAG_JOINER, Columns, lacking_columns
from svmstruct_words.readers.cells import Row, fields_of
from svmstruct_words.readers.choices import Choices, Example, Known, column_list, named_columns
from svmstruct_words.readers.token_files import TokenFile
from svmstruct_words.readers.token_lines import attributes, read_sentences
from svmstruct_words.sentences import Source
from svmstruct_words.spans import span_types

log = logging.getLogger("svmstruct")
_DECLARATION = re.compile(r"#\s*global\.columns\s*=\s*(.*)")
_KEYED = re.compile(r"MISC[:.](.+)", re.IGNORECASE)
SAMPLE_LINES = 20_000


def is_own(file: TextFile) -> bool:
    return bool(_declared_names(file.head())) or guess_format(file.head()) == "conllu"


def _declared_names(head: Sequence[str]) -> tuple[str, ...]:
    declarations = filter(None, map(_DECLARATION.match, head))
    return next((tuple(declaration[1].split()) for declaration in declarations), ())


def _shape(file: TokenFile) -> Columns:
    names = _declared_names(file.head)
    return Columns(True, len(names or CONLLU), (), (), names)


def _rows(file: TokenFile, shape: Columns) -> list[Row]:
    rows = (fields_of(line) for line in file.head if not line.startswith("#"))
    return [row for row in rows if len(row) == shape.width]


def _span_columns(rows: Sequence[Row], shape: Columns) -> list[str]:
    """The columns and the keys of MISC that hold tags such as B-PER, as --tag-column names them."""
    values: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        for title, cell in zip(shape.titles, row, strict=True):
            if title == "MISC":
                for key, value in attributes(cell).items():
                    values[f"MISC:{key}"][value] += 1
            elif title not in ("FORM", "LEMMA"):
                values[title][cell] += 1
    return [title for title, counts in values.items() if span_types(counts)]


def _with_tag_column(shape: Columns, given: object) -> Columns:
    keyed = _KEYED.fullmatch(column_list(given))
    tags = named_columns("MISC" if keyed else given, shape.titles) or ()
    return shape._replace(tags=tags, key=keyed[1] if keyed else "")


def for_training(file: TokenFile, choices: Choices) -> Iterator[Example]:
    shape, given = _shape(file), choices.tag_column
    if given is None:
        found = _span_columns(_rows(file, shape), shape) if choices.scheme is not None else []
        if len(found) > 1 or (found and found[0].startswith("MISC:")):
            options = " or ".join(f"--tag-column {title}" for title in found)
            raise InputError(f"the entities are not in the usual column; to learn them, give {options}")
        given = found[0] if found else "UPOS"
    layout = _with_tag_column(shape, given)
    word = named_columns(choices.word_column or "FORM", shape.titles) or ()
    others = named_columns(choices.feature_columns, shape.titles) or ()
    if len(word) != 1 or not layout.tags or set(layout.tags) & set(word + others):
        raise UsageError("name one word column and a tag column, and do not use the tag as an input")
    layout = layout._replace(inputs=word + others)
    inputs = "".join(f", {shape.titles[column]} (input)" for column in others)
    log.info(f"{file.path}: CoNLL-U, with {shape.titles[word[0]]} (word){inputs} and {column_list(given)} (tag)")
    return read_sentences(file.lines, file.path, layout, bool, keep_lines=False)


def for_model(file: TokenFile, known: Known, choices: Choices) -> Iterator[Example]:
    shape, trained = _shape(file), known.trained.layout
    rows = _rows(file, shape)
    if trained.conllu:
        missing = [trained.titles[column] for column in trained.inputs + trained.tags]
        missing = [title for title in missing if title not in shape.titles]
        if missing:
            raise InputError(f"the model needs the column {missing[0]} of its training file")
        inputs, tags = (
            tuple(shape.titles.index(trained.titles[column]) for column in columns)
            for columns in (trained.inputs, trained.tags)
        )
        layout = shape._replace(inputs=inputs, tags=tags, key=trained.key)
    elif len(trained.inputs) == 1:
        # Entities have no column of their own, and in UPOS they would make the file invalid.
        given = "UPOS" if choices.scheme is None else [*_span_columns(rows, shape), "MISC:NER"][0]
        layout = _with_tag_column(shape, given)._replace(inputs=named_columns("FORM", shape.titles) or ())
    else:
        raise lacking_columns(trained, shape.width)
    is_labelled = not layout.key or any(layout.key in attributes(row[layout.tags[0]]) for row in rows)
    for sentence, y in read_sentences(file.lines, file.path, layout, known.is_tag, keep_lines=True):
        yield sentence, y if is_labelled else None


def write(source: Source, layout: Columns, tags: Sequence[str], notes: Sequence[str], rank: int) -> list[str]:
    """Each tag takes the place of its column or key. Taggings after the best get sentence ids of their own."""
    lines = list(source.lines)
    for place, tag, note in zip(source.token_lines, tags, notes, strict=True):
        fields = fields_of(lines[place])
        if len(fields) != layout.width:
            fields = lines[place].split()
        if layout.key:
            fields[layout.tags[0]] = _with_attribute(fields[layout.tags[0]], layout.key, tag)
        else:
            for column, part in zip(layout.tags, tag.split(TAG_JOINER, len(layout.tags) - 1), strict=False):
                fields[column] = part
        if note and "MISC" in layout.titles:
            misc = layout.titles.index("MISC")
            fields[misc] = _with_attribute(fields[misc], "Confidence", note)
        lines[place] = "\t".join(fields)
    if rank > 1:
        lines = [f"{line.rstrip()}-{rank}" if re.match(r"#\s*sent_id\s*=", line) else line for line in lines]
        lines = [line for line in lines if not re.match(r"#\s*(global\.columns|newdoc|newpar)\b", line)]
    return [*lines, ""] if lines[-1].strip() else lines


def _with_attribute(cell: str, key: str, value: str) -> str:
    others = [] if cell == "_" else [item for item in cell.split("|") if item.partition("=")[0] != key]
    return "|".join([*others, f"{key}={value}"])
