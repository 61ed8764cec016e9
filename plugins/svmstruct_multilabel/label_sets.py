"""The state of `multilabel`, whose examples are one part each, which takes many labels."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from svmstruct import Block, Found, InputError, Kind, Layout, PartRows, PartsBatch
from svmstruct.blocks import Array, Encoder, Labels, MixedRows, PairTable, SparseRows, cached_attribute, offsets
from svmstruct_multilabel.label_graph import LabelGraph

_EFFORT_PER_SCORE = 200


class Rule(NamedTuple):
    """Every label's score loses the `threshold`. An empty answer may get its best label after all."""

    threshold: float = 0.0
    fills_empty: bool = False


def table_of_used(used: Array, features: int, labels: int) -> PairTable:
    """With all the pairs of the features in use, and none of the others."""
    table = PairTable.full(0, features, labels)
    if len(used) == features:
        return table
    starts, columns = offsets(labels * np.isin(np.arange(features), used)), np.arange(labels, dtype=np.uint32)
    return dataclasses.replace(table, starts=starts, columns=np.tile(columns, len(used)))


@dataclass
class LabelSets:
    """The `table` has a row for each of the encoder's features. Each label's bias is in one more row, unless it
    `has_priors`: a second kind, with a weight for each label and each pair.

    `row_width` is the least length of a row of 0 and 1 that stands for a set, or None if no row does. `chosen` is the
    rule from cross-validation. Only training knows `cost`, the default C/n, and `density`, the share of labels in use.
    """

    labels: Labels
    graph: LabelGraph
    encoder: Encoder
    table: PairTable
    row_width: int | None = None
    rule: Rule = Rule()  # noqa: RUF009, as it is a tuple
    chosen: Rule | None = None
    cost: float = 1.0
    density: float = 1.0

    def as_known(self, y: frozenset[Any] | None) -> frozenset[Any] | None:
        return y and frozenset(map(self.labels.as_known, y))

    @property
    def has_priors(self) -> bool:
        return self.table.height == self.encoder.size

    @property
    def kinds(self) -> dict[str, Kind]:
        kinds = {"label": Kind(self.table, "many", 1.0, self._weight_name)}
        if self.has_priors:
            priors = PairTable.full(0, 1, len(self.labels) + len(self.graph.pairs))
            kinds["prior"] = Kind(priors, "many", name=self._prior_name)
        return kinds

    @cached_attribute
    def layout(self) -> Layout:
        return Layout(self.kinds)

    def _weight_name(self, feature: int, label: int) -> tuple[str, str]:
        name = str(self.labels.names[label])
        return (
            (f"label {name}", self.encoder.name(feature)) if feature < self.encoder.size else self._prior_name(0, label)
        )

    def _prior_name(self, feature: int, prior: int) -> tuple[str, str]:
        labels = [prior] if prior < len(self.labels) else self.graph.pairs[prior - len(self.labels)]
        return "prior " + " & ".join(str(self.labels.names[label]) for label in labels), "<bias>"

    def batch(self, xs: Sequence[Any], ys: Sequence[Any] = (), rows: SparseRows | None = None) -> PartsBatch:
        rows, starts = self.encoder.encode(xs) if rows is None else rows, np.arange(len(xs) + 1)
        if len(rows) != len(xs):
            raise InputError("each x must be one vector, one mapping or one text")
        ones = SparseRows(starts, np.zeros(len(xs), np.uint32))
        if self.has_priors:
            parts = {"label": PartRows(starts, rows), "prior": PartRows(starts, ones)}
        elif isinstance(rows, MixedRows) and rows.first_dense + rows.dense.shape[1] == self.encoder.size:
            dense = np.hstack([rows.dense, np.ones((len(xs), 1), rows.dense.dtype)])
            parts = {"label": PartRows(starts, MixedRows(rows.sparse, dense, rows.first_dense))}
        else:
            parts = {"label": PartRows(starts, rows.beside(ones, self.encoder.size))}
        return PartsBatch(parts, None if all(y is None for y in ys) else self._gold(ys))

    def _gold(self, ys: Sequence[Any]) -> dict[str, Any]:
        numbers = [sorted(number for number in map(self.labels.get, y) if number >= 0) for y in ys]
        listed = SparseRows.from_lengths(list(map(len, numbers)), [number for own in numbers for number in own])
        if not self.has_priors:
            return {"label": listed}
        is_on = np.zeros((len(ys), len(self.labels)), bool)
        is_on[listed.row_numbers(), listed.indices] = True
        return self._used(is_on)

    def _used(self, is_on: Array) -> dict[str, Array]:
        """From booleans [example, label]."""
        if not self.has_priors:
            return {"label": is_on}
        firsts, seconds = self.graph.pairs.T
        return {"label": is_on, "prior": np.concatenate([is_on, is_on[:, firsts] & is_on[:, seconds]], axis=1)}

    def scores_of(self, scores: Mapping[str, Array]) -> tuple[Array, Array]:
        """Of each label, and of each pair."""
        if not self.has_priors:
            return scores["label"], scores["label"][:, :0]
        return scores["label"] + scores["prior"][:, : len(self.labels)], scores["prior"][:, len(self.labels) :]

    def scores(self, w: Array, xs: Sequence[Any]) -> Iterator[tuple[Array, Array]]:
        """The same for these inputs, a block at a time."""
        return (self.scores_of(block.scores) for block in self.layout.blocks(w, self.batch(xs), len(xs)))

    def label_scores(self, w: Array, xs: Sequence[Any]) -> Iterator[Array]:
        """For each x and label, the score of the best set with it, less that of the best set without."""
        return (row for alone, together in self.scores(w, xs) for row in self.graph.leads(alone, together))

    def named(self, is_on: Array) -> frozenset[Any]:
        return frozenset(map(self.labels.names.__getitem__, is_on.nonzero()[0].tolist()))

    def best(self, block: Block) -> Found:
        """The rule is for prediction, and so does not hold where the examples have outputs of their own."""
        rule, (alone, together) = Rule() if block.has_gold else self.rule, self.scores_of(block.scores)
        is_on, excesses = self.graph.best(alone - rule.threshold, together)
        if rule.fills_empty and len(empty := np.flatnonzero(~is_on.any(axis=1))):
            is_on[empty, self.graph.leads(alone[empty], together[empty]).argmax(axis=1)] = True
        effort = _EFFORT_PER_SCORE * (alone.size + together.size)
        return Found(lambda k: self.named(is_on[k]), lambda: self._used(is_on), effort=effort, excesses=excesses)
