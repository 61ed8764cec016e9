"""Workers whose examples lie in shards."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from svmstruct.base import clock
from svmstruct.base.arrays import Array, stretches
from svmstruct.structure.searches import Structure
from svmstruct.structure.shard import Shard
from svmstruct.structure.vectors import Space
from svmstruct.workers import Task, Workers
from svmstruct.workers.shards.crew import Crew
from svmstruct.workers.shards.placement import Placement
from svmstruct.workers.shards.seats import Seat
from svmstruct.workers.shards.sources import dealt
from svmstruct.workers.shipping import portable, portable_structure, sent_weights


class Deal:
    """The shard of each number in the `placement` has these `members` of the whole set, in rising order."""

    def __init__(self, placement: Placement, members: dict[int, Array]) -> None:
        self.placement, self.members = placement, members
        self.homes = np.empty(sum(map(len, members.values())), np.int32)
        for number, own in members.items():
            self.homes[own] = number

    @classmethod
    def by_seed(cls, shard: Shard, count: int, placement: Placement) -> Deal:
        total = len(shard.examples)
        count = min(count, total)
        members = {number: dealt(total, number, count, shard.structure.options.seed) for number in range(count)}
        placement.add({number: [shard.examples[index] for index in own.tolist()] for number, own in members.items()})
        return cls(placement, members)

    def split(self, indices: Array) -> list[Array]:
        homes = self.homes[indices]
        order = np.argsort(homes, kind="stable")
        return np.split(indices[order], np.flatnonzero(np.diff(homes[order])) + 1)

    def within_shards(self, parts: Sequence[Array]) -> dict[int, tuple[Array]]:
        """For parts from `split`: the examples' places in their shard, by its number."""
        numbers = [int(self.homes[part[0]]) for part in parts]
        return {k: (np.searchsorted(self.members[k], part),) for k, part in zip(numbers, parts, strict=True)}


def _search(seat: Seat, w: Array, indices: Array, task: Task, *arguments: Any) -> Any:
    return portable(task(seat.shard, seat.space.view(w), indices, *arguments))


def joined(pieces: Iterable[tuple[Array, Array]], size: int) -> Array:
    """A vector, from each host's stretches of it and their values."""
    vector = np.zeros(size)
    for (firsts, lengths), values in pieces:
        vector[stretches(firsts, firsts + lengths)] = values
    return vector


class DealtWorkers(Workers):
    """A call costs so much that it should cover all examples."""

    def __init__(self, deal: Deal, structure: Structure, weights: Array, space: Space) -> None:
        super().__init__(space, len(deal.members))
        self.deal, self.placement = deal, deal.placement
        self.placement.names = space.index
        own = {number: (members, weights[members]) for number, members in deal.members.items()}
        with clock.stopped():
            self.placement.set_up(Seat.take_structure, portable_structure(structure), own=own)
        self.placement.hosts.traffic = 0

    def split(self, indices: Array, parts: int | None = None) -> list[Array]:
        return self.deal.split(indices)

    def map(self, task: Task, w: Array, parts: Sequence[Array], *arguments: Any, search: str | None) -> Iterable[Any]:
        own = self.deal.within_shards(parts)
        answers = self.placement.each(_search, task, *arguments, own=own, w=w)
        self.placement.has_results = True
        return answers

    def total(self, add: Callable[..., Any], w: Array, *arguments: Any) -> tuple[float, Array]:
        """See `Crew.total`. The hosts add the arrays up among themselves."""
        pieces, by_host = zip(*self.placement.run(Crew.total, sent_weights(w), add, *arguments), strict=True)
        self.placement.has_results = True
        numbers = sorted(entry for of_host in by_host for entry in of_host.items())
        return sum(value for _, value in numbers), joined(pieces, self.space.size)

    def figures(self) -> dict[str, Any]:
        traffic = {
            "bytes_between_workers": self.placement.between_hosts,
            "bytes_with_main_process": self.placement.hosts.traffic,
        }
        return {"shards": self.jobs, **traffic}
