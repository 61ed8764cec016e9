"""The weighted negative log-likelihood of the training examples, for log-linear learners."""

from __future__ import annotations

import numpy as np

from svmstruct.base.answers import Gradients
from svmstruct.base.arrays import Array, SparseRows
from svmstruct.features.cells import NO_PARTS
from svmstruct.structure.shard import Shard
from svmstruct.structure.vectors import Vector, read_only
from svmstruct.training.dual_rows import DualRows
from svmstruct.workers import Workers

_SAMPLE, _MOST_ENTRIES = 50, 2**28


class Likelihood:
    def __init__(self, shard: Shard, workers: Workers, example_weights: Array) -> None:
        self._shard, self._workers, self._space, self._weights = shard, workers, workers.space, example_weights
        self._supports: dict[int, Array] = {}
        self._arbitrary: Array | None = None
        self._ones, self._zeros = np.ones(len(example_weights)), np.zeros(0)

    def total(self, w: Array, saves_memory: bool = False) -> tuple[float, Array]:
        """The value and the gradient over all examples. If it `saves_memory`, a long w keeps fewer workers busy."""
        # The parts depend on the problem alone, so that the sums do not depend on the jobs. Each takes a gradient.
        size = self._space.size
        count = 8 if size <= 2**18 or self._space.named else 4 if size <= (2**21 if saves_memory else 2**23) else 2
        parts = self._workers.split(np.arange(len(self._weights)), count)
        answers = self._workers.map(Shard.likelihood, w, parts, self._weights, batch_hook="likelihood_batch")
        values, (first, *others) = zip(*answers, strict=True)
        gradient = np.require(first, requirements="W") if isinstance(first, np.ndarray) else self._add(w * 0, first)
        for other in others:
            gradient = self._add(gradient, other)
        return sum(values), gradient

    def dual_rows(self, l1: float, l2: float, only_if_cheap: bool = False) -> DualRows | None:
        """The variables of the dual, all at 0.

        `only_if_cheap` gives None where they would take over 2 GB, or a step far longer than the plugin's own work.
        """
        examples, size = len(self._weights), self._space.size
        first = self._by_reference(np.zeros(size), np.zeros(1, np.int64))
        if first is not None:
            parts = self._shard.parts
            entries = parts.cell_counts().sum() + examples * len(first.rest.indices if first.rest else ())
            if only_if_cheap and entries > _MOST_ENTRIES:
                return None
            return DualRows(parts, self._weights, size, l1, l2, self._by_reference)
        # Without references, a row is as long as its example's support, and is written out in Python.
        if only_if_cheap:
            if self._shard.structure.hooks.has("likelihood_batch"):
                return None
            sample = np.arange(0, examples, examples // _SAMPLE + 1)
            if examples * np.mean([len(self.support(member)) for member in sample[:, None]]) > _MOST_ENTRIES:
                return None
        if self._space.named:
            self.support(np.arange(examples))  # which numbers all the names
        self._zeros = np.zeros(self._space.size)
        return DualRows(NO_PARTS, self._weights, self._space.size, l1, l2, self._written_out)

    def _by_reference(self, w: Array, indices: Array) -> Gradients | None:
        return self._shard.gradients(read_only(w), indices)

    def _written_out(self, w: Array, indices: Array) -> Gradients | None:
        """None if a gradient reaches beyond the support that it had at other weights."""
        view = self._space.view(w)
        losses, entropies, positions, values = np.empty(len(indices)), np.empty(len(indices)), [], []
        for k, member in enumerate(indices[:, None]):
            support = self.support(member)
            losses[k], own = self._shard.likelihood(view, member, self._ones, self._zeros)
            if own is not self._zeros:
                row = self._space.rows([own])
                if not np.isin(row.indices, support).all():
                    return None
                self._zeros[row.indices] = row.values
            positions.append(support)
            values.append(self._zeros[support])
            self._zeros[support] = 0
            entropies[k] = losses[k] - (w[support] * values[-1]).sum()
        rest = SparseRows.from_lengths(list(map(len, values)), np.concatenate(positions), np.concatenate(values))
        return Gradients(losses, entropies, [], rest)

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
            _, vector = self._shard.likelihood(self._space.view(self._arbitrary), np.array([index]), self._ones)
            self._supports[index] = self._space.rows([vector]).indices.astype(np.int64)
        return self._supports[index]
