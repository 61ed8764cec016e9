"""The second stage, which scores trees: tagged sentences as parts."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from svmstruct import InputError, Kind, Layout, PartRows, PartsBatch
from svmstruct.blocks import Array, FeatureIndex, PairTable, SparseRows, cached_attribute, check_types, offsets
from svmstruct_dependencies import eisner, templates
from svmstruct_dependencies.arc_features import ArcFeatures
from svmstruct_dependencies.parses import Parse
from svmstruct_words import Featuriser, Sentence

_SIDES = ("left", "right")
# The runs have a weight for every three classes. Rarer tags share the last.
_MOST_CLASSES = 24
# A word's feature must be seen once more for every so many training words.
_WORDS_PER_COUNT = 100_000


@dataclasses.dataclass
class Arcs:
    """`classes` are the commonest tags. Beside the arcs, a tree uses these parts:

    head: each word's features, with the class of its head and the side on which it hangs.
    end: the same, with the class of its outermost dependent on each side.
    run: the classes of a head and of two dependents that are neighbours. None stands at both ends.
    """

    classes: FeatureIndex
    of_arcs: ArcFeatures
    of_words: Featuriser

    @classmethod
    def fit(cls, sentences: Sequence[Sentence], parses: Sequence[Parse]) -> Arcs:
        counts = Counter(sorted(tag for sentence in sentences for tag in sentence.columns[0]))
        min_count = 1 + counts.total() // _WORDS_PER_COUNT
        return cls(
            classes=FeatureIndex(tag for tag, _ in counts.most_common(_MOST_CLASSES)),
            of_arcs=ArcFeatures.fit(templates.ARCS, sentences, [parse.heads for parse in parses]),
            of_words=Featuriser.fit(sentences, templates=templates.WORDS, min_count=min_count, tokenizer="default")[0],
        )

    def save(self) -> dict[str, Any]:
        return {"classes": self.classes.names, "arcs": self.of_arcs.save(), "words": self.of_words.save()}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Arcs:
        check_types(saved, classes=list[str])
        if not 0 < len(saved["classes"]) <= _MOST_CLASSES:
            raise InputError("its number of tags is out of range")
        return cls(FeatureIndex(saved["classes"]), ArcFeatures.load(saved["arcs"]), Featuriser.load(saved["words"]))

    def classes_of(self, sentence: Sentence) -> Array:
        return self.classes.numbers(sentence.columns[0]) % len(self.classes)

    @cached_attribute
    def layout(self) -> Layout:
        count = len(self.classes) + 1
        of_words = PairTable.full(0, self.of_words.size, 2 * count)
        return Layout(
            {
                # A wrong head makes two arcs differ.
                "arc": Kind(PairTable.full(0, len(self.of_arcs), 1), cost=0.5, name=self._arc_name),
                "head": Kind(of_words, name=self._head_name),
                "end": Kind(of_words, "many", name=self._end_name),
                "run": Kind(PairTable.full(0, 1, 2 * count**3), "shared", name=self._run_name),
            }
        )

    def _arc_name(self, feature: int, label: int) -> tuple[str, str]:
        return "arcs", self.of_arcs.name(feature)

    def _head_name(self, feature: int, label: int) -> tuple[str, str]:
        side, head = divmod(label, len(self.classes) + 1)
        return f"{_SIDES[side]} of its head {[*self.classes.names, '‹root›'][head]}", self.of_words.name(feature)

    def _end_name(self, feature: int, label: int) -> tuple[str, str]:
        side, last = divmod(label, len(self.classes) + 1)
        return f"{_SIDES[side]}most dependent {[*self.classes.names, '‹none›'][last]}", self.of_words.name(feature)

    def _run_name(self, row: int, label: int) -> tuple[str, str]:
        names = [*self.classes.names, "‹none›"]
        side, head, first, second = np.unravel_index(label, (2, *[len(names)] * 3))
        return "siblings", f"{_SIDES[side]} of {names[head]}: {names[first]}, then {names[second]}"

    def batch(self, sentences: Sequence[Sentence], parses: Sequence[Parse] | None) -> PartsBatch:
        lengths = np.array(list(map(len, sentences)), np.int64)
        words = PartRows(offsets(lengths), self.of_words.encode(sentences).nodes)
        arcs = PartRows(offsets((lengths + 1) * lengths), self.of_arcs.encode(sentences))
        chosen = None if parses is None else self._chosen(sentences, parses)
        return PartsBatch({"arc": arcs, "head": words, "end": words}, chosen)

    def _chosen(self, sentences: Sequence[Sentence], parses: Sequence[Parse]) -> dict[str, Any]:
        pairs = zip(sentences, parses, strict=True)
        each = [eisner.used_by(parse.heads, self.classes_of(one), len(self.classes)) for one, parse in pairs]
        chosen: dict[str, Any] = {kind: np.concatenate([own[kind] for own in each]) for kind in self.layout.kinds}
        return chosen | {"run": SparseRows.from_lengths([len(own["run"]) for own in each], chosen["run"])}
