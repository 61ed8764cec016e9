"""Seeded random weights, for numbered and for named Ψ."""

from __future__ import annotations

import random
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from svmstruct.structure.vectors import Entries, Vector, read_only


class _Named(Mapping[Hashable, float]):
    """Has a weight for every name that is asked for, since a search may use names that Ψ has not yet given."""

    def __init__(self, weight: Callable[[Hashable], float], known: Iterable[Hashable]) -> None:
        self._weight, self._values = weight, {name: weight(name) for name in known}

    def __getitem__(self, name: Hashable) -> float:
        if name not in self._values:
            self._values[name] = self._weight(name)
        return self._values[name]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(list(self._values))

    def __len__(self) -> int:
        return len(self._values)


def coordinates(vector: Vector) -> Iterable[Any]:
    return vector.indices.tolist() if isinstance(vector, Entries) else [name for name in vector if vector[name]]


def random_weights(size: int | None, known: Iterable[Hashable], seed: str, scale: float) -> Any:
    if size is None:
        return _Named(lambda name: random.Random(f"{seed} {_spelling(name)}").gauss(0, scale), known)
    return read_only(np.random.default_rng(list(seed.encode())).normal(0, scale, size))


def _spelling(name: Any) -> str:
    return str([str(part) for part in name] if isinstance(name, tuple) else name)


def restricted(w: Any, used: set[Any]) -> Any:
    """w with zeros outside the `used` coordinates."""
    if isinstance(w, Mapping):
        return _Named(lambda name: w[name] if name in used else 0.0, used)
    kept, positions = np.zeros(len(w)), np.fromiter(used, np.int64)
    kept[positions] = w[positions]
    return read_only(kept)


def moved(w: Any, direction: Any, step: float) -> Any:
    if isinstance(w, Mapping):
        return _Named(lambda name: w[name] + step * direction[name], w)
    return read_only(w + step * direction)
