"""Reading dates as days, counted as spreadsheets count them, so that a serial number means the same."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable
from datetime import datetime, timedelta

ORDERS = ("dmy", "mdy")
_EPOCH = datetime(1899, 12, 30)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, 4, 9)}
_TIME = r"(?:(?:t|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
_TIME += r"(?: ?z| utc| ?(?P<zone>[-+]\d\d):?(?P<zone_minutes>\d\d))?)?"
# Two-digit years need slashes, a month's name or two digits in every part, since 1.2.10 may be a version.
_SPELLINGS = [
    (re.compile(pattern + _TIME), orders)
    for pattern, orders in [
        (r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)", ORDERS),
        (r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})", ORDERS),
        (r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)", ORDERS),
        (r"(?P<day>\d\d?)\.?[ -](?P<month>[a-z]+)\.?[ -](?P<year>\d\d(\d\d)?)", ORDERS),
        (r"(?P<month>[a-z]+)\.? (?P<day>\d\d?),? (?P<year>\d{4})", ORDERS),
        (r"(?P<day>\d\d?)[-/](?P<month>\d\d?)(/|-(?=\d{4}))(?P<year>\d\d(\d\d)?)", ("dmy",)),
        (r"(?P<month>\d\d?)[-/](?P<day>\d\d?)(/|-(?=\d{4}))(?P<year>\d\d(\d\d)?)", ("mdy",)),
    ]
]


def date_readings(cell: str) -> dict[str, float]:
    """The cell's day under each order of day and month with which it is a date. `1/2/2024` has two."""
    found: dict[str, float] = {}
    for pattern, orders in _SPELLINGS:
        if match := pattern.fullmatch(cell.lower()):
            with contextlib.suppress(ValueError, KeyError):
                found |= dict.fromkeys(orders, _days(match.groupdict("")))
    return found


def _days(parts: dict[str, str]) -> float:
    year = int(parts["year"])
    if len(parts["year"]) != 4:
        year += 1900 if year >= 69 else 2000
    month = int(parts["month"]) if parts["month"].isdecimal() else _MONTHS[parts["month"]]
    hour = int(parts["hour"] or 0)
    if parts["half"] == "am":
        hour = hour % 12
    elif parts["half"] == "pm":
        hour = hour % 12 + 12
    moment = datetime(year, month, int(parts["day"]), hour, int(parts["minute"] or 0))
    seconds = timedelta(seconds=float(parts["second"] or 0))
    offset = timedelta()
    if parts["zone"]:
        sign = parts["zone"][0]
        offset = timedelta(hours=int(parts["zone"]), minutes=int(sign + parts["zone_minutes"]))
    return (moment - _EPOCH - offset + seconds) / timedelta(days=1)


def date_order(cells: Iterable[str]) -> str | None:
    """The order that these cells show, unless they show none or both."""
    candidates = (cell for cell in cells if "/" in cell or cell.count("-") > 1)
    orders = {next(iter(values)) for values in map(date_readings, candidates) if len(values) == 1}
    return orders.pop() if len(orders) == 1 else None
