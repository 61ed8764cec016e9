"""Scoring predictions as they stream by."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from typing import Any

from svmstruct.base.scores import Evaluation
from svmstruct.structure.searches import Structure

log = logging.getLogger("svmstruct")


class Tally:
    """Feeds the plugin's scorer, and keeps the counts that every plugin has."""

    def __init__(self, structure: Structure) -> None:
        self._structure = structure
        self._scorer = structure.scorer()
        self._examples = self._labelled = 0
        self._loss = 0.0

    def add(self, x: Any, y: Any, y_hat: Any) -> None:
        if not self._scorer.admit(x, y_hat):
            return
        self._examples += 1
        if y is not None:
            self._labelled += 1
            self._loss += self._structure.loss(y, y_hat, x)
            self._scorer.add(y, y_hat)

    def add_all(self, examples: Iterable[tuple[Any, Any]], predictions: Iterable[Any]) -> None:
        for (x, y), y_hat in zip(examples, predictions, strict=True):
            self.add(x, y, y_hat)

    def finish(self, warn: bool = True) -> Evaluation:
        warnings = self._scorer.warnings()
        if 0 < self._labelled < self._examples:
            warnings.append(f"only {self._labelled} of {self._examples} examples have a label; the scores cover those")
        for warning in warnings if warn else ():
            log.warning("%s", warning)
        if not self._labelled:
            return Evaluation(self._examples, None, [])
        metrics = self._scorer.metrics() | {"loss": self._loss / self._labelled}
        return Evaluation(self._examples, metrics, self._scorer.tables())
