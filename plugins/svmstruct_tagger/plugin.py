"""The hooks of `tagger`."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from svmstruct import InputError, Option, Options, hookimpl
from svmstruct.blocks import Example, bounded, path_or_value, warn_of_lookalikes
from svmstruct_chain.answers import Answer
from svmstruct_chain.chains import Chains
from svmstruct_chain.inputs import Observed, Observer
from svmstruct_chain.plugin import Chain
from svmstruct_chain.tagset import TagSet
from svmstruct_tagger import columns
from svmstruct_tagger.conll import with_tags
from svmstruct_tagger.observer import WordFeatures
from svmstruct_tagger.reading import read_both, read_for_model, read_training

log = logging.getLogger("svmstruct")
_SUSPICIOUS_LENGTH = 2000


class Tagger(Chain):
    """A tag for every word, from CoNLL files or plain text.

    x is a `Sentence`, a list of words, a list of (word, further columns…) or a string. As in `chain`, it may also be
    a list of mappings or a matrix, which are then the only features. y is a sequence of tags.
    """

    def input_options(self) -> list[Option]:
        def file_option(name: str, help: str, metavar: str = "FILE") -> Option:
            return Option(name, path_or_value, metavar=metavar, names_input=True, help=help)

        code = "FILE.py:FUNCTION"
        return [
            Option("format", choices=("columns", "conllu", "text"), stage="both", help="the input (default: detected)"),
            *columns.OPTIONS,
            file_option("templates", "feature templates, ours or CRF++'s, in place of the default ones"),
            file_option("lexicon", "words with their possible tags, as features"),
            file_option("gazetteer", "lists of names, as features", "FILE[,FILE…]"),
            Option(
                "feature_function",
                path_or_value,
                None,
                "more features: f(tokens, i)",
                stage="both",
                metavar=code,
                is_code=True,
            ),
            Option(
                "tokenizer",
                path_or_value,
                None,
                f"for plain text: default, whitespace or {code}",
                stage="classify",
                is_code=True,
            ),
            Option("min_count", bounded(int, 1), 1, "keep only template features seen this often", metavar="N"),
            Option(
                "tag_dictionary", bounded(int, 1), metavar="N", help="a word seen N times keeps to its training tags"
            ),
        ]

    def read(self, path: str, options: Options, state: Chains | None) -> Iterator[Example]:
        if state is None:
            return read_training(path, options)
        if not isinstance(state.observer, WordFeatures):
            raise InputError("the model was trained from Python on its own features, and cannot read words")
        written = set(map(str, state.tags.written()))
        return read_for_model(path, options, state.observer, written.__contains__)

    def fit_observer(self, examples: Sequence[Example], tags: TagSet, options: Options) -> tuple[Observer, Observed]:
        if _has_own_features(examples[0][0]):
            return super().fit_observer(examples, tags, options)
        if len(examples) == 1 and len(examples[0][1]) > _SUSPICIOUS_LENGTH:
            log.warning("the data reads as one long sentence; separate sentences with blank lines")
        return WordFeatures.fit(examples, tags, options)

    def load_observer(self, saved: dict[str, Any], tags: TagSet, options: Options) -> Observer:
        if saved["kind"] == "words":
            return WordFeatures.load(saved, tags, options)
        return super().load_observer(saved, tags, options)

    def render(self, state: Chains, x: Any, answer: Answer, options: Options) -> str:
        return with_tags(x, answer.tags, answer.columns(), answer.comment)

    @hookimpl
    def read_predictions(self, gold: str, predicted: str, options: Options) -> tuple[Any, Iterable[Any]]:
        triples = list(read_both(gold, predicted, options))
        warn_of_lookalikes(dict.fromkeys(tag for _, y, y_hat in triples for tag in (*y, *y_hat)), "tags")
        tags = self.tags_for_scoring([y for _, y, _ in triples], options)
        return SimpleNamespace(tags=tags, loss=self.new_loss(tags, options)), triples

    def tags_for_scoring(self, ys: Sequence[Any], options: Options) -> TagSet:
        return TagSet(tag for y in ys for tag in y)


def _has_own_features(x: Any) -> bool:
    if hasattr(x, "dtype") and x.dtype.kind in "biuf":
        return True
    first = x[0] if isinstance(x, list | tuple) and x else ""
    is_vector = isinstance(first, Iterable) and not all(isinstance(cell, str) for cell in first)
    return isinstance(first, Mapping | set) or is_vector
