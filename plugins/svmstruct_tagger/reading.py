"""Choosing how to read a file: as CoNLL columns, as CoNLL-U or as plain text."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Callable, Iterator
from typing import Any

from svmstruct import InputError, Options, UsageError
from svmstruct.blocks import TextFile, guess_format, line_up, wrong_format_hint
from svmstruct_tagger import columns
from svmstruct_tagger.conll import Example, read_conll
from svmstruct_tagger.observer import WordFeatures
from svmstruct_tagger.sentences import Columns
from svmstruct_tagger.tokenizer import split_line

log = logging.getLogger("svmstruct")
_STEADY_ROWS = 5


def _is_conllu(file: TextFile, options: Options) -> bool:
    """Also refuses, by name, a file that is plainly for another plugin."""
    # Words and commas alone can look like a table.
    hint = wrong_format_hint(file.head(), "columns", "conllu", *(() if file.suffix == ".csv" else ["table"]))
    if hint and options.format is None:
        first = next(number for number, line in file.lines() if line.strip())
        raise file.error(f"expected a token on each line{hint}", first)
    return options.format == "conllu" if options.format else guess_format(file.head()) == "conllu"


def read_training(path: str, options: Options) -> Iterator[Example]:
    if options.format == "text":
        raise UsageError("plain text has no tags to learn from")
    file = TextFile(path)
    conllu, rows = _is_conllu(file, options), columns.data_rows(file.head(1000))
    hint = wrong_format_hint(file.head(), "columns", "conllu")
    if not rows:
        return
    # Whether "# a remark" is a token depends on the tags elsewhere in the file, so it is read ahead.
    blocks = list(file.blocks())

    def lines() -> Iterator[tuple[int, str]]:
        return itertools.chain.from_iterable(enumerate(text[:-1].split("\n"), first) for first, text in blocks)

    tags: set[str] = set()

    def is_tag(tag: str) -> bool:
        if not tags:
            tags.update(field for _, line in lines() if not line.startswith("#") for field in _tag_fields(line, layout))
        return tags.issuperset(tag.split())

    try:
        layout = columns.for_training(conllu, len(columns.CONLLU) if conllu else columns.usual_width(rows), options)
        yield from read_conll(lines(), path, layout, is_tag, False)
    except InputError as error:
        raise file.error(error.cause + hint, error.line) from None


def _tag_fields(line: str, layout: Columns) -> list[str]:
    fields = line.split()
    return [fields[column] for column in layout.tags] if len(fields) == layout.width else []


def read_for_model(
    path: str, options: Options, model: WordFeatures, is_tag: Callable[[str], bool]
) -> Iterator[Example]:
    file = TextFile(path)
    conllu, rows = _is_conllu(file, options), columns.data_rows(file.head(1000))
    if options.format == "text" or (options.format is None and not conllu and _is_prose(file, rows, model, is_tag)):
        columns.require_words_only(model.layout)
        if options.format is None and columns.usual_width(rows) == model.layout.width:
            log.warning("%s: reading this as plain text; if it has a token per line, give --format columns", path)
        for _, line in file.lines():
            yield from ((sentence, None) for sentence in split_line(line, model.tokenizer))
        return
    layout = columns.for_prediction(model.layout, conllu, rows, is_tag, model.has_seen)
    for sentence, tags in read_conll(file.lines(), path, layout, is_tag, True):
        is_blank = (
            tags is not None and not options.get("pin") and not is_tag(tags[0]) and set("".join(tags)) <= set("_ ")
        )
        yield sentence, None if is_blank else tags


def _is_prose(file: TextFile, rows: list[list[str]], model: WordFeatures, is_tag: Callable[[str], bool]) -> bool:
    """Columns have the width of training throughout, or a steady one with tabs or familiar last cells."""
    width = columns.usual_width(rows)
    steady = [row for row in rows if len(row) == width]
    if width == 1:
        return 10 * len(steady) < 9 * len(rows)
    if len(steady) == len(rows) >= _STEADY_ROWS and width == model.layout.width:
        return False
    last_input = len(model.layout.inputs) - 1

    def is_cell(text: str) -> bool:
        return (
            is_tag(text)
            or text in ("_", "?") * (len(rows) > 1)
            or (last_input > 0 and model.has_seen(last_input, text))
        )

    tag_column = model.layout.tags[0] if width == model.layout.width else -1
    familiar = sum(is_cell(row[tag_column]) for row in steady)
    tabbed = sum("\t" in line.strip() for line in file.head(1000))
    return 2 * max(familiar, tabbed) <= len(rows)


def read_both(gold: str, predicted: str, options: Options) -> Iterator[tuple[Any, Any, Any]]:
    """For `evaluate`. The predicted tag is in the last column, or in CoNLL-U in the tag's own."""
    file = TextFile(predicted)
    examples = list(read_training(gold, options))
    layout = examples[0][0].layout if examples else None
    if layout is None:
        raise InputError("there are no examples", gold)
    if not layout.conllu or guess_format(file.head()) != "conllu":
        width = columns.usual_width(columns.data_rows(file.head(1000)))
        layout = Columns(False, width, (layout.inputs[0] if width >= layout.width else 0,), (width - 1,))
    known = {tag for _, tags in examples for tag in tags or ()}
    guesses = read_conll(file.lines(), predicted, layout, known.__contains__, False)
    for number, ((x, y), (other, y_hat)) in enumerate(line_up(examples, guesses, predicted, "sentence"), 1):
        if len(x) != len(other) or (layout.width > 1 and x.words != other.words):
            ours, theirs = (" ".join(sentence.words)[:60] for sentence in (other, x))
            raise InputError(f"sentence {number} is {ours!r}, but in the gold file it is {theirs!r}", predicted)
        yield x, y, y_hat
