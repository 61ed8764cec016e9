"""Work in this process: batch hooks in threads, plain Python in the caller's thread."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from svmstruct.batch import Array
from svmstruct.shard import Shard
from svmstruct.vectors import NamedWeights, Space, read_only
from svmstruct.workers import Task, Workers


class Threads(Workers):
    def __init__(self, shard: Shard, space: Space, jobs: int) -> None:
        super().__init__(space, jobs)
        self._shard = shard
        self._named = NamedWeights()
        self._pool = ThreadPoolExecutor(max(jobs - 1, 1), "svmstruct")

    def _view(self, w: Array) -> Any:
        if self.space.named:
            self._named.update(self._by_name(self._changed(self.space.fit(w))))
        return read_only(self._named if self.space.named else w)

    def _in_python(self, task: Task, w: Array, parts: Sequence[Array], arguments: tuple[Any, ...]) -> Iterable[Any]:
        view = self._view(w)
        return [task(self._shard, view, part, *arguments) for part in parts]

    def map(self, task: Task, w: Array, parts: Sequence[Array], *arguments: Any, batch_hook: str) -> Iterable[Any]:
        if self.space.named or not self._shard.structure.hooks.has(batch_hook):
            return self._in_python(task, w, parts, arguments)
        view = self._view(w)
        _ = self._shard.data  # packed once, before the threads ask for it
        # The caller takes its share, which saves waking one more thread.
        futures = [
            self._pool.submit(task, self._shard, view, part, *arguments) if number % self.jobs else None
            for number, part in enumerate(parts)
        ]
        own = iter([task(self._shard, view, part, *arguments) for part in parts[:: self.jobs]])
        return [future.result() if future else next(own) for future in futures]

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
