"""Which host has which shard, and building a lost shard again elsewhere."""

from __future__ import annotations

import contextlib
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from svmstruct.base.arrays import Array
from svmstruct.base.errors import InputError
from svmstruct.features.numbering import FeatureIndex
from svmstruct.workers import POLL_SECONDS, lost
from svmstruct.workers.hosts import Hosts, HostsGone, unwatched
from svmstruct.workers.hosts.host import HostLost
from svmstruct.workers.shards.crew import Crew, obey
from svmstruct.workers.shards.sources import Finding, Source
from svmstruct.workers.shipping import sent_weights

log = logging.getLogger("svmstruct")
_MOST_FAILURES = 5
Own = Mapping[int, tuple[Any, ...]]  # arguments for some shards, by their number


class Placement:
    """Runs methods of `Crew` on all hosts. If one is lost, its shards are built again and the command is repeated.

    That replays what `set_up` did, and then calls `after_loss` with the numbers of the shards that were built.
    `names` are those of a named Ψ, which all hosts share. `between_hosts` counts bytes.
    """

    def __init__(self, hosts: Hosts) -> None:
        self.hosts = hosts
        self.names = FeatureIndex()
        self.after_loss: Callable[[list[int]], None] = lambda rebuilt: None
        self.has_results = False
        self.failures = self.between_hosts = 0
        self._sources: dict[int, Source] = {}
        self._findings: dict[int, list[Finding]] = {}
        self._homes: dict[int, Any] = {}
        self._present: list[Any] = []
        self._steps: list[tuple[Own | None, Callable[..., Any], tuple[Any, ...]]] = []
        self._names_sent = 0
        self._must_rebuild = self._is_rebuilding = False
        self._cause_of_end: str | None = None

    @property
    def numbers(self) -> list[int]:
        return sorted(self._sources)

    @property
    def is_disturbed(self) -> bool:
        """Whether a loss has not been made good yet."""
        return self._must_rebuild

    @property
    def _busy(self) -> list[Any]:
        homes = set(self._homes.values())
        return [name for name in self._present if name in homes]

    def add(self, sources: Mapping[int, Source]) -> dict[int, list[Finding]]:
        """Have these shards read. Returns what was found in reading all so far."""
        self._sources |= sources
        self._must_rebuild = True
        self._retrying(lambda: None)
        return self._findings

    def drop(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            del self._sources[number], self._homes[number], self._findings[number]
        self.add({})

    def run(self, method: Callable[..., Any], *arguments: Any, own: Own | None = None) -> list[Any]:
        """The answer of each host. With `own`, the method's first argument is its shards' entries."""
        return self._retrying(lambda: self._call(method, arguments, own))

    def each(
        self, work: Callable[..., Any], *arguments: Any, own: Own | None = None, w: Array | None = None
    ) -> list[Any]:
        """`work(seat, *own, *arguments)` for all shards, or those of `own`. Any w comes after the seat."""
        own = dict.fromkeys(self.numbers, ()) if own is None else own
        method, first = (Crew.each, ()) if w is None else (Crew.each_at, (sent_weights(w),))
        by_host = self.run(method, *first, work, *arguments, own=own)
        answers = {number: answer for of_host in by_host for number, answer in of_host.items()}
        return [answers[number] for number in own]

    def each_in_turn(self, work: Callable[..., Any]) -> Iterator[Any]:
        """The same for a few shards at a time, since the answers are large."""
        numbers, at_once = self.numbers, len(self._busy)
        for first in range(0, len(numbers), at_once):
            yield from self.each(work, own=dict.fromkeys(numbers[first : first + at_once], ()))

    def set_up(self, work: Callable[..., Any], *arguments: Any, own: Own | None = None) -> None:
        """`each`, for what a shard that is built again needs too."""
        self.each(work, *arguments, own=own)
        self._steps.append((own, work, arguments))

    def forget(self, work: Callable[..., Any]) -> None:
        """Leave this out of what is replayed."""
        self._steps = [step for step in self._steps if step[1] is not work]

    @contextlib.contextmanager
    def whatever_the_time(self) -> Iterator[None]:
        """For fetching what would otherwise be lost at a deadline."""
        watch, self.hosts.watch = self.hosts.watch, unwatched
        try:
            yield
        finally:
            self.hosts.watch = watch

    def _retrying(self, action: Callable[[], Any]) -> Any:
        if self._is_rebuilding:
            return action()
        while self._cause_of_end is None:
            try:
                self.hosts.watch()
                if self._must_rebuild:
                    self._rebuild()
                return action()
            except HostsGone as end:
                self._cause_of_end = str(end)
            except HostLost as loss:
                self.failures, self._must_rebuild = self.failures + 1, True
                if self.failures == _MOST_FAILURES:
                    self._cause_of_end = f"{self.failures} failures of workers (the last: {loss})"
                else:
                    log.warning("%s; its shards are being built again", loss)
                    time.sleep(POLL_SECONDS)  # for the news of a death to get round
        raise lost(self._cause_of_end, self.has_results)

    def _call(self, method: Callable[..., Any], arguments: tuple[Any, ...], own: Own | None) -> list[Any]:
        by_host = []
        for name in self._busy:
            entries = () if own is None else ({k: entry for k, entry in own.items() if self._homes[k] == name},)
            by_host.append((method, *entries, *arguments))
        return self._command(self._busy, by_host)

    def _command(self, names: list[Any], by_host: list[tuple[Any, ...]]) -> list[Any]:
        news = self._names_sent, self.names.names[self._names_sent :]
        replies = self.hosts.call(names, obey, [(news, *own) for own in by_host])
        for name in replies[0][1]:
            self.names.add(name)
        self._names_sent = len(self.names)
        self.between_hosts += sum(traffic for _, _, traffic in replies)
        return [answer for answer, _, _ in replies]

    def _rebuild(self) -> None:
        self._present, self._names_sent = self.hosts.present(), 0
        kept = {number: name for number, name in self._homes.items() if name in self._present}
        missing = [number for number in self.numbers if number not in kept]
        shares = {name: [number for number in kept if kept[number] == name] for name in self._present}
        self._homes = dict(kept)
        for number in missing:
            self._homes[number] = min(shares, key=lambda name: len(shares[name]))
            shares[self._homes[number]].append(number)
        self._is_rebuilding = True
        try:
            self._seat(missing, shares)
            for own, work, arguments in self._steps:
                self.each(work, *arguments, own={number: own[number] if own else () for number in missing})
            self.after_loss(missing)
        except BaseException:
            self._homes = kept
            raise
        finally:
            self._is_rebuilding = False
        self._must_rebuild = False

    def _seat(self, missing: list[int], shares: Mapping[Any, list[int]]) -> None:
        by_host = []
        for name in self._busy:
            sources = {number: self._sources[number] for number in shares[name] if number in missing}
            by_host.append((Crew.take_seats, sources, [number for number in shares[name] if number not in missing]))
        for of_host in self._command(self._busy, by_host):
            for number, findings in of_host.items():
                before = self._findings.setdefault(number, findings)
                if [one.examples for one in before] != [one.examples for one in findings]:
                    raise InputError("the data has changed since training began")
