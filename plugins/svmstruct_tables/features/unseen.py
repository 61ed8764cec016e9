"""Noticing categories that are spelt otherwise than in training."""

from __future__ import annotations

from collections import Counter
from typing import Any

from svmstruct_tables.features.columns import Categories
from svmstruct_tables.features.encoder import ColumnEncoder, cell_text


class UnseenCategories:
    """An unseen category has no weight, so a column that is full of them, such as respelt dates, counts for nothing."""

    def __init__(self, encoder: ColumnEncoder) -> None:
        self._columns = {name: column for name, column in encoder.columns.items() if isinstance(column, Categories)}
        self._rows = 0
        self._unseen: Counter[str] = Counter()
        self._first_unseen: dict[str, str] = {}

    def add(self, x: Any) -> None:
        self._rows += 1
        for name, column in self._columns.items():
            value = cell_text(x, name)
            if value not in column:
                self._unseen[name] += 1
                self._first_unseen.setdefault(name, value)

    def warnings(self) -> list[str]:
        return [
            f"in {count:,} of {self._rows:,} rows the column {name!r} has a value that training never saw, which has "
            f"no effect: {self._first_unseen[name]!r:.40}, where training had {self._columns[name].names[0]!r:.40}"
            for name, count in self._unseen.items()
        ]
