"""The features of the place between two words, where a phrase may start, end or be split."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

import svmstruct_words
from svmstruct.blocks import Array
from svmstruct_pcfg import Sentence

# Offset 0 is the word after the boundary, and −1 the one before it. column2 is the tag.
TEMPLATES = [
    "bias",
    "lower[-2]",
    "lower[-1]",
    "lower[0]",
    "lower[1]",
    "suffix3[-1]",
    "suffix3[0]",
    "pattern[-1] pattern[0]",
    "column2[-2]",
    "column2[-1]",
    "column2[0]",
    "column2[1]",
    "column2[-2] column2[-1]",
    "column2[-1] column2[0]",
    "column2[0] column2[1]",
    "column2[-3] column2[-2] column2[-1]",
    "column2[-2] column2[-1] column2[0]",
    "column2[-1] column2[0] column2[1]",
    "column2[0] column2[1] column2[2]",
    "lower[-1] column2[0]",
    "column2[-1] lower[0]",
    "lower[0] column2[1]",
    "column2[-2] lower[-1]",
    "lower[-1] lower[0]",
    "lower[-2] lower[-1]",
    "lower[0] lower[1]",
]
_END = "‹end›"


def boundaries_of(sentences: Sequence[Sentence], vectors: Sequence[Array | None]) -> list[svmstruct_words.Sentence]:
    """Each sentence with a token for each boundary. Its `extra` has the vectors of the words on both sides."""
    found = []
    for sentence, own in zip(sentences, vectors, strict=True):
        extra = None if own is None else np.hstack([np.pad(own, ((1, 0), (0, 0))), np.pad(own, ((0, 1), (0, 0)))])
        words, tags = [*sentence.words, _END], [*(sentence.tags or ()), _END]
        found.append(svmstruct_words.Sentence(words, [tags], extra, cut_by="default"))
    return found
