"""The shards of one host, and the work in which all hosts take part together."""

from __future__ import annotations

import contextlib
import queue
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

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
from svmstruct.workers.shipping import received_weights

# With so few weights for each pair of hosts, every host merges all features, which saves an exchange.
_LITTLE_TRAFFIC = 2**17
Move = Callable[[Seat, Array], Array]  # changes an array as long as w, and returns it
Report = tuple[dict[int, Any], Array]  # each shard's figures by its number, and the host's `Consensus.squares`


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
        self, own: Mapping[int, tuple[Any, ...]], sent: Any, work: Callable[..., Any], *arguments: Any
    ) -> dict[int, Any]:
        """The same, with the weights that were sent after the seat."""
        w = received_weights(sent)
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
            bounds = bounds_of_parts(seat.shard.pack()) if seat.has_parts else np.arange(size + 1)
            is_small = size * self._host.count**2 <= _LITTLE_TRAFFIC
            self._features, self._copies = Features(bounds, 1 if is_small else self._host.count), []
            self._consensus.lay_out(self._features, self._host.place % self._features.hosts)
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
            copy = free.get()
            try:
                move(seat, copy)
                if seat.has_parts:
                    is_reached = features_in(seat.shard.pack(), examples[seat.number], copy, base)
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

    def _to_owners(self, changes: Mapping[int, list[Change]]) -> tuple[list[Change], bool]:
        """Returns all shards' changes to our features, and whether some host was told to wind up."""
        owners = [place % self._layout().hosts for place in range(self._host.count)]
        mail = [{number: own[owner] for number, own in changes.items()} for owner in owners]
        sizes = [sum(map(_size, own.values())) for own in mail]
        self.traffic += sum(sizes) - sizes[self._host.place]
        must_hurry = self._host.must_hurry()
        received, hurried = zip(*self._host.exchange([(own, must_hurry) for own in mail]), strict=True)
        return _in_order(received), any(hurried)

    def _merge(self, changes: Sequence[Change]) -> None:
        """Give every host the new w."""
        features, merged = self._layout(), [self._consensus.merge(changes)]
        if features.hosts > 1:
            self.traffic += _size(merged[0]) * (self._host.count - 1)
            merged = self._host.exchange(merged * self._host.count)
        for change in merged:
            for target in (self._consensus.w, *self._copies):
                features.write(change, target)

    def _unless_repeated(self, own: Array) -> Array:
        """Where every host has all features, only the first reports on them."""
        return own if self._host.place < self._layout().hosts else own[:0]

    def _summed(self, add: Move) -> Change:
        """Our features of the sum of what `add` puts into an array of zeros in each shard.

        A shard's vector is long, so only a few are under way at once.
        """
        self._copies = []  # to make room
        numbers = sorted(number for own in self._host.exchange([list(self.seats)] * self._host.count) for number in own)
        at_once = self._host.count if self._host.count > 1 else self._thread_count()
        total = Change(np.empty(0, np.uint32), np.empty(0))
        for first in range(0, len(numbers), at_once):
            seats = [self.seats[number] for number in numbers[first : first + at_once] if number in self.seats]
            examples = {seat.number: np.arange(len(seat.examples)) for seat in seats}
            changes, _ = self._to_owners(self._changes(add, examples, from_w=False))
            total, _ = self._layout().summed([total, *changes])
        return total

    def _as_vector(self, change: Change) -> tuple[Array, Array]:
        """The first position in w and the length of each feature, and the values."""
        features, change = self._layout(), Change(*map(self._unless_repeated, change))
        return np.stack([features.bounds[change.features], features.lengths[change.features]]), change.values

    def total(self, sent: Any, add: Callable[..., Any], *arguments: Any) -> Any:
        """`add(seat, w, zeros, *arguments)` gives a number and an array. Returns those, and our part of their sum."""
        w, numbers = received_weights(sent), {}

        def move(seat: Seat, zeros: Array) -> Array:
            numbers[seat.number], vector = add(seat, self._as_seen_by(seat, w), zeros, *arguments)
            return vector

        return self._as_vector(self._summed(move)), numbers

    def begin(self, shrinkage: float, saved: Any) -> None:
        """From 0, or from the packed w and u of a checkpoint."""
        self._consensus, self._features = Consensus(shrinkage), None
        if saved is not None:
            self._consensus.w, self._consensus.u = map(unpack_weights, saved)

    def sweep(self, rounds: int, *arguments: Any) -> Report:
        plans = {number: seat.solver.plan(rounds, *arguments) for number, seat in sorted(self.seats.items())}
        for _ in range(rounds):
            turns = {number: examples for number, plan in plans.items() if len(examples := next(plan))}
            if self._take_round(turns):
                break
        return self.standing()

    def _take_round(self, turns: Mapping[int, Array]) -> bool:
        """Returns whether it must be the last."""
        first = next(iter(turns), None)  # which is visited even in a hurry, so that every round gains something

        def visit(seat: Seat, w: Array) -> Array:
            if seat.number != first and self._host.must_hurry():
                return w
            return seat.solver.visit(w, turns[seat.number])

        changes, must_hurry = self._to_owners(self._changes(visit, turns, from_w=True))
        self._merge(changes)
        return must_hurry

    def recount(self, resets_w: bool) -> Report:
        """Sum u afresh from all shards' rows."""
        total = self._summed(lambda seat, zeros: seat.solver.add_rows(zeros))
        self._consensus.set_sums(total)
        if resets_w:
            self._merge([])
        return self.standing()

    def standing(self) -> Report:
        self._layout()
        figures = {number: seat.solver.figures() for number, seat in self.seats.items()}
        return figures, self._unless_repeated(self._consensus.squares())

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
