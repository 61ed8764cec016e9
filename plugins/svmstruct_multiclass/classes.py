"""The state of a classifier, whose examples are one part each, with the nodes as its labels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from svmstruct import Block, Found, InputError, Kind, Layout, PartRows, PartsBatch
from svmstruct.blocks import Array, Encoder, Labels, PairTable, SparseRows, cached_attribute
from svmstruct_multiclass import search
from svmstruct_multiclass.costs import Costs, cost_matrix
from svmstruct_multiclass.two_classes import TwoClasses

_EFFORT_PER_NODE = 10


def one_row_each(rows: SparseRows, xs: Sequence[Any]) -> SparseRows:
    if len(rows) != len(xs):
        raise InputError("each x must be a single vector, not a matrix or a sequence")
    return rows


@dataclass
class ClassLoss:
    """Δ between classes, as `Multiclass.new_loss` gives it: from `costs` if there are any, else 0/1.

    `costs` maps (gold, predicted) to a number ≥ 0, for every pair of two different classes. Labels are matched by their
    spelling, so 1 and "1" are the same. A pair with a class that training never saw has the largest cost.

    A subclass overrides both `__call__`, which scores predictions, and `matrix`, which is all that the search in
    training sees. The attributes of a loss are stored in the model, so they must be plain data. To get the subclass
    back from a stored model, override `Multiclass.load_loss`, which is given those attributes as a mapping.
    """

    costs: Costs = field(default_factory=dict)
    is_tree_distance = False

    def __post_init__(self) -> None:
        self.costs = {(str(gold), str(guess)): float(cost) for (gold, guess), cost in self.costs.items()}

    def __call__(self, y: Any, y_hat: Any) -> float:
        """Δ for predicting `y_hat` where `y` is right. In a test, `y` may be a class that training never saw."""
        if y == y_hat:
            return 0.0
        if not self.costs:
            return 1.0
        cost = self.costs.get((str(y), str(y_hat)))
        return max(self.costs.values()) if cost is None else cost

    def matrix(self, labels: Sequence[Any]) -> Array:
        """The same losses as an array of floats [gold, predicted], in the order of `labels`, with 0 on its diagonal.

        If the array is empty, the search uses 0/1. Where the attribute `is_tree_distance` is true, it uses instead half
        the number of blocks that only one of the two classes has in `Multiclass.class_paths`.
        """
        return cost_matrix(self.costs, labels) if self.costs else np.empty((0, 0))


@dataclass
class Classes:
    """The state of `Multiclass`. `nodes` and `paths` are the results of its `class_paths`.

    `paths` [class, depth] has each class's columns of the weight `table`, which `nodes` names. The table's rows are the
    features that the `encoder` gives for x.
    """

    labels: Labels
    nodes: list[Any]
    paths: Array
    encoder: Encoder
    table: PairTable
    loss: ClassLoss
    two: TwoClasses = field(default_factory=TwoClasses)

    def __post_init__(self) -> None:
        paths = self.paths
        has_shape = paths.dtype == np.int32 and paths.ndim == 2 and len(paths) == len(self.labels) and paths.size > 0
        if not has_shape or paths[:, 0].min() < 0 or paths.max() >= len(self.nodes):
            raise InputError("its classes do not fit its weights")

    @property
    def positive(self) -> Any:
        return None if self.two.positive is None else self.labels.names[self.two.positive]

    @cached_attribute
    def costs(self) -> Array:
        return self.loss.matrix(self.labels.names)

    @cached_attribute
    def is_flat(self) -> bool:
        """Whether the classes are the nodes, so that the part takes one label freely."""
        are_nodes = np.array_equal(self.paths, np.arange(len(self.nodes))[:, None])
        return are_nodes and not self.loss.is_tree_distance

    @cached_attribute
    def layout(self) -> Layout:
        cost = self.costs if len(self.costs) else 1.0
        return Layout({"class": Kind(self.table, cost=cost if self.is_flat else 0.0, name=self._weight_name)})

    def _weight_name(self, feature: int, node: int) -> tuple[str, str]:
        return str(self.nodes[node]), self.encoder.name(feature)

    def batch(self, xs: Sequence[Any], ys: Sequence[Any] = (), rows: SparseRows | None = None) -> PartsBatch:
        """Its data is each example's class number, or -1."""
        rows = one_row_each(self.encoder.encode(xs), xs) if rows is None else rows
        parts = {"class": PartRows(np.arange(len(xs) + 1), rows)}
        if all(y is None for y in ys):
            return PartsBatch(parts, None)
        golds = self.labels.numbers(ys)
        return PartsBatch(parts, self._chosen(golds), golds)

    def _chosen(self, classes: Array) -> dict[str, Any]:
        if self.is_flat:
            return {"class": classes}
        paths = self.paths[classes]
        is_used = (paths >= 0) & (classes >= 0)[:, None]
        return {"class": SparseRows.from_lengths(is_used.sum(axis=1), paths[is_used])}

    def class_scores(self, block: Block) -> Array:
        """[example, class]."""
        return block.scores["class"] if self.is_flat else search.class_scores(self.paths, block.scores["class"])

    def scores(self, w: Array, xs: Sequence[Any]) -> Iterator[Array]:
        """The same for these inputs, a block at a time."""
        return map(self.class_scores, self.layout.blocks(w, self.batch(xs), len(xs)))

    def leads(self, w: Array, xs: Sequence[Any]) -> Array:
        """Of two classes, the score of the second less that of the first."""
        return np.concatenate([scores[:, 1] - scores[:, 0] for scores in self.scores(w, xs)])

    @cached_attribute
    def offsets(self) -> Array:
        """What a threshold adds to the scores in prediction."""
        return -self.two.threshold * (np.arange(len(self.labels)) == self.two.positive)

    def found(self, classes: Array, losses: Array | None = None) -> Found:
        effort = _EFFORT_PER_NODE * len(classes) * self.paths.size
        return Found(lambda k: self.labels.names[classes[k]], lambda: self._chosen(classes), losses, effort)

    def most_violated(self, block: Block, power: float | None) -> Found:
        classes, losses = np.empty(len(block), np.int64), np.empty(len(block))
        loss = search.Loss(self.costs, self.loss.is_tree_distance)
        exponent = search.MARGIN if power is None else float(power)
        golds = block.data[block.indices]
        search.most_violated(self.paths, loss, self.class_scores(block), golds, exponent, classes, losses)
        return self.found(classes, losses)
