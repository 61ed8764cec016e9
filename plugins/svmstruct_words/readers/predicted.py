"""Reading predictions back beside their gold file, for `evaluate`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from svmstruct import InputError
from svmstruct.blocks import TextFile, blaming, line_up
from svmstruct_words.columns import Columns
from svmstruct_words.readers import checks, conllu, records, slashes
from svmstruct_words.readers.choices import Choices, Example
from svmstruct_words.readers.files import FilePath, opened, read_tagged, text_file
from svmstruct_words.readers.token_files import Line, TokenFile
from svmstruct_words.readers.token_lines import read_sentences

# The comment that `classify` puts above a tagging with --k-best, --probabilities or both.
_FIGURES = re.compile(r"#( rank = (?P<rank>\d+) score = \S+)?(?P<probability> probability = \S+)?\s*")


def read_predicted(gold: FilePath, predicted: FilePath | TextFile, **choices: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Each labelled sentence of `gold` with its tags and the predicted ones. The keywords are those of `read_tagged`.

    The predicted tag is in the last column before any probability, or in the gold tag's own place where the format has
    one. Of ranked taggings, the best counts.
    """
    file, roles = text_file(predicted), dict[str, Any]()
    choices |= {"feature_columns": choices.get("feature_columns") or "none", "keep_unlabelled": True}
    examples = list(read_tagged(gold, **choices | {"assume": roles.update}))
    if not examples:
        raise InputError("there are no examples", os.fspath(gold))
    ours = Choices(**choices)._replace(format=None, trained_offsets=roles.get("offsets"), assume=dict)
    tags = {tag for _, y in examples for tag in y or ()}
    names = {str(number): name for number, name in enumerate(roles.get("tag_names", ()))}
    with blaming(file.path):
        guesses = list(checks.checked(_guesses(file, examples, tags, ours), ours, tags.__contains__))
    guessed = {tag for _, y in guesses for tag in y or ()}
    if len(guesses) < len(examples):  # the predictions may be for the labelled ones alone
        labelled = [example for example in examples if example[1]]
        examples = labelled if len(labelled) == len(guesses) else examples
    for number, ((sentence, y), (other, y_hat)) in enumerate(line_up(examples, guesses, file.path, "sentence"), 1):
        if not y or checks.is_withheld(y, guessed.__contains__):
            continue
        has_words = other.layout is None or other.layout.width > 1
        if len(sentence) != len(other) or (has_words and list(sentence.words) != list(other.words)):
            found, expected = " ".join(other.words)[:60], " ".join(sentence.words)[:60]
            raise InputError(f"sentence {number} is {found!r}, but in the gold file it is {expected!r}", file.path)
        if y_hat is None:
            raise InputError(f"sentence {number} has no prediction", file.path)
        yield sentence, y, tuple(names.get(tag, tag) for tag in y_hat) if names else y_hat


def _guesses(file: TextFile, examples: Sequence[Example], tags: set[Any], choices: Choices) -> Iterator[Example]:
    layout = examples[0][0].layout or Columns.inputs_then_tag(1)
    reader, source = opened(file, choices, None, checks_format=False)
    if reader is records:
        return records.for_training(source, choices)
    head = source.head if isinstance(source, TokenFile) else file.head()
    has_probabilities = any(comment["probability"] for comment in filter(None, map(_FIGURES.fullmatch, head)))
    if reader is slashes:
        return slashes.read(_best_taggings(file.lines()), file.path, has_probabilities)
    if not layout.conllu or reader is not conllu:
        shape = (source if layout.separator or layout.names else source._replace(separator="")).table().shape
        layout = _predicted_columns(shape, layout, has_probabilities or shape.names[-1:] == ("probability",))
    return read_sentences(_best_taggings(source.lines), file.path, layout, tags.__contains__, keep_lines=False)


def _predicted_columns(shape: Columns, gold: Columns, has_probabilities: bool) -> Columns:
    """The gold file's columns with more added, or else the word first."""
    tag_column = shape.width - 2 if has_probabilities and shape.width > 1 else shape.width - 1
    if gold.conllu or tag_column + 1 < gold.width:
        return shape._replace(inputs=(0,), tags=(tag_column,))
    # The tags may have been added to an unlabelled file, or may replace the gold ones.
    tags = gold.tags[:1] if gold.inputs[0] == tag_column else (tag_column,)
    return shape._replace(inputs=gold.inputs[:1], tags=tags, ids=gold.ids, counter=gold.counter)


def _best_taggings(lines: Iterable[Line]) -> Iterator[Line]:
    """Without the comments that give figures, and the taggings ranked second or lower."""
    is_best = True
    for number, line in lines:
        comment = _FIGURES.fullmatch(line)
        if comment and (comment["rank"] or comment["probability"]):
            is_best = comment["rank"] in (None, "1")
        elif is_best:
            yield number, line
