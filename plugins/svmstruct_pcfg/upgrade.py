"""Bringing the models of earlier releases to today's form, and giving their checkpoints the defaults of then."""

from __future__ import annotations

from typing import Any

from svmstruct import Options
from svmstruct.blocks import began_before
from svmstruct_pcfg.files.plain_text import TextSplitter

_FIRST_TRAINING_LENGTH = 20


def state(saved: dict[str, Any]) -> dict[str, Any]:
    """At first a model kept a treebank's annotation. Before 0.2 it cut plain text by its lexicon alone."""
    if "splitter" in saved:
        return saved
    words = saved["lexicon"]
    splitter = None if words is None else TextSplitter(dict.fromkeys(words, 1)).save()
    return {"cleans": False, "splitter": splitter, **saved}


def has_first_defaults(options: Options) -> bool:
    """Whether the run resumes a checkpoint of the first format, from before the defaults were tuned."""
    return began_before(options, "0.1")


def training_options(options: Options) -> Options:
    """The options with which a resumed run reads and chooses the trees that it began with."""
    if not has_first_defaults(options):
        return options
    return options.replace(keep_annotation=True, max_length=options.max_length or _FIRST_TRAINING_LENGTH)
