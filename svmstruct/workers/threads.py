"""Work in this process: batch hooks in threads, plain Python in the caller's thread."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from svmstruct.batch import Array
from svmstruct.shard import Shard
from svmstruct.vectors import NamedWeights, Space, read_only
from svmstruct.workers import Task, Workers


class Threads(Workers):
    def __init__(self, shard: Shard, space: Space, jobs: int) -> None:
        super().__init__(space, jobs)
        self._shard = shard
        self._named, self._sent = NamedWeights(), np.empty(0)
        self._pool = ThreadPoolExecutor(max(jobs - 1, 1), "svmstruct")

    def _changes(self, w: Array) -> Any:
        """What differs from the last call's w: weights by name, which `_named` takes on, or (positions, values)."""
        w, self._sent = self.space.pad(w), self.space.pad(self._sent)
        changed = np.flatnonzero(w != self._sent)
        values = self._sent[changed] = w[changed]
        if not self.space.named:
            return changed, values
        by_name = dict(zip(map(self.space.index.names.__getitem__, changed.tolist()), values.tolist(), strict=True))
        self._named.update(by_name)
        return by_name

    def _here(self, task: Task, w: Array, parts: Sequence[Array], arguments: tuple[Any, ...]) -> list[Any]:
        view = read_only(self._named if self.space.named else w)
        return [task(self._shard, view, part, *arguments) for part in parts]

    def _in_python(self, task: Task, w: Array, parts: Sequence[Array], arguments: tuple[Any, ...]) -> Iterable[Any]:
        if self.space.named:
            self._changes(w)
        return self._here(task, w, parts, arguments)

    def map(self, task: Task, w: Array, parts: Sequence[Array], *arguments: Any, batch_hook: str) -> Iterable[Any]:
        if self.space.named or not self._shard.structure.hooks.has(batch_hook):
            return self._in_python(task, w, parts, arguments)
        view = read_only(w)
        _ = self._shard.data  # packed once, before the threads ask for it
        # The caller takes its share, which saves waking one more thread.
        futures = [
            self._pool.submit(task, self._shard, view, part, *arguments) if number % self.jobs else None
            for number, part in enumerate(parts)
        ]
        own = iter(self._here(task, w, parts[:: self.jobs], arguments))
        return [future.result() if future else next(own) for future in futures]

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
