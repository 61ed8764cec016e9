"""A training set that the hosts read themselves, and of which the main process holds only a sample."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct.base import activity
from svmstruct.base.arrays import Array, Example, offsets
from svmstruct.base.errors import InputError
from svmstruct.base.options import Options
from svmstruct.features.surveys import Sample
from svmstruct.structure.layers import Hooks
from svmstruct.structure.searches import Structure
from svmstruct.structure.shard import Shard
from svmstruct.workers.shards.dealt import Deal
from svmstruct.workers.shards.placement import Placement
from svmstruct.workers.shards.seats import Seat
from svmstruct.workers.shards.sources import Reading, dealt

# The sample has about this many bytes of the files, within these numbers of examples.
_SAMPLE_BYTES, _FEWEST, _MOST = 2**23, 200, 20_000
_OF_UNKNOWN_SIZE = 2000
_LIVE_OPTIONS = ("cluster", "warm_start", "weights", "dev")


def read_by_hosts(origins: Sequence[Any], count: int, hooks: Hooks, options: Options, placement: Placement) -> Deal:
    """Deal the origins to so many shards. Where they are fewer than that, each is cut into several."""
    activity.begin(f"reading {len(origins):,} files" if isinstance(origins[0], str) else "reading")
    numbered = list(enumerate(origins))

    def reading(number: int) -> Reading:
        sent = options.replace(**{name: None for name in _LIVE_OPTIONS if name in options})
        if len(origins) >= count:
            return Reading(numbered[number::count], 0, 1, hooks, sent)
        piece, place = divmod(number, len(origins))
        return Reading([numbered[place]], piece, len(range(place, count, len(origins))), hooks, sent)

    # What the first file shows, such as the roles of its fields, holds for the others.
    readings = {0: reading(0)}
    options.assume(**placement.add(readings)[0][0].assumed)
    readings |= {number: reading(number) for number in range(1, count)}
    found = {one.place: one for own in placement.add(readings).values() for one in own}
    for place in range(len(origins)):
        options.assume(**found[place].assumed)

    firsts = offsets([found[place].examples for place in range(len(origins))])
    members = {}
    for number, (own, piece, pieces, *_) in readings.items():
        places = [
            firsts[place] + dealt(found[place].examples, piece, pieces, [options.seed, place]) for place, _ in own
        ]
        members[number] = np.concatenate(places)
    if not firsts[-1]:
        raise InputError("there are no examples")
    placement.drop([number for number, own in members.items() if not len(own)])
    return Deal(placement, {number: own for number, own in members.items() if len(own)})


def _examples_at(seat: Seat, places: Array) -> list[Example]:
    return [seat.examples[place] for place in places.tolist()]


class SpreadExamples(Sequence[Example]):
    """Fetches examples as they are asked for, and remembers the last lot."""

    def __init__(self, deal: Deal) -> None:
        self.deal = deal
        self._fetched: dict[int, Example] = {}

    def __len__(self) -> int:
        return len(self.deal.homes)

    def __getitem__(self, index: Any) -> Any:
        wanted = range(len(self))[index]
        return self.at(np.array(wanted)) if isinstance(wanted, range) else self.at(np.array([wanted]))[0]

    def at(self, indices: Array) -> list[Example]:
        if not all(index in self._fetched for index in indices.tolist()):
            parts = self.deal.split(indices)
            found = self.deal.placement.each(_examples_at, own=self.deal.within_shards(parts))
            self._fetched = {}
            for part, examples in zip(parts, found, strict=True):
                self._fetched.update(zip(part.tolist(), examples, strict=True))
        return [self._fetched[index] for index in indices.tolist()]

    def labels(self) -> list[Any]:
        labels = [y for own in self._survey(lambda examples: [y for _, y in examples]) for y in own]
        return [labels[place] for place in np.argsort(np.concatenate(list(self.deal.members.values()))).tolist()]

    def _survey(self, work: Callable[[Any], Any]) -> Iterator[Any]:
        return self.deal.placement.each_in_turn(lambda seat: work(seat.examples))

    def sample(self, origins: Sequence[Any], seed: int) -> Sample:
        size = _OF_UNKNOWN_SIZE
        if all(isinstance(origin, str) and os.path.isfile(origin) for origin in origins):
            size = min(max(len(self) * _SAMPLE_BYTES // (1 + sum(map(os.path.getsize, origins))), _FEWEST), _MOST)
        chosen = np.random.default_rng(seed).choice(len(self), min(size, len(self)), replace=False)
        return Sample(self.at(np.sort(chosen)), len(self), self._survey)


class SpreadShard(Shard):
    """All the examples, as the main process knows them. Only a few at a time are worked on here."""

    examples: SpreadExamples

    def __init__(self, structure: Structure, examples: SpreadExamples, sample: Sample) -> None:
        super().__init__(structure, examples)
        self.at_hand = sample

    def holding(self, indices: Array) -> tuple[Shard, Array]:
        few = Shard(self.structure, self.examples.at(indices), indices)
        few.before_search = self.before_search
        return few, np.arange(len(indices))
