"""`--encoder` and `--vectors`: a block of dense features for each word of a sentence, or for each text."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct import Option, UsageError
from svmstruct.blocks import Array
from svmstruct_pretrained import upgrade
from svmstruct_pretrained.projection import Projection
from svmstruct_pretrained.transformer import Transformer
from svmstruct_pretrained.word_vectors import WordVectors

OPTIONS = (
    Option(
        "encoder",
        os.fspath,
        stage="both",
        metavar="NAME|FOLDER",
        names_input=True,
        help="add the vectors of a frozen transformer, from the Hugging Face hub or a folder",
    ),
    Option("vectors", os.fspath, metavar="FILE", names_input=True, help="add word vectors, from a file"),
)
# The most columns and the mean length. A word has some dozens of indicators, and a text a tf-idf vector of length 1.
_FOR_WORDS, _FOR_TEXTS = (384, 5.0), (1024, 1.0)
_ITEMS_AT_ONCE = 256


@dataclass
class Pretrained:
    """An *item* is a list of words, which gets a row for each, or a text, which gets one row."""

    sources: list[Transformer | WordVectors]
    projections: list[Projection]

    @classmethod
    def fit(
        cls, items: Sequence[Any], encoder: Any = None, vectors: Any = None, as_before: bool = False
    ) -> tuple[Pretrained, list[Array]]:
        """Also gives what `encode` would for these items. `as_before` is for a run that began before 0.2."""
        method = upgrade.method(as_before)
        sources: list[Transformer | WordVectors] = []
        if vectors is not None:
            sources.append(WordVectors.read(os.fspath(vectors), items, method["cutting"]))
        if encoder is not None:
            sources.append(Transformer.open(os.fspath(encoder), method["spaces_words"]))
        raw = [source.vectors(items, is_training=True) for source in sources]
        columns, length = _FOR_TEXTS if isinstance(items[0], str) else _FOR_WORDS
        pretrained = cls(sources, [Projection.fit(matrices, columns, length) for matrices in raw])
        return pretrained, pretrained._projected(raw)

    @property
    def size(self) -> int:
        return sum(projection.matrix.shape[1] for projection in self.projections)

    def encode(self, items: Sequence[Any]) -> list[Array]:
        """A matrix of 32-bit numbers for each item."""
        return self._projected([source.vectors(items) for source in self.sources]) if items else []

    def _projected(self, raw: list[list[Array]]) -> list[Array]:
        found = []
        for first in range(0, len(raw[0]), _ITEMS_AT_ONCE):
            chunks = [matrices[first : first + _ITEMS_AT_ONCE] for matrices in raw]
            blocks = [one.apply(np.concatenate(chunk)) for one, chunk in zip(self.projections, chunks, strict=True)]
            found += np.split(np.hstack(blocks), np.cumsum(list(map(len, chunks[0])))[:-1])
        return found

    def name(self, feature: int) -> str:
        first_width = self.projections[0].matrix.shape[1]
        source, number = (0, feature) if feature < first_width else (1, feature - first_width)
        return f"{self.sources[source].kind}={number}"

    def save(self) -> list[dict[str, Any]]:
        pairs = zip(self.sources, self.projections, strict=True)
        return [source.save() | {"kind": source.kind, "projection": tuple(projection)} for source, projection in pairs]

    @classmethod
    def load(cls, saved: Sequence[Mapping[str, Any]] | None, encoder: Any = None) -> Pretrained | None:
        """`saved` is None for a model without pretrained features. `encoder` may say where that of training is now."""
        if encoder is not None and not any(one["kind"] == Transformer.kind for one in saved or ()):
            raise UsageError("the model was trained without --encoder")
        if not saved:
            return None
        given = None if encoder is None else os.fspath(encoder)
        sources = [
            Transformer.load(one, given) if one["kind"] == Transformer.kind else WordVectors.load(one) for one in saved
        ]
        return cls(sources, [Projection.load(one["projection"]) for one in saved])
