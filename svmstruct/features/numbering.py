"""Encoders: they turn a plugin's inputs into sparse rows over densely numbered features."""

from __future__ import annotations

import functools
import itertools
import math
import numbers
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from svmstruct.base.arrays import MAX_INDEX, NO_VALUES, Array, SparseRows, offsets
from svmstruct.base.cached import cached_attribute
from svmstruct.base.errors import InputError
from svmstruct.compiled.decorators import borrowing_kernel
from svmstruct.features import upgrade
from svmstruct.features.frames import first_column_names, in_order, storable
from svmstruct.features.mixed import MixedRows, as_dense
from svmstruct.features.surveys import Sample, counted
from svmstruct.io.field_types import check_types

_LOOKUP_TABLE_LIMIT = 2**25
_UNUSED = "‹unused "


class Encoder(Protocol):
    """Fitted on training inputs. `encode` gives the rows of all inputs end to end, without unseen features."""

    @property
    def size(self) -> int: ...

    def encode(self, xs: Sequence[Any]) -> SparseRows: ...

    def name(self, feature: int) -> str: ...

    def save(self) -> dict[str, Any]: ...


class FeatureIndex:
    """Numbers names from 0 in the order in which they are added."""

    def __init__(self, names: Iterable[Any] = ()) -> None:
        self.names: list[Any] = list(dict.fromkeys(names))
        self._numbers = {name: number for number, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.names)

    def __contains__(self, name: Hashable) -> bool:
        return name in self._numbers

    def add(self, name: Hashable) -> int:
        number = self._numbers.setdefault(name, len(self.names))
        if number == len(self.names):
            self.names.append(name)
        return number

    def get(self, name: Hashable) -> int:
        """The name's number, or -1."""
        return self._numbers.get(name, -1)

    def numbers(self, names: Iterable[Hashable]) -> Array:
        """The number of each name, or -1, as an int64 array."""
        return np.fromiter(map(self._numbers.get, names, itertools.repeat(-1)), np.int64)


def known_entries(starts: Array, features: Array, values: Array = NO_VALUES) -> SparseRows:
    """Rows of the given entries, leaving out those whose feature is negative."""
    if len(features) and features.min() < 0:
        kept = features >= 0
        dropped_before = np.searchsorted(np.flatnonzero(~kept), starts)
        starts = starts - dropped_before
        features = features[kept]
        if len(values):
            values = values[kept]
    if features.dtype == np.int32:
        indices = np.ascontiguousarray(features).view(np.uint32)  # which saves a copy
    else:
        indices = features.astype(np.uint32)
    return SparseRows(starts, indices, values)


def commonest_first(names: Sequence[Any], rows: SparseRows) -> tuple[list[Any], SparseRows]:
    """Number the features of these rows anew, by how often they occur and then by name.

    In the order in which they were met, the names would spell out the training data.
    """
    if upgrade.keeps_reading_order.get():
        return list(names), rows
    order = _by_count_and_name(names, np.bincount(rows.indices, minlength=len(names)))
    new_numbers = np.empty(len(names), np.uint32)
    new_numbers[order] = np.arange(len(names))
    return [names[old] for old in order.tolist()], SparseRows(rows.starts, new_numbers[rows.indices], rows.values)


def _by_count_and_name(names: Sequence[Any], counts: Array) -> Array:
    spellings = [name if type(name) is str else repr(name) for name in names]
    by_name = np.array(sorted(range(len(names)), key=spellings.__getitem__), np.int64)
    return by_name[np.argsort(-counts[by_name], kind="stable")]


def commonest_names(counts: Mapping[Any, int]) -> list[Any]:
    """In the order of `commonest_first`."""
    names = list(counts)
    return [names[old] for old in _by_count_and_name(names, np.fromiter(counts.values(), np.int64)).tolist()]


def as_rows(x: Any) -> SparseRows:
    """A vector as one row, or a matrix as several: SparseRows, numpy, scipy or nested lists of numbers."""
    if isinstance(x, SparseRows):
        return x
    if hasattr(x, "tocsr"):
        if x.ndim == 1:
            x = x.reshape(1, -1)
        matrix = x.tocsr()
        starts, indices, values = matrix.indptr.astype(np.int64), matrix.indices, matrix.data
        if matrix.shape[1] > MAX_INDEX + 1:
            raise InputError(f"x has {matrix.shape[1]:,} columns, above the limit of {MAX_INDEX + 1:,}")
    else:
        try:
            dense = np.asarray(x, np.float64)
            if dense.ndim == 1:
                dense = dense.reshape(1, len(dense))
            rows, indices = np.nonzero(dense)  # which refuses a single number, too
        except (TypeError, ValueError):
            raise InputError(f"x must be a vector or matrix of numbers, not {x!r:.60}") from None
        starts = offsets(np.bincount(rows, minlength=len(dense)))
        values = dense[rows, indices]
    values = np.array(values, np.float64)
    if not np.isfinite(values).all():
        raise InputError("x holds NaN or infinity")
    return SparseRows(starts, indices.astype(np.uint32), NO_VALUES if (values == 1).all() else values)


