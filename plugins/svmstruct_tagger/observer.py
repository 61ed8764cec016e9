"""Joins the features of words to the chain, and keeps the tags that each word may take."""

from __future__ import annotations

import copy
import dataclasses
import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any

from svmstruct import InputError, Options, UsageError
from svmstruct.blocks import Array, Example, SparseRows, check_types, inputs_and_outputs, mapped
from svmstruct_chain import Observed, TagSet
from svmstruct_words import FEATURE_OPTIONS, Featuriser, PreviousTagError, Sentence, TokenRows

TagDictionary = dict[str, list[int]]


class WordObserver:
    """The chain's `Observer` for sentences. A word in the `dictionary` may take only the tags listed for it."""

    def __init__(self, featuriser: Featuriser, dictionary: TagDictionary) -> None:
        self.featuriser = featuriser
        self.dictionary = dictionary

    @classmethod
    def fit(
        cls, examples: Sequence[Example], tags: TagSet, options: Options, as_before: bool, are_records: bool
    ) -> tuple[WordObserver, Observed]:
        xs, _ = inputs_and_outputs(examples)
        if are_records:
            xs = mapped(_unbroken, xs)
        settings: dict[str, Any] = {option.name: options.get(option.name) for option in FEATURE_OPTIONS}
        try:
            featuriser, rows = Featuriser.fit(xs, edges=options.order > 0, as_before=as_before, **settings)
        except PreviousTagError:
            raise UsageError("a template looks at the previous tag, so it does not go with --order 0") from None
        if are_records:
            featuriser.cutting.keep_unbroken()
        if not options.tag_dictionary:
            observer = cls(featuriser, {})
            return observer, observer._observed(rows, [])
        sentences = [featuriser.sentence(x) for x in xs]
        observer = cls(featuriser, _tag_dictionary(sentences, [y for _, y in examples], tags, options.tag_dictionary))
        return observer, observer._observed(rows, sentences)

    @property
    def sizes(self) -> tuple[int, int]:
        return self.featuriser.size, self.featuriser.edge_size

    def tokens(self, x: Any) -> Sentence:
        return self.featuriser.sentence(x)

    def converted(self, x: Any) -> Sentence:
        """An x from Python, cut as in training, and without the columns that are no inputs."""
        return self.featuriser.sentence(self.featuriser.cutting.sentence(x))

    def observe(self, xs: Sequence[Sentence]) -> Observed:
        return self._observed(self.featuriser.encode(xs), xs)

    def _observed(self, rows: TokenRows, sentences: Sequence[Sentence]) -> Observed:
        """The sentences are needed only for a dictionary."""
        observed = Observed(rows.nodes, rows.edges) if self.featuriser.edge_size else Observed(rows.nodes)
        if not self.dictionary:
            return observed
        allowed = [tags for sentence in sentences for tags in self._allowed(sentence)]
        choices = SparseRows.from_lengths(list(map(len, allowed)), list(itertools.chain.from_iterable(allowed)))
        return observed._replace(choices=choices)

    def _allowed(self, sentence: Sentence) -> list[Sequence[int]]:
        """In training, rare words may take any tag, or nothing would be learnt about words outside the dictionary."""
        free = sentence.lists.lone_words if sentence.lists else ()
        return [() if word in free else self.dictionary.get(word, ()) for word in sentence.words]

    def name(self, feature: int, on_edge: bool) -> str:
        return self.featuriser.name(feature, on_edge)

    def with_only(self, of_tags: Array, of_pairs: Array) -> WordObserver:
        """As that of `Vectors`."""
        other = copy.copy(self)
        other.featuriser = self.featuriser.with_only(of_tags, of_pairs)
        return other

    def save(self) -> dict[str, Any]:
        return {"kind": "words", **self.featuriser.save(), "dictionary": self.dictionary}

    @classmethod
    def load(cls, saved: dict[str, Any], tags: TagSet, options: Options) -> WordObserver:
        check_types(saved, dictionary=dict[object, list[int]])
        if not all(0 <= tag < len(tags) for listed in saved["dictionary"].values() for tag in listed):
            raise InputError("its tag dictionary is inconsistent")
        featuriser = Featuriser.load(
            saved,
            feature_function=options.feature_function,
            sentence_features=options.get("sentence_features"),
            tokenizer=options.get("tokenizer"),
            encoder=options.get("encoder"),
        )
        return cls(featuriser, saved["dictionary"])


def _unbroken(x: Any) -> Any:
    return dataclasses.replace(x, breaks=()) if isinstance(x, Sentence) and x.breaks else x


def _tag_dictionary(sentences: Sequence[Sentence], ys: Sequence[Any], tags: TagSet, min_count: int) -> TagDictionary:
    """The tags of each word that occurs at least `min_count` times."""
    counts = Counter(word for sentence in sentences for word in sentence.words)
    found: dict[str, set[int]] = {word: set() for word, count in counts.items() if count >= min_count}
    for sentence, y in zip(sentences, ys, strict=True):
        for word, tag in zip(sentence.words, tags.inward(y), strict=False):
            if word in found:
                found[word].update(tags.siblings(tags.get(tag)))
    return {word: sorted(own) for word, own in sorted(found.items())}
