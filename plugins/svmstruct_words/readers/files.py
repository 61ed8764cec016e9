"""Choosing how to read a file: as CoNLL columns, as CoNLL-U or as plain text."""

from __future__ import annotations

import itertools
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

from svmstruct import InputError, UsageError
from svmstruct.blocks import TextFile, guess_format, line_up, wrong_format_hint
from svmstruct_words.columns import CONLLU, Columns, require_words_only
from svmstruct_words.readers import layouts
from svmstruct_words.readers.conll import Example, read_conll
from svmstruct_words.tokenizer import Tokenizer, split_line

log = logging.getLogger("svmstruct")
FilePath = str | os.PathLike[str]
_SAMPLE_LINES = 1000
_STEADY_ROWS = 5
# The comment that `classify` puts above a tagging with --k-best, --probabilities or both.
_FIGURES = re.compile(r"#( rank = (?P<rank>\d+) score = \S+)?(?P<probability> probability = \S+)?\s*")


class Trained(Protocol):
    """What a reader needs to know of the training data. A `Featuriser` has it."""

    layout: Columns
    tokenizer: Tokenizer

    def has_seen(self, input_number: int, text: str) -> bool: ...


def _is_conllu(file: TextFile, format: str | None) -> bool:
    """Also refuses, by name, a file that is plainly for another plugin."""
    if format is not None:
        if format not in ("columns", "conllu", "text"):
            raise UsageError(f"the format is columns, conllu or text, not {format!r}")
        return format == "conllu"
    acceptable = ["columns", "conllu"]
    if file.suffix != ".csv":  # words and commas alone can look like a table
        acceptable.append("table")
    if hint := wrong_format_hint(file.head(), *acceptable):
        first = next(number for number, line in file.lines() if line.strip())
        raise file.error(f"expected a token on each line{hint}", first)
    return guess_format(file.head()) == "conllu"


def read_tagged(
    path: FilePath,
    *,
    format: str | None = None,
    word_column: Any = None,
    tag_column: Any = None,
    feature_columns: Any = None,
) -> Iterator[Example]:
    """The sentences of a training file, each with its tags."""
    if format == "text":
        raise UsageError("plain text has no tags to learn from")
    path = os.fspath(path)
    file = TextFile(path)
    conllu = _is_conllu(file, format)
    rows = layouts.data_rows(file.head(_SAMPLE_LINES))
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
            for _, line in lines():
                if not line.startswith("#"):
                    tags.update(_tag_fields(line, layout))
        return tags.issuperset(tag.split())

    width = len(CONLLU) if conllu else layouts.usual_width(rows)
    try:
        layout = layouts.for_training(conllu, width, word_column, tag_column, feature_columns)
        yield from read_conll(lines(), path, layout, is_tag, keep_lines=False)
    except InputError as error:
        raise file.error(error.cause + hint, error.line) from None


def _tag_fields(line: str, layout: Columns) -> list[str]:
    fields = line.split()
    return [fields[column] for column in layout.tags] if len(fields) == layout.width else []


def read_for_model(
    path: FilePath,
    featuriser: Trained,
    known_tags: Iterable[object] = (),
    *,
    format: str | None = None,
    keep_blank_tags: bool = False,
) -> Iterator[Example]:
    """The sentences of a file to predict on, with the inputs of training. The tags are None where it has none.

    `known_tags` help to tell a column of tags from one of inputs. Tags that are all _ count as none, unless
    `keep_blank_tags` is set.
    """
    is_tag = set(map(str, known_tags)).__contains__
    path = os.fspath(path)
    file = TextFile(path)
    conllu = _is_conllu(file, format)
    rows = layouts.data_rows(file.head(_SAMPLE_LINES))
    seems_text = format is None and not conllu and _is_prose(file, rows, featuriser, is_tag)
    if format == "text" or seems_text:
        require_words_only(featuriser.layout)
        if seems_text and layouts.usual_width(rows) == featuriser.layout.width:
            log.warning("%s: reading this as plain text; if it has a token per line, give --format columns", path)
        for number, line in file.lines(normalise=False):
            for sentence in split_line(line, featuriser.tokenizer, number):
                yield sentence, None
        return
    layout = layouts.for_prediction(featuriser.layout, conllu, rows, is_tag, featuriser.has_seen)
    for sentence, tags in read_conll(file.lines(), path, layout, is_tag, keep_lines=True):
        if tags is not None and not keep_blank_tags and _are_blank(tags, is_tag):
            yield sentence, None
        else:
            yield sentence, tags


