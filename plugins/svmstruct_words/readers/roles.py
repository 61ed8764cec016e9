"""The roles of columns: training tells them apart by their content, and prediction finds them again."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from svmstruct import InputError, UsageError
from svmstruct_words.columns import Columns, lacking_columns
from svmstruct_words.readers.cells import TAG_NAMES, WORD_NAMES, Table
from svmstruct_words.readers.choices import Choices, Known, named_columns
from svmstruct_words.spans import PLACEHOLDERS, span_types

NUMBER, ID, CONSTANT, LEAK = "token number", "sentence id", "constant", "gives the tags away"
_TOKEN_NUMBER = re.compile(r"(\d+-)?(\d{1,9})")
_SENTENCE_TITLE = re.compile(r"sent(ence)?[ _.-]*(#|id|idx|index|no|nr|num|number)?", re.IGNORECASE)
_NAME_THEM = "name one word column and a tag column, and do not use the tag as an input"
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
        if _SENTENCE_TITLE.fullmatch(self.title.strip()):
            return True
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


def _columns(table: Table) -> list[Column]:
    titles = table.shape.titles
    return [Column(place, titles[place], cells) for place, cells in enumerate(zip(*table.rows, strict=True))]


def find_roles(table: Table, choices: Choices) -> tuple[Columns, dict[int, str]]:
    """The layout of a training file, and what each column is that was left out by its content."""
    columns, titles = _columns(table), table.shape.titles
    word = named_columns(choices.word_column, titles)
    tags = named_columns(choices.tag_column or (choices.label_field if table.shape.names else None), titles)
    features = named_columns(choices.feature_columns, titles)
    if (word is not None and len(word) != 1) or tags == () or set(tags or ()) & {*(word or ()), *(features or ())}:
        raise UsageError(_NAME_THEM)

    unused = _bookkeeping(columns, taken={*(word or ()), *(tags or ())}, needed=2)
    free = [column for column in columns if column.place not in {*unused, *(tags or ()), *(word or ())}]
    unnamed = [column for column in free if column.place not in (features or ())]
    word = word or (_word_column(unnamed or free).place,)
    tags = tags or (_tag_column([one for one in unnamed if one.place != word[0]], choices.scheme is not None).place,)
    free = [column for column in free if column.place not in word + tags]
    if features is None:
        unused |= {one.place: LEAK for one in free if _gives_away(one, columns[tags[0]], columns[word[0]])}
        kept = [place for place, role in unused.items() if role == CONSTANT and choices.keep_constant_columns]
        features = tuple(sorted(kept + [column.place for column in free if column.place not in unused]))
    return _with_marks(table.shape._replace(inputs=word + features, tags=tags), columns, unused, table), unused


def stored_roles(table: Table, known: Known) -> Columns:
    """The layout of a file to predict on: where it has the model's inputs, and any tags."""
    trained, columns = known.trained.layout, _columns(table)
    tagged = [one.place for one in columns if 2 * sum(map(known.is_tag, one.cells)) > len(one.cells)]
    layout = _as_trained(table.shape, trained)
    last = table.shape.width - 1
    if layout is not None and not layout.tags and last in tagged and last > 0:
        # A file of words and tags has the same width as one of words and a feature column.
        if last not in layout.inputs:
            layout = layout._replace(tags=(last,))
        elif 2 * sum(known.trained.has_seen(layout.inputs.index(last), row[last]) for row in table.rows) < len(
            table.rows
        ):
            layout = None
    if layout is None or (layout.inputs[0] in tagged and not set(tagged) & set(layout.tags)):
        # Further inputs could not be told from each other.
        if len(trained.inputs) > 1 or len(columns) <= len(tagged[-1:]):
            raise lacking_columns(trained, f"{last + 1}{' with the tag' if tagged else ''}")
        tags = tuple(tagged[-1:])
        taken = {*tags, *_bookkeeping(columns, set(tags), needed=1 + len(tags))}
        word = _word_column([column for column in columns if column.place not in taken])
        layout = table.shape._replace(inputs=(word.place,), tags=tags)
    unused = _bookkeeping(columns, {*layout.inputs, *layout.tags}, needed=0) | dict.fromkeys(layout.ids, ID)
    return _with_marks(layout, columns, unused, table) if columns else layout


def _as_trained(shape: Columns, trained: Columns) -> Columns | None:
    """By their names, or else by their number: all columns of training or just its inputs, with or without the tags."""
    ours, theirs = ([name.lower() for name in one.names] for one in (shape, trained))
    places = {column: ours.index(name) for column, name in enumerate(theirs) if name in ours}
    lost_its_tags = not places.keys() >= set(trained.tags) and shape.width == trained.width
    if not places.keys() >= set(trained.inputs) or lost_its_tags:
        whole = [range(trained.width), [column for column in range(trained.width) if column not in trained.tags]]
        orders = [*([] if trained.conllu else whole), trained.inputs + trained.tags[:1], trained.inputs]
        order = next((order for order in orders if len(order) == shape.width), None)
        if order is None:
            return None
        places = {column: place for place, column in enumerate(order)}
    roles = (trained.inputs, trained.tags, trained.ids)
    inputs, tags, ids = (tuple(places[column] for column in role if column in places) for role in roles)
    return shape._replace(inputs=inputs, tags=tags, ids=ids)


def _with_marks(layout: Columns, columns: Sequence[Column], unused: dict[int, str], table: Table) -> Columns:
    """With the columns that show where sentences begin, unless blank lines do."""

    def is_needed(starts: Sequence[int]) -> bool:
        gaps_say_nothing = len(table.after_gap) in (0, len(table.rows) - 1)
        return gaps_say_nothing or 2 * len(table.after_gap.intersection(starts)) < len(starts)

    ids, counters = [], []
    for column in columns:
        filled = [(row, cell) for row, cell in enumerate(column.cells) if cell]
        steps = [(row, before, cell) for (_, before), (row, cell) in itertools.pairwise(filled)]
        if unused.get(column.place) == ID and is_needed([row for row, before, cell in steps if cell != before]):
            ids.append(column.place)
        elif unused.get(column.place) == NUMBER:
            starts = [row for row, before, cell in steps if starts_again(before, cell)]
            counters += [column.place] if is_needed(starts) and (starts or not table.after_gap) else []
    return layout._replace(
        ids=tuple(ids), counter=max(counters, key=lambda one: -len(columns[one].counts), default=None)
    )


def starts_again(before: str, cell: str) -> bool:
    """Of two token numbers, such as 7 or 3-7."""
    first, second = (one.rpartition("-")[2] for one in (before, cell))
    return first.isdecimal() and second.isdecimal() and int(second) <= int(first)


def _bookkeeping(columns: Sequence[Column], taken: set[int], needed: int) -> dict[int, str]:
    """The columns that say nothing of a token. At least `needed` others are left, for the word and the tag."""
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
    while len(columns) - len(found) < needed:
        found.popitem()
    return found


def _word_column(free: Sequence[Column]) -> Column:
    """The first that could be, unless a header says."""
    for name in WORD_NAMES:
        for column in free:
            if column.title.lower() == name:
                return column
    if not free:
        raise UsageError(_NAME_THEM)
    untitled = [column for column in free if column.title.lower() not in TAG_NAMES] or free
    richest = max(untitled, key=lambda column: len(column.counts))
    return next(column for column in untitled if not column.is_less_wordlike_than(richest))


def _tag_column(free: Sequence[Column], wants_spans: bool) -> Column:
    """The last that could be, unless a header says."""
    if all(_SENTENCE_TITLE.fullmatch(column.title) for column in free):
        raise UsageError(_NAME_THEM)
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
