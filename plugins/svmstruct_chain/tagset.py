"""The tags that a chain searches over, and how they relate to the user's."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from svmstruct.blocks import Array, Labels, Sample, counted

MAX_TAGS = 10_000


def _tags_in(ys: Iterable[Sequence[Any]]) -> Iterable[Any]:
    return counted(itertools.chain.from_iterable, ys) if isinstance(ys, Sample) else itertools.chain.from_iterable(ys)


class TagSet(Labels):
    """The user's own tags, in any order. A subclass may search over other tags, and translate at the edges."""

    @classmethod
    def of(cls, ys: Iterable[Sequence[Any]]) -> TagSet:
        return cls(Labels.fit(_tags_in(ys), "tag", MAX_TAGS).names)

    def inward(self, y: Sequence[Any]) -> Sequence[Any]:
        return y

    def outward(self, tags: tuple[Any, ...]) -> tuple[Any, ...]:
        return tags

    def written(self) -> list[Any]:
        """The tags that the user's files may hold."""
        return self.names

    def shown(self) -> list[Any]:
        """The name under which each tag's probability is reported; several may share one."""
        return self.names

    def meanings(self, tag: Any) -> list[int]:
        """The tags, in rising order, that one of the user's may stand for."""
        return [self.get(tag)] if tag in self else []

    def siblings(self, tag: int) -> list[int]:
        """The tags that a dictionary must allow along with this one, so that a legal sequence always exists."""
        return [tag]

    def allowed_pairs(self) -> Array:
        """Which [previous tag, tag] are legal, with the boundary last. Empty allows all."""
        return np.empty((0, 0), bool)

    def save(self) -> dict[str, Any]:
        return {"names": self.names}
