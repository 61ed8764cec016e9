"""Choosing the reader of a file."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any

from svmstruct import InputError, UsageError
from svmstruct.blocks import TextFile, wrong_format_hint
from svmstruct_words.readers import conll, conllu, plain_text, records, slashes
from svmstruct_words.readers.choices import Choices, Example, Known, Trained

FilePath = str | os.PathLike[str]
# Each has `is_own`, `for_training` and `for_model`. The first that takes a file for its own reads it.
FORMATS = {"jsonl": records, "conllu": conllu, "slashes": slashes, "columns": conll, "text": plain_text}


def _reader(file: TextFile, format: str | None, known: Known | None) -> ModuleType:
    """Also refuses, by name, a file that is plainly for another plugin."""
    if format is not None:
        if format not in FORMATS:
            raise UsageError(f"the format is one of {', '.join(FORMATS)}, not {format!r}")
        return FORMATS[format]
    reader = next(reader for reader in FORMATS.values() if reader.is_own(file, known))
    ours = ["columns", "conllu"]
    if reader is not conll or conll.is_table_of_tokens(file, known):
        ours.append("table")
    if reader in (conll, plain_text) and (hint := wrong_format_hint(file.head(), *ours)):
        first = next(number for number, line in file.lines() if line.strip())
        raise file.error(f"expected a token on each line{hint}", first)
    return reader


def read_tagged(path: FilePath | TextFile, *, format: str | None = None, **choices: Any) -> Iterator[Example]:
    """The sentences of a training file, each with its tags. The further keywords are those of `Choices`."""
    file = path if isinstance(path, TextFile) else TextFile(path)
    reader = _reader(file, format, None)
    hint = wrong_format_hint(file.head(), "columns", "conllu") if reader is conll else ""
    try:
        yield from reader.for_training(file, Choices(**choices))
    except InputError as error:
        raise file.error(error.cause + hint, error.line) from None


def read_for_model(
    path: FilePath,
    featuriser: Trained,
    known_tags: Iterable[object] = (),
    *,
    format: str | None = None,
    keep_blank_tags: bool = False,
    **choices: Any,
) -> Iterator[Example]:
    """The sentences of a file to predict on, with the inputs of training. The tags are None where it has none.

    `known_tags` help to tell a column of tags from one of inputs. Tags that are all _ count as none, unless
    `keep_blank_tags` is set.
    """
    known = Known(featuriser, set(map(str, known_tags)).__contains__)
    file = TextFile(path)
    for sentence, tags in _reader(file, format, known).for_model(file, known, Choices(**choices)):
        if tags and not keep_blank_tags and _are_blank(tags, known.is_tag):
            yield sentence, None
        else:
            yield sentence, tags


def _are_blank(tags: tuple[Any, ...], is_tag: Callable[[str], bool]) -> bool:
    return not is_tag(str(tags[0])) and not "".join(map(str, tags)).strip("_ ")