@borrowing_kernel
def _mark(numbers: Array, used: Array) -> None:
    """used[numbers] = True, without the copy in 64 bits that numpy makes of its indices."""
    for number in numbers:
        used[number] = True


@borrowing_kernel
def _look_up(table: Array, numbers: Array, found: Array) -> None:
    """found = table[numbers], where the last cell stands for all larger numbers."""
    last = np.uint32(len(table) - 1)
    for k in range(len(numbers)):
        found[k] = table[min(numbers[k], last)]


class NumberedFeatures:
    """For inputs that are vectors already. Only the feature numbers in use take room, however large they are.

    `width` is that of dense training inputs, and `columns` are the names that data frames gave them.
    """

    def __init__(self, numbers: Array, width: int | None = None, columns: list[str] | None = None) -> None:
        if numbers.dtype != np.uint32 or numbers.ndim != 1 or (numbers[1:] <= numbers[:-1]).any():
            raise InputError("its feature numbers are out of order")
        self.numbers, self.width, self.columns = numbers, width, columns

    @classmethod
    def fit(cls, xs: Sequence[Any]) -> tuple[NumberedFeatures, SparseRows]:
        if isinstance(xs, Sample):
            encoder = functools.reduce(cls.united, xs.survey(lambda own: cls.fit(own)[0]))
            return encoder, encoder.encode(xs)
        columns = storable(first_column_names(xs))
        xs = _aligned(xs, columns)
        widths = set(map(_dense_width, xs))
        width = widths.pop() if len(widths) == 1 else None
        if (mixed := as_dense(xs)) is not None:
            encoder = cls(np.flatnonzero(mixed.dense.any(axis=0)).astype(np.uint32), width, columns)
            return encoder, encoder._own_columns(mixed)
        rows = SparseRows.concatenate([as_rows(x) for x in xs])
        indices = np.asarray(rows.indices, np.uint32)
        top = int(indices.max(initial=0))
        if top < _LOOKUP_TABLE_LIMIT:
            used = np.zeros(top + 1, bool)
            _mark(indices, used)
            numbers = np.flatnonzero(used).astype(np.uint32)
        else:
            numbers = np.unique(rows.indices)
        encoder = cls(numbers, width, columns)
        return encoder, encoder.encode([rows])

    def united(self, other: NumberedFeatures) -> NumberedFeatures:
        if self.columns != other.columns:
            raise InputError("the inputs do not all have the same columns, in the same order")
        width = self.width if self.width == other.width else None
        return NumberedFeatures(np.union1d(self.numbers, other.numbers), width, self.columns)

    @classmethod
    def load(cls, saved: Mapping[str, Any]) -> NumberedFeatures:
        saved = upgrade.with_columns(saved)
        check_types(saved, width=int | None, columns=list[str] | None)
        return cls(saved["numbers"], saved["width"], saved["columns"])

    @property
    def size(self) -> int:
        return len(self.numbers)

    @cached_attribute
    def _lookup(self) -> Array | None:
        """Each number's feature, or -1; the last cell stands for all larger numbers."""
        top = int(self.numbers.max(initial=0))
        if top >= _LOOKUP_TABLE_LIMIT:
            return None
        table = np.full(top + 2, -1, np.int32)
        table[self.numbers] = np.arange(self.size)
        return table

    def _own_columns(self, rows: MixedRows) -> MixedRows:
        if rows.dense.shape[1] == self.size:
            return rows
        return MixedRows(rows.sparse, rows.dense.take(self.numbers, axis=1), 0)

    def encode(self, xs: Sequence[Any]) -> SparseRows:
        xs = _aligned(xs, self.columns)
        if self.width is not None and (others := set(map(_dense_width, xs)) - {self.width, None}):
            raise InputError(f"x has {others.pop():,} features here, but had {self.width:,} in training")
        mixed = as_dense(xs)
        if mixed is not None and self.size and self.numbers[-1] < mixed.dense.shape[1]:
            return self._own_columns(mixed)
        rows = SparseRows.concatenate([as_rows(x) for x in xs])
        if self._lookup is None:
            places = np.minimum(np.searchsorted(self.numbers, rows.indices), self.size - 1)
            features = np.where(self.numbers[places] == rows.indices, places, -1)
        else:
            features = np.empty(len(rows.indices), np.int32)
            _look_up(self._lookup, np.asarray(rows.indices, np.uint32), features)
        return known_entries(rows.starts, features, rows.values)

    def name(self, feature: int) -> str:
        number = self.numbers[feature]
        return self.columns[number] if self.columns and number < len(self.columns) else str(number)

    def save(self) -> dict[str, Any]:
        return {"kind": "numbered", "numbers": self.numbers, "width": self.width, "columns": self.columns}


