"""Where each kind of part has its weights."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from svmstruct.base.answers import PartsBatch
from svmstruct.base.arrays import Array, stretches
from svmstruct.base.errors import InputError
from svmstruct.features.pairs import MAX_WEIGHTS, PairTable
from svmstruct.structure.parts.answers import checked_cost, fault
from svmstruct.structure.parts.blocks import Block, Packed
from svmstruct.structure.parts.kinds import Kind, TableParts
from svmstruct.structure.vectors import read_only

_FORMS = ("one", "many", "sparse", "shared")


class Layout:
    """w holds the table of each kind in turn, and so has this `size`. The tables in `kinds` have their offsets.

    With `pairs`, from `seen_pairs`, only those have a weight.
    """

    def __init__(self, kinds: Mapping[str, Kind], pairs: Mapping[str, Any] | None = None) -> None:
        self.kinds: dict[str, Kind] = {}
        self.size = 0
        for name, kind in kinds.items():
            if pairs and name in pairs:
                kind = kind._replace(table=PairTable.load(pairs[name], 0, kind.table.height, kind.table.width))
            self.kinds[name] = _checked(name, kind, self.size)
            self.size = self.kinds[name].table.end
        if self.size > MAX_WEIGHTS:
            raise InputError(f"the parts need {self.size:,} weights, above the limit of {MAX_WEIGHTS:,}")

    def blocks(self, w: Array, batch: PartsBatch, count: int) -> Iterator[Block]:
        """The so many examples of a batch, in their order, with their scores at w."""
        if np.shape(w) != (self.size,):
            raise InputError(f"the model has {np.size(w):,} weights, but its parts need {self.size:,}")
        packed, w = Packed(self.kinds, self.size, batch, count), read_only(np.ascontiguousarray(w, np.float64))
        return (Block(packed, w, indices) for indices in packed.split(np.arange(count)))

    def weight_names(self, positions: Array) -> list[Any]:
        names: list[Any] = [None] * len(positions)
        for name, kind in self.kinds.items():
            own = np.flatnonzero((kind.table.offset <= positions) & (positions < kind.table.end))
            features, labels = kind.table.pairs(positions[own])
            for place, feature, label in zip(own.tolist(), features.tolist(), labels.tolist(), strict=True):
                names[place] = (f"{name} {label}", str(feature)) if kind.name is None else kind.name(feature, label)
        return names


def seen_pairs(kinds: Mapping[str, Kind], batch: PartsBatch, count: int) -> dict[str, Any]:
    """For `Layout`, as plain data: the pairs of a sparse feature and a label that so many examples' outputs use."""
    checked = {name: _checked(name, kind, 0) for name, kind in kinds.items()}
    return {
        kind.name: _seen_table(kind).save()
        for kind in Packed(checked, 0, batch, count).tables
        if kind.table.is_full and kind.table.width > 1 and len(kind.features.sparse)
    }


def united_pairs(left: Mapping[str, Any], right: Mapping[str, Any]) -> dict[str, Any]:
    """Two results of `seen_pairs` as one."""
    both = {name: PairTable(**left[name]).united(PairTable(**right[name])).save() for name in left if name in right}
    return {**left, **right, **both}


def _checked(name: str, kind: Kind, offset: int) -> Kind:
    hook = "weight_layout"
    if not isinstance(kind, Kind) or not isinstance(kind.table, PairTable) or kind.form not in _FORMS:
        raise fault(hook, name, f"it must be a Kind with a PairTable and a form out of {', '.join(_FORMS)}")
    if not kind.table.is_sound() or (kind.form == "sparse" and kind.table.is_full):
        raise fault(hook, name, "its table is inconsistent, or has all pairs though its scores are to stay sparse")
    cost = checked_cost(hook, name, kind.cost, kind.table.width, kind.form == "many")
    if kind.form in ("sparse", "shared") and np.any(cost):
        raise fault(hook, name, f"a {kind.form} kind has no cost")
    return kind._replace(table=dataclasses.replace(kind.table, offset=offset), cost=cost)


def _seen_table(kind: TableParts) -> PairTable:
    """Dense features keep all their pairs."""
    features, counts, height, width = kind.features, kind.gold_counts, kind.table.height, kind.table.width
    places, labels = np.divmod(counts.indices.astype(np.int64), width)
    parts = kind.starts[counts.row_numbers()] + places
    firsts, stops = features.sparse.starts[parts], features.sparse.starts[parts + 1]
    of_dense = np.divmod(np.arange((height - features.dense.shape[1]) * width, height * width), width)
    seen = features.sparse.indices[stretches(firsts, stops)], np.repeat(labels, stops - firsts)
    return PairTable.of_pairs(0, height, width, *map(np.concatenate, zip(seen, of_dense, strict=True)))
