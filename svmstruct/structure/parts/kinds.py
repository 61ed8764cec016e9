"""One kind of part in some examples: its scores, and what follows for it from the outputs that a search chose.

A kind's *table* has a number for each of its scores, such as a probability: [part, label], [entry] where the scores
stay sparse, and [example, weight] for a shared kind. Methods that take `indices` also take `starts`, which says where
those examples' parts begin once they lie end to end.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from svmstruct.base.answers import PartRows
from svmstruct.base.arrays import NO_VALUES, Array, Rows, SparseRows, offsets, stretches
from svmstruct.base.cached import cached_attribute
from svmstruct.features.pairs import PairTable
from svmstruct.features.parts import PartFeatures, starts_within
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.parts import choices, sparse_scores
from svmstruct.structure.parts.answers import UNUSED, Labelling, check_part_rows, fault

_NO_MATRIX = np.empty((0, 0))
_scratch = threading.local()


class Kind(NamedTuple):
    """A kind of part, with a weight for each pair [feature, label] of its `table`.

    Its `form` says what a search gets: scores [part, label] of parts that take "one" label or "many"; "sparse" scores,
    as `SparseRows` with a row for each part, in which repeated labels add up; or the "shared" weights themselves.
    `cost` is as in `Parts`. `name(feature, label)` gives a weight's name, as the hook `weight_names` does.
    """

    table: PairTable
    form: Literal["one", "many", "sparse", "shared"] = "one"
    cost: Any = 0.0
    name: Callable[[int, int], Any] | None = None


class PackedKind:
    """Example i has the parts `starts[i]:starts[i + 1]`, and `sizes[i]` numbers in the kind's table."""

    starts: Array
    sizes: Array
    features: PartFeatures  # which a shared kind lacks
    effort_per_part = 0.0
    is_shared = has_costs = False

    def __init__(self, name: str, kind: Kind) -> None:
        self.name, self.table = name, kind.table
        self.labelling = Labelling(name, kind.table.width, kind.form == "many")
        self.has_gold = False
        self._marked: SparseRows | None = None

    def take_gold(self, chosen: Any, hook: str) -> None:
        """A kind with many labels may list those in use, which are written out only if a learner needs that."""
        indices = np.arange(len(self.sizes))
        if self.labelling.many and self.has_costs and isinstance(chosen, SparseRows) and not len(chosen.values):
            self._marked = self._checked_counts(chosen, indices, hook)
        else:
            self.gold = self.checked(chosen, indices, self.starts, hook)
            if self.has_costs and isinstance(self.gold, SparseRows):
                raise fault(hook, self.name, "a kind with a cost takes a label for each part, and no counts")
        self.has_gold = True

    @cached_attribute
    def gold(self) -> Any:
        """What the examples' own outputs use, as choices or as counts. None if they have no outputs."""
        if self._marked is None:
            return None
        gold = np.full(self.starts[-1] * self.table.width, UNUSED, np.int32)
        gold[self.starts[self._marked.row_numbers()] * self.table.width + self._marked.indices] = 0
        return gold

    def starts_of(self, indices: Array) -> Array:
        return starts_within(self.starts, indices)

    def checked(self, chosen: Any, indices: Array, starts: Array, hook: str) -> Any:
        """This kind's share of `Found.chosen`, in the form of the gold outputs, which kernels can trust."""
        takes_counts = isinstance(self.gold if self.has_gold else chosen, SparseRows)
        if takes_counts or self.is_shared:
            return self._checked_counts(chosen, indices, hook)
        found = self.labelling.choices(chosen, int(starts[-1]), hook)
        if wrong := self.labelling.out_of_range(found, hook):
            place, failure = wrong
            part = place // self.labelling.choices_per_part
            raise _about(failure, indices[np.searchsorted(starts, part, side="right") - 1])
        return np.require(found, np.int32, ["C", "W"])

    def _checked_counts(self, counts: Any, indices: Array, hook: str) -> SparseRows:
        if not isinstance(counts, SparseRows) or len(counts) != len(indices) or not counts.is_sound():
            raise fault(hook, self.name, f"the counts must be SparseRows with {len(indices)} rows, not {counts!r:.40}")
        limits = self.sizes[indices]
        if (row := choices.first_misfit(counts.starts, counts.indices, limits)) >= 0:
            raise _about(fault(hook, self.name, f"it counts a label outside 0 to {limits[row] - 1}"), indices[row])
        return counts

    def gold_of(self, indices: Array) -> Any:
        """In the form of `Found.chosen`."""
        if isinstance(self.gold, SparseRows):
            entries = stretches(self.gold.starts[indices], self.gold.starts[indices + 1])
            values = self.gold.values[entries] if len(self.gold.values) else self.gold.values
            return SparseRows(starts_within(self.gold.starts, indices), self.gold.indices[entries], values)
        parts = stretches(self.starts[indices], self.starts[indices + 1])
        return self.gold.reshape(-1, self.table.width)[parts] == 0 if self.labelling.many else self.gold[parts]

    def _count_differences(self, indices: Array, found: SparseRows, firsts: Array) -> Rows:
        zeros, needed = getattr(_scratch, "zeros", NO_VALUES), self.sizes[indices].max()
        if len(zeros) < needed:  # with 1,000 tags, clearing these for each block took a tenth of the time
            zeros = _scratch.zeros = np.zeros(needed)
        return choices.count_differences(self.gold.arrays, indices, found.arrays, firsts, zeros)

    @cached_attribute
    def gold_counts(self) -> SparseRows:
        """For each example, the places in its share of the table that its gold output uses."""
        return self.gold

    def flat(self, scores: Any) -> Array:
        return scores.reshape(-1)

    def table_shape(self, scores: Any, examples: int) -> tuple[int, ...]:
        return self.flat(scores).shape

    def scores(self, w: Array, indices: Array, starts: Array) -> Any:
        raise NotImplementedError

    def add_counts(self, gradient: Array, indices: Array, table: Array) -> None:
        raise NotImplementedError

    def support(self, indices: Array) -> Array:
        """The distinct positions of w that `add_counts` can change."""
        raise NotImplementedError


