"""Work in this process: batch searches in threads, plain Python in the caller's thread."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.structure.shard import Shard
from svmstruct.structure.vectors import NamedWeights, Space, read_only
from svmstruct.workers import Task, Workers

Done = dict[int, Any]  # results by the number of their part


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

    def _here(self, task: Task, w: Array, parts: Sequence[Array], arguments: Any, numbers: Iterable[int]) -> Done:
        view = read_only(self._named if self.space.named else w)
        return {number: task(self._shard, view, parts[number], *arguments) for number in numbers}

    def _in_python(self, task: Task, w: Array, parts: Sequence[Array], arguments: tuple[Any, ...]) -> Done:
        if self.space.named:
            self._changes(w)
        return self._here(task, w, parts, arguments, range(len(parts)))

    def _in_threads(self, task: Task, w: Array, parts: Sequence[Array], arguments: tuple[Any, ...]) -> Done:
        """Whoever is free takes the next part. The caller takes part too, which saves waking one more thread."""
        self._shard.pack()  # once, before the threads ask for it
        work = functools.partial(self._here, task, w, parts, arguments, iter(range(len(parts))))
        futures = [self._pool.submit(work) for _ in range(min(self.jobs, len(parts)) - 1)]
        done = work()
        for future in futures:
            done |= future.result()
        return done

    def map(self, task: Task, w: Array, parts: Sequence[Array], *arguments: Any, search: str | None) -> Iterable[Any]:
        is_compiled = not self.space.named and self._shard.structure.hooks.runs_in_threads(search)
        done = (self._in_threads if is_compiled else self._in_python)(task, w, parts, arguments)
        return [done[number] for number in range(len(parts))]

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
