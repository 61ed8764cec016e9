"""Scoring predictions as they stream by."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from svmstruct.structure import Structure

log = logging.getLogger("svmstruct")


class Table(NamedTuple):
    """A table for people to read. Cells are shown as plain text."""

    title: str
    header: Sequence[Any]
    rows: Sequence[Sequence[Any]]

    @classmethod
    def of(cls, title: str, key: str, records: Mapping[str, Mapping[str, Any]]) -> Table:
        """One row per record, under its name."""
        header = [key, *next(iter(records.values()), {})]
        return cls(title, header, [[name, *record.values()] for name, record in records.items()])


class Scorer:
    """Collects a plugin's metrics over one test set. Override what you need; the mean loss is always added."""

    # The metrics that `tune` should make small. It makes any other but the loss large.
    lower_is_better: Collection[str] = ()

    def admit(self, x: Any, y_hat: Any) -> bool:
        """Called for every prediction, labelled or not. False leaves the example out of all counts."""
        return True

    def add(self, y: Any, y_hat: Any) -> None:
        """Called for every admitted example that has a label."""

    def metrics(self) -> dict[str, Any]:
        """Figures by name, with rates as fractions."""
        return {}

    def tables(self) -> list[Table]:
        return []

    def warnings(self) -> list[str]:
        return []


class Evaluation(NamedTuple):
    """The result of scoring. `metrics` is None for unlabelled input."""

    examples: int
    metrics: dict[str, Any] | None
    tables: list[Table]


def headline(metrics: Mapping[str, Any]) -> str:
    """The metric by which models are compared."""
    return next(name for name in ("f1", "accuracy", "loss") if name in metrics)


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
            self._loss += self._structure.loss(y, y_hat)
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
