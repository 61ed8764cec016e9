"""Deciding what each column of a training table holds."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import Any

from svmstruct import Option, Options, UsageError
from svmstruct_tables.cells import MISSING, column_named, number_readings
from svmstruct_tables.dates import date_readings
from svmstruct_tables.records import Row

log = logging.getLogger("svmstruct")


def _names(value: Any) -> list[str]:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else list(map(str, value))


OPTIONS = [
    Option("text_columns", _names, metavar="A,B", help="columns to read as text (default: detected)"),
    Option("category_columns", _names, metavar="A,B", help="columns to read as categories, even numbers and dates"),
    Option("ignore_columns", _names, metavar="A,B", help="columns to leave out, such as identifiers"),
]


def column_kinds(rows: Sequence[Row], options: Options) -> dict[str, str]:
    """The columns that give features, each as a number, a date, a category or a text."""
    header = list(rows[0])
    given = {}
    for kind in ("text", "category", "ignore"):
        for name in options[f"{kind}_columns"] or ():
            place = column_named(name, header)
            if place is None:
                raise UsageError(f"--{kind}-columns: {name!r} is not one of {', '.join(header):.200}")
            given[header[place]] = kind
    wanted = [name for name in header if given.get(name) != "ignore"]
    if not wanted:
        raise UsageError("--ignore-columns leaves no column")
    kept = [name for name in wanted if name in given or _varies(rows, name)]
    if not kept:
        kept = wanted
    constant = [name for name in wanted if name not in kept]
    if constant:
        log.info("leaving out the columns that are the same in every row: %.300s", ", ".join(constant))
    kinds = {name: given.get(name) or _kind([row[name] for row in rows], alone=len(kept) == 1) for name in kept}
    log.info("columns: %.500s", ", ".join(f"{name} ({kind})" for name, kind in kinds.items()))
    return kinds


def _varies(rows: Sequence[Row], name: str) -> bool:
    return any(row[name] != rows[0][name] for row in rows)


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