def _are_blank(tags: tuple[str, ...], is_tag: Callable[[str], bool]) -> bool:
    return not is_tag(tags[0]) and not "".join(tags).strip("_ ")


def _is_prose(file: TextFile, rows: list[list[str]], trained: Trained, is_tag: Callable[[str], bool]) -> bool:
    """Columns have the width of training throughout, or a steady one with tabs or familiar last cells."""
    width = layouts.usual_width(rows)
    steady = [row for row in rows if len(row) == width]
    if width == 1:  # a list of words, unless more than a tenth of the lines have several
        return 10 * len(steady) < 9 * len(rows)
    has_training_width = width == trained.layout.width
    if has_training_width and len(steady) == len(rows) and len(rows) >= _STEADY_ROWS:
        return False
    last_input = len(trained.layout.inputs) - 1

    def is_familiar(cell: str) -> bool:
        is_placeholder = cell in ("_", "?") and len(rows) > 1
        return is_placeholder or is_tag(cell) or trained.has_seen(last_input, cell)

    tag_column = trained.layout.tags[0] if has_training_width else -1
    familiar = [row for row in steady if is_familiar(row[tag_column])]
    tabbed = [line for line in file.head(_SAMPLE_LINES) if "\t" in line.strip()]
    return max(len(familiar), len(tabbed)) <= len(rows) / 2


def read_predicted(
    gold: FilePath, predicted: FilePath | TextFile, **reader_options: Any
) -> Iterator[tuple[Any, Any, Any]]:
    """Each sentence of `gold` with its tags and the predicted ones. The options are those of `read_tagged`.

    The predicted tag is in the last column before any probability, or in CoNLL-U in the tag's own. Of ranked taggings,
    the best counts.
    """
    file = predicted if isinstance(predicted, TextFile) else TextFile(predicted)
    examples = list(read_tagged(gold, **reader_options))
    layout = next((sentence.layout for sentence, _ in examples), None)
    if layout is None:
        raise InputError("there are no examples", os.fspath(gold))
    has_words = True
    if not layout.conllu or guess_format(file.head()) != "conllu":
        width = layouts.usual_width(layouts.data_rows(file.head(_SAMPLE_LINES)))
        comments = filter(None, map(_FIGURES.fullmatch, file.head(_SAMPLE_LINES)))
        has_probabilities = width > 1 and any(comment["probability"] for comment in comments)
        tag_column = width - 2 if has_probabilities else width - 1
        word_column = layout.inputs[0] if tag_column + 1 >= layout.width else 0
        layout = Columns(conllu=False, width=width, inputs=(word_column,), tags=(tag_column,))
        has_words = tag_column > 0
    known = {tag for _, tags in examples for tag in tags or ()}
    guesses = read_conll(_best_taggings(file), file.path, layout, known.__contains__, keep_lines=False)
    for number, (example, guess) in enumerate(line_up(examples, guesses, file.path, "sentence"), 1):
        sentence, y = example
        other, y_hat = guess
        if len(sentence) != len(other) or (has_words and sentence.words != other.words):
            found, expected = " ".join(other.words)[:60], " ".join(sentence.words)[:60]
            raise InputError(f"sentence {number} is {found!r}, but in the gold file it is {expected!r}", file.path)
        yield sentence, y, y_hat


def _best_taggings(file: TextFile) -> Iterator[tuple[int, str]]:
    """The numbered lines, without the comments that give figures and the taggings ranked second or lower."""
    is_best = True
    for number, line in file.lines():
        comment = _FIGURES.fullmatch(line)
        if comment and (comment["rank"] or comment["probability"]):
            is_best = comment["rank"] in (None, "1")
        elif is_best:
            yield number, line
