"""The features of arcs.

A template joins facts about the head (h.), the dependent (d.) and the pair. Its values are the digits of one
number, which is a sum of a term for each word and some for the pair. So a sentence's keys take little work.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, FeatureIndex, SparseRows, TupleIndex, borrowing_kernel, check_types, known_entries
from svmstruct_words import Sentence

# The text that each fact about a word is taken from, and the offset of that word.
_WORD_FACTS = {
    "word": ("word", 0),
    "suffix": ("suffix", 0),
    "fine": ("fine", 0),
    "tag": ("tag", 0),
    "last": ("tag", -1),
    "next": ("tag", 1),
    "last2": ("tag", -2),
    "next2": ("tag", 2),
    "lastword": ("word", -1),
    "nextword": ("word", 1),
}
_TEXTS = ("word", "suffix", "fine", "tag")
# Whether none, one or more of the words between have this tag, or that of the head or the dependent.
_BETWEEN = ("VERB", "AUX", "NOUN", "ADP", "CCONJ", "SCONJ", "PUNCT", "PRON", "like.h", "like.d")
_PAIR_FACTS = ("direction", "distance", *_BETWEEN)
_DISTANCES = np.array([1, 2, 3, 4, 5, 7, 11, 21])
_PAIR_VALUES = dict.fromkeys(_BETWEEN, 3) | {"direction": 3, "distance": 2 * len(_DISTANCES) + 2}
_MOST_PAIR_FACTS = 4
_UNSEEN, _ROOT, _OUTSIDE = "‹unseen›", "‹root›", "‹outside›"


def _texts_of(sentence: Sentence) -> dict[str, Sequence[str]]:
    words = [word.lower() for word in sentence.words]
    tags, fine = sentence.columns
    return {"word": words, "suffix": [word[-3:] for word in words], "fine": fine, "tag": tags}


class Vocabulary:
    """Numbers the texts of each kind."""

    def __init__(self, texts: dict[str, list[str]]) -> None:
        self.texts = {name: FeatureIndex([_UNSEEN, _ROOT, _OUTSIDE, *texts[name]]) for name in _TEXTS}

    @classmethod
    def fit(cls, sentences: Iterable[Sentence]) -> Vocabulary:
        found: dict[str, set[str]] = {name: set() for name in _TEXTS}
        for sentence in sentences:
            for name, texts in _texts_of(sentence).items():
                found[name].update(texts)
        return cls({name: sorted(texts) for name, texts in found.items()})

    def save(self) -> dict[str, list[str]]:
        return {name: index.names for name, index in self.texts.items()}

    def facts(self, sentence: Sentence) -> tuple[Array, Array]:
        """Of the words [root and word, fact], and of the pairs [root and word, word, fact]."""
        n = len(sentence)
        padded = {
            name: self.texts[name].numbers([_OUTSIDE, _OUTSIDE, _ROOT, *texts, _OUTSIDE, _OUTSIDE]).clip(0)
            for name, texts in _texts_of(sentence).items()
        }
        of_words = np.column_stack([padded[name][2 + shift : n + 3 + shift] for name, shift in _WORD_FACTS.values()])
        of_pairs = np.empty((n + 1, n, len(_PAIR_FACTS)), np.uint8)
        _fill_pair_facts(padded["tag"][2:-2], self.texts["tag"].numbers(_BETWEEN[:-2]), _DISTANCES, of_pairs)
        return of_words.astype(np.uint64), of_pairs


@borrowing_kernel
def _fill_pair_facts(tags: Array, counted: Array, distances: Array, facts: Array) -> None:
    """The `_PAIR_FACTS`. `tags` has the root first, whose direction and distance are values of their own."""
    for h in range(len(tags)):
        for d in range(1, len(tags)):
            own, bucket = facts[h, d - 1], 0
            for bound in distances:
                bucket += abs(h - d) >= bound
            own[:] = 0
            if h:
                own[0], own[1] = 1 + (h < d), 2 * bucket + (h < d)
            for between in range(min(h, d) + 1, max(h, d)):
                for k in range(len(counted) + 2):
                    tag = counted[k] if k < len(counted) else tags[h if k == len(counted) else d]
                    if tags[between] == tag and own[2 + k] < 2:
                        own[2 + k] += 1


@borrowing_kernel
def _fill_keys(of_head: Array, of_dependent: Array, facts: Array, slots: Array, units: Array, keys: Array) -> None:
    """keys[h, d, t] = of_head[h, t] + of_dependent[d, t] + Σ facts[h, d, slots[t, k]] · units[t, k]."""
    for h in range(keys.shape[0]):
        for d in range(keys.shape[1]):
            for t in range(keys.shape[2]):
                key = of_head[h, t] + of_dependent[d, t]
                for k in range(_MOST_PAIR_FACTS):
                    key += facts[h, d, slots[t, k]] * units[t, k]
                keys[h, d, t] = key


class ArcFeatures:
    """A sentence of n words has (n + 1) · n arcs, from the root or a word to a word."""

    def __init__(self, templates: Sequence[str], vocabulary: Vocabulary, keys: Array) -> None:
        self.templates, self._vocabulary = [template.split() for template in templates], vocabulary
        self._index = TupleIndex(keys)
        self._word_units = np.zeros((2, len(_WORD_FACTS), len(templates)), np.uint64)
        self._slots = np.zeros((len(templates), _MOST_PAIR_FACTS), np.int64)
        self._units = np.zeros((len(templates), _MOST_PAIR_FACTS), np.uint64)
        for number, template in enumerate(self.templates):
            unit, slot = len(templates), 0
            for fact in template:
                if fact in _PAIR_FACTS:
                    self._slots[number, slot], self._units[number, slot] = _PAIR_FACTS.index(fact), unit
                    slot += 1
                else:
                    self._word_units["hd".index(fact[0]), list(_WORD_FACTS).index(fact[2:]), number] = unit
                unit = unit * len(self._values(fact)) % 2**64

    def __len__(self) -> int:
        return len(self._index)

    def _values(self, fact: str) -> Sequence[Any]:
        if fact in _PAIR_FACTS:
            return range(_PAIR_VALUES[fact])
        return self._vocabulary.texts[_WORD_FACTS[fact[2:]][0]].names

    def _keys(self, sentence: Sentence) -> Array:
        """[arc, template], each as two numbers of 32 bits."""
        of_words, of_pairs = self._vocabulary.facts(sentence)
        keys = np.empty((*of_pairs.shape[:2], len(self.templates)), np.uint64)
        of_head = of_words @ self._word_units[0] + np.arange(len(self.templates), dtype=np.uint64)
        _fill_keys(of_head, of_words[1:] @ self._word_units[1], of_pairs, self._slots, self._units, keys)
        return keys.view(np.int32).reshape(-1, len(self.templates), 2)

    @classmethod
    def fit(
        cls, templates: Sequence[str], sentences: Sequence[Sentence], trees: Sequence[Sequence[int]]
    ) -> ArcFeatures:
        """The features of the trees' arcs. Those of tags alone are few, and are taken from all other arcs too."""
        features = cls(templates, Vocabulary.fit(sentences), np.empty((0, 2), np.int32))
        has_only_tags = np.array([not re.search("word|suffix|fine", template) for template in templates])
        for sentence, heads in zip(sentences, trees, strict=True):
            keys = features._keys(sentence)
            features._index.add(keys[np.array(heads) * len(heads) + np.arange(len(heads))].reshape(-1, 2))
            features._index.add(keys.compress(has_only_tags, axis=1).reshape(-1, 2))
        # In the order in which they were met, they would spell out the treebank.
        return cls(
            templates, features._vocabulary, np.sort(features._index.keys.view(np.uint64), axis=0).view(np.int32)
        )

    def encode(self, sentences: Iterable[Sentence]) -> SparseRows:
        rows = []
        for keys in map(self._keys, sentences):
            rows.append(known_entries(np.arange(len(keys) + 1) * keys.shape[1], self._index.find(keys.reshape(-1, 2))))
        return SparseRows.concatenate(rows)

    def name(self, feature: int) -> str:
        digits, number = divmod(int(self._index.keys[feature].view(np.uint64)[0]), len(self.templates))
        named = []
        for fact in self.templates[number]:
            digits, value = divmod(digits, len(self._values(fact)))
            named.append(f"{fact}={_spelt(fact, self._values(fact)[value])}")
        return " ".join(named)

    def save(self) -> dict[str, Any]:
        templates = [" ".join(template) for template in self.templates]
        return {"templates": templates, "texts": self._vocabulary.save(), "keys": self._index.keys}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> ArcFeatures:
        check_types(saved, templates=list[str], texts=dict[str, list[str]])
        if not saved["templates"]:
            raise InputError("it has no templates")
        return cls(saved["templates"], Vocabulary(saved["texts"]), saved["keys"])


def _spelt(fact: str, value: Any) -> str:
    if fact == "direction":
        return ("root", "left", "right")[value]
    if fact == "distance":
        bucket, is_right = divmod(value, 2)
        return f"{'+' if is_right else '-'}{_DISTANCES[bucket - 1]}" if bucket else "root"
    return str(value)
