"""Scoring a table, whose categories may be spelt otherwise than in training."""

from __future__ import annotations

from collections import Counter
from typing import Any

from svmstruct.blocks import Labels, LabelScorer
from svmstruct_multiclass.columns import Categories, ColumnEncoder, cell_text


class TableScorer(LabelScorer):
    """An unseen category has no weight, so a column that is full of them, such as respelt dates, counts for nothing."""

    def __init__(self, labels: Labels, encoder: ColumnEncoder) -> None:
        super().__init__(labels)
        self._columns = {name: column for name, column in encoder.columns.items() if isinstance(column, Categories)}
        self._rows, self._unseen, self._first_unseen = 0, Counter[str](), dict[str, str]()

    def admit(self, x: Any, y_hat: Any) -> bool:
        self._rows += 1
        for name, column in self._columns.items():
            if (value := cell_text(x, name)) not in column:
                self._unseen[name] += 1
                self._first_unseen.setdefault(name, value)
        return True

    def warnings(self) -> list[str]:
        return super().warnings() + [
            f"in {count:,} of {self._rows:,} rows the column {name!r} has a value that training never saw, which has "
            f"no effect: {self._first_unseen[name]!r:.40}, where training had {self._columns[name].names[0]!r:.40}"
            for name, count in self._unseen.items()
        ]
