"""Bringing what earlier releases stored to today's form."""

from __future__ import annotations

from typing import Any

from svmstruct import Options
from svmstruct.blocks import began_before


def state(saved: dict[str, Any]) -> dict[str, Any]:
    return {"edge_scaling": None, **saved}


def leaves_edges_unscaled(options: Options) -> bool:
    return began_before(options, "0.2")
