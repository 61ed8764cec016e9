"""Deciding what each column of a training table holds."""

from __future__ import annotations

import functools
import logging
import re
from collections.abc import Sequence
from typing import Any

from svmstruct import Option, Options, UsageError
from svmstruct.blocks import Sample, counted
from svmstruct_records import MISSING, as_text, column_named, number_readings, usual_fields
from svmstruct_tables import upgrade
from svmstruct_tables.dates import date_readings
from svmstruct_tables.records import Row

log = logging.getLogger("svmstruct")

_MANY_ROWS, _NEARLY_ALL = 20, 0.95
_WHOLE_NUMBER = re.compile(r"[0-9]{1,30}")
_NAME_OF_AN_ID = re.compile(r"(?i:(^|[\W_])(id|idx|index|key|no|nr|uid|row)\.?$)|[a-z]I[dD]$")


def _names(value: Any) -> list[str]:
    """Unlike `listed_names` a list, since checkpoints hold the options as they print."""
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else list(map(str, value))


OPTIONS = [
    Option("text_columns", _names, metavar="A,B", help="columns to read as text (default: detected)"),
    Option("category_columns", _names, metavar="A,B", help="columns to read as categories, even numbers and dates"),
    Option("number_columns", _names, metavar="A,B", help="columns to read as numbers, even if they look like ids"),
    Option("ignore_columns", _names, metavar="A,B", help="columns to leave out"),
]


def column_kinds(rows: Sequence[Row], options: Options) -> dict[str, str]:
    """The columns that give features, each as a number, a date, a category or a text."""
    header = list(rows[0])
    varying = counted(functools.partial(_varying, dict(rows[0]), rows[0].record.container.path), rows)
    given = {}
    for kind in ("text", "category", "number", "ignore"):
        for name in options[f"{kind}_columns"] or ():
            place = column_named(name, header)
            if place is None:
                raise UsageError(f"--{kind}-columns: {name!r} is not one of {', '.join(header):.200}")
            given[header[place]] = kind
    wanted = [name for name in header if given.get(name) != "ignore"]
    if not wanted:
        raise UsageError("--ignore-columns leaves no column")
    kept = [name for name in wanted if name in given or name in varying]
    if not kept:
        kept = wanted
    constant = [name for name in wanted if name not in kept]
    if constant:
        log.info("leaving out the columns that are the same in every row: %.300s", ", ".join(constant))
    kinds = {name: given.get(name) or _kind([row[name] for row in rows], alone=len(kept) == 1) for name in kept}
    if not upgrade.keeps_identifiers(options):
        for name in kept:
            if name not in given and len(kinds) > 1 and (reason := _reason_to_leave_out(name, kinds, rows)):
                kind = kinds.pop(name)
                log.info("leaving out the column %r, which %s; --%s-columns keeps it", name, reason, kind)
    log.info("columns: %.500s", ", ".join(f"{name} ({kind})" for name, kind in kinds.items()))
    return kinds


def _varying(first: dict[str, str], first_path: str, rows: Sequence[Row]) -> list[str]:
    """The columns in which some row differs from the first of all."""
    for row in rows:
        if row.keys() != first.keys():
            name = min(row.keys() ^ first.keys())
            if row.record.container.path != first_path:
                raise row.record.error(f"of this file and {first_path}, only one has the column {name!r}")
            raise row.record.error(f"the lists in {name!r} differ in length")
    return [name for name, cell in first.items() if any(row[name] != cell for row in rows)]


def _reason_to_leave_out(name: str, kinds: dict[str, str], rows: Sequence[Row]) -> str | None:
    if _identifies(name, kinds[name], rows):
        return "identifies its rows"
    # In a table of measurements, a column may really decide the class. Beside a text, it is the label over again.
    label = rows[0].label_field
    if label and kinds[name] != "text" and ("text" in kinds.values() or label.lower() in name.lower()):
        pairs = {(row[name], as_text(row.record.value(label))) for row in rows}
        if len({cell for cell, _ in pairs}) == len({y for _, y in pairs}) == len(pairs) <= len(rows) / 4:
            return "gives the label away"
    return None


def _identifies(name: str, kind: str, rows: Sequence[Row]) -> bool:
    """Whether nearly every row has a value of its own, which can only be memorised, or gives away the rows' order."""
    distinct = {row[name] for row in rows}
    if len(distinct) == len(rows) and (
        name.lower() in usual_fields("id") or (name.startswith("column ") and kind != "text")
    ):
        return True
    if kind not in ("category", "number") or len(distinct) < max(_MANY_ROWS, _NEARLY_ALL * len(rows)):
        return False
    if kind == "category":
        return True
    if not all(map(_WHOLE_NUMBER.fullmatch, distinct)):
        return False
    numbers = list(map(int, distinct))
    counts_the_rows = min(numbers) <= 1 and max(numbers) - min(numbers) == len(numbers) - 1
    if isinstance(rows, Sample) and rows.total > len(rows):
        counts_the_rows = len(numbers) == len(rows) and max(numbers) <= rows.total
    return counts_the_rows or _NAME_OF_AN_ID.search(name) is not None


def _kind(cells: Sequence[str], alone: bool) -> str:
    """A column that is mostly numbers is numeric, so that a stray word is reported and does not change its kind."""
    present = [cell for cell in cells if cell.lower() not in MISSING]
    sample = present[:: len(present) // 2000 + 1]
    for kind, read in (("number", number_readings), ("date", date_readings)):
        readable = [cell for cell in sample if read(cell)]
        if 2 * len(readable) > len(sample):
            return kind
    mean_words = sum(len(cell.split()) for cell in sample) / max(len(sample), 1)
    varied = 2 * len(set(sample)) > len(sample)
    return "text" if mean_words >= 5 or (mean_words >= 1.5 and (varied or alone)) else "category"
