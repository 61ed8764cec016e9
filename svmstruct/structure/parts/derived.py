"""The usual hooks, derived from those of parts. docs/mathematics.md has the method."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct.base.answers import PartRows, PartsBatch
from svmstruct.base.arrays import Array, Example, SparseRows
from svmstruct.base.errors import UsageError
from svmstruct.features.surveys import Sample, surveyed
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.parts.answers import UNUSED, Labelling, by_kind, checked_cost, kinds_of, part_count
from svmstruct.structure.parts.blocks import FIRST, Block, Packed
from svmstruct.structure.parts.constraints import best_within
from svmstruct.structure.parts.counted import counted_loss
from svmstruct.structure.parts.fitted import Caller, Fitted, collect_chosen, collect_parts, one_of, with_all_features
from svmstruct.structure.parts.layout import Layout, seen_pairs, united_pairs
from svmstruct.structure.parts.passes import Passes
from svmstruct.structure.parts.searches import Searches
from svmstruct.structure.vectors import Entries, read_only

_DOMINANT = 40.0


class DerivedHooks:
    """`fitted` is the layout of a plugin that gives `parts`. One that gives `parts_batch` has its own."""

    def __init__(self, hooks: Caller, fitted: Fitted | None) -> None:
        self._hooks, self.fitted = hooks, fitted
        self._layout: Layout | None = None
        self._training: dict[str, PartRows] = {}
        self._training_examples: Sequence[Example] = ()
        self._training_indices: dict[int, int] = {}  # by the id of x

    @property
    def is_fitted(self) -> bool:
        """Whether the layout comes from the training examples."""
        return self._hooks.is_derived("psi") and self._hooks.topmost("parts_batch", "parts") == "parts"

    def fit(self, state: Any, examples: Sequence[Example], keeps_all_pairs: Callable[[int], bool]) -> None:
        """Find the layout, and remember these examples' parts, so that `parts` is not asked for them again."""
        kinds, self._training = collect_parts(self._hooks, state, [x for x, _ in examples], None)
        if isinstance(examples, Sample):
            kinds, self._training = with_all_features(kinds, self._hooks, state, examples), {}
        else:
            self._training_examples = examples
            self._training_indices = {id(x): index for index, (x, _) in enumerate(examples)}
        self.fitted = Fitted(kinds, {})
        if not keeps_all_pairs(self.fitted.size_with_all_pairs()):
            hooks = self._hooks
            tables = surveyed(lambda own: hooks.derived._seen_pairs(state, own), examples)
            self.fitted = Fitted(kinds, functools.reduce(united_pairs, tables))

    def _seen_pairs(self, state: Any, examples: Sequence[Example]) -> dict[str, Any]:
        assert self.fitted is not None
        kinds = self.fitted.declared(functools.partial(self._column_name, state))
        return seen_pairs(kinds, self._batch(state, examples), len(examples))

    def layout(self, state: Any) -> Layout:
        if not self.is_fitted:
            layout = self._hooks.answer("weight_layout", state=state)
            if not isinstance(layout, Layout):
                raise HookFailure(f"the hook weight_layout must give a Layout, not {layout!r:.40}", "weight_layout")
            return layout
        if self.fitted is None:
            raise UsageError("a plugin of parts lays out its weights in training, so its model must come from learn")
        if self._layout is None:
            self._layout = Layout(self.fitted.declared(functools.partial(self._column_name, state)), self.fitted.pairs)
        return self._layout

    def _column_name(self, state: Any, kind: str, column: int) -> str:
        name = self._hooks.first("feature_name", state=state, kind=kind, feature=column)
        return str(column if name is None else name)

    def _batch(self, state: Any, examples: Sequence[Example]) -> PartsBatch:
        """From the hooks that take one example at a time."""
        assert self.fitted is not None
        if examples is self._training_examples:
            parts = self._training
        elif len(examples) == 1 and id(examples[0][0]) in self._training_indices:
            parts = one_of(self._training, self._training_indices[id(examples[0][0])])
        else:
            _, parts = collect_parts(self._hooks, state, [x for x, _ in examples], self.fitted)
        if not examples or any(y is None for _, y in examples):
            return PartsBatch(parts, None)
        kinds = [
            (one.labelling, parts[name].starts if name in parts else None) for name, one in self.fitted.kinds.items()
        ]
        return PartsBatch(parts, collect_chosen(self._hooks, state, examples, np.arange(len(examples)), kinds))

    def pack(self, state: Any, examples: Sequence[Example], prepared: Any = None) -> Packed:
        layout = self.layout(state)
        if self.is_fitted:
            packed = Packed(layout.kinds, layout.size, self._batch(state, examples), len(examples), "chosen")
        else:
            batch = self._hooks.answer("parts_batch", state=state, examples=examples, prepared=prepared)
            packed = Packed(layout.kinds, layout.size, batch, len(examples))
        packed.examples = examples
        return packed

    @contextlib.contextmanager
    def _one(self, state: Any, x: Any, y: Any = None) -> Iterator[Passes]:
        try:
            yield Passes(self.pack(state, [(x, y)]), Searches(self._hooks, state))
        except HookFailure as failure:
            failure.example = None  # it is the caller who knows which example this is
            raise

    @contextlib.contextmanager
    def scored(self, state: Any, w: Array, x: Any, y: Any = None) -> Iterator[tuple[Block, Searches]]:
        with self._one(state, x, y) as one:
            yield Block(one.packed, read_only(w), FIRST), Searches(self._hooks, state)

    def scores(self, state: Any, w: Array, x: Any) -> dict[str, Array]:
        with self.scored(state, w, x) as (block, _):
            return next(block._by_example())

    def samples(self, state: Any, w: Array, x: Any, count: int, seed: int) -> list[Any]:
        with self.scored(state, w, x) as (block, searches):
            return searches.lattice.samples(block, count, seed)[0]

    def constrained(self, state: Any, w: Array, x: Any, fixed: Sequence[Any], forbidden: Sequence[Any]) -> Any:
        with self.scored(state, w, x) as (block, searches):
            return best_within(block, searches, fixed, forbidden)

    def sums_over(self, state: Any, w: Array, x: Any, y: Any) -> bool:
        """False if no output in the partition function uses just the cells that y does.

        With a reward for each of those cells and a fine for every other, such an output would dominate the sum.
        """
        with self.scored(state, w, x, y) as (gold, _), self.scored(state, np.zeros(len(w)), x) as (block, searches):
            missing = {name: np.zeros(kind.flat(gold.scores[name]).shape) for name, kind in gold._packed.kinds.items()}
            gold._take_off_gold(missing, rows=1)
            reward = 0.0
            for kind in block._packed.tables:
                is_used = missing[kind.name].reshape(block.scores[kind.name].shape) < 0
                block.scores[kind.name] += np.where(is_used, _DOMINANT, -_DOMINANT)
                reward += _DOMINANT * is_used.sum()
            return bool(searches.marginals(block)[0][0] > reward - _DOMINANT / 2)

    # Each method below is the hook of that name.

    def psi_size(self, state: Any) -> int:
        return self.layout(state).size

    def weight_names(self, state: Any, positions: Array) -> list[Any]:
        return self.layout(state).weight_names(positions)

    def psi(self, state: Any, x: Any, y: Any) -> Entries:
        with self._one(state, x, y) as one:
            rows = SparseRows.concatenate(list(map(one.packed.gold_entries, one.packed.kinds)))
        positions, places = np.unique(rows.indices, return_inverse=True)
        values = np.bincount(places, rows.explicit_values(), len(positions))
        return Entries(positions[values != 0].astype(np.int64), values[values != 0], one.packed.size)

    def loss(self, state: Any, x: Any, y: Any, y_hat: Any) -> float:
        if self._hooks.topmost("parts_batch", "parts") == "parts":
            return self._loss_without_layout(state, x, y, y_hat)
        with self._one(state, x, y) as gold, self._one(state, x, y_hat) as other:
            if (counted := counted_loss(self._hooks, state)) is not None:
                counted.check_kind([kind.name for kind in gold.packed.tables])
                return counted.between(gold.packed.kinds[counted.kind].gold, other.packed.kinds[counted.kind].gold)
            losses = np.zeros(1)
            for kind, found in zip(gold.packed.tables, other.packed.tables, strict=True):
                if kind.has_costs:
                    kind.cell_differences(FIRST, found.gold, FIRST, losses)
            return float(losses[0])

    def _loss_without_layout(self, state: Any, x: Any, y: Any, y_hat: Any) -> float:
        """The features are of no account, and `evaluate` has no layout for them."""
        answers = [self._hooks.answer("chosen", state=state, x=x, y=output) for output in (y, y_hat)]
        total, counted = 0.0, counted_loss(self._hooks, state)
        for labelling, count, cost in self._costs(state, x):
            gold, found = (labelling.choices(by_kind("chosen", one, one).get(labelling.kind), count) for one in answers)
            if wrong := labelling.out_of_range(gold) or labelling.out_of_range(found):
                raise wrong[1]
            if counted is not None:
                total += counted.between(gold, found) if labelling.kind == counted.kind else 0
            elif isinstance(cost, np.ndarray):
                costs = np.where((gold == UNUSED) | (found == UNUSED), cost.max(), cost[gold, found])
                total += costs[gold != found].sum()
            else:
                total += cost * np.count_nonzero(gold != found)
        return float(total)

    def _costs(self, state: Any, x: Any) -> Iterator[tuple[Labelling, int, Any]]:
        """Each kind that is not shared, with its number of parts in x and their cost."""
        if self.fitted is not None and (index := self._training_indices.get(id(x))) is not None:
            for name, rows in self._training.items():
                labelling, _, _, matrix = self.fitted.kinds[name]
                assert rows.cost_scales is not None
                count = int(rows.starts[index + 1] - rows.starts[index])
                yield labelling, count, rows.cost_scales[index] if matrix is None else matrix
            return
        for name, parts in kinds_of(self._hooks.answer("parts", state=state, x=x)).items():
            if parts.features is not None:
                labelling = Labelling.of(name, parts)
                cost = checked_cost("parts", name, parts.cost, labelling.labels, labelling.many)
                yield labelling, part_count(name, parts.features), cost

    def predict(self, state: Any, w: Array, x: Any) -> Any:
        with self._one(state, x) as one:
            return one.predictions(read_only(w), FIRST)[0]

    def k_best(self, state: Any, w: Array, x: Any, k: int) -> list[Any]:
        with self._one(state, x) as one:
            return one.k_best(read_only(w), FIRST, k)[0]

    def most_violated(self, state: Any, w: Array, x: Any, y: Any) -> Any:
        return self.most_violated_slack(state, w, x, y, None)

    def most_violated_slack(self, state: Any, w: Array, x: Any, y: Any, power: float | None) -> Any:
        with self._one(state, x, y) as one:
            found = one.violations(read_only(w), FIRST, power).output(0)
        return y if found is None else found

    def impute(self, state: Any, w: Array, x: Any, y: Any) -> Any:
        with self.scored(state, w, x, y) as (block, searches):
            found, hook = searches.impute(block)
            return y if block._losses(found, hook)[0] > 0 else found.output(0)

    def log_partition(self, state: Any, w: Array, x: Any) -> float:
        with self.scored(state, w, x) as (block, searches):
            return float(searches.marginals(block)[0][0])

    def marginals(self, state: Any, w: Array, x: Any) -> dict[str, Array]:
        with self.scored(state, w, x) as (block, searches):
            _, tables = searches.marginals(block)
        kinds = block._packed.kinds
        return {name: table[0] if kinds[name].is_shared else table for name, table in tables.items()}

    def expectation(self, state: Any, w: Array, x: Any) -> tuple[float, Entries]:
        with self.scored(state, w, x) as (block, searches):
            log_z, tables = searches.marginals(block)
        expected, support = np.zeros(len(w)), block._packed.support(FIRST)
        for name, kind in block._packed.kinds.items():
            kind.add_counts(expected, FIRST, np.maximum(tables[name], 0) if tables[name].ndim == 1 else tables[name])
        return float(log_z[0]), Entries(support, expected[support], len(w))

    def predict_by_marginals(self, state: Any, w: Array, x: Any) -> Any:
        """Each label scores by how much it lowers the expected Δ, against leaving its part unused."""
        with self.scored(state, w, x) as (block, searches):
            _, tables = searches.marginals(block)
            gains = Block(block._packed, read_only(np.zeros(len(w))), FIRST)
            for kind in block._packed.tables:
                scales, matrix, _, most = kind.costs
                chances = tables[kind.name].reshape(-1, kind.labelling.options)
                used = chances.sum(axis=1, keepdims=True)
                expected = chances @ matrix[: chances.shape[1]] if len(matrix) else used - chances
                gains.scores[kind.name] += scales[0] * (most * (2 * used - 1) - expected).reshape(-1, kind.table.width)
            return searches.decode(gains)[0].output(0)
