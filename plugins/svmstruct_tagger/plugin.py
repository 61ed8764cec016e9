"""The hooks of `tagger`."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from svmstruct import InputError, Option, Options, UsageError, hookimpl
from svmstruct.blocks import Example, TextFile, began_before, bounded, warn_of_lookalikes
from svmstruct_chain import Answer, Chain, Chains, Observed, Observer, Pinned, TagSet
from svmstruct_tagger import upgrade
from svmstruct_tagger.observer import WordObserver
from svmstruct_tagger.samples import tagged_words
from svmstruct_words import (
    FEATURE_OPTIONS,
    READER_OPTIONS,
    Cutting,
    Sentence,
    read_for_model,
    read_predicted,
    read_tagged,
    with_tags,
    withhold_rare_entries,
)

log = logging.getLogger("svmstruct")
_SUSPICIOUS_LENGTH = 2000
_NEED_ALL_SENTENCES = ("encoder", "vectors", "gazetteer", "lexicon", "tag_dictionary", "unknown_tag")


class Tagger(Chain):
    """A tag for every word, from CoNLL files, records or plain text.

    x is a `Sentence`, a list of words, a list of (word, further columns…) or a string. As in `chain`, it may also be
    a list of mappings or a matrix, which are then the only features. y is a sequence of tags.
    """

    def input_options(self) -> list[Option]:
        return [
            *READER_OPTIONS,
            *FEATURE_OPTIONS,
            Option(
                "tag_dictionary", bounded(int, 1), metavar="N", help="a word seen N times keeps to its training tags"
            ),
        ]

    def read(self, path: str, options: Options, state: Chains | None) -> Iterator[Example]:
        if state is None:
            return read_tagged(path, **self.reader_settings(options, None))
        if not isinstance(state.observer, WordObserver):
            raise InputError("the model was trained from Python on its own features, and cannot read words")
        featuriser, known_tags = state.observer.featuriser, state.tags.written()
        settings = self.reader_settings(options, state)
        return read_for_model(path, featuriser, known_tags, keep_blank_tags=options.pin, **settings)

    def reader_settings(self, options: Options, state: Chains | None) -> dict[str, Any]:
        """The keywords for the readers of `svmstruct_words`. `state` is None in training and in `evaluate`."""
        settings = {option.name: options.get(option.name) for option in READER_OPTIONS}
        settings |= {name: None for name in ("format", "offsets") if not options.was_given(name)}
        settings |= {name: options.get(name) for name in ("tokenizer", "tag_names", "keep_unlabelled")}

        def assume(**roles: Any) -> None:
            options.assume(**{name: roles[name] for name in roles if name in options and not options.was_given(name)})

        # Templates name their columns, and may name one that is constant here.
        keep_constant_columns = bool(options.templates) or upgrade.reads_constant_columns(options)
        settings |= {"keep_constant_columns": keep_constant_columns, "assume": assume}
        return settings | (upgrade.reading(options) if state is None else {"trained_offsets": options.get("offsets")})

    def fit_observer(self, examples: Sequence[Example], tags: TagSet, options: Options) -> tuple[Observer, Observed]:
        first_x, first_y = examples[0]
        if _has_own_features(first_x):
            if options.get("encoder") or options.get("vectors"):
                raise UsageError("--encoder and --vectors need words, but these tokens are features already")
            return super().fit_observer(examples, tags, options)
        if len(examples) == 1 and len(first_y) > _SUSPICIOUS_LENGTH:
            log.warning("the data reads as one long sentence; separate sentences with blank lines")
        as_before = self.trains_as_before(options)
        return WordObserver.fit(examples, tags, options, as_before, self.has_records(tags) and not as_before)

    def has_records(self, tags: TagSet) -> bool:
        """Whether each example is one record, in which a full stop ends no sentence."""
        return False

    def trains_as_before(self, options: Options) -> bool:
        """A resumed run keeps the features that it began with."""
        return began_before(options, "0.2")

    def choose_order(self, observer: Observer, options: Options) -> int:
        omits_transitions = isinstance(observer, WordObserver) and observer.featuriser.omits_transitions
        if omits_transitions and not options.was_given("order"):
            log.info(
                "the CRF++ templates have no B line, so the order is 0; for transitions, add one or give --order 1"
            )
            return 0
        return super().choose_order(observer, options)

    def load_observer(self, saved: dict[str, Any], tags: TagSet, options: Options) -> Observer:
        if saved["kind"] == "words":
            return WordObserver.load(saved, tags, options)
        return super().load_observer(saved, tags, options)

    def render(self, state: Chains, x: Any, answer: Answer, options: Options) -> str:
        probabilities = None if answer.posterior is None else answer.posterior.of_tags(answer.tags)
        return with_tags(x, answer.tags, probabilities, answer.figures)

    def read_rendered(self, gold: str, predicted: TextFile, options: Options) -> Iterable[tuple[Any, Any, Any]]:
        """For `evaluate`: each sentence of `gold` with its tags, and with those that `render` wrote."""
        return read_predicted(gold, predicted, **self.reader_settings(options, None))

    @hookimpl
    def convert_examples(  # type: ignore[override]
        self, state: Chains | None, examples: Sequence[Example], options: Options
    ) -> list[Example]:
        """Words in any form become a `Sentence`, and a string is cut as a record's text is."""
        examples = super().convert_examples(state, examples) or examples
        if state is not None and isinstance(state.observer, WordObserver):
            convert = state.observer.converted
        elif state is None and self._takes_words(examples) and not self.trains_as_before(options):
            convert = Cutting(given=options.get("tokenizer")).sentence
        else:
            return list(examples)
        return [(_as_sentence(x, convert), y) for x, y in examples]

    def _takes_words(self, examples: Sequence[Example]) -> bool:
        """A subclass with an observer of its own may take any x."""
        has_own_observer = type(self).fit_observer is not Tagger.fit_observer
        return bool(examples) and not has_own_observer and not _has_own_features(examples[0][0])

    @hookimpl
    def fits_on_sample(self, options: Options) -> bool:
        return type(self) is Tagger and self._needs_only_counts(options)

    def _needs_only_counts(self, options: Options) -> bool:
        return all(options.get(name) is None for name in _NEED_ALL_SENTENCES)

    @hookimpl
    def prepare_examples(self, examples: Sequence[Example], options: Options) -> list[Example] | None:
        lists = {name: options.get(name) for name in ("lexicon", "gazetteer")}
        xs = [x for x, _ in examples]
        has_lists = any(lists.values()) or options.get("tag_dictionary")
        if not has_lists or self.trains_as_before(options) or not all(isinstance(x, Sentence) for x in xs):
            return None
        return [(x, y) for x, (_, y) in zip(withhold_rare_entries(xs, **lists), examples, strict=True)]

    @hookimpl
    def read_predictions(self, gold: str, predicted: str, options: Options) -> tuple[Any, Iterable[Any]]:
        triples = list(self.read_rendered(gold, TextFile(predicted), options))
        warn_of_lookalikes(dict.fromkeys(tag for _, y, y_hat in triples for tag in (*y, *y_hat)), "tags")
        tags = self.tags_for_scoring([y for _, y, _ in triples], options)
        return SimpleNamespace(tags=tags, loss=self.new_loss(tags, options)), triples

    @hookimpl
    def samples(self) -> list[tuple[str, dict[str, Any]]]:
        return [(tagged_words(), {"pairs": pairs}) for pairs in ("all", "seen")]

    def tags_for_scoring(self, ys: Sequence[Any], options: Options) -> TagSet:
        """The tags for `evaluate`, which has the gold outputs but no model."""
        return TagSet(tag for y in ys for tag in y)


def _as_sentence(x: Any, convert: Callable[[Any], Sentence]) -> Sentence | Pinned:
    return Pinned(convert(x.x), x.tags) if isinstance(x, Pinned) else convert(x)


def _has_own_features(x: Any) -> bool:
    """Whether the tokens are vectors or named features, rather than words."""
    if hasattr(x, "dtype") and x.dtype.kind in "biuf":
        return True
    if not isinstance(x, list | tuple) or not x:
        return False
    token = x[0]
    if isinstance(token, Mapping | set):
        return True
    return isinstance(token, Iterable) and not all(isinstance(cell, str) for cell in token)
