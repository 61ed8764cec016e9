"""Scores: what a plugin collects over a test set, and the result."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple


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
    # The metric by which models are compared, if it is not the first of f1, accuracy and loss.
    main_metric: str | None = None

    def admit(self, x: Any, y_hat: Any) -> bool:
        """Called for every prediction, labelled or not. False leaves the example out of all counts."""
        return True

    def add(self, y: Any, y_hat: Any) -> None:
        """Called for every admitted example that has a label."""

    def add_examples(self, examples: Sequence[tuple[Any, Any]]) -> None:
        """Called with the same examples a batch at a time, for metrics that need the model's scores of them."""

    def decisions(self) -> Any:
        """The `RankedDecisions` so far, if there are any. The report draws their curve, and `compare` ranks by them."""

    def metrics(self) -> dict[str, Any]:
        """Figures by name, with rates as fractions."""
        return {}

    def tables(self) -> list[Table]:
        return []

    def report_tables(self) -> list[Table]:
        """Those of `classify --report`, which has more room than a terminal."""
        return self.tables()

    def shares(self, y: Any, y_hat: Any) -> dict[str, tuple[float, float]]:
        """For `compare`: what one example adds to the numerator and the denominator of each metric that is a ratio."""
        return {}

    def warnings(self) -> list[str]:
        return []


class Evaluation(NamedTuple):
    """The result of scoring. `metrics` is None for unlabelled input."""

    examples: int
    metrics: dict[str, Any] | None
    tables: list[Table]


def is_lower_better(metric: str, scorer: Scorer) -> bool:
    return metric == "loss" or metric in scorer.lower_is_better


def headline(metrics: Mapping[str, Any], scorer: Scorer) -> str:
    """The metric by which models are compared."""
    return next(name for name in (scorer.main_metric, "f1", "accuracy", "loss") if name and name in metrics)
