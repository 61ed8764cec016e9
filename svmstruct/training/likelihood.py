"""The weighted negative log-likelihood of the training examples, for log-linear learners."""

from __future__ import annotations

import numpy as np

from svmstruct.base.arrays import NO_ROWS, Array, SparseRows
from svmstruct.features.pairs import PairTable
from svmstruct.features.parts import PartFeatures
from svmstruct.structure.results import GradientRows
from svmstruct.structure.shard import Shard
from svmstruct.structure.vectors import Vector, read_only
from svmstruct.workers import Workers
from svmstruct.workers.shards.dealt import DealtWorkers
from svmstruct.workers.shards.seats import Seat

_SAMPLE = 50


def _add_gradient_of(seat: Seat, w: Array, zeros: Array, is_marginal: bool) -> tuple[float, Array]:
    indices, gradient = np.arange(len(seat.examples)), zeros[: len(w)]
    value, own = seat.shard.likelihood(seat.space.view(w), indices, seat.weights, gradient, is_marginal)
    return value, gradient if own is gradient else seat.training.likelihood._add(gradient, own)


class Likelihood:
    """If it `is_marginal`, as with hidden variables, an example counts all the outputs that agree with its own."""

    def __init__(self, shard: Shard, workers: Workers, example_weights: Array, dealt: DealtWorkers | None) -> None:
        self._dealt = dealt
        self._shard, self._workers, self._space, self._weights = shard, workers, workers.space, example_weights
        self.is_marginal = shard.structure.hidden != "nothing"
        self._supports: dict[int, Array] = {}
        self._arbitrary: Array | None = None
        self._ones, self._zeros = np.ones(len(example_weights)), np.zeros(0)

    def total(self, w: Array, saves_memory: bool = False) -> tuple[float, Array]:
        """The value and the gradient over all examples. If it `saves_memory`, a long w keeps fewer workers busy."""
        if self._dealt is not None:
            return self._dealt.total(_add_gradient_of, w, self.is_marginal)
        parts = self._workers.split(np.arange(len(self._weights)), self._part_count(saves_memory))
        search = "expectation" if self._shard.sums_by_blocks else None
        answers = self._workers.map(Shard.likelihood, w, parts, self._weights, None, self.is_marginal, search=search)
        values, (first, *others) = zip(*answers, strict=True)
        gradient = np.require(first, requirements="W") if isinstance(first, np.ndarray) else self._add(w * 0, first)
        for other in others:
            gradient = self._add(gradient, other)
        return sum(values), gradient

    def _part_count(self, saves_memory: bool) -> int:
        """It depends on the problem alone, so that the sums do not depend on the jobs. Each part takes a gradient."""
        if self._space.size <= 2**18 or self._space.named:
            return 8
        most_for_four = 2**21 if saves_memory else 2**23
        return 4 if self._space.size <= most_for_four else 2

    @property
    def features(self) -> list[PartFeatures]:
        """The `PartFeatures` of each kind that has a table in `rows`. Without any, there is one that has no parts."""
        kinds = self._shard.pack().tables if self._shard.sums_by_blocks else []
        no_parts = PartFeatures(np.zeros(len(self._weights) + 1, np.int64), PairTable.full(0, 0, 0), NO_ROWS)
        return [kind.features for kind in kinds] or [no_parts]

    @property
    def shared(self) -> Array:
        """[kind, (first position in w, length)] of the shared weights in `rows`."""
        kinds = self._shard.pack().written if self._shard.sums_by_blocks else []
        places = [(kind.table.offset, kind.table.end - kind.table.offset) for kind in kinds if kind.is_shared]
        return np.array(places, np.int64).reshape(-1, 2)

    def row_length(self) -> float:
        """About how many numbers an example has in `rows`."""
        if self._shard.sums_by_blocks:
            return float(sum(kind.sizes.mean() for kind in self._shard.pack().kinds.values()))
        sample = np.arange(0, len(self._weights), len(self._weights) // _SAMPLE + 1)
        return float(np.mean([len(self.support(member)) for member in sample[:, None]]))

    def number_all_names(self) -> None:
        """Afterwards w does not grow."""
        if self._space.named:
            self.support(np.arange(len(self._weights)))

    def rows(self, w: Array, indices: Array) -> GradientRows | None:
        """The gradient of each of a few examples. Without parts, it is written out over the example's support."""
        if self._shard.sums_by_blocks:
            return self._shard.gradient_rows(read_only(w), indices)
        if len(self._zeros) != len(w):
            self._zeros = np.zeros(len(w))
        return self._written_out(w, indices)

    def _written_out(self, w: Array, indices: Array) -> GradientRows | None:
        """None if a gradient reaches beyond the support that it had at other weights."""
        view = self._space.view(w)
        entropies, positions, values = np.empty(len(indices)), [], []
        for k, member in enumerate(indices[:, None]):
            support = self.support(member)
            loss, own = self._shard.likelihood(view, member, self._ones)
            row = self._space.rows([own])
            if not np.isin(row.indices, support).all():
                return None
            self._zeros[row.indices] = row.values
            positions.append(support)
            values.append(self._zeros[support])
            self._zeros[support] = 0
            entropies[k] = loss - (w[support] * values[-1]).sum()
        rest = SparseRows.from_lengths(list(map(len, values)), np.concatenate(positions), np.concatenate(values))
        return GradientRows(entropies, [], np.empty((len(indices), 0)), rest.arrays)

    def add_gradient(self, w: Array, indices: Array, gradient: Array) -> None:
        """Add the gradient of a few examples, in time that does not depend on the size of w."""
        shard, places = self._shard.holding(indices)
        weights = self._weights if shard is self._shard else self._weights[indices]
        own = shard.likelihood(self._space.view(w), places, weights, gradient, self.is_marginal)[1]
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
        if self._shard.sums_by_blocks:
            shard, places = self._shard.holding(indices)
            return shard.pack().support(places)
        return np.unique(np.concatenate([self._support_of(index) for index in indices.tolist()]))

    def _support_of(self, index: int) -> Array:
        if index not in self._supports:
            # Where no output is favoured, signed values can cancel; at arbitrary weights they do not.
            if self._arbitrary is None:
                self._arbitrary = np.random.default_rng(0).normal(0, 1e-3, self._space.size)
            _, vector = self._shard.likelihood(self._space.view(self._arbitrary), np.array([index]), self._ones)
            self._supports[index] = self._space.rows([vector]).indices.astype(np.int64)
        return self._supports[index]
