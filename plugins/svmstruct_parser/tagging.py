"""The parser's sentences, as its own tagger takes them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import svmstruct_words
from svmstruct import Options
from svmstruct.blocks import Array, began_before
from svmstruct_parser.upgrade import TaggerAsBefore
from svmstruct_pcfg import Sentence, Tree
from svmstruct_tagger import InnerTagger


class Tagged(Sentence):
    """A training sentence, whose tags are to be kept."""


def inputs(sentences: Sequence[Sentence | Tree], vectors: Sequence[Array | None]) -> list[svmstruct_words.Sentence]:
    """The parser cuts plain text itself, so `cut_by` spares the tagger finding out how."""
    pairs = zip(sentences, vectors, strict=True)
    return [svmstruct_words.Sentence(one.words, extra=own, cut_by="default") for one, own in pairs]


def fitting(options: Options) -> Callable[..., InnerTagger]:
    plugin = TaggerAsBefore() if began_before(options, "0.2") else "tagger"
    return functools.partial(InnerTagger.fit, plugin=plugin, seed=options.seed)
