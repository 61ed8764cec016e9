"""Bringing what earlier releases stored to today's form."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from svmstruct import Options
from svmstruct.blocks import began_before


def column_encoder(saved: Mapping[str, Any]) -> Mapping[str, Any]:
    return {"date_order": None, "pretrained": None, **saved}


def keeps_identifiers(options: Options) -> bool:
    return began_before(options, "0.2")


def analyser(saved: Mapping[str, Any]) -> Mapping[str, Any]:
    return {"cutting": "common-scripts", **saved}


def cutting(options: Options) -> str:
    return "common-scripts" if began_before(options, "0.2") else "all-scripts"
