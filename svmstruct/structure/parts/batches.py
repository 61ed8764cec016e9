"""The tables [part, label] of a batch of examples: scores on the way to a hook, and choices on the way back."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from svmstruct.base.arrays import Array, SparseRows, offsets, stretches
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.parts.answers import UNUSED, by_kind, fault, log_z_and_marginals, output_and_excess
from svmstruct.structure.parts.choices import add_costs, count_differences, write_differences
from svmstruct.structure.parts.packing import Caller, PackedKind, PackedParts

_ROUNDING = 1e-6
_CELLS_PER_BLOCK = 2**22
# Guesses for a compiled decoder that is called from Python. They decide how long the QP is worked on between passes.
_EFFORT_PER_EXAMPLE, _EFFORT_PER_CELL = 30_000, 2


class KindInBatch:
    """One kind. The batch's example k has the parts `starts[k]:starts[k + 1]`."""

    def __init__(self, packed: PackedKind, indices: Array) -> None:
        self.labelling, self.features, self.costs = packed.labelling, packed.features, packed.costs[indices]
        self.name, self._all_gold, self._indices = self.labelling.kind, packed.gold, indices
        self.counts = self.features.starts[indices + 1] - self.features.starts[indices]
        self.starts: list[int] = offsets(self.counts).tolist()
        self.choice_starts = offsets(self.counts * self.labelling.choices_per_part)

    def gold(self) -> Array:
        starts, per_part = self.features.starts, self.labelling.choices_per_part
        return self._all_gold[stretches(starts[self._indices] * per_part, starts[self._indices + 1] * per_part)]

    def owners(self, places: Array | int) -> Array:
        """The example in the batch of each of these choices."""
        return np.searchsorted(self.choice_starts, places, side="right") - 1

    def cells(self, choices: Array) -> Array:
        """Where the flattened table has the labels that these choices use."""
        used = np.flatnonzero(choices != UNUSED)
        return used * self.labelling.options + choices[used]

    def add_costs(self, scores: Array, gold: Array) -> None:
        """Afterwards an output scores its Δ from `gold` more than before, up to a constant."""
        if self.costs.any():
            table = scores.reshape(len(gold), self.labelling.options)
            add_costs(table, self.choice_starts, gold.astype(np.int32, copy=False), self.costs)

    def split(self, table: Array) -> list[Array]:
        """Each example's rows of a table."""
        return [table[first:stop] for first, stop in itertools.pairwise(self.starts)]


