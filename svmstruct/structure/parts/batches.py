"""The tables [part, label] of a batch of examples: scores on the way to a hook, and choices on the way back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from svmstruct.base.arrays import Array, SparseRows, offsets, stretches
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.parts.answers import UNUSED, by_kind, fault, log_z_and_marginals
from svmstruct.structure.parts.packing import Caller, PackedKind, PackedParts

_ROUNDING = 1e-6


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
            costs, is_used = np.repeat(self.costs, np.diff(self.choice_starts)), gold != UNUSED
            if not is_used.all():
                scores.reshape(len(gold), -1)[...] += np.where(is_used, 0.0, costs)[:, None]
            scores.reshape(-1)[self.cells(gold)] -= costs[is_used]


class Batch:
    """Some examples of `data`. A list of tables has one for each kind, with the examples end to end."""

    def __init__(self, hooks: Caller, state: Any, data: PackedParts, indices: Array) -> None:
        self._hooks, self._state, self._data = hooks, state, data
        self.indices = np.ascontiguousarray(indices, np.int64)
        self.kinds = [KindInBatch(kind, self.indices) for kind in data.kinds]

    def scores(self, w: Array) -> list[Array]:
        return [kind.features.scores(w, self.indices) for kind in self.kinds]

    def of_example(self, tables: list[Array], k: int) -> dict[str, Array]:
        return {
            kind.name: table[kind.starts[k] : kind.starts[k + 1]]
            for kind, table in zip(self.kinds, tables, strict=False)
        }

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

    def search(self, hook: str, scores: list[Array]) -> list[Any]:
        def one(k: int, x: Any) -> Any:
            self._data.before_search(1)
            return self._hooks.answer(hook, state=self._state, x=x, scores=self.of_example(scores, k))

        return self.each(one)

    def choices(self, outputs: list[Any]) -> list[Array]:
        """What `chosen` says of an output for each example."""
        found: list[list[Array]] = [[] for _ in self.kinds]

        def one(k: int, x: Any) -> None:
            answer = self._hooks.answer("chosen", state=self._state, x=x, y=outputs[k])
            chosen = by_kind("chosen", answer, self._data.layout.kinds)
            for kind, own in zip(self.kinds, found, strict=False):
                own.append(kind.labelling.choices(chosen, kind.starts[k + 1] - kind.starts[k]).copy())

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

        def one(k: int, x: Any) -> None:
            self._data.before_search(1)
            answer = self._hooks.answer("part_marginals", state=self._state, x=x, scores=self.of_example(scores, k))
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
        losses, first_cell = np.zeros(count), np.full(count, self._data.layout.size)
        owners, cells, signs = [np.empty(0, np.int64)], [np.empty(0, np.int64)], [np.empty(0)]
        for kind, own_gold, own_found in zip(self.kinds, gold, found, strict=True):
            wrong = np.flatnonzero(own_gold != own_found)
            owner = kind.owners(wrong)
            losses += kind.costs * np.bincount(owner, minlength=count)
            first_option = first_cell[owner] + (wrong - kind.choice_starts[owner]) * kind.labelling.options
            for choices, sign in ((own_gold[wrong], 1.0), (own_found[wrong], -1.0)):
                is_used = choices != UNUSED
                owners.append(owner[is_used])
                cells.append((first_option + choices)[is_used])
                signs.append(np.full(len(owners[-1]), sign))
            first_cell += kind.counts * kind.labelling.labels
        all_owners = np.concatenate(owners)
        order = np.argsort(all_owners, kind="stable")
        lengths = np.bincount(all_owners, minlength=count)
        return SparseRows.from_lengths(lengths, np.concatenate(cells)[order], np.concatenate(signs)[order]), losses
