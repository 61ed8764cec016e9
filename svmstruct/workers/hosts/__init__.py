"""Where shards live: in this process, in several here, or on a Dask cluster."""

from __future__ import annotations

import concurrent.futures
import itertools
import logging
import os
import pickle
from collections.abc import Callable, Sequence
from typing import Any

from svmstruct.workers import POLL_SECONDS
from svmstruct.workers.hosts.host import Command, Host
from svmstruct.workers.shipping import Parcel

log = logging.getLogger("svmstruct")
Work = Callable[..., Any]  # work(host, *arguments)
_POLLS_PER_ROLL_CALL = 10


class HostsGone(Exception):
    """No host is left, and none is coming. The message completes "training was ended by …"."""


def unwatched() -> bool:
    return False


class Hosts:
    """`watch` is called while hosts are busy. It says whether they should wind up, and may raise to abandon them.

    `traffic` counts the bytes to and from this process.
    """

    def __init__(self) -> None:
        self.watch: Callable[[], bool] = unwatched
        self.traffic = 0
        self._commands = itertools.count(1)
        self._said: set[tuple[int, str]] = set()

    def present(self) -> list[Any]:
        """The names of the hosts, which are started or replaced where that is needed and possible."""
        raise NotImplementedError

    def _submit(self, names: Sequence[Any], command: Command) -> concurrent.futures.Future[bytes]:
        """The future fails with `HostLost` if the host does not answer."""
        raise NotImplementedError

    def _interrupt(self, name: Any, command: int, abandons: bool) -> None:
        raise NotImplementedError

    def _call_the_roll(self, names: Sequence[Any]) -> None:
        """Raises `HostLost` if one of them is gone."""

    def call(self, names: Sequence[Any], work: Work, arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Have each of these hosts do the work at once, with its own arguments."""
        number, futures = next(self._commands), []
        try:
            for place, own in enumerate(arguments):
                parcel = Parcel.of((work, own))
                self.traffic += len(parcel.pickled)
                futures.append(self._submit(names, Command(number, place, len(names), parcel, os.getpid())))
            return self._answers(names, number, futures)
        except BaseException:
            for name in names:
                self._interrupt(name, number, abandons=True)
            for future in futures:
                future.cancel()
            raise

    def _answers(self, names: Sequence[Any], number: int, futures: Sequence[Any]) -> list[Any]:
        outcomes: dict[Any, Any] = {}
        waiting, is_hurried = set(futures), False
        for polls in itertools.count(1):
            done, waiting = concurrent.futures.wait(waiting, POLL_SECONDS, concurrent.futures.FIRST_COMPLETED)
            for future in done:
                self.traffic += len(future.result())
                outcomes[future] = pickle.loads(future.result())
                if outcomes[future].error is not None:
                    raise outcomes[future].error
            if not waiting:
                break
            if self.watch() and not is_hurried:
                is_hurried = True
                for name in names:
                    self._interrupt(name, number, abandons=False)
            if polls % _POLLS_PER_ROLL_CALL == 0 and not done:
                self._call_the_roll(names)
        for notice in (notice for future in futures for notice in outcomes[future].notices):
            if notice not in self._said:
                self._said.add(notice)
                log.log(notice[0], "%s", notice[1])
        return [outcomes[future].answer for future in futures]

    def close(self) -> None:
        """Stop whatever was started."""


class _LocalHost(Host):
    def __init__(self, threads: int, hosts: Hosts) -> None:
        super().__init__(threads)
        self._hosts = hosts

    def must_hurry(self) -> bool:
        return self._hosts.watch()

    def check(self, searches: int = 0) -> None:
        self._hosts.watch()


class ThisProcess(Hosts):
    """A single host, to which nothing needs to be sent."""

    def __init__(self, threads: int) -> None:
        super().__init__()
        self._host = _LocalHost(threads, self)

    def present(self) -> list[Any]:
        return ["here"]

    def call(self, names: Sequence[Any], work: Work, arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        return [work(self._host, *arguments[0])]

    def close(self) -> None:
        self._host.kept.clear()
