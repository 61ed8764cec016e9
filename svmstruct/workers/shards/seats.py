"""A shard as its host keeps it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from svmstruct.base.arrays import Array, Example
from svmstruct.features.numbering import FeatureIndex
from svmstruct.structure.searches import Structure
from svmstruct.structure.shard import Shard
from svmstruct.structure.vectors import Space
from svmstruct.workers.hosts.host import Host


class ShardSolver(Protocol):
    """A learner's dual variables for one shard. Examples are numbered within the shard.

    Each w that it gets has `LANES` spare zeros after its end. Where a named Ψ has grown, it returns a longer one.
    """

    def plan(self, rounds: int, *arguments: Any) -> Iterator[Array]:
        """The examples to visit in each round of a sweep."""

    def visit(self, w: Array, examples: Array) -> Array:
        """Take the ordinary steps, which move w, and return it."""

    def add_rows(self, zeros: Array) -> Array:
        """Add Σ α·a / λ, and return the array."""

    def figures(self) -> Any:
        """The few sums that the learner needs after a sweep."""

    def save(self) -> Any: ...

    def restore(self, saved: Any) -> None: ...


class Seat:
    """All but the examples comes with later commands. `training` is a learner's view of just this shard.

    With a named Ψ, the shard numbers the names in a `space` of its own, since it meets new ones by itself.
    """

    shard: Shard
    weights: Array
    has_parts: bool
    space: Space
    training: Any
    solver: ShardSolver

    def __init__(self, host: Host, number: int, examples: Sequence[Example]) -> None:
        self.host, self.number, self.examples = host, number, examples
        self._places = np.empty(0, np.int64)
        self._names_taken = 0

    def take_structure(self, members: Array, weights: Array, structure: Structure) -> None:
        """`members` are the examples' numbers in the whole set."""
        self.weights, self.has_parts = weights, structure.hooks.is_derived("psi")
        self.shard, self.space = Shard(structure, self.examples, members), Space(structure.size)
        self.shard.before_search = self.host.check
        if self.has_parts:
            self.shard.pack()

    def places(self, common: FeatureIndex) -> Array:
        """Where each of the shard's names lies among the `common` ones, or −1. It takes on those that it lacks."""
        for name in common.names[self._names_taken :]:
            self.space.index.add(name)
        self._names_taken = len(common)
        unplaced = np.flatnonzero(self._places < 0)
        self._places = self._places[: unplaced[0]] if len(unplaced) else self._places
        self._places = np.concatenate([self._places, common.numbers(self.space.index.names[len(self._places) :])])
        return self._places

    def renumber(self, names: Sequence[Any]) -> None:
        """Take these for the first names of a named Ψ, as the rows of a checkpoint have them."""
        if self.space.named:
            self.space.index = FeatureIndex(names)
            self.forget_places()
            self.training = self.training.anew()

    def forget_places(self) -> None:
        self._places, self._names_taken = np.empty(0, np.int64), 0
