"""What a reader is told: the user's choices, and what a model knows of its training data."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from svmstruct import InputError
from svmstruct_words.columns import Columns
from svmstruct_words.cutting import Cutting
from svmstruct_words.sentences import Sentence
from svmstruct_words.spans import SpanScheme

Example = tuple[Sentence, tuple[Any, ...] | None]


class Choices(NamedTuple):
    """The keywords of `read_tagged`. None leaves a choice to the reader.

    `assume` is told the roles that training settles on, and they come back as choices in prediction. `as_written` is
    for a run or a model from before files were checked, and takes them as that did.
    """

    format: str | None = None
    word_column: Any = None
    tag_column: Any = None
    feature_columns: Any = None
    text_field: str | None = None
    tokens_field: str | None = None
    label_field: str | None = None
    offsets: str | None = None
    trained_offsets: str | None = None
    tag_names: Sequence[str] | None = None
    tokenizer: Any = None
    scheme: SpanScheme | None = None
    keep_constant_columns: bool = False
    keep_unlabelled: bool = False
    as_written: bool = False
    assume: Callable[..., object] = dict


class Trained(Protocol):
    """What a reader needs to know of the training data. A `Featuriser` has it."""

    layout: Columns
    cutting: Cutting

    def has_seen(self, input_number: int, text: str) -> bool: ...


class Known(NamedTuple):
    """The model that a file is read for. `is_tag` says whether a text is one of its tags."""

    trained: Trained
    is_tag: Callable[[str], bool]


def column_list(value: Any) -> str:
    """A column, or a list of them, as it is written on the command line."""
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def listed(given: Any) -> list[str]:
    return [] if given == "none" else [name.strip() for name in re.split("[,+]", column_list(given))]


def named_columns(given: Any, titles: Sequence[str]) -> tuple[int, ...] | None:
    """The places from 0 of the columns that the user named, or None if they named none."""
    return None if given is None else tuple(_place(name, titles) for name in listed(given))


def _place(name: str, titles: Sequence[str]) -> int:
    """Users count from 1, or from the end with negative numbers."""
    if re.fullmatch(r"-?[1-9]\d{0,5}", name) and abs(int(name)) <= len(titles):
        return int(name) - 1 if int(name) > 0 else len(titles) + int(name)
    for place, title in enumerate(titles):
        if title.upper() == name.upper():
            return place
    known = f"1 to {len(titles)}" if titles[0] == "1" else ", ".join(titles)
    raise InputError(f"there is no column {name}; the columns are {known}")
