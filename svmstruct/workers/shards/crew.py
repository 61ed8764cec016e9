"""The shards of one host, and the work in which all hosts take part together."""

from __future__ import annotations

import contextlib
import functools
import queue
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import NO_VALUES, Array
from svmstruct.compiled.lanes import LANES
from svmstruct.features.numbering import FeatureIndex
from svmstruct.io.archive import unpack_weights
from svmstruct.structure.searches import searches_in_threads
from svmstruct.workers.hosts.host import Host
from svmstruct.workers.shards.consensus import Change, Consensus, Features, bounds_of_parts, features_in
from svmstruct.workers.shards.seats import Seat
from svmstruct.workers.shards.sources import Source, read_sources

Move = Callable[[Seat, Array], Array]  # changes an array as long as w, and returns it


class Standing(NamedTuple):
    """Each shard's `figures`, and the host's `Consensus.squares`."""

    figures: dict[int, Any]
    squares: Array


def obey(host: Host, news: tuple[int, list[Hashable]], method: Callable[..., Any], *arguments: Any) -> Any:
    """Run a method of the host's crew. `news` says from where on the main process has which names of a named Ψ.

    Returns the answer, the names that have come since, and the bytes that were sent to other hosts.
    """
    if "crew" not in host.kept:
        host.kept["crew"] = Crew(host)
    crew = host.kept["crew"]
    crew.take_names(*news)
    known, crew.traffic = len(crew.names), 0
    return method(crew, *arguments), crew.names.names[known:], crew.traffic


