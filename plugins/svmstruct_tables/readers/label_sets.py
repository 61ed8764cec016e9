"""The labels of records that may have any number of them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from svmstruct import InputError, Option, Options
from svmstruct.blocks import Example, TextFile, spelling_of
from svmstruct_tables.cells import column_named
from svmstruct_tables.records import JsonRecord, LabelledText, one_line

# How far to look for a label before the lines without one count as unlabelled.
_LOOK_AHEAD = 1000
_TRUTHS = dict.fromkeys(["1", "1.0", "true", "yes", "x"], True) | dict.fromkeys(["0", "0.0", "false", "no", ""], False)
_PYTHON_LIST = re.compile(r"""\[\s*(('[^']*'|"[^"]*"|\d+)\s*,?\s*)*\]""")


def _names(value: Any) -> tuple[str, ...]:
    return tuple(name.strip() for name in (value.split(",") if isinstance(value, str) else map(str, value)))


OPTIONS = [
    Option("label_separator", stage="both", metavar="TEXT", help="what parts a record's labels (default: , or ; or |)"),
    Option("label_columns", _names, stage="both", metavar="A,B,…", help="a table's columns of 0 and 1, one per label"),
]


def indicator_columns(header: Sequence[str], options: Options) -> dict[str, int]:
    """The places of the --label-columns, or none if the table has none of them."""
    places = {name: column_named(name, header) for name in options.get("label_columns") or ()}
    found = {name: place for name, place in places.items() if place is not None}
    if found and len(found) < len(places):
        raise InputError(f"the header lacks the label column {next(name for name in places if name not in found)!r}")
    return found


def indicated_labels(cells: Sequence[str], columns: dict[str, int]) -> tuple[str, ...]:
    for name, place in columns.items():
        if cells[place].lower() not in _TRUTHS:
            raise InputError(f"the label column {name!r} holds {cells[place]!r:.40}, and must hold 0 or 1")
    return tuple(name for name, place in columns.items() if _TRUTHS[cells[place].lower()])


def with_own_labels(records: Iterable[LabelledText], file: TextFile, training: bool) -> Iterator[Example]:
    for record in records:
        if isinstance(record, JsonRecord) and record.fields.get(record.label_field) is None and training:
            advice = f"--label-field can name another of {', '.join(record.fields):.200}"
            raise file.error(f"the record has no labels in the field {record.label_field!r}; {advice}", record.line)
        value = record.fields.get(record.label_field) if isinstance(record, JsonRecord) else None
        if isinstance(value, str):
            yield record, record.labels[0] if record.labels else ()
        else:
            yield record, record.labels if record.labels or value is not None else None


def as_sets(
    examples: Iterable[Example], options: Options, known: Sequence[str], training: bool, may_wait: bool
) -> Iterator[Example]:
    """A y comes as one text, as its labels, or as None. None is the empty set once the file has shown any label."""
    examples, spell = iter(examples), spelling_of(known)
    ahead = list(itertools.islice(examples, _LOOK_AHEAD)) if may_wait and not training else []
    is_labelled = training or any(y is not None for _, y in ahead)
    for x, y in itertools.chain(ahead, examples):
        is_labelled = is_labelled or y is not None
        labels = _split(y, options.get("label_separator")) if isinstance(y, str) else y or ()
        yield x, frozenset(spell(one_line(label)) for label in labels if label.strip()) if is_labelled else None


def _split(text: str, separator: str | None) -> list[str]:
    if separator:
        return text.split(separator)
    if _PYTHON_LIST.fullmatch(text):  # as pandas writes a column of lists
        return ["".join(groups) for groups in re.findall(r"""'([^']*)'|"([^"]*)"|(\d+)""", text)]
    return re.split("[,;|]", text)
