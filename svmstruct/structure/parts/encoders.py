"""Numbering the features of one kind of part, whether they are dense, sparse or named."""

from __future__ import annotations

import itertools
import numbers
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from svmstruct.base.arrays import NO_ROWS, NO_VALUES, Array, SparseRows, offsets
from svmstruct.base.errors import InputError
from svmstruct.features import upgrade
from svmstruct.features.frames import column_names, in_order, storable
from svmstruct.features.mixed import MixedRows
from svmstruct.features.numbering import NumberedFeatures, as_rows, commonest_first, known_entries, named_values
from svmstruct.io.field_types import check_types
from svmstruct.structure.vectors import plain_name

# A matrix with a smaller share of non-zeros is quicker as sparse rows.
_SPARSE_BELOW = 0.25
# So is a narrow one, such as the constant of a chain's steps: the solver scores a dense part for all of its labels.
_FEW_COLUMNS = 2


class PartEncoder:
    """`block` takes one example's features, and `joined` makes the rows of many blocks.

    A new encoder learns its features from the blocks, until the first call of `joined`. A fault is an `InputError`.
    """

    size: int

    def block(self, features: Any) -> Any:
        raise NotImplementedError

    def joined(self, blocks: Sequence[Any]) -> SparseRows:
        raise NotImplementedError

    def name(self, feature: int) -> str | int:
        """Its name, or the number of its column."""
        raise NotImplementedError

    def save(self) -> dict[str, Any]:
        raise NotImplementedError

    def united(self, other: Any) -> PartEncoder:
        """With the features of both, which have learnt from different examples."""
        raise NotImplementedError


class DenseEncoder(PartEncoder):
    def __init__(self, size: int, columns: list[str] | None = None) -> None:
        self.size, self._columns = size, columns

    def block(self, features: Any) -> Array:
        features = in_order(features, self._columns)
        try:
            matrix = np.asarray(features.toarray() if hasattr(features, "toarray") else features)
        except ValueError:
            raise InputError("the rows of features differ in length") from None
        if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
            raise InputError(f"the features must be a matrix of numbers, as they were at first, not {features!r:.40}")
        if matrix.shape[1] != self.size:
            raise InputError(f"a part has {matrix.shape[1]} features here, but had {self.size} at first")
        if matrix.dtype.kind == "f" and not np.isfinite(matrix).all():
            raise InputError("the features hold NaN or infinity")
        return matrix

    def joined(self, blocks: Sequence[Array]) -> SparseRows:
        entries = sum(block.size for block in blocks)
        if not entries:
            return NO_ROWS
        if self.size <= _FEW_COLUMNS:
            return as_rows(np.concatenate(blocks))
        if sum(map(np.count_nonzero, blocks)) < _SPARSE_BELOW * entries:
            return SparseRows.concatenate([as_rows(block) for block in blocks])
        return MixedRows.of(blocks)

    def name(self, feature: int) -> str | int:
        return feature if self._columns is None else self._columns[feature]

    def save(self) -> dict[str, Any]:
        return {"form": "dense", "size": self.size, "columns": self._columns}

    def united(self, other: Any) -> PartEncoder:
        return self if self.size else other


class SparseEncoder(PartEncoder):
    """Only the columns that training used have weights, so hashed features cost no more than they must."""

    def __init__(self, used: NumberedFeatures | None = None) -> None:
        self._used, self.size = used, 0 if used is None else used.size

    def block(self, features: Any) -> SparseRows:
        rows = as_rows(features)
        if not rows.is_sound() or not np.isfinite(rows.values).all():
            raise InputError("the sparse rows are inconsistent, or hold NaN or infinity")
        return rows

    def joined(self, blocks: Sequence[SparseRows]) -> SparseRows:
        if self._used is not None:
            return self._used.encode(blocks)
        self._used, rows = NumberedFeatures.fit(blocks)
        self.size = self._used.size
        return rows

    def name(self, feature: int) -> int:
        assert self._used is not None
        return int(self._used.numbers[feature])

    def save(self) -> dict[str, Any]:
        assert self._used is not None
        return {"form": "sparse", "numbers": self._used.numbers}

    def united(self, other: Any) -> PartEncoder:
        assert self._used is not None
        return SparseEncoder(self._used.united(other._used)) if other.size else self


