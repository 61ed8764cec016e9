"""The tags that `ner` searches over, whatever scheme the user writes in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array
from svmstruct_chain.losses import TagLoss
from svmstruct_chain.tagset import MAX_TAGS, TagSet
from svmstruct_ner.schemes import SCHEMES, Scheme, Span

INNER_SCHEMES = {"iob2": "BI", "bioes": "BIES"}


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
        unresolved = ("iob1",) if self.inner.name == "bioes" else ("iob1", "bioes", "bilou")
        scheme = self.scheme._replace(name="iob2") if self.scheme.name in unresolved else self.scheme
        marks_ends = scheme.name in ("bioes", "bilou")
        prefixes = {} if marks_ends else {"S": "B", "E": "I"} if scheme.name == "iob2" else dict.fromkeys("BES", "I")
        parts = map(self.inner.parts, self.names[1:])
        return [scheme.outside, *(scheme.tag(prefixes.get(prefix, prefix), kind) for prefix, kind in parts)]

    def event(self, span: Span, length: int) -> dict[int, list[int]]:
        """The tags that tokens must have for just this span to be an entity."""
        kind, start, end = span
        tags = self.inner.write([Span(kind, 0, end - start)], end - start)
        choices = {token: [self.get(tag)] for token, tag in enumerate(tags, start)}
        going_on = self.get(self.inner.tag("I", kind))
        return choices | ({end: [tag for tag in range(len(self)) if tag != going_on]} if end < length else {})

    def meanings(self, tag: Any) -> list[int]:
        prefix, kind = self.scheme.parts(tag)
        if prefix == "O":
            return [0]
        if self.scheme.name in ("bioes", "bilou"):
            prefixes = prefix if self.inner.name == "bioes" else "B" if prefix in "BS" else "I"
        else:
            prefixes = "BS" if prefix == "B" else "IE" if self.scheme.name == "iob2" else "BIES"
        return [self.get(name) for name in (self.inner.tag(one, kind) for one in prefixes) if name in self]

    def siblings(self, tag: int) -> list[int]:
        kind = self.inner.parts(self.names[tag])[1]
        return [
            0,
            *(number for number, name in enumerate(self.names) if tag and number and self.inner.parts(name)[1] == kind),
        ]

    def allowed_pairs(self) -> Array:
        prefixes, kinds = map(np.array, zip(*map(self.inner.parts, [*self.names, "O"]), strict=True))
        inside, same_type = prefixes != "O", kinds[:, None] == kinds
        continues = np.isin(prefixes, ["I", "E"])
        may_go_on = np.isin(prefixes, ["B", "I"])[:, None]
        may_stop = ~may_go_on if self.inner.name == "bioes" else np.ones_like(may_go_on)
        neighbours = inside[:, None] & inside & same_type & (not self.scheme.separates_neighbours)
        return np.where(continues, may_go_on & same_type, may_stop & ~neighbours)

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
        return 0 if gold == tag else self.recall_weight.numerator if tag == "O" else self.recall_weight.denominator

    def matrix(self) -> Array:
        names = self.tags.names
        return np.array([[self._token_cost(gold, tag) for tag in names] for gold in names], np.int64)

    def __call__(self, y: Sequence[Any], y_hat: Sequence[Any]) -> float:
        if not super().__call__(y, y_hat):
            return 0.0
        cost = sum(map(self._token_cost, self.tags.inward(y), self.tags.inward(y_hat)))
        return float(cost > 0) if self.name == "zero-one" else cost * self.unit