class TableParts(PackedKind):
    """A kind with scores [part, label]. Rows by reference name its cells."""

    def __init__(self, name: str, kind: Kind, rows: PartRows, examples: int, is_for_training: bool) -> None:
        super().__init__(name, kind)
        self.starts = np.ascontiguousarray(rows.starts, np.int64)
        self.features = PartFeatures.of(self.starts, kind.table, rows.features)
        check_part_rows(name, rows, self.features, kind.cost, examples)
        if is_for_training and not kind.table.is_full and len(self.features.sparse):
            self.features = self.features._replace(turned=self.features.by_feature())
        self.sizes = (self.starts[1:] - self.starts[:-1]) * kind.table.width
        self._rows, self._cost = rows, kind.cost
        self.has_costs = isinstance(kind.cost, np.ndarray) or kind.cost > 0

    @cached_attribute
    def _choice_starts(self) -> Array:
        return self.starts * self.labelling.choices_per_part

    @cached_attribute
    def costs(self) -> choices.Costs:
        given = self._rows
        scales = np.ones(len(self.sizes)) if given.cost_scales is None else np.array(given.cost_scales, np.float64)
        if isinstance(self._cost, np.ndarray):
            rows = self.gold if given.cost_rows is None else np.array(given.cost_rows, np.int32)
            return choices.Costs(scales, self._cost, rows, float(self._cost.max()))
        return choices.Costs(scales * self._cost, _NO_MATRIX, np.empty(0, np.int32), 1.0)

    @cached_attribute
    def effort_per_part(self) -> float:
        return self.features.weights_per_part()

    @cached_attribute
    def gold_counts(self) -> SparseRows:
        if self._marked is not None:
            return self._marked
        if isinstance(self.gold, SparseRows):
            return self.gold
        used = np.flatnonzero(self.gold != UNUSED)
        row_starts = np.searchsorted(used, self._choice_starts)
        within = used - np.repeat(self._choice_starts[:-1], np.diff(row_starts))
        return SparseRows(row_starts, (within * self.labelling.options + self.gold[used]).astype(np.uint32))

    @property
    def is_plain(self) -> bool:
        """Whether a part may take any label, and every mistake has the same cost."""
        return self.has_costs and not isinstance(self._cost, np.ndarray) and not self._rows.allowed

    @property
    def sums_its_parts(self) -> bool:
        """Whether all parts add to the same weights, each with a count of its own."""
        return self.table.width == 1 and isinstance(self.gold, SparseRows)

    def table_shape(self, scores: Any, examples: int) -> tuple[int, ...]:
        return scores.shape

    def scores(self, w: Array, indices: Array, starts: Array) -> Array:
        scores = self.features.scores(w, indices, starts[-1])
        if self._rows.allowed:
            choices.forbid_others(self._rows.allowed.arrays, self.starts, indices, np.empty(self.table.width), scores)
        return scores

    def add_costs(self, indices: Array, scores: Array) -> None:
        """Afterwards an output scores its Δ more than before, up to a constant."""
        by_choice = scores.reshape(-1, self.labelling.options)
        choices.add_costs(self._choice_starts, indices, self.gold, self.costs, by_choice)

    def cell_differences(self, indices: Array, found: Any, firsts: Array, losses: Array) -> Rows:
        """δΨ, with each example's cells numbered from `firsts`. Δ is added to `losses`."""
        if isinstance(found, SparseRows):
            return self._count_differences(indices, found, firsts)
        starts, options = self._choice_starts, self.labelling.options
        return choices.choice_differences(starts, indices, self.gold, found, options, self.costs, firsts, losses)

    def summed(self, indices: Array, counts: SparseRows) -> Rows:
        """The features of these examples times their counts, written out, where the kind `sums_its_parts`."""
        starts = self.starts_of(indices)
        parts = starts[counts.row_numbers()] + counts.indices
        table = np.bincount(parts, counts.explicit_values(), starts[-1]).astype(np.float64, copy=False)
        sums = self.features.sums(indices, table.reshape(-1, 1))
        examples, positions = np.nonzero(sums)
        return offsets(np.bincount(examples, minlength=len(sums))), positions.astype(np.uint32), sums[sums != 0]

    def add_counts(self, gradient: Array, indices: Array, table: Array) -> None:
        self.features.add_counts(gradient, indices, table)

    def support(self, indices: Array) -> Array:
        return self.features.support(indices)