class Crew:
    def __init__(self, host: Host) -> None:
        self._host = host
        self.seats: dict[int, Seat] = {}
        self.names, self.traffic = FeatureIndex(), 0
        self._consensus = Consensus(0.0)
        self._features: Features | None = None
        self._copies: list[Array] = []  # of w, one for each thread

    def take_names(self, first: int, names: Sequence[Hashable]) -> None:
        if first < len(self.names):  # a failed command has numbered some that the main process never got
            self.names = FeatureIndex(self.names.names[:first])
            for seat in self.seats.values():
                seat.forget_places()
        for name in names:
            self.names.add(name)

    def take_seats(self, sources: Mapping[int, Source], kept: Sequence[int]) -> dict[int, Any]:
        """Read these shards, and drop any other but the `kept`. Returns what was found in reading each."""
        self.seats = {number: self.seats[number] for number in kept}
        self._features, findings = None, {}
        for number, examples, findings[number] in read_sources(sources):
            self.seats[number] = Seat(self._host, number, examples)
            self._host.check()
        return findings

    # Work on each shard by itself

    @property
    def _any_seat(self) -> Seat:
        return next(iter(self.seats.values()))

    def _thread_count(self) -> int:
        seat = self._any_seat
        is_compiled = hasattr(seat, "shard") and searches_in_threads(seat.shard.structure.hooks)
        return min(self._host.threads, len(self.seats)) if is_compiled else 1

    def _map(self, work: Callable[[Seat], Any], numbers: Iterable[int]) -> dict[int, Any]:
        seats = [self.seats[number] for number in numbers]
        if len(seats) < 2 or self._thread_count() == 1:
            return {seat.number: work(seat) for seat in seats}
        with ThreadPoolExecutor(self._thread_count(), "svmstruct") as pool:
            return dict(zip((seat.number for seat in seats), pool.map(work, seats), strict=True))

    def each(self, own: Mapping[int, tuple[Any, ...]], work: Callable[..., Any], *arguments: Any) -> dict[int, Any]:
        """`work(seat, *own, *arguments)` for the shards that have an entry in `own`."""
        return self._map(lambda seat: work(seat, *own[seat.number], *arguments), own)

    def each_at(
        self, own: Mapping[int, tuple[Any, ...]], packed: Any, work: Callable[..., Any], *arguments: Any
    ) -> dict[int, Any]:
        """The same, with these packed weights after the seat."""
        w = unpack_weights(packed)
        return self._map(lambda seat: work(seat, self._as_seen_by(seat, w), *own[seat.number], *arguments), own)

    def _as_seen_by(self, seat: Seat, w: Array) -> Array:
        if not seat.space.named:
            return w
        places = seat.places(self.names)
        return np.where((places >= 0) & (places < len(w)), np.append(w, 0.0)[places.clip(0, len(w))], 0.0)

    # Work that needs all hosts

    def _layout(self) -> Features:
        seat = self._any_seat
        size = len(self.names) if seat.space.named else seat.space.size
        if self._features is None or self._features.bounds[-1] != size:
            has_parts = seat.shard.structure.hooks.is_derived("psi")
            bounds = bounds_of_parts(seat.shard.pack()) if has_parts else np.arange(size + 1)
            self._features, self._copies = Features(bounds, self._host.count), []
            self._consensus.lay_out(self._features, self._host.place)
        return self._features

    def _changes(self, move: Move, examples: Mapping[int, Array], from_w: bool) -> dict[int, list[Change]]:
        """What `move` does in each shard, for each owner. It starts from w or from 0, and visits these examples."""
        features = self._layout()
        if self._any_seat.space.named:
            return self._changes_by_name(move, examples, from_w)
        base, size = (self._consensus.w if from_w else NO_VALUES), len(self._consensus.w)
        if from_w and not self._copies:
            self._copies = [np.pad(base, (0, LANES)) for _ in range(self._thread_count())]
        free = queue.SimpleQueue[Array]()
        for copy in self._copies if from_w else [np.zeros(size + LANES) for _ in range(self._thread_count())]:
            free.put(copy)

        def change(seat: Seat) -> list[Change]:
            copy, has_parts = free.get(), seat.shard.structure.hooks.is_derived("psi")
            try:
                move(seat, copy)
                if has_parts:
                    is_reached = features_in(seat.shard.pack(), examples[seat.number])
                else:
                    is_reached = copy[:size] != (base if from_w else 0)
                return features.take_back(np.flatnonzero(is_reached), copy, base)
            finally:
                free.put(copy)

        return self._map(change, examples)

    def _changes_by_name(self, move: Move, examples: Mapping[int, Array], from_w: bool) -> dict[int, list[Change]]:
        """All hosts number the new names alike, in the order of the shards that met them."""
        moved, met = {}, {}
        for seat in map(self.seats.__getitem__, examples):
            before = self._as_seen_by(seat, self._consensus.w if from_w else NO_VALUES)
            difference = seat.space.pad(move(seat, np.pad(before, (0, LANES))))[: seat.space.size]
            difference[: len(before)] -= before
            moved[seat.number] = difference
            met[seat.number] = [seat.space.index.names[place] for place in np.flatnonzero(seat.places(self.names) < 0)]
        for names in _in_order(self._host.exchange([met] * self._host.count)):
            self.take_names(len(self.names), names)
        features, changes = self._layout(), {}
        for number, difference in moved.items():
            common = np.zeros(len(self.names))
            common[self.seats[number].places(self.names)[: len(difference)]] = difference
            changes[number] = features.take_back(np.flatnonzero(common), common)
        return changes

    def _to_owners(self, changes: Mapping[int, list[Change]]) -> list[Change]:
        """Returns all shards' changes to our features."""
        mail = [{number: own[place] for number, own in changes.items()} for place in range(self._host.count)]
        self.traffic += sum(_size(one) for own in changes.values() for one in own)
        self.traffic -= sum(map(_size, mail[self._host.place].values()))
        return _in_order(self._host.exchange(mail))

    def _merge(self, changes: Sequence[Change]) -> bool:
        """Give every host the new w. Returns whether one of them was told to wind up."""
        features, own = self._layout(), self._consensus.merge(changes)
        self.traffic += _size(own) * (self._host.count - 1)
        news = self._host.exchange([(own, self._host.must_hurry())] * self._host.count)
        for change, _ in news:
            for target in (self._consensus.w, *self._copies):
                features.write(change, target)
        return any(must_hurry for _, must_hurry in news)

    def _summed(self, add: Move) -> Change:
        """Our features of the sum of what `add` puts into an array of zeros in each shard."""
        examples = {number: np.arange(len(seat.examples)) for number, seat in self.seats.items()}
        changes = self._to_owners(self._changes(add, examples, from_w=False))
        return self._layout().summed(changes)[0]

    def _as_vector(self, change: Change) -> tuple[Array, Array]:
        """The first position in w and the length of each feature, and the values."""
        features = self._layout()
        return np.stack([features.bounds[change.features], features.lengths[change.features]]), change.values

    def total(self, packed: Any, add: Callable[..., Any], *arguments: Any) -> Any:
        """`add(seat, w, zeros, *arguments)` gives a number and an array. Returns those, and our part of their sum."""
        w, numbers = unpack_weights(packed), {}

        def move(seat: Seat, zeros: Array) -> Array:
            numbers[seat.number], vector = add(seat, self._as_seen_by(seat, w), zeros, *arguments)
            return vector

        return self._as_vector(self._summed(move)), numbers

    def begin(self, shrinkage: float, saved: Any) -> None:
        """From 0, or from the packed w and u of a checkpoint."""
        self._consensus, self._features = Consensus(shrinkage), None
        if saved is not None:
            self._consensus.w, self._consensus.u = map(unpack_weights, saved)

    def sweep(self, rounds: int, *arguments: Any) -> Standing:
        plans = {number: seat.solver.plan(rounds, *arguments) for number, seat in sorted(self.seats.items())}
        for _ in range(rounds):
            turns = {number: examples for number, plan in plans.items() if len(examples := next(plan))}
            changes = self._changes(functools.partial(self._visit, turns, []), turns, from_w=True)
            if self._merge(self._to_owners(changes)):
                break
        return self.standing()

    def _visit(self, turns: Mapping[int, Array], begun: list[int], seat: Seat, w: Array) -> Array:
        if begun and self._host.must_hurry():
            return w
        begun.append(seat.number)
        return seat.solver.visit(w, turns[seat.number])

    def recount(self, resets_w: bool) -> Standing:
        """Sum u afresh from all shards' rows."""
        total = self._summed(lambda seat, zeros: seat.solver.add_rows(zeros))
        self._consensus.set_sums(total)
        if resets_w:
            self._merge([])
        return self.standing()

    def standing(self) -> Standing:
        self._layout()
        figures = {number: seat.solver.figures() for number, seat in self.seats.items()}
        return Standing(figures, self._consensus.squares())

    def weights(self) -> Array | None:
        self._layout()
        return self._consensus.w.copy() if self._host.place == 0 else None

    def sums(self) -> tuple[Array, Array]:
        self._layout()
        return self._as_vector(self._consensus.own_sums())

    def end(self) -> None:
        """Free the memory of the solvers."""
        self.begin(0.0, None)
        self._copies = []
        for seat in self.seats.values():
            with contextlib.suppress(AttributeError):
                del seat.solver


def _size(change: Change) -> int:
    return int(change.features.nbytes + change.values.nbytes)


def _in_order(by_host: Iterable[Mapping[int, Any]]) -> list[Any]:
    """The entries for all shards, by their number."""
    entries = {number: entry for own in by_host for number, entry in own.items()}
    return [entries[number] for number in sorted(entries)]
