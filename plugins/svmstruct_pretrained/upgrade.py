"""Bringing the pretrained features of earlier releases to today's form."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any


def method(as_before: bool) -> dict[str, Any]:
    """How a run makes its vectors."""
    if as_before:
        return {"cutting": "letters", "spaces_words": False}
    return {"cutting": "all-scripts", "spaces_words": True}


def word_vectors(saved: Mapping[str, Any]) -> dict[str, Any]:
    return {"cutting": "letters", **saved}


def pickled_word_vectors(state: Mapping[str, Any]) -> dict[str, Any]:
    return {"_cutting": "letters", **state}


def encoder(saved: Mapping[str, Any], given: str | None) -> tuple[Mapping[str, Any], str | None]:
    """Release 0.1 stored a folder's whole path, both in the state and as the option, and knew only its weights."""
    if "given" not in saved:
        return saved, given
    is_stored_option = given == saved["given"] and not os.path.isdir(saved["given"])
    return {**saved, "behaviour": None, "spaces_words": False}, None if is_stored_option else given
