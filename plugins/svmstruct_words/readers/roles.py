"""Telling the columns of a training file apart by their content."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from svmstruct import InputError, UsageError
from svmstruct_words.columns import Columns
from svmstruct_words.readers.cells import TAG_NAMES, WORD_NAMES, Row
from svmstruct_words.readers.choices import Choices, named_columns
from svmstruct_words.spans import PLACEHOLDERS, span_types

NUMBER, ID, CONSTANT, LEAK = "token number", "sentence id", "constant", "gives the tags away"
_TOKEN_NUMBER = re.compile(r"(\d+-)?(\d{1,9})")
# A column with more values than this holds words rather than tags.
_MANY_VALUES = 1000
# Fewer rows than this for each value could settle the tags by chance.
_ROWS_PER_VALUE = 20


class Column:
    def __init__(self, place: int, title: str, cells: Sequence[str]) -> None:
        self.place, self.title, self.cells = place, title, cells
        self.counts = Counter(cells)
        self.types = span_types(self.counts)

    def counts_tokens(self) -> bool:
        """Each number follows the one before, or starts again."""
        if len(self.counts) < 2 or not all(map(_TOKEN_NUMBER.fullmatch, self.counts)):
            return False
        numbers = [int(cell.rpartition("-")[2]) for cell in self.cells]
        pairs = list(itertools.pairwise(numbers))
        rises = sum(number == before + 1 for before, number in pairs)
        restarts = sum(number == numbers[0] for _, number in pairs)
        return numbers[0] <= 1 and rises >= restarts and rises + restarts >= 0.98 * len(pairs)

    def names_sentences(self) -> bool:
        """Its values have digits and come in runs, each once or counting up. Empty cells go on with a run."""
        runs = [value for value, _ in itertools.groupby(filter(None, self.cells))]
        if 2 * len(runs) > len(self.cells) or not all(re.search(r"\d", value) for value in self.counts if value):
            return False
        counts_up = len(runs) > _ROWS_PER_VALUE and Column(0, "", runs).counts_tokens()
        return len(set(runs)) == len(runs) or counts_up or "sent" in self.title.lower()

    def is_mostly_empty(self) -> bool:
        return self.types is None and self.counts.most_common(1)[0][0] in ("", "-", "_")

    def has_codes(self) -> bool:
        return sum(count for cell, count in self.counts.items() if cell == cell.upper()) >= 0.9 * len(self.cells)

    def is_less_wordlike_than(self, other: Column) -> bool:
        """Having fewer values is not enough: letters, say, have fewer than the sounds that they are tagged with."""
        if self.types is not None:
            return other.types is None and (self.types != {""} or len(other.counts) > len(self.counts))
        own, others = len(self.counts), len(other.counts)
        if others > _MANY_VALUES > 5 * own:
            return True
        return 2 * own <= others and 5 * others >= len(self.cells) and self.has_codes() and not other.has_codes()

    def has_same_kind_as(self, other: Column) -> bool:
        if self.types is not None and other.types is not None:
            return 2 * len(self.types & other.types) >= min(len(self.types), len(other.types))
        shared = len(self.counts.keys() & other.counts.keys())
        is_closed = len(self.counts) * _ROWS_PER_VALUE <= len(self.cells)
        return is_closed and shared >= 3 and shared > 0.75 * len(self.counts.keys() | other.counts.keys())

    def settles(self, tags: Column) -> bool:
        """Each of its few values goes with a single tag."""
        if len(self.cells) < _ROWS_PER_VALUE * max(len(self.counts), 10):
            return False
        return len(set(zip(self.cells, tags.cells, strict=True))) == len(self.counts)

    def is_filled_on_entities(self, tags: Column) -> bool:
        empty = self.counts.most_common(1)[0][0]
        if empty not in PLACEHOLDERS:
            return False
        cases = Counter(
            (cell != empty, tag not in PLACEHOLDERS) for cell, tag in zip(self.cells, tags.cells, strict=True)
        )
        return cases[True, True] >= 3 and 20 * (cases[True, False] + cases[False, True]) <= cases[True, True]


class Roles(NamedTuple):
    """`unused` says, for each column that was left out by its content, what it is."""

    layout: Columns
    unused: dict[int, str]

    def __str__(self) -> str:
        layout = self.layout
        roles = dict.fromkeys(range(layout.width), "not used") | self.unused
        roles |= dict.fromkeys(layout.inputs, "input") | {layout.inputs[0]: "word"} | dict.fromkeys(layout.tags, "tag")
        listed = ", ".join(f"{layout.titles[place]} ({role})" for place, role in roles.items())
        return f"a header, and the columns {listed}" if layout.names else f"the columns {listed}"


def find_roles(shape: Columns, rows: Sequence[Row], choices: Choices, has_blank_lines: bool) -> Roles:
    """`shape` has the file's width, names and separator, and `rows` have that width."""
    columns = [Column(place, shape.titles[place], cells) for place, cells in enumerate(zip(*rows, strict=True))]
    word = named_columns(choices.word_column, shape.titles)
    tags = named_columns(choices.tag_column, shape.titles)
    features = named_columns(choices.feature_columns, shape.titles)
    if (word is not None and len(word) != 1) or tags == () or set(tags or ()) & {*(word or ()), *(features or ())}:
        raise UsageError("name one word column and a tag column, and do not use the tag as an input")

    unused = _bookkeeping(columns, taken={*(word or ()), *(tags or ())})
    free = [column for column in columns if column.place not in {*unused, *(tags or ()), *(word or ())}]
    if word is None:
        word = (_word_column([one for one in free if one.place not in (features or ())] or free).place,)
    free = [column for column in free if column.place != word[0]]
    if tags is None:
        candidates = [column for column in free if column.place not in (features or ())]
        if not candidates:
            raise UsageError("name one word column and a tag column, and do not use the tag as an input")
        tags = (_tag_column(candidates, wants_spans=choices.scheme is not None).place,)
    free = [column for column in free if column.place not in tags]
    if features is None:
        unused |= {one.place: LEAK for one in free if _gives_away(one, columns[tags[0]], columns[word[0]])}
        kept = [place for place, role in unused.items() if role == CONSTANT and choices.keep_constant_columns]
        features = tuple(sorted(kept + [column.place for column in free if column.place not in unused]))

    layout = shape._replace(inputs=word + features, tags=tags)
    if not has_blank_lines:
        ids = tuple(place for place, role in unused.items() if role == ID)
        counters = [place for place, role in unused.items() if role == NUMBER and _starts_again(columns[place])]
        layout = layout._replace(ids=ids, counter=next(iter(counters), None))
    return Roles(layout, unused)


