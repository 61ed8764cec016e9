"""Reading predictions back beside their gold file, for `evaluate`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from svmstruct import InputError
from svmstruct.blocks import TextFile, line_up
from svmstruct_words.columns import Columns
from svmstruct_words.readers import cells, conll, conllu, records, slashes
from svmstruct_words.readers.choices import Choices, Example
from svmstruct_words.readers.files import FilePath, read_tagged
from svmstruct_words.readers.token_lines import read_sentences

# The comment that `classify` puts above a tagging with --k-best, --probabilities or both.
_FIGURES = re.compile(r"#( rank = (?P<rank>\d+) score = \S+)?(?P<probability> probability = \S+)?\s*")


def read_predicted(gold: FilePath, predicted: FilePath | TextFile, **choices: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Each sentence of `gold` with its tags and the predicted ones. The keywords are those of `read_tagged`.

    The predicted tag is in the last column before any probability, or in the gold tag's own place where the format has
    one. Of ranked taggings, the best counts.
    """
    file = predicted if isinstance(predicted, TextFile) else TextFile(predicted)
    if choices.get("feature_columns") is None:
        choices["feature_columns"] = "none"
    examples = list(read_tagged(gold, **choices))
    if not examples:
        raise InputError("there are no examples", os.fspath(gold))
    choices.pop("format", None)
    guesses = _guesses(file, examples, Choices(**choices))
    for number, (example, guess) in enumerate(line_up(examples, guesses, file.path, "sentence"), 1):
        sentence, y = example
        other, y_hat = guess
        has_words = other.layout is None or other.layout.width > 1
        if len(sentence) != len(other) or (has_words and list(sentence.words) != list(other.words)):
            found, expected = " ".join(other.words)[:60], " ".join(sentence.words)[:60]
            raise InputError(f"sentence {number} is {found!r}, but in the gold file it is {expected!r}", file.path)
        yield sentence, y, y_hat


def _guesses(file: TextFile, examples: Sequence[Example], choices: Choices) -> Iterator[Example]:
    layout = examples[0][0].layout or Columns.inputs_then_tag(1)
    comments = filter(None, map(_FIGURES.fullmatch, file.head(conll.SAMPLE_LINES)))
    has_probabilities = any(comment["probability"] for comment in comments)
    if records.is_own(file, None):
        return records.for_training(file, choices)
    if slashes.is_own(file, None):
        return slashes.read(_best_taggings(file), file.path, has_probabilities)
    if not layout.conllu or not conllu.is_own(file, None):
        layout = _predicted_columns(file, layout, has_probabilities)
    known = {tag for _, tags in examples for tag in tags or ()}
    return read_sentences(_best_taggings(file), file.path, layout, known.__contains__, keep_lines=False)


def _predicted_columns(file: TextFile, gold: Columns, has_probabilities: bool) -> Columns:
    """The gold file's columns with more added, or else the word first."""
    lines = file.head(conll.SAMPLE_LINES)
    shape, _ = conll.shape_of(lines, cells.csv_separator(lines, file.suffix) if gold.separator else "")
    tag_column = shape.width - 2 if has_probabilities and shape.width > 1 else shape.width - 1
    if gold.conllu or tag_column + 1 < gold.width:
        return shape._replace(inputs=(0,), tags=(tag_column,))
    if tag_column + 1 == gold.width:  # the tags were added to an unlabelled file, or replace the gold ones
        word = gold.inputs[0]
        return shape._replace(
            inputs=(word,),
            tags=gold.tags[:1] if word == tag_column else (tag_column,),
            ids=gold.ids,
            counter=gold.counter,
        )
    return shape._replace(inputs=gold.inputs[:1], tags=(tag_column,), ids=gold.ids, counter=gold.counter)


def _best_taggings(file: TextFile) -> Iterator[tuple[int, str]]:
    """The numbered lines, without the comments that give figures and the taggings ranked second or lower."""
    is_best = True
    for number, line in file.lines():
        comment = _FIGURES.fullmatch(line)
        if comment and (comment["rank"] or comment["probability"]):
            is_best = comment["rank"] in (None, "1")
        elif is_best:
            yield number, line
