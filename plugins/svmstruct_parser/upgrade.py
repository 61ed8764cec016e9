"""Bringing the models of earlier releases to today's form, and giving their checkpoints the tags of then."""

from __future__ import annotations

from typing import Any

from svmstruct import Options
from svmstruct.blocks import check_types
from svmstruct_pcfg import TextSplitter
from svmstruct_tagger import Tagger


def state(saved: dict[str, Any]) -> dict[str, Any]:
    """Before 0.2 a model kept the count of every word, to cut plain text by."""
    if "splitter" in saved:
        return saved
    check_types(saved, words=dict[str, int])
    return {"splitter": TextSplitter(saved["words"]).save(), **saved}


class TaggerAsBefore(Tagger):
    """A checkpoint depends on the tags that cross-validation gave, and those on the order of the tagger's features."""

    def trains_as_before(self, options: Options) -> bool:
        return True
