"""The working sets: every stored row with its α, in flat arrays whose size follows the non-zeros."""

from __future__ import annotations

import itertools
import math
import threading
import weakref
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import NO_VALUES, Array, SparseRows, stretches
from svmstruct.base.errors import InputError
from svmstruct.engine import offers, row_store, set_qp
from svmstruct.engine.offers import Offered, Scratch
from svmstruct.engine.row_arithmetic import subtract_rows
from svmstruct.engine.row_products import Visit
from svmstruct.engine.row_store import ADDED, CELLS, ENTRIES, ROW, SET, SLOTS, Store
from svmstruct.features.cells import NO_PARTS, PartStore, name_what_exists
from svmstruct.training.results import WorkingSet

_LARGEST_TO_COPY = 2**27
_NEVER_IDLE = -(2**62)
# Scratch space as long as w. The shards that a thread works on share it, for as long as one of them holds it.
_zeros_of_thread = weakref.WeakValueDictionary[int, Array]()


class Totals(NamedTuple):
    """Over the stored rows. `dual_terms` is the dual without its −‖w‖²/2.

    `nonzeros` is about how many entries the rows would have if they were written out.
    """

    entries: int
    nonzeros: int
    active: int
    dual_terms: float
    largest_b: float

    def dual(self, w: Array) -> float:
        return self.dual_terms - float(row_store.squared_norm(w)) / 2


