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
from svmstruct_ner.schemes import SCHEMES, Scheme, Span

INNER_SCHEMES = {"iob2": "BI", "bioes": "BIES"}
_OUTSIDE = 0  # the number of the tag O


class EntityTags(TagSet):
    """O and every prefix of the `inner` scheme for every type. Each legal sequence is one sequence of the user's."""

    def __init__(self, scheme: Scheme, inner: str, types: Sequence[str]) -> None:
        if scheme.name not in SCHEMES or len(types) * len(INNER_SCHEMES[inner]) >= MAX_TAGS:
            raise InputError(f"the scheme is unknown, or there are more than the limit of {MAX_TAGS:,} tags")
        self.scheme, self.inner, self.types = scheme, Scheme(inner), list(types)
        super().__init__(["O", *(self.inner.tag(prefix, kind) for kind in types for prefix in INNER_SCHEMES[inner])])

    def inward(self, y: Sequence[Any]) -> Sequence[Any]:
        return self.inner.write(self.scheme.spans(y), len(y))

    def outward(self, tags: tuple[Any, ...]) -> tuple[Any, ...]:
        return self.scheme.write(self.inner.spans(tags), len(tags))

    def written(self) -> list[Any]:
        return [self.scheme.outside, *(self.scheme.tag(prefix, kind) for kind in self.types for prefix in "BIES")]

    def shown(self) -> list[Any]:
        """In the user's scheme, or in IOB2 where a tag of that scheme also depends on a neighbour."""
        depends_on_neighbour = self.scheme.name == "iob1" or (self.scheme.marks_ends and not self.inner.marks_ends)
        scheme = self.scheme._replace(name="iob2") if depends_on_neighbour else self.scheme
        if scheme.marks_ends:
            renamed = {}
        elif scheme.name == "iob2":
            renamed = {"S": "B", "E": "I"}
        else:
            renamed = {"B": "I", "E": "I", "S": "I"}
        parts = map(self.inner.parts, self.names[1:])
        return [scheme.outside, *(scheme.tag(renamed.get(prefix, prefix), kind) for prefix, kind in parts)]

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
        prefix, kind = self.scheme.parts(tag)
        if prefix == "O":
            return [_OUTSIDE]
        names = [self.inner.tag(inner_prefix, kind) for inner_prefix in self._inner_prefixes(prefix)]
        return [self.get(name) for name in names if name in self]

    def _inner_prefixes(self, prefix: str) -> str:
        """The prefixes that one of the user's may stand for."""
        if self.scheme.marks_ends:
            if self.inner.marks_ends:
                return prefix
            return "B" if prefix in "BS" else "I"
        if prefix == "B":
            return "BS"
        return "IE" if self.scheme.name == "iob2" else "BIES"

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
        prefixes = np.array([part.prefix for part in parts])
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
        return np.where(continues, previous_is_open & same_type, may_start_afresh)

    def save(self) -> dict[str, Any]:
        return {"scheme": tuple(self.scheme), "inner": self.inner.name, "types": self.types}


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
