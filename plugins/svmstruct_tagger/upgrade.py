"""Resuming the checkpoints of earlier releases."""

from svmstruct import Options
from svmstruct.blocks import began_before


def reads_constant_columns(options: Options) -> bool:
    """The earliest runs took every column as an input."""
    return began_before(options, "0.1")