def _aligned(xs: Sequence[Any], columns: list[str] | None) -> Sequence[Any]:
    return xs if columns is None else [in_order(x, columns) for x in xs]


def _dense_width(x: Any) -> int | None:
    """None for a sparse x, which may leave out its last columns, and for one without rows."""
    if isinstance(x, list | tuple):
        if x and isinstance(x[0], list | tuple | np.ndarray):
            return len(x[0])
        return len(x) or None
    return x.shape[-1] if getattr(x, "shape", None) and not hasattr(x, "tocsr") and len(x) else None


def named_values(item: Any, prefix: str = "") -> Iterable[tuple[str, float]]:
    """Flatten one item into (name, value) pairs.

    In a mapping, a number is the key's value, a string gives the feature `key=string`, and mappings, lists of
    strings and vectors nest under their key. A list or set of strings gives one feature each.
    """
    if isinstance(item, str):
        yield prefix + item, 1.0
    elif isinstance(item, bytes):
        yield prefix + item.decode(errors="backslashreplace"), 1.0
    elif isinstance(item, Mapping):
        for key, value in item.items():
            if isinstance(value, str):
                yield f"{prefix}{key}={value}", 1.0
            elif isinstance(value, numbers.Real | np.bool_):
                if not math.isfinite(value):
                    raise InputError(f"the feature {prefix}{key} is {value}, not a finite number")
                if value:
                    yield f"{prefix}{key}", float(value)
            elif value is not None:
                yield from named_values(value, f"{prefix}{key}=")
    elif isinstance(item, list | tuple | set | frozenset | np.ndarray):
        in_order = sorted(item) if isinstance(item, set | frozenset) else item
        for position, value in enumerate(in_order):
            if isinstance(value, str):
                yield prefix + value, 1.0
            elif isinstance(value, bytes):
                yield from named_values(value, prefix)
            else:
                yield from named_values({position: value}, prefix)
    else:
        raise InputError(f"features must be a mapping, a list of names or a vector, not {item!r:.60}")


class NamedFeatures:
    """For inputs with named features: a mapping is one row, and a list of items is one row for each."""

    def __init__(self, names: Iterable[str | None]) -> None:
        """A name of None keeps the place of a feature that has no weight."""
        self.index = FeatureIndex(f"{_UNUSED}{number}›" if name is None else name for number, name in enumerate(names))

    @classmethod
    def fit(cls, xs: Sequence[Any]) -> tuple[NamedFeatures, SparseRows]:
        if isinstance(xs, Sample):
            encoder = cls(commonest_names(counted(_name_counts, xs)))
            return encoder, encoder.encode(xs)
        as_met = FeatureIndex()
        rows = _named_rows(xs, as_met.add)
        names, rows = commonest_first(as_met.names, rows)
        return cls(names), rows

    @property
    def size(self) -> int:
        return len(self.index)

    def encode(self, xs: Sequence[Any]) -> SparseRows:
        return _named_rows(xs, self.index.get)

    def name(self, feature: int) -> str:
        return str(self.index.names[feature])

    def with_only(self, is_kept: Array) -> NamedFeatures:
        return NamedFeatures(
            name if kept else None for name, kept in zip(self.index.names, is_kept.tolist(), strict=True)
        )

    def save(self) -> dict[str, Any]:
        return {
            "kind": "named",
            "names": [None if str(name).startswith(_UNUSED) else name for name in self.index.names],
        }


def _name_counts(xs: Sequence[Any]) -> dict[str, int]:
    as_met = FeatureIndex()
    rows = _named_rows(xs, as_met.add)
    return dict(zip(as_met.names, np.bincount(rows.indices).tolist(), strict=True))


def _named_rows(xs: Sequence[Any], number: Callable[[str], int]) -> SparseRows:
    starts, features, values = [0], [], []
    for x in xs:
        if not isinstance(x, Mapping | list | tuple):
            raise InputError(f"this model takes named features, not {type(x).__name__} input")
        items = [x] if isinstance(x, Mapping) else x
        for item in items:
            for name, value in named_values(item):
                features.append(number(name))
                values.append(value)
            starts.append(len(features))
    binary = all(value == 1 for value in values)
    return known_entries(np.array(starts), np.array(features, np.int64), NO_VALUES if binary else np.array(values))
