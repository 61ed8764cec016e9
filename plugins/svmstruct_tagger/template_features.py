"""Filling templates. Words and their attributes are numbered once each, and the rest is done on arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, FeatureIndex, SparseRows, TupleIndex, kernel, known_entries
from svmstruct_tagger.templates import Template

BEFORE, AFTER, UNSEEN = -2, -3, -1
_TOKENS_AT_ONCE = 16_384


@kernel
def _fill(values: Array, bounds: Array, first: int, attributes: Array, offsets: Array, keys: Array) -> None:
    """keys [token, template, 1 + part] from values [token, attribute] and each token's sentence `bounds` [token, 2]."""
    for row in range(len(keys)):
        token = first + row
        for template in range(keys.shape[1]):
            keys[row, template, 0] = template
            for part in range(attributes.shape[1]):
                at, value = token + offsets[template, part], 0
                if attributes[template, part] >= 0:
                    inside = bounds[token, 0] <= at < bounds[token, 1]
                    value = values[at, attributes[template, part]] if inside else BEFORE if at < token else AFTER
                keys[row, template, 1 + part] = value


class TemplateFeatures:
    """The features of some templates. Each is a key: the template's number and the number of each part's text."""

    def __init__(self, templates: Sequence[Template], attributes: Sequence[str], keys: Array | None = None) -> None:
        self.templates = templates
        width = max((len(template.parts) for template in templates), default=0)
        self._attributes, self._offsets = (np.full((len(templates), width), -1) for _ in range(2))
        for number, template in enumerate(templates):
            for part, (attribute, offset) in enumerate(template.parts):
                self._attributes[number, part], self._offsets[number, part] = attributes.index(attribute), offset
        self.index = TupleIndex(np.empty((0, 1 + width), np.int32) if keys is None else keys)
        if self.index.keys.shape[1] != 1 + width:
            raise InputError("its features do not fit their templates")

    def __len__(self) -> int:
        return len(self.index)

    def _keys(self, values: Array, bounds: Array) -> Iterator[Array]:
        for first in range(0, len(values), _TOKENS_AT_ONCE):
            shape = min(_TOKENS_AT_ONCE, len(values) - first), len(self.templates), self.index.keys.shape[1]
            keys = np.empty(shape, np.int32)
            _fill(values, bounds, first, self._attributes, self._offsets, keys)
            yield keys.reshape(-1, shape[2])

    def _numbers(self, values: Array, bounds: Array, look_up: Callable[[Array], Array]) -> Array:
        numbers, done = np.empty(len(values) * len(self.templates), np.int32), 0
        for keys in self._keys(values, bounds):
            numbers[done : done + len(keys)] = look_up(keys)
            done += len(keys)
        return numbers

    def _rows(self, numbers: Array, tokens: int) -> SparseRows:
        return known_entries(np.arange(tokens + 1) * len(self.templates), numbers)

    def fit(self, values: Array, bounds: Array, min_count: int) -> SparseRows:
        """Keep the features that occur at least `min_count` times, and return the tokens' rows."""
        numbers = self._numbers(values, bounds, self.index.add)
        if min_count > 1:
            kept = np.bincount(numbers, minlength=len(self.index)) >= min_count
            self.index = TupleIndex(self.index.keys[kept])
            numbers = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)[numbers]
        return self._rows(numbers, len(values))

    def encode(self, values: Array, bounds: Array) -> SparseRows:
        return self._rows(self._numbers(values, bounds, self.index.find), len(values))

    def name(self, feature: int, texts: FeatureIndex) -> str:
        template, *values = self.index.keys[feature].tolist()
        edges: dict[int, Any] = {BEFORE: "‹start›", AFTER: "‹end›"}
        parts = zip(self.templates[template].parts, values, strict=False)
        return (
            " ".join(f"{name}[{offset}]={edges.get(value) or texts.names[value]}" for (name, offset), value in parts)
            or "bias"
        )
