"""From records to examples. Training gives the fields their roles, and the model's options keep them."""

from __future__ import annotations

import itertools
import logging
import re
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct import Options
from svmstruct.blocks import Example
from svmstruct_records import (
    Container,
    Record,
    answer_in,
    as_text,
    bookkeeping_fields,
    decimal_mark,
    is_placeholder,
    kept_records,
    number_readings,
    usual_fields,
)
from svmstruct_tables.dates import date_order
from svmstruct_tables.readers.model_input import ModelInput
from svmstruct_tables.records import FromRecord, JsonRecord, Row, Source

log = logging.getLogger("svmstruct")

_SAMPLE = 200
_TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "x"], 1.0) | dict.fromkeys(["false", "f", "no", "n", ""], 0.0)


class Roles(NamedTuple):
    """The input is one `text`, or else the `columns`. The labels are in one field, or have a column each.

    A test file may have its right answers under a usual name, but predictions go into the field that was `learnt`.
    """

    text: str | None
    columns: Sequence[str]
    label: str
    label_columns: Sequence[str]
    learnt: str


def read_fields(container: Container, options: Options, model: ModelInput | None, sets: bool) -> Iterator[Example]:
    records: Iterator[Record] = iter(container)
    ahead = 1 if container.is_pipe else _SAMPLE
    sample = list(itertools.islice(records, None if model is None else ahead))
    if not sample:
        return
    roles = _new_roles(sample, options, sets) if model is None else _stored_roles(sample, options, model)
    records = itertools.chain(sample, records)
    if sets and _are_decisions(sample, roles):
        records = _merged_decisions(records, roles)
    cells = [as_text(record.value(name)) for record in sample[:_SAMPLE] for name in roles.columns]
    decimal = options.decimal or decimal_mark(cells) if container.kind == "table" else "."
    source = Source(container.separator, decimal, options.date_order or date_order(cells))
    # The fields in which tools reject a record may hold the classes instead.
    for record in records if roles.label in ("answer", "status") else kept_records(records):
        yield _input(record, roles, source), _answer(record, roles)


def _input(record: Record, roles: Roles, source: Source) -> FromRecord:
    x: FromRecord
    if roles.text is None:
        x = Row(itertools.chain.from_iterable(_cells(name, record.value(name)) for name in roles.columns))
        x.record, x.source = record, source
    elif record.container.is_json and not isinstance(record.value(roles.text), str):
        cause = f"the record has no text in the field {roles.text!r}; name one of {record.listing}"
        raise record.error(f"{cause} with --text-field, or give --format text to read whole lines as texts")
    else:
        x = JsonRecord(as_text(record.value(roles.text)))
        x.fields, x.line = record, record.line
    x.label_field = roles.learnt
    return x


def _cells(name: str, value: Any) -> list[tuple[str, str]]:
    """A list of numbers is so many columns, and any other list a text."""
    if not isinstance(value, list):
        return [(name, as_text(value))]
    if value and all(isinstance(one, int | float) for one in value):
        return [(f"{name}[{place}]", as_text(one)) for place, one in enumerate(value)]
    return [(name, " ".join(map(as_text, value)))]


def _answer(record: Record, roles: Roles) -> Any:
    if not roles.label_columns:
        is_empty_cell = record.container.kind in ("table", "xlsx") and record.has(roles.label)
        answer = answer_in(record, roles.label)
        return "" if answer is None and (is_empty_cell or record.value(roles.label) == "") else answer
    truths = {name: _truth(record.value(name)) for name in roles.label_columns}
    for name in (name for name, truth in truths.items() if truth is None):
        if is_placeholder(record.value(name)):
            return None
        raise record.error(f"the label column {name!r} holds {record.value(name)!r:.40}, and must hold 0 or 1")
    return truths


def _truth(value: Any) -> float | None:
    text = as_text(value).lower()
    truth = _TRUTHS[text] if text in _TRUTHS else number_readings(text).get(".")
    return truth if truth in (0, 1) else None


def _label_columns(record: Record, options: Options) -> list[str]:
    """Those of --label-columns, unless the record has none of them."""
    names = list(options.get("label_columns") or ())
    lacking = [name for name in names if not record.has(name)]
    if 0 < len(lacking) < len(names):
        raise record.container.error(f"the header lacks the label column {lacking[0]!r}")
    return [] if lacking else names


def _first_field(records: Iterable[Record], names: Sequence[str], kind: Any = object) -> str | None:
    """The first of these fields that any record has filled, or else that any has at all."""
    present = [name for wanted in names for name in {record.first_of([wanted]) for record in records} if name]
    values = {name: [one for record in records if isinstance(one := record.value(name), kind)] for name in present}
    filled = [name for name in present if any(value not in (None, "", [], {}) for value in values[name])]
    return next(iter([*filled, *filter(values.get, present)]), None)


