"""Plain-Python hooks in several processes. Each holds all the examples and a copy of w, and is sent its changes."""

from __future__ import annotations

import contextlib
import os
import signal
from collections.abc import Iterator, Sequence
from typing import Any

import cloudpickle
import numpy as np
from loky.backend import get_context

from svmstruct.base import clock
from svmstruct.base.arrays import Array
from svmstruct.base.errors import Error, TrainingError
from svmstruct.structure.shard import Shard
from svmstruct.structure.vectors import NamedWeights, Space, read_only
from svmstruct.workers import MOST_PARTS_PER_JOB, Task
from svmstruct.workers.shipping import SerialisedShard, portable
from svmstruct.workers.threads import Done, Threads


def _claims(tickets: Sequence[Any]) -> Iterator[int]:
    """The numbers of the parts whose semaphore this process is first to take."""
    return (number for number, ticket in enumerate(tickets) if ticket.acquire(False))


def _serve(connection: Any, tickets: Sequence[Any]) -> None:
    """A part that fails is left out, so that the coordinator meets the error itself, with the whole traceback."""
    for stop in (signal.SIGINT, signal.SIGTERM):  # sent to the whole group, these are for the coordinator
        signal.signal(stop, signal.SIG_IGN)
    shard = connection.recv().open()
    w: Any = NamedWeights() if shard.structure.size is None else np.zeros(shard.structure.size)
    connection.send(None)
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            changes, task, parts, arguments = connection.recv()
            if isinstance(w, NamedWeights):
                w.update(changes)
            else:
                w[changes[0]] = changes[1]
            done = {}
            with contextlib.suppress(Error):
                for number in _claims(tickets):
                    done[number] = portable(task(shard, read_only(w), parts[number], *arguments))
            connection.send_bytes(cloudpickle.dumps(done))


class Processes(Threads):
    """The coordinator is one of the `jobs`.

    It talks to the others through plain pipes: a pool's own threads would wait for the GIL while it does its share.
    """

    def __init__(self, shard: Shard, space: Space, jobs: int) -> None:
        super().__init__(shard, space, jobs)
        # loky's processes, unlike those of multiprocessing, do not run the user's main script again.
        self._context = get_context("loky")
        self._tickets = [self._context.Semaphore(0) for _ in range(MOST_PARTS_PER_JOB * jobs)]
        self._processes: list[Any] = []
        self._connections: list[Any] = []

    def _in_python(self, task: Task, w: Array, parts: Sequence[Array], arguments: tuple[Any, ...]) -> Done:
        message = self._changes(w), task, parts, arguments
        for ticket in self._tickets[: len(parts)]:
            ticket.release()
        try:
            for connection in self._connections or self._start():
                connection.send(message)
            done = self._here(task, w, parts, arguments, _claims(self._tickets))
            for connection in self._connections:
                done |= connection.recv()
        except (EOFError, ConnectionError):
            raise TrainingError("a worker process died; without --jobs the cause may show") from None
        return done | self._here(task, w, parts, arguments, sorted(set(range(len(parts))) - done.keys()))

    def _start(self) -> list[Any]:
        with clock.stopped():
            serialised, context = SerialisedShard.of(self._shard), self._context
            for _ in range(self.jobs - 1):
                ours, theirs = context.Pipe()
                self._processes.append(context.Process(target=_serve, args=(theirs, self._tickets), daemon=True))
                self._processes[-1].start()
                theirs.close()
                self._connections.append(ours)
            for connection in self._connections:
                connection.send(serialised)
            for connection in self._connections:
                connection.recv()
        return self._connections

    def close(self) -> None:
        for process, connection in zip(self._processes, self._connections, strict=False):
            connection.close()
            if process.is_alive():  # in the middle of a search, it would not notice
                os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            process.join()
        super().close()
