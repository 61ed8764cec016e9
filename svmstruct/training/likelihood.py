"""The weighted negative log-likelihood of the training examples, for log-linear learners."""

from __future__ import annotations

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.structure.shard import Shard
from svmstruct.structure.vectors import Vector
from svmstruct.workers import Workers


class Likelihood:
    def __init__(self, shard: Shard, workers: Workers, example_weights: Array) -> None:
        self._shard, self._workers, self._space, self._weights = shard, workers, workers.space, example_weights
        self._supports: dict[int, Array] = {}
        self._arbitrary: Array | None = None

    def total(self, w: Array) -> tuple[float, Array]:
        """The value and the gradient over all examples."""
        # The parts depend on the problem alone, so that the sums do not depend on the jobs. Each takes a gradient.
        size = self._space.size
        count = 8 if size <= 2**18 or self._space.named else 4 if size <= 2**23 else 2
        parts = self._workers.split(np.arange(len(self._weights)), count)
        answers = self._workers.map(Shard.likelihood, w, parts, self._weights, batch_hook="likelihood_batch")
        values, (first, *others) = zip(*answers, strict=True)
        gradient = np.require(first, requirements="W") if isinstance(first, np.ndarray) else self._add(w * 0, first)
        for other in others:
            gradient = self._add(gradient, other)
        return sum(values), gradient

    def add_gradient(self, w: Array, indices: Array, gradient: Array) -> None:
        """Add the gradient of a few examples, in time that does not depend on the size of w."""
        own = self._shard.likelihood(self._space.view(w), indices, self._weights, gradient)[1]
        if own is not gradient:
            self._add(gradient, own)

    def _add(self, gradient: Array, added: Array | Vector) -> Array:
        """In place, unless `added` has new names."""
        if isinstance(added, np.ndarray):
            return np.add(gradient, added, out=gradient)
        rows = self._space.rows([added])
        gradient = self._space.pad(gradient)
        gradient[rows.indices] += rows.values
        return gradient

    def support(self, indices: Array) -> Array:
        """The distinct positions of w that the likelihood of these examples depends on."""
        structure = self._shard.structure
        if structure.hooks.has("likelihood_batch"):
            arguments = {"state": structure.state, "data": self._shard.data, "indices": indices}
            found = structure.hooks.first("support_batch", **arguments)
            return np.arange(self._space.size) if found is None else np.ascontiguousarray(found, np.int64)
        return np.unique(np.concatenate([self._support_of(index) for index in indices.tolist()]))

    def _support_of(self, index: int) -> Array:
        if index not in self._supports:
            # Where no output is favoured, signed values can cancel; at arbitrary weights they do not.
            if self._arbitrary is None:
                self._arbitrary = np.random.default_rng(0).normal(0, 1e-3, self._space.size)
            ones = np.broadcast_to(1.0, len(self._weights))
            _, vector = self._shard.likelihood(self._space.view(self._arbitrary), np.array([index]), ones)
            self._supports[index] = self._space.rows([vector]).indices.astype(np.int64)
        return self._supports[index]
