"""Encoding tables and documents. A document is a table of one text column without a name."""

from __future__ import annotations

import dataclasses
import functools
import math
import numbers
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct import InputError, Options, UsageError
from svmstruct.blocks import (
    MixedRows,
    Sample,
    SparseRows,
    began_before,
    check_types,
    mapped,
    named_cells,
    offsets,
    stretches,
    warn_of_lookalikes,
)
from svmstruct_pretrained import Pretrained
from svmstruct_records import MISSING, as_text, number_readings
from svmstruct_tables import upgrade
from svmstruct_tables.dates import ORDERS, date_order, date_readings
from svmstruct_tables.features.columns import Categories, Dates, Numbers, moments_of
from svmstruct_tables.features.kinds import column_kinds
from svmstruct_tables.features.words import Analyser, TextFeatures
from svmstruct_tables.records import Row, error_at

# A spreadsheet's number for a day from 1927 to 2173. Anything shorter is more likely a year or a slip.
_SERIAL_DATE = re.compile(r"[1-9][0-9]{4}([.,][0-9]+)?")


_KINDS: dict[str, Any] = {"number": Numbers, "date": Dates, "category": Categories, "text": TextFeatures}


@dataclass
class ColumnEncoder:
    """Feature 0 is the bias, and the columns' features follow, and last any `pretrained` ones of the texts.

    The other fields describe the training file.
    """

    columns: dict[str, Any]
    label_column: str | None = None
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    pretrained: Pretrained | None = None

    @classmethod
    def fit(cls, xs: Sequence[Any], options: Options) -> tuple[ColumnEncoder, SparseRows]:
        if isinstance(xs[0], Row):
            source = xs[0].source
            kinds = column_kinds(xs, options)
            date_columns = [name for name, kind in kinds.items() if kind == "date"]
            order = source.date_order or date_order(x[name] for name in date_columns for x in xs)
            encoder = cls({}, xs[0].label_field or None, source.separator, source.decimal, order)
        else:
            kinds = {"": "text"}
            encoder = cls({})
        analyser = Analyser.of(options)
        parts = []
        for name, kind in kinds.items():
            column: Any
            if kind == "text":
                column, rows = TextFeatures.fit(mapped(functools.partial(cell_text, name=name), xs), analyser, options)
            elif kind == "category":
                column, rows = Categories.fit(mapped(functools.partial(cell_text, name=name), xs))
                warn_of_lookalikes(column.names, f"values in the column {name!r}")
            else:
                column, rows = encoder._fit_numbers(xs, name, kind)
            encoder.columns[name] = column
            parts.append(rows)
        rows = encoder._side_by_side(parts, len(xs))
        if options.get("encoder") is None and options.get("vectors") is None:
            return encoder, rows
        if "text" not in kinds.values():
            raise UsageError("--encoder and --vectors need a column of text; name one with --text-columns")
        encoder.pretrained, matrices = Pretrained.fit(
            encoder._texts(xs), options.get("encoder"), options.get("vectors"), began_before(options, "0.2")
        )
        return encoder, MixedRows.of(matrices, rows, encoder._first_dense)

    def _fit_numbers(self, xs: Sequence[Any], name: str, kind: str) -> tuple[Numbers, SparseRows]:
        reader = dataclasses.replace(self, columns={})
        advice = f"; mend it, or give --category-columns {name!r}"
        values = reader._values(xs, name, kind, advice)
        if isinstance(xs, Sample):
            column = _KINDS[kind].fit(xs.survey(lambda own: moments_of(reader._values(own, name, kind, advice))))
        else:
            column = _KINDS[kind].fit([moments_of(values)])
        return column, column.encode(values)

    def _texts(self, xs: Sequence[Any]) -> list[str]:
        """The text columns of each record, joined."""
        names = [name for name, kind in self.kinds.items() if kind == "text"]
        return [" ".join(cell_text(x, name) for name in names) for x in xs]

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
    def _first_dense(self) -> int:
        return 1 + sum(int(column.size) for column in self.columns.values())

    @property
    def size(self) -> int:
        return self._first_dense + (self.pretrained.size if self.pretrained else 0)

    def encode(self, xs: Sequence[Any]) -> SparseRows:
        xs = list(map(named_cells, xs))
        if not self.takes_text and any(isinstance(x, str) for x in xs):
            raise InputError(f"the model needs the columns {', '.join(self.names):.300}, not a text")
        parts = [self.columns[name].encode(self._values(xs, name, kind)) for name, kind in self.kinds.items()]
        rows = self._side_by_side(parts, len(xs))
        if self.pretrained is None or not len(xs):
            return rows
        return MixedRows.of(self.pretrained.encode(self._texts(xs)), rows, self._first_dense)

    def _side_by_side(self, parts: Sequence[SparseRows], count: int) -> SparseRows:
        """The bias and the columns' parts, joined into `count` rows."""
        row_lengths = np.ones(count, np.int64)
        for part in parts:
            row_lengths += np.diff(part.starts)
        starts = offsets(row_lengths)
        # Every entry begins as the bias, and the first of each row stays so.
        features = np.zeros(starts[-1], np.uint32)
        values = np.ones(starts[-1])
        next_free = starts[:-1] + 1
        first_feature = 1
        for part, column in zip(parts, self.columns.values(), strict=True):
            ends = next_free + np.diff(part.starts)
            places = stretches(next_free, ends)
            features[places] = part.indices + first_feature
            values[places] = part.explicit_values()
            next_free = ends
            first_feature += column.size
        return SparseRows(starts, features, values)

    def _values(self, xs: Sequence[Any], name: str, kind: str, advice: str = "") -> Any:
        """Texts, or numbers with NaN where the value is missing."""
        if kind == "number":
            return np.array([self._number(x, name, advice) for x in xs])
        if kind == "date":
            return np.array([self._date(x, name, advice) for x in xs])
        return [cell_text(x, name) for x in xs]

    def _date(self, x: Any, name: str, advice: str) -> float:
        text = cell_text(x, name)
        if text.lower() in MISSING:
            return math.nan
        if _SERIAL_DATE.fullmatch(text):
            return float(text.replace(",", "."))
        values = date_readings(text)
        if not values:
            raise error_at(x, f"the column {name!r} holds dates, but here it has {text!r:.40}{advice}")
        order = self.date_order
        if isinstance(x, Row) and x.source.date_order:
            order = x.source.date_order
        if order is None:
            days = set(values.values())
            if len(days) == 1:
                return days.pop()
            cause = "may begin with the day or the month"
        elif order in values:
            return values[order]
        else:
            cause = f"is not in the order {order} of other dates"
        raise error_at(x, f"{text!r} in the column {name!r} {cause}; give --date-order dmy or --date-order mdy")

    def _number(self, x: Any, name: str, advice: str) -> float:
        cell = _cell(x, name)
        if not isinstance(cell, str) and isinstance(cell, numbers.Real) and not math.isinf(cell):
            return float(cell)
        text = str(cell)
        values = number_readings(text)
        if not values:
            if text.lower() in MISSING:
                return math.nan
            raise error_at(x, f"the column {name!r} holds numbers, but here it has {text!r:.40}{advice}")
        if len(values) == 1 or values["."] == values[","]:
            return next(iter(values.values()))
        mark = self._decimal_mark(x, text)
        if mark is None:
            both = f"{values['.']:g} or {values[',']:g}"
            raise error_at(x, f"{text!r} in the column {name!r} may be {both}; give --decimal . or --decimal ,")
        return values[mark]

    def _decimal_mark(self, x: Any, text: str) -> str | None:
        """For a number like 1,234: what its file shows, or a training file of the same kind, or else custom."""
        if not isinstance(x, Row):
            return "."
        if x.source.decimal:
            return x.source.decimal
        if self.decimal and x.source.separator == self.separator:
            return self.decimal
        customary = "," if x.source.separator == ";" else "."
        return customary if customary in text else None

    def name(self, feature: int) -> str:
        if self.pretrained and feature >= self._first_dense:
            return self.pretrained.name(feature - self._first_dense)
        feature -= 1
        for name, column in self.columns.items():
            if 0 <= feature < column.size:
                return "=".join(filter(None, [name, column.name(feature)]))
            feature -= column.size
        return "<bias>"

    def save(self) -> dict[str, Any]:
        columns = [(name, kind, self.columns[name].save()) for name, kind in self.kinds.items()]
        return vars(self) | {
            "kind": "columns",
            "columns": columns,
            "pretrained": self.pretrained and self.pretrained.save(),
        }

    @classmethod
    def load(cls, saved: Mapping[str, Any], encoder_name: str | None = None) -> ColumnEncoder:
        saved = upgrade.column_encoder(saved)
        check_types(saved, label_column=str | None, separator=str | None, columns=list[tuple[str, str, dict]])
        if saved["decimal"] not in (None, ".", ",") or saved["date_order"] not in (None, *ORDERS):
            raise InputError("its decimal mark or its order of dates is damaged")
        columns = {name: _KINDS[kind].load(column) for name, kind, column in saved["columns"]}
        encoder = cls(columns, saved["label_column"], saved["separator"], saved["decimal"], saved["date_order"])
        encoder.pretrained = Pretrained.load(saved["pretrained"], encoder_name)
        return encoder


def _cell(x: Any, name: str) -> Any:
    if isinstance(x, str):
        return x
    if not isinstance(x, Mapping):
        raise InputError(f"this model takes texts or rows of named cells, not {type(x).__name__} input")
    if not name and len(x) == 1:
        return next(iter(x.values()))
    key = name or "text"
    if key not in x:
        raise error_at(x, f"the model needs the column {key!r}")
    return x[key]


def cell_text(x: Any, name: str) -> str:
    return " ".join(as_text(_cell(named_cells(x), name)).split())
