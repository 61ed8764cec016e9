"""Showing users' text at a terminal, where a control character in it must not act."""

from __future__ import annotations

import re
from typing import Any

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Styled(str):
    """Predictions with escape codes of the plugin's own, which has made the user's text in them `printable`."""


def printable(text: Any) -> str:
    """The text with its control characters, other than tabs and newlines, written as escapes."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def cell(value: Any) -> str:
    """A value as a table shows it."""
    if value is None or isinstance(value, bool):
        return {None: "-", True: "yes", False: "no"}[value]
    if isinstance(value, float):
        return f"{value:.4f}" if 1e-3 <= abs(value) < 1e3 or value == 0 else f"{value:.7g}"
    return f"{value:,}" if isinstance(value, int) else printable(value).replace("\n", "\\n")
