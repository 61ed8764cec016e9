"""The tags that `ner` searches over, whatever scheme the user writes in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array
from svmstruct_chain import MAX_TAGS, TagLoss, TagSet
from svmstruct_ner.detection import SPELLINGS
from svmstruct_ner.schemes import LETTERS, POSITIONS, SCHEMES, Scheme
from svmstruct_words import Span

INNER_SCHEMES = {"iob2": "BI", "bioes": "BIES"}
_OUTSIDE = 0  # the number of the tag O


class EntityTags(TagSet):
    """O and every prefix of the `inner` scheme for every type. Each legal sequence is one sequence of the user's.

    Where the entities `cover_all` tokens, as words cover the characters of a text, O is never legal.
    `single_types` hardly ever repeated within a training example, if that is known. The examples perhaps `are_records`.
    """

    def __init__(self, scheme: Scheme, inner: str, types: Sequence[str], cover_all: bool = False) -> None:
        if scheme.name not in SCHEMES or len(types) * len(INNER_SCHEMES[inner]) >= MAX_TAGS:
            raise InputError(f"the scheme is unknown, or there are more than the limit of {MAX_TAGS:,} tags")
        self.scheme, self.inner, self.types = scheme, Scheme(inner), list(types)
        self.cover_all = cover_all
        self.single_types: list[str] | None = None
        self.are_records = False
        super().__init__(["O", *(self.inner.tag(prefix, kind) for kind in types for prefix in INNER_SCHEMES[inner])])

    def inward(self, y: Sequence[Any]) -> Sequence[Any]:
        return self.inner.write(self.scheme.spans(y), len(y))

    def outward(self, tags: tuple[Any, ...]) -> tuple[Any, ...]:
        return self.scheme.write(self.inner.spans(tags), len(tags))

    def written(self) -> list[Any]:
        letters = dict.fromkeys(POSITIONS + LETTERS[self.scheme.name])
        tags = (self.scheme.tag(letter, kind) for kind in self.types for letter in letters)
        return list(dict.fromkeys([self.scheme.outside_tag, *tags]))

    def respelt(self, tag: Any) -> Any:
        """A tag of a known type in the model's spelling, from whichever another file has."""
        if self.scheme.name == "plain" or self.scheme.parts(tag).type in self.types:
            return tag
        for spelling in SPELLINGS:
            letter, kind = spelling.split(str(tag)) or ("", None)
            if kind in self.types:
                return self.scheme.tag(letter, kind)
        return tag

    def _positions(self, inner_position: str) -> str:
        """Those that a position of the inner scheme stands for."""
        return inner_position if self.inner.marks_ends else {"B": "BS", "I": "IE"}[inner_position]

    def shown(self) -> list[Any]:
        """In the user's scheme, or in IOB2 where a tag of that scheme also depends on a neighbour."""
        letters = dict(zip(POSITIONS, LETTERS[self.scheme.name], strict=True))
        is_ambiguous = not self.inner.marks_ends and (letters["B"], letters["I"]) != (letters["S"], letters["E"])
        if is_ambiguous or self.scheme.name in ("iob1", "ioe1"):
            letters = dict(zip(POSITIONS, LETTERS["iob2"], strict=True))
        parts = map(self.inner.parts, self.names[1:])
        return [self.scheme.outside_tag, *(self.scheme.tag(letters[part.position], part.type) for part in parts)]

    def event(self, span: Span, length: int) -> dict[int, list[int]]:
        """The tags that tokens must have for just this span to be an entity."""
        kind, start, end = span
        tags = self.inner.write([Span(kind, 0, end - start)], end - start)
        choices = {token: [self.get(tag)] for token, tag in enumerate(tags, start)}
        if end < length:
            going_on = self.get(self.inner.tag("I", kind))
            choices[end] = [tag for tag in range(len(self)) if tag != going_on]
        return choices

    def meanings(self, tag: Any) -> list[int]:
        position, kind, letter = self.scheme.parts(tag)
        if position == "O":
            return [_OUTSIDE]
        meant = {one for one, own in zip(POSITIONS, LETTERS[self.scheme.name], strict=True) if own == letter}
        meant = meant or {"B": {"B", "S"}, "E": {"E", "S"}}.get(position, {position})
        inner_positions = [one for one in INNER_SCHEMES[self.inner.name] if meant & set(self._positions(one))]
        names = [self.inner.tag(one, kind) for one in inner_positions]
        return [self.get(name) for name in names if name in self]

    def openers(self, kind: str) -> list[int]:
        """The tags with which an entity of this type begins."""
        return [self.get(self.inner.tag(letter, kind)) for letter in INNER_SCHEMES[self.inner.name] if letter in "BS"]

    def siblings(self, tag: int) -> list[int]:
        """O, and every tag of the same type."""
        if tag == _OUTSIDE:
            return [_OUTSIDE]
        kind = self.inner.parts(self.names[tag]).type
        same_type = [number for number in range(1, len(self)) if self.inner.parts(self.names[number]).type == kind]
        return [_OUTSIDE, *same_type]

    def allowed_pairs(self) -> Array:
        # The boundary acts as an O. Columns stand for the tag, and rows for the previous one.
        parts = [self.inner.parts(name) for name in [*self.names, "O"]]
        prefixes = np.array([part.position for part in parts])
        kinds = np.array([part.type for part in parts])
        same_type = kinds[:, None] == kinds
        previous_is_open = np.isin(prefixes, ["B", "I"])[:, None]

        may_start_afresh = np.ones_like(same_type)
        if self.inner.marks_ends:
            may_start_afresh &= ~previous_is_open
        if not self.scheme.separates_neighbours:
            inside = prefixes != "O"
            may_start_afresh &= ~(inside[:, None] & inside & same_type)
        continues = np.isin(prefixes, ["I", "E"])
        allowed = np.where(continues, previous_is_open & same_type, may_start_afresh)
        if self.cover_all:
            allowed[_OUTSIDE, :] = allowed[:, _OUTSIDE] = False
        return allowed

    def save(self) -> dict[str, Any]:
        return {
            "scheme": self.scheme.save(),
            "inner": self.inner.name,
            "types": self.types,
            "cover_all": self.cover_all,
            "single_types": self.single_types,
        }


@dataclass
class EntityLoss(TagLoss):
    """Wrong tags in the inner scheme. A token of a missed entity costs `recall_weight`, and every other error 1."""

    tags: TagSet
    recall_weight: Fraction

    @property
    def unit(self) -> float:
        return 1 / self.recall_weight.denominator

    def _token_cost(self, gold: Any, tag: Any) -> int:
        if gold == tag:
            return 0
        return self.recall_weight.numerator if tag == "O" else self.recall_weight.denominator

    def matrix(self) -> Array:
        names = self.tags.names
        return np.array([[self._token_cost(gold, tag) for tag in names] for gold in names], np.int64)

    def __call__(self, y: Sequence[Any], y_hat: Sequence[Any]) -> float:
        if not super().__call__(y, y_hat):
            return 0.0
        cost = sum(map(self._token_cost, self.tags.inward(y), self.tags.inward(y_hat)))
        if self.name == "zero-one":
            return 1.0 if cost else 0.0
        return cost * self.unit
