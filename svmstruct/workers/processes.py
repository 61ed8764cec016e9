"""Plain-Python hooks in several processes. Each holds all the examples and a copy of w, and is sent its changes."""

from __future__ import annotations

import signal
from collections.abc import Iterable, Sequence
from typing import Any

import loky
import numpy as np

from svmstruct import clock
from svmstruct.batch import Array
from svmstruct.errors import Error, TrainingError
from svmstruct.shard import Shard
from svmstruct.vectors import NamedWeights, Space, read_only
from svmstruct.workers import Task
from svmstruct.workers.shipping import Parcel
from svmstruct.workers.threads import Threads

_resident: dict[str, Any] = {}


def _move_in(parcel: Parcel) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the coordinator decides what Ctrl-C means
    shard = _resident["shard"] = parcel.open()
    _resident["w"] = NamedWeights() if shard.structure.size is None else np.zeros(shard.structure.size)


def _work(changes: Any, task: Task, parts: Sequence[Array], arguments: tuple[Any, ...]) -> list[Any] | None:
    """None stands for an error, which the coordinator then meets itself, with the whole traceback."""
    w = _resident["w"]
    if isinstance(w, NamedWeights):
        w.update(changes)
    else:
        w[changes[0]] = changes[1]
    try:
        return [task(_resident["shard"], read_only(w), part, *arguments) for part in parts]
    except Error:
        return None


class Processes(Threads):
    """The coordinator is one of the `jobs`."""

    def __init__(self, shard: Shard, space: Space, jobs: int) -> None:
        super().__init__(shard, space, jobs)
        self._helpers: list[Any] = []

    def _in_python(self, task: Task, w: Array, parts: Sequence[Array], arguments: tuple[Any, ...]) -> Iterable[Any]:
        if not self._helpers:
            self._start()
        changed = self._changed(self.space.fit(w))
        changes: Any = self._by_name(changed) if self.space.named else (changed, w[changed])
        shares = [parts[number :: self.jobs] for number in range(self.jobs)]
        futures = [
            one.submit(_work, changes, task, share, arguments)
            for one, share in zip(self._helpers, shares[1:], strict=True)
        ]
        if self.space.named:
            self._named.update(changes)
        view = read_only(self._named if self.space.named else w)
        results = []
        for share, future in zip(shares, [None, *futures], strict=True):
            try:
                done = future and future.result()
            except loky.BrokenProcessPool as error:
                raise TrainingError(f"a worker process died; without --jobs the cause may show: {error}") from None
            results.append(done or [task(self._shard, view, part, *arguments) for part in share])
        return [results[number % self.jobs][number // self.jobs] for number in range(len(parts))]

    def _start(self) -> None:
        with clock.stopped():
            parcel = Parcel.of(self._shard)
            self._helpers = [loky.ProcessPoolExecutor(1) for _ in range(self.jobs - 1)]
            for future in [helper.submit(_move_in, parcel) for helper in self._helpers]:
                future.result()

    def close(self) -> None:
        for helper in self._helpers:
            helper.shutdown(kill_workers=True)
        super().close()