def _new_roles(records: Sequence[Record], options: Options, sets: bool) -> Roles:
    first, sample, is_json = records[0], records[:_SAMPLE], records[0].container.is_json
    label_columns = _label_columns(first, options)
    if options.get("label_columns") and not label_columns:
        raise first.container.error(f"the header has none of the --label-columns, but {first.listing}")
    text = options.text_field or (_first_field(sample, usual_fields("text"), str) if is_json else None)
    if text is not None and not any(record.has(text) for record in sample):
        raise first.error(f"there is no field {text!r}; name one of {first.listing} with --text-field")
    fields = dict.fromkeys(name for record in sample for name in record if name)
    names = [name for name in fields if name not in bookkeeping_fields(first)]
    others = [name for name in names if name != text]
    may_be_columns = sets and not (label_columns or options.label_column or options.label_field)
    if may_be_columns:
        label = _first_field(sample, usual_fields("classes")) or next(reversed(others), "")
        label_columns = _indicator_columns(records, names, label)
        if not label_columns:
            _refuse_numbered_labels(sample, names, label)
    label = "" if label_columns else _label_field(sample, options, others)
    if label == text:
        raise first.error(f"the field {text!r} cannot be both the text and the label; give --label-field")
    if isinstance(first.get("data"), dict) and not label.startswith("data."):
        names = [f"data.{name}" for name in first["data"]]
    answers = {as_text(record.value(label)) for record in records}
    verdicts = {record["answer"] for record in records if isinstance(record.get("answer"), str | int)} - {"ignore"}
    if not sets and len(answers) == 1 and len(verdicts) > 1:
        log.info("each record accepts or rejects the one label %.40r, so its answer is the class", answers.pop())
        label = "answer"
    columns = [
        name for name in names if name not in (label, *label_columns) and not isinstance(first.value(name), dict)
    ]
    if text is None and not columns:
        raise first.container.error("a table needs a column besides the label")
    options.assume(text_field=text, **{"label_field" if is_json else "label_column": None if label_columns else label})
    if label_columns:
        options.assume(label_columns=tuple(label_columns))
    inputs = f"the text from {text!r}" if text else "the inputs from the other fields"
    log.info("taking the labels from %.200s, and %s", ", ".join(map(repr, label_columns or [label])), inputs)
    return Roles(text, [] if text else columns, label, label_columns, label)


def _label_field(sample: Sequence[Record], options: Options, names: Sequence[str]) -> str:
    first, wanted = sample[0], options.label_field or options.label_column
    if found := _first_field(sample, [wanted] if wanted else usual_fields("classes")):
        return found
    if wanted and wanted.isdecimal() and 1 <= int(wanted) <= len(first):
        return list(first)[int(wanted) - 1]
    candidates = [name for name in names if name not in usual_fields("id")]
    if not wanted and first.container.is_json and len(candidates) == 1:
        return candidates[0]
    if wanted or first.container.is_json or not names:
        flag = "--label-field" if first.container.is_json else "--label-column"
        lack = f"there is no field {wanted!r}" if wanted else "no field has a usual name for labels"
        raise first.container.error(f"{lack}; name one of {first.listing} with {flag}")
    distinct = {tuple(map(as_text, record.values())): record for record in sample}.values()
    columns = {name: [as_text(record[name]) for record in distinct] for name in names}
    fitting = [name for name, cells in columns.items() if 1 < len(set(cells)) < len(cells) and not _is_wordy(cells)]
    cells, has_header = columns[names[-1]], names[0] != "column 1"
    # Beside a text, the labels may be the only column that can be classes.
    if len(fitting) == 1 and (_is_wordy(cells) if has_header else any(map(_is_wordy, columns.values()))):
        return fitting[0]
    if not has_header:
        raise first.error("this row looks like data; add a header, or give --label-column NUMBER")
    _refuse_one_hot(columns, first)
    if (len(cells) >= 20 or _is_wordy(cells)) and len(set(cells)) > 0.7 * len(cells):
        cause = f"the last column, {names[-1]!r}, does not look like classes; name one with --label-column"
        raise first.container.error(cause)
    if len(set(cells)) < len(cells) and all(column.count(column[0]) == 1 for column in columns.values()):
        advice = "if it is the header, remove the title above it; if not, give --label-column"
        if not any(number_readings(column[0]) or _is_wordy(column) for column in columns.values()):
            log.warning("%s", first.error(f"taking this row for an example, though none of it recurs; {advice}"))
    return names[-1]


def _refuse_one_hot(columns: Mapping[str, Sequence[str]], first: Record) -> None:
    """The last columns may have one 1 in each row, and would then give each other away."""
    totals, names = np.zeros(len(columns[next(iter(columns))])), list[str]()
    for name in itertools.takewhile(lambda name: set(columns[name]) == {"0", "1"}, reversed(list(columns))):
        totals, names = totals + np.array(columns[name], float), [name, *names]
        if len(names) > 2 and len(totals) > 2 * len(names) and (totals == 1).all():
            cause = f"each row has one 1 among {', '.join(names):.200}; put the name of its class in one column"
            raise first.container.error(f"{cause}, or name the labels with --label-column")


