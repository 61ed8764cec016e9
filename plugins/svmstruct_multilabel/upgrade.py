"""Bringing what earlier releases stored to today's form."""

from __future__ import annotations

from typing import Any


def state(saved: dict[str, Any]) -> dict[str, Any]:
    if "row_width" in saved:
        return saved
    # Labels that are positions may have come from rows of 0 and 1, whose width was not recorded.
    are_positions = all(type(label) is int and label >= 0 for label in saved["labels"])
    return saved | {"row_width": max(saved["labels"]) + 1 if are_positions else None}
