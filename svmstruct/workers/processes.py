"""Plain-Python hooks in several processes. Each holds all the examples and a copy of w, and is sent its changes."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from multiprocessing.connection import wait
from typing import Any

import cloudpickle
import numpy as np

from svmstruct.base import clock
from svmstruct.base.arrays import Array
from svmstruct.base.errors import Error
from svmstruct.structure.shard import Shard
from svmstruct.structure.vectors import NamedWeights, Space, read_only
from svmstruct.workers import MOST_PARTS_PER_JOB, POLL_SECONDS, Task, lost
from svmstruct.workers.children import Child, ignore_stops, process_context
from svmstruct.workers.shipping import Parcel, portable, portable_structure
from svmstruct.workers.threads import Done, Threads


def _claims(tickets: Sequence[Any]) -> Iterator[int]:
    """The numbers of the parts whose semaphore this process is first to take."""
    return (number for number, ticket in enumerate(tickets) if ticket.acquire(False))


def _serve(connection: Any, tickets: Sequence[Any]) -> None:
    """A part that fails is left out, so that the coordinator meets the error itself, with the whole traceback."""
    ignore_stops()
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
    """The coordinator leaves the searches to `jobs` others, so that it outlives a hook that crashes.

    It talks to them through plain pipes, which answer sooner than a pool's own threads would.
    """

    def __init__(self, shard: Shard, space: Space, jobs: int) -> None:
        super().__init__(shard, space, jobs)
        self._tickets: list[Any] = []
        self._processes: dict[Any, Child] = {}  # by our end of their pipe
        self._has_results = False
        self._cause_of_loss: str | None = None

    def _in_python(self, task: Task, w: Array, parts: Sequence[Array], arguments: tuple[Any, ...]) -> Done:
        if self._cause_of_loss is not None:
            raise lost(self._cause_of_loss, self._has_results)
        done: Done = {}
        try:
            if not self._processes:
                self._start()
            for ticket in self._tickets[: len(parts)]:
                ticket.release()
            for answer in self._ask((self._changes(w), task, parts, arguments)):
                done |= answer
        except BaseException:
            self._stop()  # their late answers must not be taken for those to the next question
            raise
        list(_claims(self._tickets))  # those that are left when every process has met an error
        done |= self._here(task, w, parts, arguments, sorted(set(range(len(parts))) - done.keys()))
        self._has_results = True
        return done

    def _start(self) -> None:
        with clock.stopped():
            parcel = Parcel.of(Shard(portable_structure(self._shard.structure), self._shard.examples))
            self._tickets = [process_context().Semaphore(0) for _ in range(MOST_PARTS_PER_JOB * self.jobs)]
            self._sent = np.empty(0)  # new processes start from zero weights
            self._named.clear()
            for _ in range(self.jobs):
                child = Child(_serve, self._tickets)
                self._processes[child.connection] = child
            self._ask(parcel)

    def _ask(self, message: Any) -> list[Any]:
        """Send every process the message, and wait for all their answers."""
        answers, waiting = [], list(self._processes)
        try:
            for connection in waiting:
                connection.send(message)
            while waiting:
                ready = wait(waiting, POLL_SECONDS)
                for connection in list(waiting):
                    if connection in ready:
                        answers.append(connection.recv_bytes())
                        waiting.remove(connection)
                    elif not ready and not self._processes[connection].is_alive():  # its child keeps the pipe open
                        raise EOFError
                if waiting:
                    self._shard.before_search(0)  # raises if a stop is overdue
        except (EOFError, OSError):
            self._cause_of_loss = self._processes[connection].death()
            raise lost(self._cause_of_loss, self._has_results) from None
        return [cloudpickle.loads(answer) for answer in answers]

    def _stop(self) -> None:
        while self._processes:
            self._processes.popitem()[1].stop()

    def close(self) -> None:
        self._stop()
        super().close()
