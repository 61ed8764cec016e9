"""The features of a text: words and n-grams, and its length."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct import InputError, Option, Options, UsageError
from svmstruct.blocks import (
    Array,
    FeatureIndex,
    Sample,
    SparseRows,
    bounded,
    check_types,
    commonest_first,
    commonest_names,
    counted,
    import_extra,
    known_entries,
    offsets,
    path_or_value,
    read_lines,
)
from svmstruct_pretrained import CUTTINGS, tokens
from svmstruct_tables import upgrade

_LONGEST_NGRAM = 8
_VALUES = ("binary-idf", "tf-idf", "binary", "counts")
OPTIONS = [
    Option("ngrams", bounded(int, 1, _LONGEST_NGRAM), 2, "the longest run of words that is a feature", metavar="N"),
    Option("text_values", default="binary-idf", choices=_VALUES, help="the value of a word or n-gram in a text"),
    Option("normalize", bool, True, "scale each text's words and n-grams to length 1"),
    Option("min_count", bounded(int, 1), 1, "leave out words and n-grams found in fewer texts", metavar="N"),
    Option("length_buckets", bool, False, "add a binary feature for the text's length: 1, 2-3, 4-7, ... words"),
    Option("stop_words", path_or_value, metavar="FILE", names_input=True, help="words to leave out of texts"),
    Option("lemmas", metavar="LANGUAGE", help="replace words by their lemmas, for a language such as de or en"),
]

_BUCKETS = 24


@dataclass
class Analyser:
    """Turns texts into terms. Its fields are plain data."""

    ngrams: int
    stop_words: set[str]
    lemmas: str | None
    cutting: str

    @classmethod
    def of(cls, options: Options) -> Analyser:
        listed: Iterable[str] = () if options.stop_words is None else options.stop_words
        if isinstance(listed, str):
            listed = [line for _, line in read_lines(listed) if not line.startswith("#")]
        cutting = upgrade.cutting(options)
        stop_words = {word.lower() for entry in listed for word in _stop_words(entry, cutting)}
        return cls(options.ngrams, stop_words, options.lemmas, cutting)

    def words(self, text: str) -> list[str]:
        if self.lemmas is None:
            words = tokens(text.lower(), self.cutting)
        else:
            lemmatize = import_extra("simplemma", "lemmas").lemmatize
            kept = [word for word in tokens(text, self.cutting) if word.lower() not in self.stop_words]
            try:
                words = [lemmatize(word, self.lemmas).lower() for word in kept]
            except ValueError:
                raise UsageError(f"--lemmas: simplemma has no language {self.lemmas!r}; try de or en") from None
        return [word for word in words if word not in self.stop_words] if self.stop_words else words

    def terms(self, words: list[str]) -> Counter[str]:
        """N-grams see the text's edges, so that "starts with how" is a feature."""
        terms = Counter(words)
        if not words:
            return terms
        padded = ["<s>", *words, "</s>"]
        for length in range(2, self.ngrams + 1):
            shifted = [padded[shift:] for shift in range(length)]
            terms.update(map(" ".join, zip(*shifted, strict=False)))
        return terms


def _stop_words(entry: str, cutting: str) -> list[str]:
    """Commas and semicolons separate words, unless they stand alone."""
    found = tokens(entry, cutting)
    return found if len(found) == 1 else [word for word in found if word not in ",;"]


