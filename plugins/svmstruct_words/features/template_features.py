"""Filling templates. Words and their attributes are numbered once each, and the rest is done on arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import (
    Array,
    FeatureIndex,
    SparseRows,
    TupleIndex,
    borrowing_kernel,
    cached_attribute,
    known_entries,
    numpy_form,
)
from svmstruct_words.features.numbering import Keys, Renumbered
from svmstruct_words.features.templates import MAX_OFFSET, Template

# In place of a text's number, for a position outside the sentence. -1 is a text that training never saw.
# CRF++'s templates also tell how far outside it is: each further step takes 2 off.
BEFORE, AFTER = -2, -3
_OUTSIDE_NAMES = {BEFORE: "‹start›", AFTER: "‹end›"}
_TOKENS_AT_ONCE = 16_384


class Tokens(NamedTuple):
    """`values` [token, attribute] numbers the attributes' texts. `bounds` [token, 2] is the sentence's range."""

    values: Array
    bounds: Array


@borrowing_kernel
def _fill_keys(
    values: Array,
    bounds: Array,
    first: int,
    templates: Array,
    steps: Array,
    attributes: Array,
    offsets: Array,
    keys: Array,
) -> None:
    """Fill keys [row, slot, 1 + part] for the tokens from `first` on: the slot's template, then each part's text.

    `templates` is [slot], and so is `steps`, which is what each further position outside the sentence takes off.
    `attributes` and `offsets` are [slot, part], with attribute -1 past a template's last part.
    """
    for row in range(len(keys)):
        token = first + row
        start, end = bounds[token, 0], bounds[token, 1]
        for slot in range(keys.shape[1]):
            keys[row, slot, 0] = templates[slot]
            for part in range(attributes.shape[1]):
                attribute = attributes[slot, part]
                position = token + offsets[slot, part]
                if attribute < 0:
                    value = 0
                elif position < start:
                    value = BEFORE - steps[slot] * (start - 1 - position)
                elif position >= end:
                    value = AFTER - steps[slot] * (position - end)
                else:
                    value = values[position, attribute]
                keys[row, slot, 1 + part] = value


@numpy_form(_fill_keys)
def _fill_keys_in_numpy(
    values: Array,
    bounds: Array,
    first: int,
    templates: Array,
    steps: Array,
    attributes: Array,
    offsets: Array,
    keys: Array,
) -> None:
    tokens = first + np.arange(len(keys))[:, None, None]
    positions, starts, ends = tokens + offsets, bounds[tokens, 0], bounds[tokens, 1]
    texts = values[positions.clip(0, len(values) - 1), attributes]
    texts = np.where(positions < starts, BEFORE - steps[:, None] * (starts - 1 - positions), texts)
    texts = np.where(positions >= ends, AFTER - steps[:, None] * (positions - ends), texts)
    keys[..., 0], keys[..., 1:] = templates, np.where(attributes < 0, 0, texts)


class TemplateFeatures:
    """The features of some templates. Each is a key: the template's number and the number of each part's text.

    A stored model may lack the keys of features without a weight. `is_known` [feature] then says which the index has.
    """

    is_known: Array | None = None

    def __init__(self, templates: Sequence[Template], attributes: Sequence[str]) -> None:
        self.templates = templates = [template for template in templates if not template.is_transition]
        most_parts = max((len(template.parts) for template in templates), default=0)
        self._key_width = 1 + most_parts
        self.index = TupleIndex(np.empty((0, self._key_width), np.int32))

        # A slot gives each token one feature. A bag has several, which share its number.
        slots = [(number, shift) for number, template in enumerate(templates) for shift in range(template.reach + 1)]
        self._slot_count = len(slots)
        # CRF++ lines with the same frame share the number of the first.
        frames = [template.frame for template in templates]
        shared = [frames.index(frame) if frame else number for number, frame in enumerate(frames)]
        self._slot_templates = np.array([shared[number] for number, _ in slots], np.int64)
        self._steps = np.array([2 if templates[number].crfpp else 0 for number, _ in slots], np.int64)
        self._bag_slots = [slot for slot, (number, _) in enumerate(slots) if templates[number].reach]
        self._attributes = np.full((len(slots), most_parts), -1)
        self._offsets = np.full((len(slots), most_parts), -1)
        for slot, (number, shift) in enumerate(slots):
            for part, (attribute, offset) in enumerate(templates[number].parts):
                self._attributes[slot, part] = attributes.index(attribute)
                self._offsets[slot, part] = offset + shift

    def __len__(self) -> int:
        return len(self.index if self.is_known is None else self.is_known)

    @cached_attribute
    def _known_features(self) -> Array:
        """The feature of each key, and -1 for none."""
        assert self.is_known is not None
        return np.append(np.flatnonzero(self.is_known), -1).astype(np.int32)

    def _keys(self, counts: Array) -> Keys:
        parts = np.array([len(template.parts) for template in self.templates], np.int64)
        return Keys(self.index.keys, counts, np.arange(self._key_width - 1) < parts[:, None])

    def keys_of(self, is_kept: Array) -> tuple[Keys, Array]:
        """The keys, of which only those of these features count; and the mask of the features that then have one."""
        is_known = np.ones(len(self), bool) if self.is_known is None else self.is_known
        return self._keys(counts=is_kept[is_known]), is_kept & is_known

    def load_keys(self, keys: Array, text_count: int, is_known: Array | None) -> None:
        """Take the features from a model file, which may be damaged."""
        self.index, self.is_known = TupleIndex(keys), is_known
        if is_known is not None and (is_known.dtype != bool or is_known.ndim != 1 or is_known.sum() != len(keys)):
            raise InputError("its features do not fit their keys")
        if self.index.keys.shape[1] != self._key_width:
            raise InputError("its features do not fit their templates")
        templates, texts = self.index.keys[:, 0], self.index.keys[:, 1:]
        unknown_templates = (templates < 0) | (templates >= len(self.templates))
        # A template with fewer parts is padded with 0, even where there are no texts.
        lowest = AFTER - MAX_OFFSET * self._steps.max(initial=0)
        unknown_texts = (texts < lowest) | (texts >= max(text_count, 1))
        if unknown_templates.any() or unknown_texts.any():
            raise InputError("its features name templates or texts that it does not have")

    def _numbers(self, tokens: Tokens, look_up: Callable[[Array], Array]) -> Array:
        """The feature of each [token, slot], or -1 for none. The keys are made in batches, to bound the memory."""
        numbers = np.empty((len(tokens.values), self._slot_count), np.int32)
        for first in range(0, len(numbers), _TOKENS_AT_ONCE):
            batch = numbers[first : first + _TOKENS_AT_ONCE]
            keys = np.empty((*batch.shape, self._key_width), np.int32)
            _fill_keys(*tokens, first, self._slot_templates, self._steps, self._attributes, self._offsets, keys)
            batch[:] = look_up(keys.reshape(-1, self._key_width)).reshape(batch.shape)
            for slot in self._bag_slots:  # a bag holds only what is inside the sentence
                is_outside = keys[:, slot, 1] <= BEFORE
                batch[is_outside, slot] = -1
        return numbers

    def _rows(self, numbers: Array) -> SparseRows:
        return known_entries(np.arange(len(numbers) + 1) * self._slot_count, numbers.ravel())

    def collect(self, tokens: Tokens) -> tuple[Keys, Array]:
        """All the features of the training tokens as they come, and their numbers [token, slot] for `settle`."""
        numbers = self._numbers(tokens, self.index.add)
        counts = np.zeros(len(self.index) + 1, np.int64)
        np.add.at(counts, numbers.ravel(), 1)  # `bincount` would copy them in 64 bits; the last cell counts -1
        return self._keys(counts[:-1]), numbers

    def settle(self, kept: Renumbered, numbers: Array) -> SparseRows:
        """Take these features in place of the collected ones, and return the tokens' rows."""
        self.index = TupleIndex(kept.keys)
        for piece in np.array_split(numbers, 1 + numbers.size // 2**20):  # in place, since a copy would be large
            piece[:] = kept.numbers[piece]
        return self._rows(numbers)

    def encode(self, tokens: Tokens) -> SparseRows:
        numbers = self._numbers(tokens, self.index.find)
        return self._rows(numbers if self.is_known is None else self._known_features[numbers])

    def name(self, feature: int, texts: FeatureIndex) -> str:
        if self.is_known is not None:
            if not self.is_known[feature]:
                return f"‹unused {feature}›"
            feature = int(np.searchsorted(self._known_features[:-1], np.int32(feature)))
        number, *values = self.index.keys[feature].tolist()
        template = self.templates[number]
        if template.crfpp:
            return template.frame % tuple(_crfpp_text(value, texts) for value in values[: len(template.parts)])
        parts = zip(template.part_names, values, strict=False)
        return " ".join(f"{name}={_OUTSIDE_NAMES.get(value) or texts.names[value]}" for name, value in parts) or "bias"


def _crfpp_text(value: int, texts: FeatureIndex) -> str:
    """A text, or CRF++'s name for a position outside the sentence, such as _B-2 or _B+1."""
    if value >= 0:
        return str(texts.names[value])
    distance, is_after = divmod(-value, 2)
    return f"_B+{distance}" if is_after else f"_B-{distance}"