class SparseParts(PackedKind):
    """A kind with so many labels that only those which its features have weights for get a score."""

    def __init__(self, name: str, kind: Kind, rows: PartRows, examples: int) -> None:
        super().__init__(name, kind)
        self.starts = np.ascontiguousarray(rows.starts, np.int64)
        self.features = PartFeatures(self.starts, kind.table, SparseRows(*rows.features.arrays))
        check_part_rows(name, rows, self.features, kind.cost, examples)
        if not len(rows.features):
            self.features = self.features._replace(sparse=SparseRows.from_lengths(np.zeros(self.starts[-1]), []))
        row_starts, features, _ = self.features.sparse.arrays
        entry_starts = offsets(kind.table.starts[features + 1] - kind.table.starts[features])
        self.sizes = np.diff(entry_starts[row_starts[self.starts]])
        self.effort_per_part = entry_starts[-1] / max(self.starts[-1], 1)
        self._arrays = kind.table.arrays, self.features.sparse.arrays, self.starts

    def _checked_counts(self, counts: Any, indices: Array, hook: str) -> SparseRows:
        raise fault(hook, self.name, "a kind with sparse scores takes a label for each part, and no counts")

    @cached_attribute
    def gold_counts(self) -> SparseRows:
        return SparseRows(*sparse_scores.gold_entries(*self._arrays, self.gold))

    def flat(self, scores: SparseRows) -> Array:
        return scores.values

    def scores(self, w: Array, indices: Array, starts: Array) -> SparseRows:
        table, rows, part_starts = self._arrays
        entries = self.sizes[indices].sum()
        scores = SparseRows(np.empty(starts[-1] + 1, np.int64), np.empty(entries, np.uint32), np.empty(entries))
        sparse_scores.write_scores(table, w, rows, part_starts, indices, scores.arrays)
        return scores

    def differences(self, indices: Array, found: Array) -> Rows:
        return sparse_scores.written_differences(*self._arrays, indices, self.gold, found)

    def gold_by_part(self) -> SparseRows:
        table, rows, _ = self._arrays
        used, unused = np.flatnonzero(self.gold != UNUSED), np.full(len(self.gold), UNUSED, np.int32)
        starts = np.arange(len(self.gold) + 1)
        return SparseRows(*sparse_scores.written_differences(table, rows, starts, used, self.gold, unused))

    def written_counts(self, indices: Array, table: Array, is_kept: Array) -> Rows:
        return sparse_scores.written_counts(*self._arrays, indices, table, is_kept)

    def add_counts(self, gradient: Array, indices: Array, table: Array) -> None:
        _, positions, values = self.written_counts(indices, table, table != 0)
        np.add.at(gradient, positions, values)

    def support(self, indices: Array) -> Array:
        return self.features.support(indices)


class SharedWeights(PackedKind):
    """A kind without features, whose scores are its weights. It counts as one part in each example."""

    is_shared = True

    def __init__(self, name: str, kind: Kind, examples: int) -> None:
        super().__init__(name, kind)
        self._place = slice(kind.table.offset, kind.table.end)
        self.starts, self.sizes = np.arange(examples + 1), np.full(examples, kind.table.end - kind.table.offset)

    def starts_of(self, indices: Array) -> Array:
        return np.arange(len(indices) + 1)

    def table_shape(self, scores: Any, examples: int) -> tuple[int, ...]:
        return examples, len(scores)

    def scores(self, w: Array, indices: Array, starts: Array) -> Array:
        return w[self._place]

    def differences(self, indices: Array, found: SparseRows) -> Rows:
        return self._count_differences(indices, found, np.full(len(indices), self.table.offset))

    def add_counts(self, gradient: Array, indices: Array, table: Array) -> None:
        gradient[self._place] += table.sum(axis=0)

    def support(self, indices: Array) -> Array:
        return np.arange(self.table.offset, self.table.end)


def _about(failure: HookFailure, example: Any) -> HookFailure:
    failure.example = int(example)
    return failure
