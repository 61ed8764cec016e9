"""The columns of a token: a reader finds them in a file, and a featuriser remembers those of training."""

from __future__ import annotations

import re
from typing import NamedTuple

from svmstruct import InputError

CONLLU = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
TAG_JOINER = " "


class Columns(NamedTuple):
    """Which of a file's `width` columns, from 0, are the inputs (the word first) and which make up the tag."""

    conllu: bool
    width: int
    inputs: tuple[int, ...]
    tags: tuple[int, ...]

    @classmethod
    def inputs_then_tag(cls, inputs: int) -> Columns:
        return cls(conllu=False, width=inputs + 1, inputs=tuple(range(inputs)), tags=(inputs,))


def fields_of(line: str) -> list[str]:
    """Cells are separated by tabs if the line has one between them, and then may hold spaces; else by spaces."""
    line = line.strip(" \t")
    if "\t" in line:
        return [cell.strip(" ") for cell in re.split(r"\t[\t ]*", line)]
    return re.split(" +", line)


def lacking_columns(trained: Columns, found: object) -> InputError:
    further = [CONLLU[column] if trained.conllu else str(column + 1) for column in trained.inputs[1:]]
    if not further:
        needs = "only the word"
    elif len(further) == 1:
        needs = f"the word and column {further[0]}"
    else:
        needs = f"the word and columns {', '.join(further)}"
    return InputError(
        f"the model needs {needs} of its training file, which had {trained.width} columns with the tag; "
        f"this input has {found}"
    )


def require_words_only(trained: Columns) -> None:
    if len(trained.inputs) > 1:
        raise InputError(f"{lacking_columns(trained, 'only words')}. For plain text, train with --feature-columns none")
