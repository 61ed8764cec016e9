"""Plain-Python hooks in several processes. Each holds all the examples and a copy of w, and is sent its changes."""

from __future__ import annotations

import contextlib
import signal
from collections.abc import Iterable, Sequence
from typing import Any

import cloudpickle
import numpy as np
from loky.backend import get_context

from svmstruct import clock
from svmstruct.batch import Array
from svmstruct.errors import Error, TrainingError
from svmstruct.shard import Shard
from svmstruct.vectors import NamedWeights, Space, read_only
from svmstruct.workers import Task
from svmstruct.workers.shipping import Parcel, portable
from svmstruct.workers.threads import Threads


def _serve(connection: Any) -> None:
    """An answer of None stands for an error, which the coordinator then meets itself, with the whole traceback."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the coordinator decides what Ctrl-C means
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
            try:
                results = [portable(task(shard, read_only(w), part, *arguments), shard) for part in parts]
            except Error:
                results = None
            connection.send_bytes(cloudpickle.dumps(results))


class Processes(Threads):
    """The coordinator is one of the `jobs`.

    It talks to the others through plain pipes: a pool's own threads would wait for the GIL while it does its share.
    """

    def __init__(self, shard: Shard, space: Space, jobs: int) -> None:
        super().__init__(shard, space, jobs)
        self._processes: list[Any] = []
        self._connections: list[Any] = []

    def _in_python(self, task: Task, w: Array, parts: Sequence[Array], arguments: tuple[Any, ...]) -> Iterable[Any]:
        changes, shares = self._changes(w), [parts[number :: self.jobs] for number in range(self.jobs)]
        try:
            for connection, share in zip(self._connections or self._start(), shares[1:], strict=True):
                connection.send((changes, task, share, arguments))
            results = [self._here(task, w, shares[0], arguments)]
            for connection, share in zip(self._connections, shares[1:], strict=True):
                results.append(connection.recv() or self._here(task, w, share, arguments))
        except (EOFError, ConnectionError):
            raise TrainingError("a worker process died; without --jobs the cause may show") from None
        return [results[number % self.jobs][number // self.jobs] for number in range(len(parts))]

    def _start(self) -> list[Any]:
        # loky's processes, unlike those of multiprocessing, do not run the user's main script again.
        with clock.stopped():
            parcel, context = Parcel.of(self._shard), get_context("loky")
            for _ in range(self.jobs - 1):
                ours, theirs = context.Pipe()
                self._processes.append(context.Process(target=_serve, args=(theirs,), daemon=True))
                self._processes[-1].start()
                theirs.close()
                self._connections.append(ours)
            for connection in self._connections:
                connection.send(parcel)
            for connection in self._connections:
                connection.recv()
        return self._connections

    def close(self) -> None:
        for process, connection in zip(self._processes, self._connections, strict=False):
            connection.close()
            process.terminate()
            process.join()
        super().close()
