"""Bringing the models and the runs of earlier releases to today's form."""

from __future__ import annotations

from typing import Any

from svmstruct import Options
from svmstruct.blocks import began_before


def method_of(options: Options) -> dict[str, bool]:
    """How this run reads and numbers its attributes."""
    return dict.fromkeys(["as_typed", "by_name"], not began_before(options, "0.2"))


def items(saved: dict[str, Any]) -> dict[str, Any]:
    return {"as_typed": False} | saved