def in_blocks(data: PackedParts, indices: Array) -> list[Array]:
    """The indices, in blocks whose tables of scores do not take much more memory than one example's must."""
    cells = np.zeros(len(indices), np.int64)
    for kind in data.kinds:
        cells += (kind.features.starts[indices + 1] - kind.features.starts[indices]) * kind.labelling.labels
    if cells.sum() <= _CELLS_PER_BLOCK:
        return [indices]
    return np.split(indices, np.flatnonzero(np.diff(np.cumsum(cells) // _CELLS_PER_BLOCK)) + 1)


class Batch:
    """Some examples of `data`. A list of tables has one for each kind, with the examples end to end."""

    def __init__(self, hooks: Caller, state: Any, data: PackedParts, indices: Array) -> None:
        self._hooks, self._state, self._data = hooks, state, data
        self.indices = np.ascontiguousarray(indices, np.int64)
        self.kinds = [KindInBatch(kind, self.indices) for kind in data.kinds]

    def scores(self, w: Array) -> list[Array]:
        return [kind.features.scores(w, self.indices) for kind in self.kinds]

    def by_example(self, tables: list[Array]) -> list[dict[str, Array]]:
        examples: list[dict[str, Array]] = [{} for _ in range(len(self.indices))]
        for kind, table in zip(self.kinds, tables, strict=True):
            for example, rows in zip(examples, kind.split(table), strict=True):
                example[kind.name] = rows
        return examples

    def each(self, work: Callable[[int, Any], Any]) -> list[Any]:
        """`work(k, x)` for each example, naming the example if a hook fails."""
        results = []
        for k, index in enumerate(self.indices.tolist()):
            try:
                results.append(work(k, self._data.examples[index][0]))
            except HookFailure as failure:
                failure.example = index
                raise
        return results

    def decode(self, scores: list[Array]) -> tuple[list[Any], Array]:
        """The outputs, and the excess of each, or NaN."""
        answer, own_scores = self._hooks.bound("decode", "state", "x", "scores"), self.by_example(scores)

        def one(k: int, x: Any) -> tuple[Any, float]:
            self._data.before_search(1)
            return output_and_excess(answer(self._state, x, own_scores[k]))

        answers = self.each(one)
        return [output for output, _ in answers], np.array([excess for _, excess in answers])

    def impute(self, w: Array) -> list[Any]:
        answer = self._hooks.bound("impute", "state", "w", "x", "y", "scores")
        own_scores = self.by_example(self.scores(w))

        def one(k: int, x: Any) -> Any:
            self._data.before_search(1)
            return answer(self._state, w, x, self._data.examples[self.indices[k]][1], own_scores[k])

        return self.each(one)

    def choices(self, outputs: list[Any]) -> list[Array]:
        """What `chosen` says of an output for each example."""
        answer, known = self._hooks.bound("chosen", "state", "x", "y"), self._data.layout.kinds
        found: list[list[Array]] = [[] for _ in self.kinds]
        collectors = [(kind.labelling, kind.counts.tolist(), own) for kind, own in zip(self.kinds, found, strict=True)]

        def one(k: int, x: Any) -> None:
            chosen = by_kind("chosen", answer(self._state, x, outputs[k]), known)
            for labelling, counts, own in collectors:
                own.append(labelling.choices(chosen, counts[k]).copy())

        self.each(one)
        joined = [np.concatenate(own, dtype=np.int64, casting="unsafe") for own in found]
        for kind, choices in zip(self.kinds, joined, strict=True):
            if wrong := kind.labelling.out_of_range(choices):
                place, failure = wrong
                failure.example = int(self.indices[kind.owners(place)])
                raise failure
        return joined

    def marginals(self, scores: list[Array]) -> tuple[Array, list[Array]]:
        """log Z of each example, and the tables of probabilities."""
        log_z, tables = np.empty(len(self.indices)), [np.empty_like(table) for table in scores]
        own_scores = self.by_example(scores)

        def one(k: int, x: Any) -> None:
            self._data.before_search(1)
            answer = self._hooks.answer("part_marginals", state=self._state, x=x, scores=own_scores[k])
            marginals: Mapping[str, Any]
            log_z[k], marginals = log_z_and_marginals(answer, self._data.layout.kinds)
            for kind, table in zip(self.kinds, tables, strict=False):
                first, stop = kind.starts[k], kind.starts[k + 1]
                table[first:stop] = kind.labelling.probabilities(marginals, stop - first)

        self.each(one)
        for kind, table in zip(self.kinds, tables, strict=True):
            is_probability = (table >= -_ROUNDING) & (table <= 1 + _ROUNDING)
            if not is_probability.all():
                cell = int(np.argmin(is_probability))
                failure = fault("part_marginals", kind.name, f"{table.reshape(-1)[cell]:.6g} is no probability")
                failure.example = int(self.indices[kind.owners(cell // kind.labelling.options)])
                raise failure
        return log_z, tables

    def sums(self, scores: list[Array], choices: list[Array]) -> Array:
        """The score of each example's output."""
        total = np.zeros(len(self.indices))
        for kind, table, own in zip(self.kinds, scores, choices, strict=True):
            cells = kind.cells(own)
            total += np.bincount(kind.owners(cells // kind.labelling.options), table.reshape(-1)[cells], len(total))
        return total

    def differences(self, gold: list[Array], found: list[Array]) -> tuple[SparseRows, Array]:
        """δΨ by reference (see `features.cells`), and Δ, for each example."""
        count = len(self.indices)
        losses, wrong, entries = np.zeros(count), np.empty(count, np.int64), np.zeros(count, np.int64)
        for kind, own_gold, own_found in zip(self.kinds, gold, found, strict=True):
            count_differences(kind.choice_starts, own_gold, own_found, wrong, entries)
            losses += kind.costs * wrong
        starts = offsets(entries)
        cells, signs = np.empty(starts[-1], np.uint32), np.empty(starts[-1])
        first_cells, ends = np.full(count, self._data.layout.size, np.int64), starts[:-1].copy()
        for kind, own_gold, own_found in zip(self.kinds, gold, found, strict=True):
            options = kind.labelling.options
            write_differences(kind.choice_starts, own_gold, own_found, options, first_cells, ends, cells, signs)
            first_cells += kind.counts * kind.labelling.labels
        return SparseRows(starts, cells, signs), losses

    def effort(self) -> float:
        """What searching these examples costs, as `Violations.effort` counts it."""
        cells = sum(kind.starts[-1] * kind.labelling.labels for kind in self.kinds)
        return _EFFORT_PER_EXAMPLE * len(self.indices) + _EFFORT_PER_CELL * cells
