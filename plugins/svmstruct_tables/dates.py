"""Reading dates as days, counted as spreadsheets count them, so that a serial number means the same."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

ORDERS = ("dmy", "mdy")
_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_DAY, _MONTH = r"(0?[1-9]|[12]\d|3[01])", r"(0?[1-9]|1[0-2])"
_NAME = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"(?P<time>((t|,? )\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]m)?( ?z| utc| ?[-+]\d\d:?\d\d)?)?)"
# dateutil finds a date in nearly anything, so it gets only these shapes. Two-digit years need slashes, a month's name
# or two digits in every part, since 1.2.10 may be a version.
_SHAPES = [
    (re.compile(pattern + _TIME, re.IGNORECASE), is_day_first, orders)
    for pattern, is_day_first, orders in [
        (rf"\d{{4}}[-/.]{_MONTH}[-/.]{_DAY}", False, ORDERS),
        (rf"{_DAY}\. ?{_MONTH}\. ?\d{{4}}", True, ORDERS),
        (rf"(?=\d\d\.\d\d){_DAY}\.{_MONTH}\.\d\d", True, ORDERS),
        (rf"{_DAY}\.?[ -]{_NAME}[ -]\d\d(\d\d)?", True, ORDERS),
        (rf"{_NAME} {_DAY},? \d{{4}}", False, ORDERS),
        (rf"{_DAY}[-/]{_MONTH}(/\d\d|[-/]\d{{4}})", True, ("dmy",)),
        (rf"{_MONTH}[-/]{_DAY}(/\d\d|[-/]\d{{4}})", False, ("mdy",)),
    ]
]


@functools.cache
def _parser() -> Any:
    """Made on first use, so that a model without dates is served without dateutil."""
    from dateutil import parser

    class FixedCentury(parser.parserinfo):
        """dateutil's own century for two digits follows the clock."""

        def convertyear(self, year: int, century_specified: bool = False) -> int:
            return year if century_specified or year >= 100 else year + (1900 if year >= 69 else 2000)

    return parser.parser(FixedCentury())


def date_readings(cell: str) -> dict[str, float]:
    """The cell's day under each order of day and month with which it is a date. `1/2/2024` has two."""
    found: dict[str, float] = {}
    for shape, is_day_first, orders in _SHAPES:
        if match := shape.fullmatch(cell):
            # Dots and mixed marks would be taken for decimal points and time zones.
            text = re.sub(r"[-/., ]+", "-", cell[: match.start("time")]) + match["time"]
            with contextlib.suppress(ValueError, OverflowError):
                found |= dict.fromkeys(orders, _days(text, is_day_first))
    return found


@functools.lru_cache(2**16)
def _days(text: str, is_day_first: bool) -> float:
    return (_parser().parse(text.upper(), _EPOCH, dayfirst=is_day_first) - _EPOCH) / timedelta(days=1)


def date_order(cells: Iterable[str]) -> str | None:
    """The order that these cells show, unless they show none or both."""
    candidates = (cell for cell in cells if "/" in cell or cell.count("-") > 1)
    orders = {next(iter(values)) for values in map(date_readings, candidates) if len(values) == 1}
    return orders.pop() if len(orders) == 1 else None
