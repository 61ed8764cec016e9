"""Choosing the reader of a file."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any

from svmstruct import InputError, UsageError
from svmstruct.blocks import TextFile, blaming, guess_format, wrong_format_hint
from svmstruct_records import SEPARATORS, as_list, leading_rows, names_any, open_container, open_table, usual_fields
from svmstruct_words.readers import cells, checks, conll, conllu, plain_text, records, slashes
from svmstruct_words.readers.choices import Choices, Example, Known, Trained
from svmstruct_words.readers.record_fields import are_sentences, input_names
from svmstruct_words.readers.token_files import TokenFile

FilePath = str | os.PathLike[str]
FORMATS = ("records", "jsonl", "conllu", "slashes", "columns", "text")
_SAMPLE = 200


def text_file(path: FilePath | TextFile) -> TextFile:
    return path if isinstance(path, TextFile) else TextFile(path)


def opened(file: TextFile, choices: Choices, known: Known | None, checks_format: bool = True) -> tuple[ModuleType, Any]:
    """The module that reads a file, and what its `for_training` and `for_model` take."""
    format = "records" if choices.format == "jsonl" else choices.format
    if format not in (None, *FORMATS):
        raise UsageError(f"the format is one of {', '.join(FORMATS)}, not {format!r}")
    given = [name for name in (choices.text_field, choices.tokens_field, choices.word_column) if name]
    usual = [*input_names(choices), *usual_fields("spans"), *cells.HEADER_NAMES]
    container = open_container(file, list(map(str, given)), usual) if format in (None, "records", "columns") else None
    if container is not None:
        rows = iter(container)
        sample = list(itertools.islice(rows, 1 if container.is_pipe else _SAMPLE))
        columns = {name: [record.get(name) for record in sample] for name in (sample[0] if sample else ())}
        rows = itertools.chain(sample, rows)
        if not sample or format == "records" or (not format and are_sentences(columns, choices, container.is_json)):
            return records, rows
        return conll, TokenFile.of_records(rows)
    if format == "conllu" or (not format and conllu.is_own(file)):
        return conllu, TokenFile.of_text(file, conllu.SAMPLE_LINES)
    if format in (None, "records") and ((header := _header_above_sentences(file, choices)) or format):
        return records, iter(open_table(file, header or given, usual))
    if format == "slashes" or (not format and slashes.is_own(file, known)):
        return slashes, file
    if format == "text":
        return plain_text, file
    return _columns_or_text(file, choices if checks_format else choices._replace(format="columns"), known)


def _header_above_sentences(file: TextFile, choices: Choices) -> list[str] | None:
    """The names of the columns, if this is CSV or TSV with a sentence in each row."""
    for separator in SEPARATORS:
        rows = [row.cells for row in leading_rows(enumerate(file.head()), separator)]
        width = cells.usual_width(rows[-cells.MOST_TITLES :])
        if width == 1 and (separator != SEPARATORS[-1] or file.suffix not in (".csv", ".tsv")):
            continue
        rows = [row for row in rows if len(row) == width]
        tops = [row for row in rows[: cells.MOST_TITLES] if names_any(row, input_names(choices))]
        for header in (tops or rows)[:1]:
            below = rows[rows.index(header) + 1 :]
            columns = dict(zip(header, zip(*below, strict=True), strict=False))
            if not any(isinstance(as_list(name), list) for name in header) and are_sentences(columns, choices, False):
                return list(filter(None, header))
    return None


def _columns_or_text(file: TextFile, choices: Choices, known: Known | None) -> tuple[ModuleType, Any]:
    """Also refuses, by name, a file that is plainly for another plugin."""
    tokens = TokenFile.of_text(file, may_be_quoted=not choices.as_written)
    if known and tokens.separator and file.suffix != ".csv" and not conll.is_own(tokens, known):
        tokens = tokens._replace(separator="")
    if choices.format == "columns":
        return conll, tokens
    is_columns = known is None or bool(tokens.separator) or conll.is_own(tokens, known)
    hint = wrong_format_hint(file.head(), "columns", "conllu", "table")
    if not hint and is_columns and (table := wrong_format_hint(file.head(), "columns", "conllu")):
        hint = "" if conll.has_tokens(tokens, known) else table
    if hint:
        hint += f"; {checks.NEEDS_HEADER}" if guess_format(file.head()) == "labelled-text" else ""
        raise file.error(
            f"expected a token on each line{hint}", next(place for place, line in tokens.lines if line.strip())
        )
    return (conll, tokens) if is_columns else (plain_text, file)


def read_tagged(path: FilePath | TextFile, **keywords: Any) -> Iterator[Example]:
    """A (sentence, tags) pair for each labelled sentence of a training file. Every keyword is optional.

    `format`, `word_column`, `tag_column`, `feature_columns`, `text_field`, `tokens_field`, `label_field`, `offsets` and
    `tokenizer` mean what the tagger's options do. Left out, they are found from the file's content. Columns count from
    1 or go by name, and the cells of several tag columns are joined by a space. The other keywords are:

    - `scheme`: a `SpanScheme`. Only with one are spans over characters read, and they come as its tags.
    - `assume`: a function such as `options.assume`. Once records are read, it gets as keywords what was settled:
      `text_field`, `tokens_field`, `label_field`, and any `offsets` or `tag_names`. Keep them for `read_for_model`.
    - `keep_unlabelled`: also yield the records that have no answer or were rejected, with None as their tags.
    - `keep_constant_columns`: take a column as an input even if all its cells are the same.
    - `as_written`: for a run that began before 0.2, leave quotes, padding and tokens with the tag -100 as they are.
    """
    file, choices = text_file(path), Choices(**keywords)
    with blaming(file.path):
        reader, source = opened(file, choices, None)
        is_text = reader is conll and not source.names
        hint = wrong_format_hint(file.head(), "columns", "conllu") if is_text else ""
        try:
            examples = list(checks.checked(reader.for_training(source, choices), choices, lambda tag: False))
        except InputError as error:
            raise file.error(error.cause + hint, error.line) from None
        examples = checks.for_training(examples, choices, file.path, is_columns=reader is conll)
    yield from examples


def read_for_model(
    path: FilePath,
    featuriser: Trained,
    known_tags: Iterable[object] = (),
    *,
    keep_blank_tags: bool = False,
    **keywords: Any,
) -> Iterator[Example]:
    """A (sentence, tags) pair for each sentence of a file to predict on, which may be plain text.

    Each sentence has the inputs that the `featuriser` was fitted on, is cut as its training texts were, and can be
    written back by `with_tags`. `known_tags` are the model's, and help to tell a column of tags from one of inputs.
    The tags are None where the file has none, and where they are all placeholders, such as _ or -1, unless
    `keep_blank_tags` is set.

    Of the keywords of `read_tagged`, give `scheme` and what training has assumed, but its `offsets` as
    `trained_offsets`: this file's spans may show another way of counting. `offsets` and `format` overrule what this
    file shows. The columns' roles come from the featuriser.
    """
    tags_of_model = set(map(str, known_tags))
    known, choices = Known(featuriser, tags_of_model.__contains__), Choices(**keywords)
    # A model that has learnt quoted tags has learnt quoted words.
    choices = choices._replace(as_written=bool(tags_of_model) and all(tag != checks.bare(tag) for tag in tags_of_model))
    reader, source = opened(TextFile(path), choices, known)
    for sentence, tags in checks.checked(reader.for_model(source, known, choices), choices, known.is_tag):
        yield sentence, None if tags and not keep_blank_tags and checks.is_withheld(tags, known.is_tag) else tags
