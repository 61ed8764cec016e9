"""Resuming the checkpoints of earlier releases."""

from typing import Any

from svmstruct import Options
from svmstruct.blocks import began_before


def reads_constant_columns(options: Options) -> bool:
    """The earliest runs took every column as an input."""
    return began_before(options, "0.1")


def reading(options: Options) -> dict[str, Any]:
    """Before 0.2, offsets counted characters, and no check changed what was read."""
    return {"as_written": True, "offsets": "characters"} if began_before(options, "0.2") else {}
