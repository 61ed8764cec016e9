"""The state of a classifier, and the work on packed examples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from svmstruct import Gradients, InputError, Violations
from svmstruct.blocks import (
    Array,
    DenseBlock,
    Encoder,
    Labels,
    PairTable,
    PartFeatures,
    SparseRows,
    cached_attribute,
    emit_block,
    emit_pairs,
    split_dense,
)
from svmstruct_multiclass.costs import Costs, cost_matrix
from svmstruct_multiclass.searches import best_class, softmax

_SCORES_AT_ONCE = 2**20


class Packed(NamedTuple):
    """The sparse and the dense features of each example, and its class number or -1."""

    rows: SparseRows
    dense: DenseBlock
    golds: Array

    @property
    def features(self) -> best_class.Features:
        return best_class.Features(self.rows.arrays, self.dense)


def one_row_each(rows: SparseRows, xs: Sequence[Any]) -> SparseRows:
    if len(rows) != len(xs):
        raise InputError("each x must be a single vector, not a matrix or a sequence")
    return rows


@dataclass
class ClassLoss:
    """Δ between labels: from `costs` if there are any, else 0/1."""

    costs: Costs = field(default_factory=dict)
    is_tree_distance = False

    def __call__(self, y: Any, y_hat: Any) -> float:
        if y == y_hat:
            return 0.0
        if not self.costs:
            return 1.0
        cost = self.costs.get((str(y), str(y_hat)))
        return max(self.costs.values()) if cost is None else cost

    def matrix(self, labels: Sequence[Any]) -> Array:
        """Δ [gold, class], or an empty matrix if the search can work it out."""
        return cost_matrix(self.costs, labels, None) if self.costs else np.empty((0, 0))


@dataclass
class Classes:
    """`paths` [class, depth] has each class's columns of the weight `table`, named by `nodes`."""

    labels: Labels
    nodes: list[Any]
    paths: Array
    encoder: Encoder
    table: PairTable
    loss: ClassLoss

    def __post_init__(self) -> None:
        paths = self.paths
        has_shape = paths.dtype == np.int32 and paths.ndim == 2 and len(paths) == len(self.labels) and paths.size > 0
        if not has_shape or paths[:, 0].min() < 0 or paths.max() >= len(self.nodes):
            raise InputError("its classes do not fit its weights")

    @cached_attribute
    def layout(self) -> best_class.Layout:
        costs = self.loss.matrix(self.labels.names)
        return best_class.Layout(self.table.arrays, self.paths, costs, self.loss.is_tree_distance)

    def pack(self, examples: Sequence[tuple[Any, Any]]) -> Packed:
        xs = [x for x, _ in examples]
        rows = one_row_each(self.encoder.encode(xs), xs)
        return Packed(*split_dense(rows, self.table), self.labels.numbers(y for _, y in examples))

    def scores(self, w: Array, data: Packed, indices: Array) -> Array:
        """[example, class]."""
        scores = np.empty((len(indices), len(self.labels)))
        best_class.score_all(self.layout, w, data.features, indices, np.empty((1, len(self.nodes))), scores)
        return scores

    def scores_of(self, w: Array, x: Any) -> Array:
        """[class], for one input."""
        return self.scores(w, self.pack([(x, None)]), np.arange(1))[0]

    def in_steps(self, indices: Array) -> list[Array]:
        """Parts whose scores take little memory, however many classes there are."""
        step = max(_SCORES_AT_ONCE // len(self.labels), 1)
        return [indices[first : first + step] for first in range(0, len(indices), step)]

    def predictions(self, w: Array, data: Packed, indices: Array) -> list[Any]:
        predicted = []
        for part in self.in_steps(indices):
            for label in self.scores(w, data, part).argmax(axis=1).tolist():
                predicted.append(self.labels.names[label])
        return predicted

    def add_likelihood(self, w: Array, data: Packed, indices: Array, weights: Array, gradient: Array) -> float:
        return softmax.add_likelihood(self.layout, w, data.features, data.golds, indices, weights, gradient)

    def gradients(self, w: Array, data: Packed, indices: Array) -> Gradients:
        losses, entropies, table = softmax.gradients(self.layout, w, data.features, data.golds, indices)
        return Gradients(losses, entropies, [table])

    def part_features(self, data: Packed) -> PartFeatures:
        """Each example is one part, whose labels are the nodes."""
        return PartFeatures(np.arange(len(data.golds) + 1), self.table, data.rows, data.dense.matrix, data.dense.offset)

    def _differences(self, golds: Array, found: Array) -> SparseRows:
        """A row Ψ(x, gold) − Ψ(x, found) for each example, by reference."""
        room = 2 * self.paths.shape[1] * len(golds)
        starts, indices, values = np.empty(len(golds) + 1, np.int64), np.empty(room, np.uint32), np.empty(room)
        best_class.differences(self.paths, self.table.end, golds, found, (starts, indices, values))
        return SparseRows(starts, indices[: starts[-1]], values[: starts[-1]])

    def psi(self, x: Any, y: Any) -> SparseRows:
        data = self.pack([(x, y)])
        nodes = [] if data.golds[0] < 0 else [node for node in self.paths[data.golds[0]].tolist() if node >= 0]
        room = len(nodes) * (len(data.rows.indices) + data.dense.matrix.size)
        entries, end = (np.empty(room, np.uint32), np.empty(room)), 0
        for node in nodes:
            end = emit_pairs(self.table.arrays, data.rows.arrays, 0, node, 1.0, entries, end)
            end = emit_block(data.dense, 0, node, entries, end)
        return SparseRows.from_lengths([end], entries[0][:end], entries[1][:end])

    def violations(self, w: Array, data: Packed, indices: Array, power: float | None) -> Violations:
        golds = data.golds[indices]
        found = np.empty(len(indices), np.int64)
        losses = np.empty(len(indices))
        nodes = np.empty((1, len(self.nodes)))
        scores = np.empty(len(self.labels))
        exponent = best_class.MARGIN if power is None else float(power)
        best_class.most_violated(
            self.layout, w, data.features, data.golds, indices, exponent, nodes, scores, found, losses
        )
        features_per_row = (len(data.rows.indices) + data.dense.matrix.size) / len(data.rows)
        pairs_per_feature = (self.table.end - self.table.offset) / max(self.encoder.size, 1)
        effort = len(indices) * (features_per_row * pairs_per_feature + 10 * self.paths.size)

        def output(k: int) -> Any:
            return None if found[k] == golds[k] else self.labels.names[found[k]]

        return Violations(self._differences(golds, found), losses, output, effort)
