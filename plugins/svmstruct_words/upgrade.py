"""Bringing the featurisers of earlier releases to today's form."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from svmstruct_words.cutting import UNKNOWN, Cutting


def featuriser(saved: Mapping[str, Any]) -> Mapping[str, Any]:
    """Before 0.2 it knew at most the name of its tokeniser, and at first it had no dense features."""
    if "cutting" in saved:
        return saved
    cutting = Cutting().save() | {"name": saved.get("tokenizer", "default"), "unit": UNKNOWN}
    return {"dense_widths": [0, 0], "pretrained": None, "cutting": cutting, **saved}
