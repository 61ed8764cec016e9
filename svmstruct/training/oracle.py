"""The most violated outputs of the training examples, wherever the workers are."""

from __future__ import annotations

import math
from collections.abc import Iterator

from svmstruct.base.answers import Violations
from svmstruct.base.arrays import Array
from svmstruct.structure.layers import HookFailure
from svmstruct.structure.shard import Shard, numbered
from svmstruct.workers import MOST_PARTS_PER_JOB, Workers

# Below this many operations, waking a thread and moving w to its core costs more than it saves.
_WORTH_A_THREAD = 3e6
# Several parts for each worker even out their differences, and those of the examples.
_WORTH_A_PART = 1e7


class Oracle:
    """`once_per_pass` is true where a call is so dear, as on a cluster, that it should cover all examples."""

    def __init__(self, workers: Workers) -> None:
        self._workers, self._space, self.once_per_pass = workers, workers.space, workers.once_per_pass
        self._effort_per_example = math.inf

    def violations(self, w: Array, indices: Array, power: float | None) -> Iterator[tuple[Array, Violations]]:
        """The answers at w, in parts, each with the indices that it covers. All are found before the first."""
        effort, jobs = self._effort_per_example * len(indices), self._workers.jobs
        parts_per_job = int(min(effort / (jobs * _WORTH_A_PART) + 1, MOST_PARTS_PER_JOB))
        parts = self._workers.split(indices, jobs * parts_per_job if jobs > 1 and effort >= _WORTH_A_THREAD else 1)
        answers = list(self._workers.map(Shard.violations, w, parts, power, batch_hook="most_violated_batch"))
        self._effort_per_example = sum(getattr(answer, "effort", math.inf) for answer in answers) / len(indices)
        for part, answer in zip(parts, answers, strict=True):
            yield part, numbered(answer, self._space) if isinstance(answer, list) else self._checked(answer, len(part))

    def _checked(self, answer: Violations, count: int) -> Violations:
        (starts, indices, values), size = answer.differences.arrays, self._space.size
        sound = len(starts) == count + 1 and len(answer.losses) == count and starts[-1] <= len(indices)
        if not sound or len(values) not in (0, len(indices)) or (len(indices) and indices.max() >= size):
            hook = "most_violated_batch"
            raise HookFailure(f"{hook} must give {count} rows and losses, with indices below {size}", hook)
        return answer
