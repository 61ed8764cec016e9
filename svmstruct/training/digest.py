"""A digest of examples that follows their values alone, and so is the same in every process.

A pickle would not do: it also records the order of sets and dicts, and which equal values are one object.
"""

from __future__ import annotations

import copyreg
import dataclasses
import functools
import hashlib
import marshal
import types
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from svmstruct.base.arrays import Array, Example
from svmstruct.base.cached import is_cached

_ATOMS = {str, int, float, bool, complex, bytes, type(None)}
_NAMED = (type, types.FunctionType, types.BuiltinFunctionType, types.ModuleType)
# Nesting is followed this far, which ends a cycle wherever it was entered, and stays within Python's stack.
_DEEPEST = 200


def examples_digest(examples: Iterable[Example]) -> str:
    total, values = hashlib.sha256(), _Values()
    for x, y in examples:
        total.update(values.digest(x, 0) + values.digest(y, 0))
    return total.hexdigest()


def _hash(kind: str, *parts: bytes) -> bytes:
    return hashlib.sha256(_atoms([kind, *parts])).digest()


def _atoms(value: Any) -> bytes:
    return marshal.dumps(value, 2)  # later versions record shared objects


def _numbers(array: Array) -> bytes:
    """The width of a number and the layout in memory do not count."""
    widest = {"b": "<i8", "i": "<i8", "u": "<i8", "f": "<f8", "c": "<c16"}[array.dtype.kind]
    return array.astype(widest, copy=False).tobytes()


def _sparse(matrix: Any) -> bytes:
    rows = matrix if matrix.format == "csr" else matrix.reshape(-1, matrix.shape[-1]).tocsr()
    if not (rows.has_canonical_format and rows.data.all()):
        rows = rows.copy()
        rows.sum_duplicates()
        rows.eliminate_zeros()
    return _hash("sparse", *map(_numbers, [np.array(matrix.shape), rows.indptr, rows.indices, rows.data]))


def _attributes(value: Any, state: Any) -> Any:
    """Without the values that are only cached there."""
    if not isinstance(state, dict):
        return state
    kept = {name: attribute for name, attribute in state.items() if not is_cached(type(value), str(name))}
    return kept or None


def _parts_of_object(value: Any) -> list[Any]:
    """A dataclass's compared fields, or else what pickle would store. A lock or an open file has no parts."""
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name, None) for field in dataclasses.fields(value) if field.compare]
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        reduced: Any = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:  # a class may refuse to be pickled in any way
        return [_attributes(value, getattr(value, "__dict__", None))]
    if isinstance(reduced, str):
        return [reduced]
    arguments, state, items, entries = [*reduced, None, None, None][1:5]
    contents = [list(part) if isinstance(part, Iterator) else None for part in (items, entries)]
    return [arguments, _attributes(value, state), *contents]


class _Values:
    """Remembers digests, so that a lexicon or a graph that all examples share is read once."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, int], tuple[bytes, Any]] = {}

    def digest(self, value: Any, depth: int) -> bytes:
        if type(value) in _ATOMS:
            return _hash("atom", _atoms(value))
        if depth == _DEEPEST:
            return _hash("too deep")
        key = id(value), depth
        if key not in self._known:
            self._known[key] = self._compound(value, depth + 1), value  # held, so that its id is not used again
        return self._known[key][0]

    def _compound(self, value: Any, depth: int) -> bytes:
        deeper = functools.partial(self.digest, depth=depth)
        if type(value) in (list, tuple):
            items = [item.item() if isinstance(item, np.generic) else item for item in value]
            if set(map(type, items)) <= _ATOMS:
                return _hash("atoms", _atoms(items))
            return _hash("sequence", *map(deeper, items))
        if isinstance(value, np.generic):
            return deeper(float(value) if isinstance(value, np.floating) else value.item())
        if type(value) is np.ndarray or isinstance(value, np.memmap):
            content = _numbers(value) if value.dtype.kind in "biufc" else deeper(value.ravel().tolist())
            return _hash("array", _atoms(value.shape), content)
        if type(value).__module__.startswith("scipy.sparse"):
            return _sparse(value)
        if isinstance(value, Mapping):
            if {*map(type, value), *map(type, value.values())} <= _ATOMS:
                entries = list(map(_atoms, value.items()))
            else:
                entries = list(map(bytes.__add__, map(deeper, value), map(deeper, value.values())))
            return _hash("mapping", *sorted(entries))
        if isinstance(value, Set):
            return _hash("set", *sorted(map(deeper, value)))
        # A class is known by its name alone, as its module is named after how it was loaded.
        if isinstance(value, _NAMED):
            return _hash("name", _atoms(value.__name__))
        return _hash(type(value).__name__, *map(deeper, _parts_of_object(value)))
