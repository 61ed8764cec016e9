"""The parts of many examples, packed once, and blocks of those examples with their scores at some w."""

from __future__ import annotations

import copy
import functools
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from svmstruct.base.answers import Found, PartsBatch
from svmstruct.base.arrays import MAX_INDEX, NO_VALUES, Array, Example, Rows, SparseRows
from svmstruct.base.cached import cached_attribute
from svmstruct.base.errors import InputError
from svmstruct.features.cells import PartStore
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.parts import choices
from svmstruct.structure.parts.answers import UNUSED, by_kind, fault
from svmstruct.structure.parts.kinds import Kind, PackedKind, SharedWeights, SparseParts, TableParts

# So many scores stay in the processor's cache between the scoring and the search.
_SCORES_PER_BLOCK = 2**17
_MOST_FOR_SHARED = 512
FORBIDDEN = -1e100  # unlike −∞, any search can add and subtract it
FIRST = np.zeros(1, np.int64)


class Packed:
    """A `PartsBatch` of `count` examples, checked against the kinds. `size` is the length of w."""

    def __init__(
        self, kinds: Mapping[str, Kind], size: int, batch: PartsBatch, count: int, hook: str = "parts_batch"
    ) -> None:
        if not isinstance(batch, PartsBatch):
            raise HookFailure(f"the hook {hook} must give a svmstruct.PartsBatch, not {batch!r:.60}", hook)
        self.declared, self.size, self.count, self.data = kinds, size, count, batch.data
        self.examples: Sequence[Example] = ()
        self.kinds = {name: _packed_kind(name, kind, batch, count) for name, kind in kinds.items()}
        self.tables = [kind for kind in self.kinds.values() if isinstance(kind, TableParts)]
        self.written = [kind for kind in self.kinds.values() if isinstance(kind, SparseParts | SharedWeights)]
        self.has_costs = any(kind.has_costs for kind in self.tables)
        self._kept: dict[Any, Any] = {}
        self._lock = threading.Lock()
        if batch.chosen is not None:
            chosen = by_kind(hook, batch.chosen, kinds)
            for name, kind in self.kinds.items():
                kind.take_gold(chosen.get(name), hook)

    @cached_attribute
    def store(self) -> PartStore:
        """The features that rows by reference name."""
        store = PartStore.of([kind.features for kind in self.tables], self.size)
        if self.size + int(np.max(sum(kind.sizes for kind in self.tables))) > MAX_INDEX:
            raise InputError(f"the weights and one example's scores are more than the limit of {MAX_INDEX:,}")
        return store

    def kept(self, work: Callable[[Sequence[Example]], Any], key: Any) -> Any:
        with self._lock:
            if key not in self._kept:
                self._kept[key] = work(self.examples)
            return self._kept[key]

    @cached_attribute
    def _sizes_with_marginals(self) -> Array:
        return sum((kind.sizes for kind in self.kinds.values()), np.ones(self.count, np.int64))

    @cached_attribute
    def _sizes(self) -> Array:
        """Shared scores take no room, but count a little, so that a slow search can stop between blocks."""
        sizes = (kind.sizes.clip(0, _MOST_FOR_SHARED) if kind.is_shared else kind.sizes for kind in self.kinds.values())
        return sum(sizes, np.ones(self.count, np.int64))

    def split(self, indices: Array, with_marginals: bool = False) -> list[Array]:
        """The indices, in blocks whose tables do not take much more memory than one example's must."""
        if len(indices) < 2:
            return [indices] if len(indices) else []
        ends = np.cumsum((self._sizes_with_marginals if with_marginals else self._sizes)[indices])
        if ends[-1] <= _SCORES_PER_BLOCK:
            return [indices]
        return np.split(indices, np.flatnonzero(np.diff(ends // _SCORES_PER_BLOCK)) + 1)

    def support(self, indices: Array) -> Array:
        return np.concatenate([np.empty(0, np.int64), *(kind.support(indices) for kind in self.kinds.values())])

    def gold_entries(self, name: str) -> SparseRows:
        """One kind's share of the only example's Ψ, with a row for each part that it uses, or a single one."""
        kind = self.kinds[name]
        if isinstance(kind, TableParts) and kind.sums_its_parts:
            return SparseRows(*kind.summed(FIRST, kind.gold))
        return self.gold_by_part(name)[1]

    def gold_by_part(self, name: str) -> tuple[Array, SparseRows]:
        """The same, never summed, with the number of each row's part."""
        kind = self.kinds[name]
        if isinstance(kind, SparseParts):
            return np.flatnonzero(kind.gold != UNUSED), kind.gold_by_part()
        counts = kind.gold_counts
        if not isinstance(kind, TableParts):
            return FIRST, SparseRows(counts.starts, counts.indices + np.uint32(kind.table.offset), counts.values)
        first = self.size + sum(one.sizes[0] for one in self.tables[: self.tables.index(kind)])
        cells = SparseRows(np.arange(len(counts.indices) + 1), counts.indices + np.uint32(first), counts.values)
        return counts.indices // kind.table.width, self.store.written_out(cells, np.zeros(len(cells), np.int64))


def _packed_kind(name: str, kind: Kind, batch: PartsBatch, count: int) -> PackedKind:
    if kind.form == "shared":
        return SharedWeights(name, kind, count)
    if name not in batch.parts:
        raise fault("parts_batch", name, "the kind is missing")
    if kind.form == "sparse":
        return SparseParts(name, kind, batch.parts[name], count)
    return TableParts(name, kind, batch.parts[name], count, is_for_training=batch.chosen is not None and count > 1)


class Block:
    """Some examples with their `scores` by kind, as a search gets them. `Kind` says what form those have.

    The block's example k is `indices[k]` of those that `data` describes. Of each kind, it has the parts
    `starts[kind][k]:starts[kind][k + 1]`.
    """

    def __init__(self, packed: Packed, w: Array, indices: Array) -> None:
        self._packed, self._w = packed, w
        self.indices, self.data = indices, packed.data
        self.starts: dict[str, Array] = {}
        self.scores: dict[str, Any] = {}
        for name, kind in packed.kinds.items():
            starts = self.starts[name] = kind.starts_of(indices)
            self.scores[name] = kind.scores(w, indices, starts)

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def has_gold(self) -> bool:
        """Whether the examples have outputs of their own, as they do in training and not in prediction."""
        return any(kind.has_gold for kind in self._packed.kinds.values())

    def gold(self, kind: str) -> Any:
        """What the examples' own outputs use of a kind, as in `Found.chosen`."""
        return self._packed.kinds[kind].gold_of(self.indices)

    def gold_scores(self) -> Array:
        """The score of each example's own output."""
        return self._take_off_gold(dict.fromkeys(self.scores, NO_VALUES), rows=1)[0]

    def once(self, work: Callable[[Sequence[Example]], Any], key: Any = None) -> Any:
        """`work(examples)` for all the examples that `indices` number. It is done once for each `key`."""
        return self._packed.kept(work, key)

    def beside(self, batch: PartsBatch, count: int) -> Block:
        """A block of so many other examples, scored by the same weights."""
        return Block(Packed(self._packed.declared, self._packed.size, batch, count), self._w, np.arange(count))

    # What the core does with a block.

    def _by_example(self) -> Iterator[dict[str, Any]]:
        """The scores as the hooks for one example take them."""
        bounds = {name: starts.tolist() for name, starts in self.starts.items()}
        for k in range(len(self)):
            own = {}
            for name, scores in self.scores.items():
                if isinstance(scores, SparseRows):
                    own[name] = scores.slice(bounds[name][k], bounds[name][k + 1])
                else:
                    own[name] = scores.copy() if scores.ndim == 1 else scores[bounds[name][k] : bounds[name][k + 1]]
            yield own

    def _add_costs(self) -> None:
        for kind in self._packed.tables:
            if kind.has_costs:
                kind.add_costs(self.indices, self.scores[kind.name])

    def _copy(self) -> Block:
        other = copy.copy(self)
        other.scores = self.scores | {kind.name: self.scores[kind.name].copy() for kind in self._packed.tables}
        return other

    def _decisive_bonus(self) -> Array:
        """For each example, far more than two outputs' scores differ by, unless a shared cell is in use very often."""
        sizes, parts, shared = np.zeros(len(self)), np.ones(len(self)), 0.0
        for name, kind in self._packed.kinds.items():
            scores, counts = np.abs(kind.flat(self.scores[name])), np.diff(self.starts[name])
            scores[scores > -FORBIDDEN / 2] = 0
            if kind.is_shared:
                shared += scores.max(initial=0)
            else:
                sizes += np.bincount(np.repeat(np.arange(len(self)), kind.sizes[self.indices]), scores, len(self))
                parts += counts
        return 100 * (1 + sizes + shared * parts)

    def _forbid_costs(self, bonus: Array | None = None) -> Array:
        """Leave only the cells that cost nothing. An output can still leave out a part that y uses.

        So each such cell may get its example's `bonus`. Returns how many of these an output must use to cost nothing.
        """
        needed = np.zeros(len(self))
        for kind in (kind for kind in self._packed.tables if kind.has_costs):
            scores, options = self.scores[kind.name], kind.labelling.options
            added = np.zeros(scores.shape)
            kind.add_costs(self.indices, added)
            owners = np.repeat(np.arange(len(self)), np.diff(self.starts[kind.name]))
            free = -kind.costs.scales[self.indices][owners, None] * kind.costs.most
            scores[added > free] += FORBIDDEN
            is_needed = (added <= free) & (free < 0)
            choices = is_needed.reshape(-1, options).any(axis=1)
            needed += np.bincount(np.repeat(owners, kind.labelling.choices_per_part), choices, len(self))
            if bonus is not None:
                scores += is_needed * bonus[owners, None]
        return needed

    def _costly_cells_in(self, tables: Mapping[str, Array]) -> float:
        """The sum of the probabilities of the cells that have costs."""
        kinds = (kind for kind in self._packed.tables if kind.has_costs)
        return sum(
            tables[kind.name][np.repeat(kind.costs.scales[self.indices] > 0, np.diff(self.starts[kind.name]))].sum()
            for kind in kinds
        )

    def _checked(self, chosen: Any, hook: str) -> dict[str, Any]:
        """A `Found.chosen`, in the forms of the gold outputs."""
        kinds = self._packed.kinds
        chosen = by_kind(hook, chosen() if callable(chosen) else chosen, kinds)
        return {
            name: kind.checked(chosen.get(name), self.indices, self.starts[name], hook) for name, kind in kinds.items()
        }

    def _differences(self, chosen: Any, hook: str) -> tuple[SparseRows, Array]:
        """δΨ by reference (see `features.cells`), and the Δ of the kinds' costs, for each example."""
        packed, indices = self._packed, self.indices
        found = self._checked(chosen, hook)
        losses, firsts = np.zeros(len(self)), np.full(len(self), packed.size)
        cells: list[Rows] = []
        written = [kind.differences(indices, found[kind.name]) for kind in packed.written]
        for kind in packed.tables:
            if kind.sums_its_parts and kind.table.end <= 2 * kind.effort_per_part:  # a row is no longer than a part
                counts = kind.cell_differences(indices, found[kind.name], np.zeros(len(self), np.int64), losses)
                written.append(kind.summed(indices, SparseRows(*counts)))
            else:
                cells.append(kind.cell_differences(indices, found[kind.name], firsts, losses))
            firsts = firsts + kind.sizes[indices]
        if not packed.kinds:
            return SparseRows.from_lengths(np.zeros(len(self)), []), losses
        return SparseRows(*functools.reduce(choices.side_by_side, cells + written)), losses

    def _losses(self, found: Found, hook: str) -> Array:
        """The Δ that a search gave for its outputs, or else that of the kinds' costs."""
        return self._differences(found.chosen, hook)[1] if found.losses is None else np.array(found.losses, np.float64)

    def _take_off_gold(self, tables: Mapping[str, Array], rows: int) -> Array:
        """See `choices.take_off_gold`, whose `sums` these are."""
        sums = np.zeros((rows, len(self.indices)))
        for name, kind in self._packed.kinds.items():
            scores, table = kind.flat(self.scores[name]), tables[name].reshape(-1)
            choices.take_off_gold(
                kind.gold_counts.arrays, self.indices, kind.sizes, scores, kind.is_shared, table, sums
            )
        return sums

    def _scoring_effort(self) -> float:
        return sum(kind.effort_per_part * int(self.starts[name][-1]) for name, kind in self._packed.kinds.items())
