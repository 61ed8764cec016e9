"""The three forms of Ψ (dense, sparse, named) and the numbering of its coordinates."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import Array, SparseRows
from svmstruct.features.numbering import FeatureIndex
from svmstruct.structure.failures import HookFailure

_WORTH_MERGING = 32


class Entries(NamedTuple):
    """The non-zeros of a numbered vector. Repeated indices add up."""

    indices: Array
    values: Array
    size: int


Vector = Entries | Mapping[Hashable, float]


def as_vector(psi: Any, hook: str = "psi") -> Vector:
    """What a hook returned as Ψ, in one of the two forms that the framework computes with."""
    if isinstance(psi, Entries):
        return psi
    if isinstance(psi, Mapping) and not hasattr(psi, "tocoo"):
        return psi
    if hasattr(psi, "tocoo") and (psi.ndim == 1 or 1 in psi.shape):
        entries = psi.tocoo()
        return Entries(entries.coords[int(np.argmax(psi.shape))], entries.data.astype(np.float64), max(psi.shape))
    try:
        dense = np.asarray(psi, np.float64)
    except (TypeError, ValueError):
        dense = np.empty(())
    if dense.ndim != 1:
        found = f"shape {psi.shape}" if hasattr(psi, "shape") else f"{psi!r:.60}"
        raise HookFailure(f"{hook} must give a 1-D array, a sparse vector or a mapping of names, not {found}", hook)
    indices = np.flatnonzero(dense != 0)
    return Entries(indices, dense[indices], len(dense))


def dot(w: Any, vector: Vector) -> float:
    if isinstance(vector, Entries):
        return float((w[vector.indices] * vector.values).sum())
    return float(sum(w[name] * value for name, value in vector.items()))


def subtract(left: Vector, right: Vector) -> Vector:
    if isinstance(left, Entries):
        assert isinstance(right, Entries)
        indices, values = np.concatenate([left.indices, right.indices]), np.concatenate([left.values, -right.values])
        if left.size <= _WORTH_MERGING * len(indices):  # what cancels need not be sent to the solver
            return as_vector(np.bincount(indices, values, left.size))
        return Entries(indices, values, left.size)
    assert not isinstance(right, Entries)
    difference = dict(left)
    for name, value in right.items():
        difference[name] = difference.get(name, 0.0) - value
    return {name: value for name, value in difference.items() if value != 0}


def weighted_sum(vectors: Sequence[Vector], factors: Sequence[float]) -> Vector:
    numbered = [vector for vector in vectors if isinstance(vector, Entries)]
    if numbered:
        values = np.concatenate([factor * vector.values for vector, factor in zip(numbered, factors, strict=True)])
        indices, places = np.unique(np.concatenate([vector.indices for vector in numbered]), return_inverse=True)
        return Entries(indices, np.bincount(places, values, len(indices)), numbered[0].size)
    sums: dict[Hashable, float] = {}
    for vector, factor in zip(vectors, factors, strict=True):
        assert not isinstance(vector, Entries)
        for name, value in vector.items():
            sums[name] = sums.get(name, 0.0) + factor * value
    return sums


class NamedWeights(dict[Hashable, float]):
    """Weights by name, 0.0 for an unseen one."""

    def __missing__(self, name: Hashable) -> float:
        return 0.0


class NamedView(Mapping[Hashable, float]):
    """Weights by name straight from the array: slower to read than `NamedWeights`, but free to make."""

    def __init__(self, index: FeatureIndex, w: Array) -> None:
        self._index, self._w = index, w

    def __getitem__(self, name: Hashable) -> float:
        number = self._index.get(name)
        return float(self._w[number]) if 0 <= number < len(self._w) else 0.0

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._index.names)

    def __len__(self) -> int:
        return len(self._index)


def read_only(w: Array | NamedWeights) -> Any:
    """w as hooks receive it."""
    if isinstance(w, NamedWeights):
        return MappingProxyType(w)
    view = w.view()
    view.flags.writeable = False
    return view


class Space:
    """The coordinates of w: a fixed number, or names that the coordinator numbers as it meets them."""

    def __init__(self, size: int | None, names: Sequence[Hashable] = ()) -> None:
        self._size = size
        self.index = FeatureIndex(names)

    @property
    def named(self) -> bool:
        return self._size is None

    @property
    def size(self) -> int:
        return len(self.index) if self._size is None else self._size

    def rows(self, vectors: Sequence[Vector]) -> SparseRows:
        """Lay vectors end to end, numbering new names."""
        entries = [vector if isinstance(vector, Entries) else self._number(vector) for vector in vectors]
        indices = np.concatenate([np.empty(0, np.int64), *(vector.indices for vector in entries)])
        values = np.concatenate([np.empty(0), *(vector.values for vector in entries)])
        return SparseRows.from_lengths([len(vector.indices) for vector in entries], indices, values)

    def _number(self, vector: Mapping[Hashable, float]) -> Entries:
        # Sorted, because a mapping built from a set has another order in every process.
        for name in sorted((name for name in vector if name not in self.index), key=repr):
            self.index.add(plain_name(name, "psi"))
        indices = self.index.numbers(vector)
        order = np.argsort(indices)
        try:
            values = np.fromiter(vector.values(), np.float64, len(vector))
        except (TypeError, ValueError):
            raise HookFailure("psi must map its names to numbers", "psi") from None
        return Entries(indices[order], values[order], self.size)

    def pad(self, w: Array) -> Array:
        """w, with zeros for the names that have come since it was made."""
        return w if len(w) >= self.size else np.concatenate([w, np.zeros(self.size - len(w))])

    def view(self, w: Array) -> Any:
        """w as hooks receive it, without a copy."""
        return NamedView(self.index, w) if self.named else read_only(w)

    def weights(self, w: Array) -> Array | NamedWeights:
        return NamedWeights(zip(self.index.names, w.tolist(), strict=False)) if self.named else w


def plain_name(name: Any, hook: str) -> Any:
    """A feature's name, as a model file can hold it."""
    if isinstance(name, tuple):
        return tuple(plain_name(piece, hook) for piece in name)
    plain = name.item() if isinstance(name, np.generic) else name
    if plain is None or isinstance(plain, str | int | float):
        return plain
    raise HookFailure(f"{hook} must use strings, or tuples of strings and integers, as names, not {name!r}", hook)
