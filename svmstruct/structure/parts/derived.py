"""The usual hooks, derived from those of parts. docs/mathematics.md has the method."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from svmstruct.base.answers import Gradients, Violations
from svmstruct.base.arrays import Array, Example, SparseRows
from svmstruct.base.errors import UsageError
from svmstruct.features.cells import PartStore
from svmstruct.features.parts import PartFeatures
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.parts.answers import Labelling, by_kind, kinds_of, output_and_excess, part_count
from svmstruct.structure.parts.batches import Batch, in_blocks
from svmstruct.structure.parts.layout import Layout
from svmstruct.structure.parts.packing import Caller, PackedParts, checked_choices, pack_parts
from svmstruct.structure.vectors import Entries

_ROUNDING = 1e-6
# From a batch and its gold choices: an output for each example, and its excess or NaN.
_Search = Callable[[Batch, list[Array]], tuple[list[Any], Array]]


class DerivedHooks:
    """Each public method but `fit` and `scores` is the hook of that name. All but `loss` need the `layout`."""

    def __init__(self, hooks: Caller, layout: Layout | None) -> None:
        self._hooks, self.layout = hooks, layout
        self._training: PackedParts | None = None
        self._training_indices: dict[int, int] = {}  # by the id of x

    def fit(self, state: Any, examples: Sequence[Example]) -> None:
        """Find the layout, and remember these examples' parts, so that `parts` is not asked for them again."""
        self._training = pack_parts(self._hooks, state, examples, None)
        self._training_indices = {id(x): index for index, (x, _) in enumerate(examples)}
        self.layout = self._training.layout

    @property
    def _layout(self) -> Layout:
        if self.layout is None:
            raise UsageError("a plugin of parts lays out its weights in training, so its model must come from learn")
        return self.layout

    def _one(self, state: Any, x: Any) -> Batch:
        if self._training is not None and id(x) in self._training_indices:
            return Batch(self._hooks, state, self._training, np.array([self._training_indices[id(x)]]))
        try:
            return Batch(self._hooks, state, pack_parts(self._hooks, state, [(x, None)], self._layout), np.zeros(1))
        except HookFailure as failure:
            failure.example = None  # it is the caller who knows which example this is
            raise

    def _choices(self, state: Any, batch: Batch, x: Any, y: Any) -> list[Array]:
        if self._training is not None and id(x) in self._training_indices:
            _, gold = self._training.examples[self._training_indices[id(x)]]
            if y is gold:
                return [kind.gold() for kind in batch.kinds]
        chosen = by_kind("chosen", self._hooks.answer("chosen", state=state, x=x, y=y), self._layout.kinds)
        return [checked_choices(kind.labelling, chosen, kind.starts[-1]) for kind in batch.kinds]

    def _training_loss(self, state: Any, index: int, y: Any, y_hat: Any) -> float:
        """Δ on a training example, without a `Batch`, which would cost several times as much as the counting."""
        assert self._training is not None
        (x, gold), kinds = self._training.examples[index], self._training.kinds

        def choices(output: Any) -> list[Array]:
            if output is gold:
                return [kind.gold_of(index) for kind in kinds]
            chosen = by_kind("chosen", self._hooks.answer("chosen", state=state, x=x, y=output), self._layout.kinds)
            return [checked_choices(kind.labelling, chosen, kind.part_count(index)) for kind in kinds]

        pairs = zip(kinds, choices(y), choices(y_hat), strict=True)
        return float(sum(kind.costs[index] * np.count_nonzero(a != b) for kind, a, b in pairs))

    def _written_out(self, batch: Batch, cells: Sequence[Array], values: Array) -> Entries:
        """The sum of the features in these cells of each kind, each times its value."""
        size = self._layout.size
        firsts = np.cumsum([size] + [kind.starts[-1] * kind.labelling.labels for kind in batch.kinds])
        indices = np.concatenate([np.empty(0, np.int64), *map(np.add, firsts, cells)])
        store = PartStore.of([_of_example(kind.features, int(batch.indices[0])) for kind in batch.kinds], size)
        row = store.written_out(SparseRows.from_lengths([len(indices)], indices, values), np.zeros(1, np.int64))
        return Entries(row.indices.astype(np.int64), row.explicit_values(), size)

    def _decode(self, state: Any, x: Any, scores: dict[str, Array]) -> Any:
        output, _ = output_and_excess(self._hooks.answer("decode", state=state, x=x, scores=scores))
        return output

    # One example at a time

    def scores(self, state: Any, w: Array, x: Any) -> dict[str, Array]:
        batch = self._one(state, x)
        return batch.by_example(batch.scores(w))[0]

    def psi(self, state: Any, x: Any, y: Any) -> Entries:
        batch = self._one(state, x)
        cells = [kind.cells(own) for kind, own in zip(batch.kinds, self._choices(state, batch, x, y), strict=True)]
        return self._written_out(batch, cells, np.ones(sum(map(len, cells))))

    def loss(self, state: Any, x: Any, y: Any, y_hat: Any) -> float:
        if id(x) in self._training_indices:
            return self._training_loss(state, self._training_indices[id(x)], y, y_hat)
        # The features are of no account, and `evaluate` has no layout for them.
        kinds = kinds_of(self._hooks.answer("parts", state=state, x=x))
        costs = [parts.cost for parts in kinds.values()]
        shapes = [(Labelling.of(kind, parts), part_count(kind, parts.features)) for kind, parts in kinds.items()]
        answers = (self._hooks.answer("chosen", state=state, x=x, y=output) for output in (y, y_hat))
        gold, found = (
            [checked_choices(labelling, by_kind("chosen", answer, answer), count) for labelling, count in shapes]
            for answer in answers
        )
        return float(sum(cost * np.count_nonzero(a != b) for cost, a, b in zip(costs, gold, found, strict=True)))

    def predict(self, state: Any, w: Array, x: Any) -> Any:
        return self._decode(state, x, self.scores(state, w, x))

    def most_violated(self, state: Any, w: Array, x: Any, y: Any) -> Any:
        batch = self._one(state, x)
        scores = batch.scores(w)
        for kind, table, gold in zip(batch.kinds, scores, self._choices(state, batch, x, y), strict=True):
            kind.add_costs(table, gold)
        return self._decode(state, x, batch.by_example(scores)[0])

    def expectation(self, state: Any, w: Array, x: Any) -> tuple[float, Entries]:
        batch = self._one(state, x)
        log_z, tables = batch.marginals(batch.scores(w))
        cells = [np.flatnonzero(table) for table in tables]
        values = np.concatenate([np.empty(0), *(table[table != 0] for table in tables)])
        return float(log_z[0]), self._written_out(batch, cells, values)

    def log_partition(self, state: Any, w: Array, x: Any) -> float:
        batch = self._one(state, x)
        return float(batch.marginals(batch.scores(w))[0][0])

    def marginals(self, state: Any, w: Array, x: Any) -> dict[str, Array]:
        batch = self._one(state, x)
        return batch.by_example(batch.marginals(batch.scores(w))[1])[0]

    def predict_by_marginals(self, state: Any, w: Array, x: Any) -> Any:
        """Using a label lowers the expected Δ by its probability, less that of the part being unused."""
        batch = self._one(state, x)
        _, tables = batch.marginals(batch.scores(w))
        for kind, table in zip(batch.kinds, tables, strict=True):
            options = table.reshape(-1, kind.labelling.options)
            options -= 1 - options.sum(axis=1, keepdims=True)
            table *= kind.costs[0]
        return self._decode(state, x, batch.by_example(tables)[0])

    def weight_names(self, state: Any, positions: Array) -> list[tuple[str, str]]:
        def column_name(kind: str, column: int) -> str:
            name = self._hooks.first("feature_name", state=state, kind=kind, feature=column)
            return str(column if name is None else name)

        return self._layout.weight_names(positions, column_name)

    # Batch forms

    def psi_size(self) -> int:
        return self._layout.size

    def pack(self, state: Any, examples: Sequence[Example]) -> PackedParts:
        if self._training is not None and examples is self._training.examples:
            return self._training
        return pack_parts(self._hooks, state, examples, self._layout)

    def part_features(self, data: PackedParts) -> list[PartFeatures]:
        return [kind.features for kind in data.kinds]

    def predict_batch(self, state: Any, w: Array, data: PackedParts, indices: Array) -> list[Any]:
        predictions = []
        for block in in_blocks(data, indices):
            batch = Batch(self._hooks, state, data, block)
            outputs, _ = batch.decode(batch.scores(w))
            predictions += outputs
        return predictions

    def most_violated_batch(
        self, state: Any, w: Array, data: PackedParts, indices: Array, power: float | None
    ) -> Violations | None:
        if power is not None:  # slack rescaling does not split over parts
            return None

        def search(batch: Batch, gold: list[Array]) -> tuple[list[Any], Array]:
            scores = batch.scores(w)
            for kind, table, own in zip(batch.kinds, scores, gold, strict=True):
                kind.add_costs(table, own)
            return batch.decode(scores)

        return self._against_gold(state, data, indices, search)

    def impute_batch(self, state: Any, w: Array, data: PackedParts, indices: Array) -> Violations:
        return self._against_gold(state, data, indices, lambda batch, _: (batch.impute(w), np.full(1, np.nan)))

    def _against_gold(self, state: Any, data: PackedParts, indices: Array, search: _Search) -> Violations:
        """The outputs that a search finds, with their δΨ and Δ."""
        outputs, excesses, differences, losses, effort = [], [], [], [], 0.0
        for block in in_blocks(data, indices):
            batch = Batch(self._hooks, state, data, block)
            gold = [kind.gold() for kind in batch.kinds]
            found, own_excesses = search(batch, gold)
            own_differences, own_losses = batch.differences(gold, batch.choices(found))
            outputs += found
            excesses.append(own_excesses)
            differences.append(own_differences)
            losses.append(own_losses)
            effort += batch.effort()
        rows, bounds = SparseRows.concatenate(differences), np.concatenate(excesses)

        def output(k: int) -> Any:
            return outputs[k] if rows.starts[k + 1] > rows.starts[k] else None

        is_exact = np.isnan(bounds).all()
        return Violations(rows, np.concatenate(losses), output, effort, None if is_exact else np.nan_to_num(bounds))

    def gradients_batch(self, state: Any, w: Array, data: PackedParts, indices: Array) -> Gradients:
        batch = Batch(self._hooks, state, data, indices)
        scores, gold = batch.scores(w), [kind.gold() for kind in batch.kinds]
        gold_scores = batch.sums(scores, gold)
        log_z, tables = batch.marginals([table.copy() for table in scores])
        is_impossible = log_z < gold_scores - _ROUNDING * (1 + np.abs(gold_scores))
        if is_impossible.any():
            failure = HookFailure("the hook part_marginals leaves the gold output out of log Z", "part_marginals")
            failure.example = int(indices[np.argmax(is_impossible)])
            raise failure
        entropies = log_z.copy()
        for kind, table, own_scores, own_gold in zip(batch.kinds, tables, scores, gold, strict=True):
            owners = np.repeat(np.arange(len(indices)), kind.counts)
            entropies -= np.bincount(owners, (table * own_scores).sum(axis=1), len(indices))
            table.reshape(-1)[kind.cells(own_gold)] -= 1
        return Gradients(log_z - gold_scores, entropies, tables)

    def likelihood_batch(
        self, state: Any, w: Array, data: PackedParts, indices: Array, weights: Array, gradient: Array
    ) -> float:
        found = self.gradients_batch(state, w, data, indices)
        for features, table in zip(self.part_features(data), found.tables, strict=True):
            table *= np.repeat(weights[indices], features.starts[indices + 1] - features.starts[indices])[:, None]
            features.add_counts(gradient, indices, table)
        return float((weights[indices] * found.losses).sum())

    def support_batch(self, data: PackedParts, indices: Array) -> Array:
        positions = [np.empty(0, np.int64)]
        for features in self.part_features(data):
            if features.dense.size:
                positions.append(np.arange(features.table.offset, features.table.end))
            else:
                firsts, stops = features.starts[indices], features.starts[indices + 1]
                positions.append(features.table.positions(features.sparse.arrays, firsts, stops))
        return np.concatenate(positions)


def _of_example(features: PartFeatures, index: int) -> PartFeatures:
    first, stop = features.starts[index : index + 2].tolist()
    sparse = features.sparse.slice(first, stop) if len(features.sparse) else features.sparse
    return features._replace(starts=np.array([0, stop - first]), sparse=sparse, dense=features.dense[first:stop])