class WorkingSets:
    """Set i has the dual terms Σα ≤ limits[i] and −ridges[i]/2 · (Σα)². See `row_store` for the layout."""

    def __init__(self, limits: Array, ridges: Array, parts: PartStore = NO_PARTS) -> None:
        self.parts, self._visit = parts, Visit.of(parts)
        self._features_per_part = parts.features_per_part()
        self.sets = np.zeros(len(limits), SET)
        self.sets["limit"], self.sets["ridge"] = limits, ridges
        self.rows, self.gram = np.zeros(1, ROW), np.zeros(1)
        self.indices, self.values = np.zeros(1, np.uint32), np.zeros(1)
        self.used = np.zeros(4, np.int64)
        self.outputs: dict[int, Any] = {}
        self.patience = 4  # how many visits a row may stay idle; the block solver adjusts it
        self._zeros = np.zeros(0)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _visit=Visit.of(state["parts"]))

    @property
    def store(self) -> Store:
        return Store(self.sets, self.rows, self.gram, self.indices, self.values, self.used, self.parts, self._visit)

    def totals(self) -> Totals:
        entries, active, dual_terms, largest_b = row_store.totals(self.sets, self.rows)
        cells = entries * row_store.share_of_cells(self.sets, self.rows, self.indices, self.parts.size)
        nonzeros = entries + cells * (self._features_per_part - 1)
        return Totals(int(entries), int(nonzeros), int(active), float(dual_terms), float(largest_b))

    @property
    def set_count(self) -> int:
        return len(self.sets)

    @property
    def count(self) -> int:
        return int(self.sets["count"].sum())

    @property
    def added(self) -> int:
        return int(self.used[ADDED])

    def gap(self, worst_only: bool = False) -> float:
        """The sum of the sets' shares of the gap when each was last visited, or else the largest."""
        return float(self.sets["gap"].max() if worst_only else self.sets["gap"].sum())

    def mean_b(self) -> float:
        return float(self.rows["b"][self.slots()].mean()) if self.count else 0.0

    def longest_row(self) -> float:
        return math.sqrt(self.squared_lengths().max(initial=0))

    def slots(self) -> Array:
        """Where the rows in use lie, set by set."""
        return stretches(self.sets["first"], self.sets["first"] + self.sets["count"])

    def owners(self) -> Array:
        """The set of each of the `slots`."""
        return np.repeat(np.arange(len(self.sets)), self.sets["count"])

    def save(self) -> dict[str, Any]:
        slots, cells, entries, _ = self.used.tolist()
        arenas = self.rows[: slots + 1], self.gram[: cells + 1], self.indices[: entries + 1], self.values[: entries + 1]
        raw = [array.view(np.uint8) for array in (self.sets, *arenas)]
        return {"arrays": raw, "used": self.used, "patience": self.patience}

    def restore(self, saved: dict[str, Any], size: int) -> None:
        """The inverse of `save`, checking all that the kernels take on trust. `size` is the length of w."""
        count = len(self.sets)
        kinds = SET, ROW, np.float64, np.uint32, np.float64
        arrays = (raw.view(kind).copy() for raw, kind in zip(saved["arrays"], kinds, strict=True))
        self.sets, self.rows, self.gram, self.indices, self.values = arrays
        self.used, self.patience = np.array(saved["used"], np.int64), int(np.int64(saved["patience"]))
        if not (len(self.sets) == count and self._lies_within_arenas() and self._names_only_what_exists(size)):
            raise InputError("its working sets are inconsistent")

    def _lies_within_arenas(self) -> bool:
        sets, (slots, cells, entries, _) = self.sets, self.used.tolist()
        sets_fit = (
            _rises(0, slots, len(self.rows))
            and _rises(0, cells, len(self.gram))
            and _rises(0, entries, min(len(self.indices), len(self.values)))
            and _rises(0, sets["count"], sets["capacity"], slots)
            and _rises(0, sets["first"], slots - sets["capacity"])
            and _rises(0, sets["gram"], cells - sets["capacity"] ** 2)
        )
        if not sets_fit:
            return False
        rows = self.rows[self.slots()]
        return _rises(0, rows["start"], rows["end"], entries)

    def _names_only_what_exists(self, size: int) -> bool:
        cell_counts = np.zeros(len(self.sets), np.int64)
        of_examples = self.parts.cell_counts()[: len(self.sets)]
        cell_counts[: len(of_examples)] = of_examples
        stored = self._stored_rows()
        return bool(name_what_exists(stored.starts, stored.indices, size, cell_counts[self.owners()]))

    def extend(self, limits: Array, ridges: Array) -> None:
        if len(limits):
            self.sets = np.concatenate([self.sets, WorkingSets(limits, ridges).sets])

    def _make_room(self, members: Array, offered: Offered, size: int) -> Scratch:
        """For one more row in each member. `size` is the length of w."""
        slots, cells, largest_set = row_store.room_needed(self.sets, members)
        entries = self.used[ENTRIES] + len(offered.indices) + 1
        self.rows = _reserved(self.rows, self.used[SLOTS] + slots)
        self.gram = _reserved(self.gram, self.used[CELLS] + cells)
        self.indices, self.values = _reserved(self.indices, entries), _reserved(self.values, entries)
        self._zeros = _zeros_of_thread.get(threading.get_ident(), NO_VALUES)
        if len(self._zeros) < size:
            room = size + size // 4  # a named Ψ keeps growing
            self._zeros = _zeros_of_thread[threading.get_ident()] = np.zeros(room)
        return Scratch(np.empty(largest_set), np.empty(largest_set), self._zeros)

    def add_permanent(self, i: int, row: Offered, size: int) -> None:
        scratch = self._make_room(np.array([i]), row, size)
        row_store.insert(self.store, i, row.indices, row.values, row.factors[0], row.b[0], scratch.zeros)
        newest = self.sets["first"][i] + self.sets["count"][i] - 1
        self.rows["idle"][newest] = _NEVER_IDLE

    def offer(self, members: Array, offered: Offered, w: Array, threshold: float, solve: bool) -> tuple[Array, Array]:
        """Offer one row to each member; see `offers.offer`. Returns the verdicts, and the rows' violations."""
        scratch = self._make_room(members, offered, len(w))
        verdicts, violations = np.empty(len(members), np.int8), np.empty(len(members))
        offers.offer(self.store, members, offered, w, threshold, solve, self.patience, scratch, verdicts, violations)
        return verdicts, violations

    def subtract_from_rows(self, changes: SparseRows, size: int) -> None:
        """Take row i of `changes` off the a of every row in set i. Their b and α stay. `size` is the length of w."""
        changed = np.flatnonzero(np.diff(changes.starts))
        counts = self.sets["count"][changed]
        self.sets["count"][changed] = 0
        for place in range(counts.max(initial=0)):
            members = changed[counts > place]
            slots = self.sets["first"][members] + place
            old = self.rows[slots]
            a = subtract_rows(self._entries_of(old), changes, members, self.parts.size)
            offered = Offered.of(a, np.ones(len(members)), old["b"].copy())
            zeros = self._make_room(members, offered, size).zeros
            offers.insert_all(self.store, members, offered, zeros)
            self.used[ADDED] -= len(members)
            for name in ("alpha", "idle", "serial"):
                self.rows[name][slots] = old[name]

    def sweep(self, order: Array, w: Array, patience: int) -> None:
        """Solve these sets in turn, and drop the rows that have been idle for `patience` visits."""
        h, change = np.empty((2, int(self.sets["count"].max()) + 1))
        set_qp.sweep(self.store, order, w, patience, h, change)

    def age(self, patience: int) -> None:
        """Count a visit to every set, and drop the rows that have been idle for `patience` visits."""
        row_store.age_all(self.store, patience)

    def slack(self, i: int, w: Array) -> float:
        return float(row_store.measure(self.store, i, w, np.empty(self.sets["count"][i])))

    def tidy(self, entries: int) -> None:
        """Reclaim the room of dropped rows, once they take a good part of it."""
        if entries < 0.7 * self.used[ENTRIES]:
            slots = self.slots()
            self.used[ENTRIES] = row_store.compact(self.store, slots[np.argsort(self.rows["start"][slots])])
            if self.outputs:
                self.outputs = {serial: self.outputs.get(serial) for serial in self.rows["serial"][slots].tolist()}

    def set_alphas(self, alphas: Array) -> None:
        """Take α for the `slots`, made feasible: a solver's may be slightly negative or over the limit."""
        alphas, owners = np.maximum(alphas, 0), self.owners()
        totals = np.bincount(owners, alphas, len(self.sets))
        over = totals > self.sets["limit"]
        shrink = np.divide(self.sets["limit"], totals, where=over, out=np.ones(len(totals)))
        self.rows["alpha"][self.slots()] = alphas * shrink[owners]

    def recompute_w(self, w: Array) -> float:
        """Set w to Σ α·a afresh, free of the rounding that steps pile up, and return the dual value."""
        w.fill(0)
        self.add_rows(w)
        return self.dual(w)

    def add_rows(self, w: Array) -> None:
        """w += Σ α·a, once α is feasible to the last bit."""
        if self.count:
            self.set_alphas(self.rows["alpha"][self.slots()])
            row_store.combine(self.store, w, np.empty(self.sets["count"].max()))

    def dual(self, w: Array) -> float:
        return self.totals().dual(w)

    def squared_lengths(self) -> Array:
        """‖a‖² of the `slots`."""
        owners = self.sets[self.owners()]
        return self.gram[owners["gram"] + (self.slots() - owners["first"]) * (owners["capacity"] + 1)]

    def matrix(self) -> SparseRows:
        """The a of the `slots`, written out."""
        return self.parts.written_out(self._stored_rows(), self.owners())

    def _stored_rows(self) -> SparseRows:
        return self._entries_of(self.rows[self.slots()])

    def _entries_of(self, rows: Array) -> SparseRows:
        lengths, entries = rows["end"] - rows["start"], stretches(rows["start"], rows["end"])
        return SparseRows.from_lengths(lengths, self.indices[entries], self.values[entries])

    def gram_matrix(self, i: int) -> Array:
        start, width, count = (int(self.sets[i][field]) for field in ("gram", "capacity", "count"))
        return self.gram[start : start + width * width].reshape(width, width)[:count, :count].copy()

    def view(self, i: int, w: Array) -> WorkingSet:
        first, count = self.sets[i]["first"], self.sets[i]["count"]
        rows = self.rows[first : first + count]
        outputs = [self.outputs.get(serial) for serial in rows["serial"].tolist()]
        return WorkingSet(outputs, rows["alpha"].tolist(), self.slack(i % len(self.sets), w))

    def views(self, w: Array) -> list[WorkingSet]:
        return [self.view(i, w) for i in range(len(self.sets))]


def _rises(*values: Any) -> bool:
    return all(np.all(low <= high) for low, high in itertools.pairwise(values))


def _reserved(arena: Array, size: int) -> Array:
    """The arena, with at least this size. No view of one is kept."""
    if size <= len(arena):
        return arena
    if arena.nbytes > _LARGEST_TO_COPY:
        arena.resize(size + size // 4, refcheck=False)  # the allocator can remap pages instead of holding two copies
        return arena
    larger = np.zeros(4 * size, arena.dtype)  # which takes memory only as it is used, and then in huge pages
    larger.view(np.uint8)[: arena.nbytes] = arena.view(np.uint8)
    return larger
