"""Filling templates. Words and their attributes are numbered once each, and the rest is done on arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, FeatureIndex, SparseRows, TupleIndex, borrowing_kernel, known_entries
from svmstruct_tagger.templates import Template

BEFORE, AFTER, UNSEEN = -2, -3, -1
_TOKENS_AT_ONCE = 16_384


@borrowing_kernel
def _fill(values: Array, bounds: Array, first: int, slots: tuple[Array, Array, Array], keys: Array) -> None:
    """keys [token, slot, 1 + part] from values [token, attribute] and each token's sentence `bounds` [token, 2]."""
    templates, attributes, offsets = slots
    for row in range(len(keys)):
        token = first + row
        for slot in range(keys.shape[1]):
            keys[row, slot, 0] = templates[slot]
            for part in range(attributes.shape[1]):
                at, value = token + offsets[slot, part], 0
                if attributes[slot, part] >= 0:
                    inside = bounds[token, 0] <= at < bounds[token, 1]
                    value = values[at, attributes[slot, part]] if inside else BEFORE if at < token else AFTER
                keys[row, slot, 1 + part] = value


class TemplateFeatures:
    """The features of some templates. Each is a key: the template's number and the number of each part's text."""

    def __init__(self, templates: Sequence[Template], attributes: Sequence[str], keys: Array | None = None) -> None:
        self.templates = templates
        width = max((len(template.parts) for template in templates), default=0)
        # A slot gives each token one feature. A bag has several, which share its number.
        slots = [(number, shift) for number, template in enumerate(templates) for shift in range(template.reach + 1)]
        self._owners = np.array([number for number, _ in slots], np.int64)
        self._attributes, self._offsets = (np.full((len(slots), width), -1) for _ in range(2))
        for slot, (number, shift) in enumerate(slots):
            for part, (attribute, offset) in enumerate(templates[number].parts):
                self._attributes[slot, part], self._offsets[slot, part] = attributes.index(attribute), offset + shift
        self.index = TupleIndex(np.empty((0, 1 + width), np.int32) if keys is None else keys)
        if self.index.keys.shape[1] != 1 + width:
            raise InputError("its features do not fit their templates")

    def __len__(self) -> int:
        return len(self.index)

    def _keys(self, values: Array, bounds: Array) -> Iterator[Array]:
        for first in range(0, len(values), _TOKENS_AT_ONCE):
            shape = min(_TOKENS_AT_ONCE, len(values) - first), len(self._owners), self.index.keys.shape[1]
            keys = np.empty(shape, np.int32)
            _fill(values, bounds, first, (self._owners, self._attributes, self._offsets), keys)
            yield keys.reshape(-1, shape[2])

    def _numbers(self, values: Array, bounds: Array, look_up: Callable[[Array], Array]) -> Array:
        numbers, done = np.empty(len(values) * len(self._owners), np.int32), 0
        bags = np.flatnonzero(np.bincount(self._owners)[self._owners] > 1)
        for keys in self._keys(values, bounds):
            numbers[done : done + len(keys)] = look_up(keys)
            own = numbers[done : done + len(keys)].reshape(-1, max(len(self._owners), 1))
            for slot in bags:  # a bag holds only what is inside the sentence
                own[keys[slot :: len(self._owners), 1] <= BEFORE, slot] = -1
            done += len(keys)
        return numbers

    def _rows(self, numbers: Array, tokens: int) -> SparseRows:
        return known_entries(np.arange(tokens + 1) * len(self._owners), numbers)

    def fit(self, values: Array, bounds: Array, min_count: int) -> SparseRows:
        """Keep the features that occur at least `min_count` times, and return the tokens' rows."""
        numbers = self._numbers(values, bounds, self.index.add)
        if min_count > 1:
            kept = np.bincount(numbers + 1, minlength=len(self.index) + 1)[1:] >= min_count
            self.index = TupleIndex(self.index.keys[kept])
            numbers = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int32)[numbers]
        return self._rows(numbers, len(values))

    def encode(self, values: Array, bounds: Array) -> SparseRows:
        return self._rows(self._numbers(values, bounds, self.index.find), len(values))

    def name(self, feature: int, texts: FeatureIndex) -> str:
        template, *values = self.index.keys[feature].tolist()
        edges: dict[int, Any] = {BEFORE: "‹start›", AFTER: "‹end›"}
        parts = zip(self.templates[template].part_names, values, strict=False)
        return " ".join(f"{name}={edges.get(value) or texts.names[value]}" for name, value in parts) or "bias"
