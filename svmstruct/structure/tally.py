"""Scoring predictions as they stream by."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from typing import Any

from svmstruct.base.scores import Evaluation
from svmstruct.structure.searches import Structure

log = logging.getLogger("svmstruct")


class Tally:
    """Feeds the plugin's scorer, and keeps the counts that every plugin has."""

    def __init__(self, structure: Structure, w: Any = None) -> None:
        self._structure = structure
        self.scorer = structure.scorer(w)
        self._examples = self._labelled = 0
        self._loss = 0.0

    def add(self, x: Any, y: Any, y_hat: Any) -> float | None:
        """Returns the loss, if the example is scored."""
        if not self.scorer.admit(x, y_hat):
            return None
        self._examples += 1
        if y is None:
            return None
        loss = self._structure.loss(y, y_hat, x)
        self._labelled += 1
        self._loss += loss
        self.scorer.add(y, y_hat)
        return loss

    def add_all(self, examples: Sequence[tuple[Any, Any]], predictions: Iterable[Any]) -> list[float | None]:
        losses = [self.add(x, y, y_hat) for (x, y), y_hat in zip(examples, predictions, strict=True)]
        if scored := [example for example, loss in zip(examples, losses, strict=True) if loss is not None]:
            self.scorer.add_examples(scored)
        return losses

    def finish(self, warn: bool = True) -> Evaluation:
        warnings = self.scorer.warnings()
        if 0 < self._labelled < self._examples:
            warnings.append(f"only {self._labelled} of {self._examples} examples have a label; the scores cover those")
        for warning in warnings if warn else ():
            log.warning("%s", warning)
        if not self._labelled:
            return Evaluation(self._examples, None, [])
        metrics = self.scorer.metrics() | {"loss": self._loss / self._labelled}
        return Evaluation(self._examples, metrics, self.scorer.tables())
