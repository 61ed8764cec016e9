"""Encoding tables and documents. A document is a table of one text column without a name."""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from svmstruct import InputError, Options
from svmstruct.blocks import (
    Array,
    FeatureIndex,
    SparseRows,
    check_types,
    known_entries,
    offsets,
    stretches,
    warn_of_lookalikes,
)
from svmstruct_multiclass.cells import MISSING, readings
from svmstruct_multiclass.dates import ORDERS, date_order, date_readings
from svmstruct_multiclass.kinds import column_kinds
from svmstruct_multiclass.tables import Row
from svmstruct_multiclass.words import Analyser, TextFeatures

# A spreadsheet's number for a day from 1927 to 2173. Anything shorter is more likely a year or a slip.
_SERIAL_DATE = re.compile(r"[1-9][0-9]{4}([.,][0-9]+)?")


@dataclass
class Numbers:
    """Two features: the value in standard deviations from the training mean, and whether it is missing."""

    mean: float
    deviation: float
    size = 2

    @classmethod
    def fit(cls, values: Array) -> Self:
        present = values[~np.isnan(values)]
        peak = float(np.abs(present).max()) or 1.0  # keeps the squares of huge values finite
        return cls(float((present / peak).mean()) * peak, float((present / peak).std()) * peak or peak)

    def encode(self, values: Array) -> SparseRows:
        missing = np.isnan(values)
        scaled = np.where(missing, 1.0, values / self.deviation - self.mean / self.deviation)
        return SparseRows(np.arange(len(values) + 1), missing.astype(np.uint32), scaled)

    def name(self, feature: int) -> str:
        return "<missing>" if feature else ""

    def save(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Self:
        check_types(saved, mean=float, deviation=float)
        column = cls(**saved)
        if not (math.isfinite(column.mean) and 0 < column.deviation < math.inf):
            raise InputError("the scale of one of its columns is damaged")
        return column


class Dates(Numbers):
    """Dates as the numbers of their days."""


class Categories(FeatureIndex):
    """A binary feature for each value of the training data, the empty one included."""

    @property
    def size(self) -> int:
        return len(self)

    def encode(self, cells: Sequence[str]) -> SparseRows:
        return known_entries(np.arange(len(cells) + 1), self.numbers(cells))

    def name(self, feature: int) -> str:
        return str(self.names[feature]) or "<missing>"

    def save(self) -> dict[str, Any]:
        return {"values": self.names}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Categories:
        check_types(saved, values=list[str])
        return cls(saved["values"])


_KINDS: dict[str, Any] = {"number": Numbers, "date": Dates, "category": Categories, "text": TextFeatures}


@dataclass
class ColumnEncoder:
    """Feature 0 is the bias, and the columns' features follow. The other fields describe the training file."""

    columns: dict[str, Any]
    label_column: str | None = None
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None

    @classmethod
    def fit(cls, xs: Sequence[Any], options: Options) -> tuple[ColumnEncoder, SparseRows]:
        encoder, kinds = cls({}), {"": "text"}
        if isinstance(xs[0], Row):
            source = xs[0].source
            kinds = column_kinds(xs, options)
            order = source.date_order or date_order(x[name] for name in kinds if kinds[name] == "date" for x in xs)
            encoder = cls({}, source.label_column, source.separator, source.decimal, order)
        analyser, parts = Analyser.of(options), []
        for name, kind in kinds.items():
            column: Any
            if kind == "text":
                column, rows = TextFeatures.fit([cell_text(x, name) for x in xs], analyser, options)
            elif kind == "category":
                cells = [cell_text(x, name) for x in xs]
                rows = (column := Categories(cells)).encode(cells)
                warn_of_lookalikes(column.names, f"values in the column {name!r}")
            else:
                values = encoder._values(xs, name, kind, f"; mend it, or give --category-columns {name!r}")
                rows = (column := _KINDS[kind].fit(values)).encode(values)
            encoder.columns[name] = column
            parts.append(rows)
        return encoder, encoder._side_by_side(parts, len(xs))

    @property
    def names(self) -> list[str]:
        """The columns that a table must have; none for a model of documents."""
        return [name for name in self.columns if name]

    @property
    def kinds(self) -> dict[str, str]:
        kind_of = {column: kind for kind, column in _KINDS.items()}
        return {name: kind_of[type(column)] for name, column in self.columns.items()}

    @property
    def takes_text(self) -> bool:
        return list(self.kinds.values()) == ["text"]

    @property
    def is_scaled(self) -> bool:
        return all(column.normalize for column in self.columns.values() if isinstance(column, TextFeatures))

    @property
    def size(self) -> int:
        return 1 + sum(int(column.size) for column in self.columns.values())

    def encode(self, xs: Sequence[Any]) -> SparseRows:
        if not self.takes_text and any(isinstance(x, str) for x in xs):
            raise InputError(f"the model needs the columns {', '.join(self.names):.300}, not a text")
        parts = [self.columns[name].encode(self._values(xs, name, kind)) for name, kind in self.kinds.items()]
        return self._side_by_side(parts, len(xs))

    def _side_by_side(self, parts: Sequence[SparseRows], count: int) -> SparseRows:
        starts = offsets(sum((np.diff(part.starts) for part in parts), np.ones(count, np.int64)))
        features, values = np.zeros(starts[-1], np.uint32), np.ones(starts[-1])
        free, first = starts[:-1] + 1, 1
        for part, column in zip(parts, self.columns.values(), strict=True):
            lengths = np.diff(part.starts)
            places = stretches(free, free + lengths)
            features[places], values[places] = part.indices + first, part.explicit_values()
            free, first = free + lengths, first + column.size
        return SparseRows(starts, features, values)

    def _values(self, xs: Sequence[Any], name: str, kind: str, advice: str = "") -> Any:
        """Texts, or numbers with NaN where the value is missing."""
        read = {"number": self._number, "date": self._date}.get(kind)
        return [cell_text(x, name) for x in xs] if read is None else np.array([read(x, name, advice) for x in xs])

    def _date(self, x: Any, name: str, advice: str) -> float:
        text = cell_text(x, name)
        if text.lower() in MISSING:
            return math.nan
        if _SERIAL_DATE.fullmatch(text):
            return float(text.replace(",", "."))
        values, order = date_readings(text), (x.source.date_order if isinstance(x, Row) else None) or self.date_order
        if order in values or (order is None and len(set(values.values())) == 1):
            return values[order] if order else next(iter(values.values()))
        if not values:
            raise _error(x, f"the column {name!r} holds dates, but here it has {text!r:.40}{advice}")
        cause = (
            "may begin with the day or the month" if order is None else f"is not in the order {order} of other dates"
        )
        raise _error(x, f"{text!r} in the column {name!r} {cause}; give --date-order dmy or --date-order mdy")

    def _number(self, x: Any, name: str, advice: str) -> float:
        cell = _cell(x, name)
        if not isinstance(cell, str) and isinstance(cell, numbers.Real) and not math.isinf(cell):
            return float(cell)
        values = readings(text := str(cell))
        if not values:
            if text.lower() in MISSING:
                return math.nan
            raise _error(x, f"the column {name!r} holds numbers, but here it has {text!r:.40}{advice}")
        if len(values) == 1 or values["."] == values[","]:
            return next(iter(values.values()))
        mark = self._decimal_mark(x, text)
        if mark is None:
            both = f"{values['.']:g} or {values[',']:g}"
            raise _error(x, f"{text!r} in the column {name!r} may be {both}; give --decimal . or --decimal ,")
        return values[mark]

    def _decimal_mark(self, x: Any, text: str) -> str | None:
        """For a number like 1,234: what its file shows, or a training file of the same kind, or else custom."""
        if not isinstance(x, Row):
            return "."
        inherited = self.decimal if x.source.separator == self.separator else None
        customary = "," if x.source.separator == ";" else "."
        return x.source.decimal or inherited or (customary if customary in text else None)

    def name(self, feature: int) -> str:
        feature -= 1
        for name, column in self.columns.items():
            if 0 <= feature < column.size:
                return "=".join(filter(None, [name, column.name(feature)]))
            feature -= column.size
        return "<bias>"

    def save(self) -> dict[str, Any]:
        columns = [(name, kind, self.columns[name].save()) for name, kind in self.kinds.items()]
        return vars(self) | {"kind": "columns", "columns": columns}

    @classmethod
    def load(cls, saved: Mapping[str, Any]) -> ColumnEncoder:
        check_types(saved, label_column=str | None, separator=str | None, columns=list[tuple[str, str, dict]])
        if saved["decimal"] not in (None, ".", ",") or saved.get("date_order") not in (None, *ORDERS):
            raise InputError("its decimal mark or its order of dates is damaged")
        columns = {name: _KINDS[kind].load(column) for name, kind, column in saved["columns"]}
        return cls(columns, saved["label_column"], saved["separator"], saved["decimal"], saved.get("date_order"))


def _cell(x: Any, name: str) -> Any:
    if isinstance(x, str):
        return x
    if not isinstance(x, Mapping):
        raise InputError(f"this model takes texts or rows of named cells, not {type(x).__name__} input")
    if not name and len(x) == 1:
        return next(iter(x.values()))
    if (name or "text") not in x:
        raise _error(x, f"the model needs the column {name or 'text'!r}")
    return x[name or "text"]


def cell_text(x: Any, name: str) -> str:
    cell = _cell(x, name)
    return "" if cell is None or cell != cell else " ".join(str(cell).split())


def _error(x: Any, cause: str) -> InputError:
    return InputError(cause, x.source.path, x.line) if isinstance(x, Row) else InputError(cause)
