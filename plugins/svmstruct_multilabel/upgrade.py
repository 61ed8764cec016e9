"""Bringing what earlier releases stored to today's form."""

from __future__ import annotations

from typing import Any


def state(saved: dict[str, Any]) -> dict[str, Any]:
    """Release 0.1 had no table, but listed the features that have weights, as `used`."""
    if "parts" not in saved:
        return saved
    used, saved = saved["parts"][0]["features"]["numbers"], saved["state"]
    # Labels that are positions may have come from rows of 0 and 1, whose width was not always recorded.
    are_positions = all(type(label) is int and label >= 0 for label in saved["labels"])
    return {"row_width": max(saved["labels"]) + 1 if are_positions else None, "chosen": None, "used": used} | saved