def _starts_again(column: Column) -> bool:
    return len(column.counts) < len(column.cells) or "-" in column.cells[0]


def _bookkeeping(columns: Sequence[Column], taken: set[int]) -> dict[int, str]:
    """The columns that say nothing of a token. Enough others are always left for the word and the tag."""
    found = {}
    for column in columns:
        if column.place in taken:
            continue
        if column.counts_tokens():
            found[column.place] = NUMBER
        elif len(column.counts) == 1:
            found[column.place] = CONSTANT
        elif column.names_sentences():
            found[column.place] = ID
    while len(columns) - len(found) < 2:
        found.popitem()
    return found


def _word_column(free: Sequence[Column]) -> Column:
    """The first that could be, unless a header says."""
    for name in WORD_NAMES:
        for column in free:
            if column.title.lower() == name:
                return column
    if not free:
        raise UsageError("name one word column and a tag column, and do not use the tag as an input")
    untitled = [column for column in free if column.title.lower() not in TAG_NAMES] or free
    richest = max(untitled, key=lambda column: len(column.counts))
    return next(column for column in untitled if not column.is_less_wordlike_than(richest))


def _tag_column(free: Sequence[Column], wants_spans: bool) -> Column:
    """The last that could be, unless a header says."""
    with_spans = [column for column in free if column.types is not None]
    titled = [column for column in free if column.title.lower() in TAG_NAMES]
    if wants_spans and with_spans:
        candidates = [column for column in titled if column in with_spans] or with_spans
    else:
        candidates = titled or [column for column in free if not (with_spans and column.is_mostly_empty())]
    chosen = candidates[-1]
    for other in free:
        if other is not chosen and other.has_same_kind_as(chosen):
            first, second = sorted([other, chosen], key=lambda column: column.place)
            raise InputError(
                f"columns {first.title} and {second.title} hold the same kind of tags, as nested layers do; "
                "name the one to learn with --tag-column"
            )
    return chosen


def _gives_away(column: Column, tags: Column, words: Column) -> bool:
    if column.has_same_kind_as(tags) or column.is_filled_on_entities(tags):
        return True
    # Where the words settle the tags as well, the data is too repetitive to tell.
    return column.settles(tags) and not words.settles(tags)