def _is_wordy(cells: Sequence[str]) -> bool:
    return sum(len(cell.split()) for cell in cells) > 3 * len(cells)


def _is_mostly_binary(cells: Sequence[str]) -> bool:
    """So that a stray cell is reported, and does not change what the column is taken for."""
    return sum(_truth(cell) is None for cell in cells) <= len(cells) / 8


def _indicator_columns(records: Sequence[Record], names: Sequence[str], label: str) -> list[str]:
    """A column of 0 and 1 holds no set of labels, but one label of many."""
    cells = {name: [as_text(record.value(name)) for record in records[:_SAMPLE]] for name in names}
    binary = [name for name in names if any(cells[name]) and _is_mostly_binary(cells[name])]
    holds_sets = not _is_wordy(cells.get(label, [])) and re.search(r"[][,;|#{]", "".join(cells.get(label, [])))
    if len(binary) < 2 or (label not in binary and (holds_sets or label in usual_fields("classes"))):
        return []
    others = [cells[name] for name in names if name not in binary]
    if any(map(_is_wordy, others)) and all(len(set(column)) > len(column) / 2 for column in others):
        return binary  # the rest are texts and identifiers
    cause = f"these columns hold only 0 and 1; name those that are labels with --label-columns: {','.join(binary):.300}"
    raise records[0].container.error(cause)


def _refuse_numbered_labels(sample: Sequence[Record], names: Sequence[str], label: str) -> None:
    """Columns such as `tag1` and `tag2`, of which all but one would pass for inputs."""
    alike = [name for name in names if name.rstrip(string.digits) == label.rstrip(string.digits) != "column "]
    if len(alike) > 1 and not any(number_readings(as_text(record.value(alike[0]))) for record in sample):
        cause = f"the labels seem to be spread over {', '.join(alike):.200}; join them with commas in one column"
        raise sample[0].container.error(f"{cause}, or name the only one with --label-column")


def _stored_roles(sample: Sequence[Record], options: Options, model: ModelInput) -> Roles:
    first, is_json = sample[0], sample[0].container.is_json
    stored = [name for name in (options.label_field, options.label_column, model.label_column) if name]
    # Another field of a JSON record may well be another layer of labels, which is neither scored nor overwritten.
    is_settled = (is_json and options.label_field) or options.was_given("label_column")
    usual = [] if is_settled else [name for name in usual_fields("classes") if name not in model.columns]
    own = _first_field(sample, stored[:1]) or _first_field(sample, stored)
    label = own or _first_field(sample, usual) or next(iter(stored), "label")
    learnt = own or next(iter(stored), label)
    label_columns = _label_columns(first, options)
    bare = [name.partition("[")[0] if name.endswith("]") and not first.has(name) else name for name in model.columns]
    lacking = [name for name in dict.fromkeys(bare) if not any(record.has(name) for record in sample)]
    if model.columns and not lacking and not options.was_given("text_field"):
        return Roles(None, list(dict.fromkeys(bare)), label, label_columns, learnt)
    if not model.takes_text:
        cause = f"the model needs columns that the header lacks: {', '.join(map(repr, lacking)):.300}"
        raise first.container.error(cause, 1)
    names = [options.text_field, "text"] if options.text_field else usual_fields("text")
    others = [name for name in first if name and name not in (label, *label_columns)]
    text = _first_field(sample, names, str) or (others[0] if len(others) == 1 and not is_json else None)
    if text is None:
        raise first.error(f"there is no field {names[0]!r}; name the text, one of {first.listing}, with --text-field")
    return Roles(text, [], label, label_columns, learnt)


def _are_decisions(sample: Sequence[Record], roles: Roles) -> bool:
    """Whether each record accepts or rejects one label for a text that other records have too."""
    if roles.text is None or not all("answer" in one and isinstance(one.value(roles.label), str) for one in sample):
        return False
    return len({record.value(roles.text) for record in sample}) < len(sample)


def _merged_decisions(records: Iterable[Record], roles: Roles) -> Iterator[Record]:
    by_text: dict[Any, list[Record]] = {}
    for record in records:
        by_text.setdefault(record.value(roles.text or ""), []).append(record)
    log.info("each record accepts or rejects one label, so those with the same text are taken together")
    for decisions in by_text.values():
        accepted = [one.value(roles.label) for one in decisions if one.get("answer") == "accept"]
        if any(one.get("answer") != "ignore" for one in decisions):
            yield decisions[0].with_value(roles.label, accepted).with_value("answer", "accept")
