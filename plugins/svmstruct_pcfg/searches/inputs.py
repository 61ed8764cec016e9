"""What a search is given: a grammar's tables, a sentence's scores and, in training, its gold tree."""

import functools
from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel

NONE = -1  # in place of a rule, a node, an edge or a position

# A tree is an array of parts: its nodes in preorder, each with the rule that expands it. A tag's rule is NONE.
PART = np.dtype([("symbol", np.int32), ("start", np.int32), ("end", np.int32), ("rule", np.int32)])

SUCCESSOR = np.dtype([("symbol", np.int32), ("state", np.int32)])
COMPLETION = np.dtype([("parent", np.int32), ("rule", np.int32)])
UNARY_CHAIN = np.dtype([("number", np.int32), ("top", np.int32)])
STEP = np.dtype([("symbol", np.int32), ("rule", np.int32)])


class Grouped(NamedTuple):
    """Key k has `rows[starts[k]:starts[k + 1]]`."""

    starts: Array
    rows: Array


class GrammarTables(NamedTuple):
    """A binarised grammar. Its symbols are the tags, then the phrase labels, then the roots; the last is the start.

    A state is a prefix of some right-hand side, and the states below `symbols` are the single symbols. Since rules
    share their prefixes and are weighted only on completion, each tree has exactly one derivation.
    """

    symbols: int
    tags: int
    phrases: int  # the symbols tags:phrases are the phrase labels
    longest_chain: int
    successors: Grouped  # by state: a SUCCESSOR for each symbol that can follow, with the longer state
    completions: Grouped  # by state: a COMPLETION for each rule whose whole right-hand side it is
    chains: Grouped  # by symbol: each UNARY_CHAIN that has it at the bottom
    steps: Grouped  # by chain: a STEP for each symbol from the top, with its unary rule, or NONE at the bottom
    begins_with: Array  # [tag, symbol]: whether the symbol can begin with the tag


class Scores(NamedTuple):
    """A tree's score is the sum over its rules, tags and labelled spans. −∞ forbids a choice."""

    rules: Array  # [rule]
    tags: Array  # [token, tag]
    spans: Array  # [span_row, phrase label]


class Gold(NamedTuple):
    """The tree against which edges count their correct and wrong brackets. Each error adds `reward` to the score."""

    parts: Array
    counts_tags: bool
    reward: float


@kernel
def no_gold() -> Gold:
    return Gold(np.empty(0, PART), False, 0.0)


@borrowing_kernel
def most_parts(grammar: GrammarTables, tokens: int) -> int:
    """Trees over n tokens have fewer than 2n different spans, each with one unary chain."""
    return 2 * tokens * grammar.longest_chain


@borrowing_kernel
def span_count(length: int) -> int:
    return length * (length + 1) // 2


@borrowing_kernel
def span_row(start: int, end: int) -> int:
    """Spans are numbered by their end, and then by their start."""
    return span_count(end - 1) + start


@functools.lru_cache(maxsize=64)
def all_spans(length: int) -> tuple[Array, Array]:
    """The starts and the ends of a sentence's spans, in the order of `span_row`. They must not be changed."""
    lasts, starts = np.tril_indices(length)
    return starts, lasts + 1