@dataclass
class TextFeatures:
    """The terms of the training texts, followed by the length buckets if there are any."""

    analyser: Analyser
    terms: FeatureIndex
    idf: Array
    values: str
    normalize: bool
    length_buckets: bool

    @classmethod
    def fit(cls, texts: Sequence[str], analyser: Analyser, options: Options) -> tuple[TextFeatures, SparseRows]:
        if isinstance(texts, Sample):
            found = counted(
                lambda some: (term for text in some for term in analyser.terms(analyser.words(text))), texts
            )
            names = commonest_names({term: count for term, count in found.items() if count >= options.min_count})
            features = cls._of(analyser, names, np.array([found[name] for name in names]), texts.total, options)
            return features, features.encode(texts)
        numbers: dict[str, int] = {}

        def number_all(terms: Iterable[str]) -> list[int]:
            return [numbers.setdefault(term, len(numbers)) for term in terms]

        counts, lengths = _count(texts, analyser, number_all)
        names, counts = commonest_first(list(numbers), counts)
        documents = np.bincount(counts.indices, minlength=len(names))
        kept = documents >= options.min_count
        terms = [term for term, keep in zip(names, kept.tolist(), strict=True) if keep]
        new_numbers = np.full(len(names), -1)
        new_numbers[kept] = np.arange(len(terms))
        counts = known_entries(counts.starts, new_numbers[counts.indices], counts.values)
        features = cls._of(analyser, terms, documents[kept], len(texts), options)
        return features, features._weigh(counts, lengths)

    @classmethod
    def _of(cls, analyser: Analyser, terms: list[str], documents: Array, texts: int, options: Options) -> TextFeatures:
        """`documents` says how many of the `texts` have each term."""
        idf = 1 + np.log((1 + texts) / (1 + documents))
        return cls(analyser, FeatureIndex(terms), idf, options.text_values, options.normalize, options.length_buckets)

    @property
    def size(self) -> int:
        if self.length_buckets:
            return len(self.terms) + _BUCKETS
        return len(self.terms)

    def encode(self, texts: Sequence[str]) -> SparseRows:
        counts, lengths = _count(texts, self.analyser, self.terms.numbers)
        return self._weigh(counts, lengths)

    def _weigh(self, counts: SparseRows, lengths: list[int]) -> SparseRows:
        starts, features = counts.starts, counts.indices
        values = np.ones(len(features)) if self.values.startswith("binary") else counts.explicit_values()
        if self.values.endswith("idf"):
            values = (1 + np.log(values)) * self.idf[features]
        if self.normalize:
            rows = counts.row_numbers()
            values = values / np.sqrt(np.bincount(rows, values**2, len(counts)))[rows]
        if self.length_buckets:
            buckets = [len(self.terms) + min(length.bit_length(), _BUCKETS - 1) for length in lengths]
            features = np.insert(features, starts[1:], buckets)
            values = np.insert(values, starts[1:], 1.0)
            starts = starts + np.arange(len(starts))
        return SparseRows(starts, features, values)

    def name(self, feature: int) -> str:
        if feature < len(self.terms):
            return str(self.terms.names[feature])
        end = 2 ** (feature - len(self.terms))
        return f"<length {end // 2}-{end - 1}>"

    def save(self) -> dict[str, Any]:
        return vars(self) | {"analyser": vars(self.analyser), "terms": self.terms.names}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> TextFeatures:
        check_types(saved, terms=list[str], normalize=bool, length_buckets=bool)
        check_types(saved["analyser"], ngrams=int, stop_words=set[str], lemmas=str | None)
        analyser = Analyser(**upgrade.analyser(saved["analyser"]))
        if analyser.cutting not in CUTTINGS:
            raise InputError("its way of cutting texts is unknown")
        parts: dict[str, Any] = {"analyser": analyser, "terms": FeatureIndex(saved["terms"])}
        features = cls(**saved | parts)
        idf = features.idf
        is_idf_sound = idf.dtype == np.float64 and idf.shape == (len(features.terms),) and bool(np.isfinite(idf).all())
        if not (is_idf_sound and features.values in _VALUES and 1 <= features.analyser.ngrams <= _LONGEST_NGRAM):
            raise InputError("its text features are damaged")
        return features


def _count(
    texts: Sequence[str], analyser: Analyser, number: Callable[[Iterable[str]], Any]
) -> tuple[SparseRows, list[int]]:
    """How often each text has each term that `number` knows, and the texts' lengths in words."""
    # The empty arrays let concatenation work even without texts.
    features = [np.empty(0, np.int64)]
    counts = [np.empty(0)]
    lengths = []
    for text in texts:
        words = analyser.words(text)
        terms = analyser.terms(words)
        features.append(np.asarray(number(terms), np.int64))
        counts.append(np.fromiter(terms.values(), np.float64, len(terms)))
        lengths.append(len(words))
    starts = offsets(np.array([len(part) for part in features[1:]], np.int64))
    return known_entries(starts, np.concatenate(features), np.concatenate(counts)), lengths