class NamedEncoder(PartEncoder):
    def __init__(self, names: Sequence[Hashable] | None = None) -> None:
        self._names, self._is_learning = list(names or ()), names is None
        self._numbers: defaultdict[Hashable, int] = defaultdict(None, zip(self._names, itertools.count()))
        if self._is_learning:
            self._numbers.default_factory = self._numbers.__len__
        self.size = len(self._names)

    def block(self, features: Any) -> SparseRows:
        if not isinstance(features, list | tuple) or _starts_with_a_number(features):
            raise InputError(f"the features must be lists or mappings of names, as at first, not {features!r:.40}")
        rows, values = features, NO_VALUES
        if not set(map(type, features)) <= {list, tuple}:
            pairs = [_named_values(row) for row in features]
            rows = [[name for name, _ in row] for row in pairs]
            values = np.array([value for row in pairs for _, value in row], np.float64)
        names = itertools.chain.from_iterable(rows)
        if self._is_learning:
            numbered = map(self._numbers.__getitem__, names)
        else:
            numbered = map(self._numbers.get, names, itertools.repeat(-1))
        try:
            found = np.fromiter(numbered, np.int32)
        except TypeError as error:
            raise InputError(f"a feature's name must be a string or a tuple ({error})") from None
        return known_entries(offsets(list(map(len, rows))), found, NO_VALUES if (values == 1).all() else values)

    def joined(self, blocks: Sequence[SparseRows]) -> SparseRows:
        rows = SparseRows.concatenate(blocks)
        if self._is_learning:
            as_met = [name if type(name) is str else plain_name(name, "parts") for name in self._numbers]
            self._names, rows = commonest_first(as_met, rows)
            self._numbers = defaultdict(None, zip(self._names, itertools.count()))
            self._is_learning, self.size = False, len(self._names)
        return rows

    def name(self, feature: int) -> str:
        return str(self._names[feature])

    def save(self) -> dict[str, Any]:
        return {"form": "named", "names": self._names}

    def united(self, other: Any) -> PartEncoder:
        return NamedEncoder(sorted({*self._names, *other._names}, key=repr)) if other.size else self


def _named_values(row: Any) -> list[tuple[Hashable, float]]:
    if isinstance(row, set | frozenset):  # whose order differs from one process to the next
        row = sorted(row, key=repr)
    if isinstance(row, list | tuple):
        return [(name, 1.0) for name in row]
    if not isinstance(row, Mapping):
        raise InputError(f"a part's features must be a mapping or a list of names, not {row!r:.40}")
    pairs: list[tuple[Hashable, float]] = []
    for name, value in row.items():
        if isinstance(value, numbers.Real | np.bool_) and np.isfinite(float(value)):
            pairs.append((name, float(value)))
        else:
            pairs += named_values({name: value})
    return pairs


def _starts_with_a_number(rows: Sequence[Any]) -> bool:
    first = next((row for row in rows if isinstance(row, list | tuple | np.ndarray) and len(row)), [None])
    return isinstance(first[0], numbers.Real | np.bool_)


def new_encoder(features: Any) -> PartEncoder:
    """The encoder for features like these, which have at least one row."""
    if isinstance(features, SparseRows) or hasattr(features, "tocsr"):
        return SparseEncoder()
    if hasattr(features, "shape"):
        return DenseEncoder(features.shape[1], storable(column_names(features)))
    return DenseEncoder(len(features[0])) if _starts_with_a_number(features) else NamedEncoder()


def load_encoder(saved: Mapping[str, Any]) -> PartEncoder:
    if saved["form"] == "dense":
        saved = upgrade.with_columns(saved)
        check_types(saved, size=int, columns=list[str] | None)
        if saved["columns"] is not None and len(saved["columns"]) != saved["size"]:
            raise InputError("the names of its columns do not fit its features")
        return DenseEncoder(saved["size"], saved["columns"])
    if saved["form"] == "sparse":
        return SparseEncoder(NumberedFeatures(saved["numbers"]))
    return NamedEncoder(saved["names"])
