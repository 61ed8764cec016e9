"""Scoring a table, whose categories may be spelt otherwise than in training."""

from __future__ import annotations

from typing import Any

from svmstruct.blocks import Labels, LabelScorer
from svmstruct_tables import ColumnEncoder, UnseenCategories


class TableScorer(LabelScorer):
    """Scores labels, and warns of categories that training never saw."""

    def __init__(self, labels: Labels, encoder: ColumnEncoder) -> None:
        super().__init__(labels)
        self._unseen = UnseenCategories(encoder)

    def admit(self, x: Any, y_hat: Any) -> bool:
        self._unseen.add(x)
        return True

    def warnings(self) -> list[str]:
        return super().warnings() + self._unseen.warnings()
