"""The workers as a learner meets them: their searches are counted, and end at the deadline."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from svmstruct.base import activity
from svmstruct.base.arrays import Array
from svmstruct.base.errors import CutShort
from svmstruct.training.deadline import Deadline
from svmstruct.workers import Task, Workers


class WatchedWorkers(Workers):
    """The deadline holds only while `may_cut` is true, which is when there is a w to fall back on."""

    def __init__(self, workers: Workers, deadline: Deadline, examples: int, may_cut: bool) -> None:
        super().__init__(workers.space, workers.jobs)
        self._workers, self._deadline, self._examples = workers, deadline, examples
        self.may_cut = may_cut
        self.begin("training")

    def begin(self, name: str) -> None:
        self._activity = activity.begin(name, self._examples)

    def before_search(self, examples: int) -> None:
        if self._deadline.reason() is not None and (self.may_cut or self._deadline.cut_by):
            self._deadline.enforce()
        self._activity.done += examples

    def split(self, indices: Array, parts: int | None = None) -> list[Array]:
        return self._workers.split(indices, parts)

    def map(self, task: Task, w: Array, parts: Sequence[Array], *arguments: Any, search: str | None) -> Iterable[Any]:
        self.before_search(0)
        done = self._activity.done
        try:
            answers = self._workers.map(task, w, parts, *arguments, search=search)
        except CutShort as cut:  # workers that were left in the middle of a task cannot take another
            self._deadline.cut_by = cut.reason
            raise
        self._activity.done = done + sum(map(len, parts))  # with the share of other processes
        return answers
