"""What readers know of a trained model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class ModelInput(NamedTuple):
    """Only a model of a table has `columns`."""

    labels: Sequence[str]
    takes_vectors: bool = False
    takes_text: bool = False
    columns: Sequence[str] = ()
    label_column: str | None = None
