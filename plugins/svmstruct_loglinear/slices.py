"""Arithmetic on long vectors, in threads. Not BLAS, whose sums depend on its number of threads."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from svmstruct.blocks import Array

_SHORTEST, _MOST_SLICES = 2**17, 32


class Slices(ThreadPoolExecutor):
    """The slices depend on the vectors' length alone, so that the sums do not depend on the `jobs`."""

    def __init__(self, jobs: int) -> None:
        super().__init__(max(jobs - 1, 1), "svmstruct")
        self._jobs = jobs

    def sum(self, kernel: Callable[..., Any], size: int, *arguments: Any) -> Array:
        """The sum of `kernel(first, stop, *arguments)` over the slices of 0:size."""
        count = min(size // _SHORTEST + 1, _MOST_SLICES)
        bounds = list(itertools.pairwise(size * number // count for number in range(count + 1)))

        def work(share: int) -> list[Any]:
            own = bounds[count * share // self._jobs : count * (share + 1) // self._jobs]
            return [kernel(first, stop, *arguments) for first, stop in own]

        others = self.map(work, range(1, self._jobs)) if count > 1 else map(work, range(1, self._jobs))
        return np.sum([*work(0), *itertools.chain.from_iterable(others)], axis=0)
