"""`classify --report`: the scores, the confusions and the worst examples, on one page that needs no other file."""

from __future__ import annotations

import heapq
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from pathlib import Path
from typing import Any, NamedTuple

from svmstruct.base.arrays import Example
from svmstruct.base.errors import Error
from svmstruct.base.scores import Evaluation, Scorer, Table
from svmstruct.io.escaping import cell
from svmstruct.io.html import Html
from svmstruct.model.model import Model
from svmstruct.model.wording import counted

_SHOWN, _CANDIDATES = 50, 500
_MOST_ROWS, _MOST_CHARACTERS = 300, 1500
# The page runs no script and fetches nothing, even if a plugin's markup should ask for it.
_HEAD = """<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
"""
tag = Html.tag


class _Case(NamedTuple):
    """Cases are ordered by their loss, and at random where that is equal."""

    loss: float
    lot: float
    number: int
    x: Any
    y: Any
    y_hat: Any


class Report:
    """Keeps the worst examples as they stream by, or the first ones while there are no labels."""

    def __init__(self, model: Model, title: str) -> None:
        self._model, self._title, self._random = model, title, random.Random(0)
        self._worst: list[_Case] = []
        self._first: list[_Case] = []
        self._seen = self._wrong = 0

    def add(self, examples: Sequence[Example], predictions: Sequence[Any], losses: Sequence[float | None]) -> None:
        """A loss is None for an example that is not scored."""
        for (x, y), y_hat, loss in zip(examples, predictions, losses, strict=True):
            self._seen += 1
            if y is None and len(self._first) < _SHOWN:
                self._first.append(_Case(0.0, 0.0, self._seen, x, None, y_hat))
            elif loss:
                self._wrong += 1
                keep = heapq.heappush if len(self._worst) < _CANDIDATES else heapq.heappushpop
                keep(self._worst, _Case(loss, self._random.random(), self._seen, x, y, y_hat))

    def page(self, evaluation: Evaluation, scorer: Scorer) -> str:
        style = Html(Path(__file__).with_name("report.css").read_text(encoding="utf-8"))
        about = (
            f"{evaluation.examples:,} examples, predicted by a model of {' + '.join(self._model.describe()['plugins'])}"
        )
        parts = [tag("title", self._title), tag("style", style), tag("h1", self._title), tag("p", about, kind="note")]
        parts += [tag("p", warning, kind="warning") for warning in scorer.warnings()]
        if evaluation.metrics is None:
            parts += [tag("h2", "The first predictions"), tag("p", "The data has no labels, so there are no scores.")]
            parts += self._cases(self._first)
        else:
            parts += [tag("h2", "Scores"), _scores(evaluation.metrics)]
            parts.append(
                tag("div", *(Html.table(_shortened(one)) for one in scorer.report_tables()), kind="side-by-side")
            )
            worst = self._worst_first()
            count = f"There are mistakes in {counted(self._wrong, 'example')}."
            if len(worst) < self._wrong:
                count += f" These are the {len(worst)} with the highest loss."
            parts += [tag("h2", "The worst examples"), tag("p", count if worst else "There are no mistakes.")]
            parts += self._cases(worst)
        return f"{_HEAD}{Html.join(parts, chr(10))}\n</html>\n"

    def _worst_first(self) -> list[_Case]:
        """Of mistakes with the same loss, the one that the model is surer of is the worse."""
        ranked = sorted(self._worst, reverse=True)
        rivals = [case for case in ranked if case.loss >= ranked[:_SHOWN][-1].loss]
        return sorted(rivals, key=lambda case: (-case.loss, -self._margin(case)))[:_SHOWN]

    def _margin(self, case: _Case) -> float:
        try:
            return self._model.score(case.x, case.y_hat) - self._model.score(case.x, case.y)
        except Error:  # the model cannot give the right output at all, as with a label that it never saw
            return 0.0

    def _cases(self, cases: Sequence[_Case]) -> Iterator[Html]:
        hooks, state = self._model._structure.hooks, self._model.state
        legend = hooks.first("legend", state=state, model=self._model)
        if cases and legend is not None:
            yield tag("p", legend)
        for loss, _, number, x, y, y_hat in cases:
            drawing = hooks.first("draw", state=state, x=x, y=y, y_hat=y_hat, model=self._model)
            heading = f"Example {number:,}" + ("" if y is None else f", loss {loss:.4g}")
            yield tag("article", tag("h3", heading), _plain_drawing(x, y, y_hat) if drawing is None else drawing)


def _terms(values: Mapping[str, Any]) -> Iterable[Html]:
    return (tag("div", tag("dt", name), tag("dd", value)) for name, value in values.items())


def _scores(metrics: Mapping[str, Any]) -> Html:
    single = {name.replace("_", " "): cell(value) for name, value in metrics.items() if isinstance(value, int | float)}
    return tag("dl", *_terms(single), kind="scores")


def _shortened(table: Table) -> Table:
    if len(table.rows) <= _MOST_ROWS:
        return table
    return Table(f"{table.title}: the first {_MOST_ROWS} of {len(table.rows):,}", table.header, table.rows[:_MOST_ROWS])


def _plain_drawing(x: Any, y: Any, y_hat: Any) -> Html:
    values = {"Input": x, "Predicted": y_hat} if y is None else {"Input": x, "Right": y, "Predicted": y_hat}
    return tag("dl", *_terms({name: _as_text(value) for name, value in values.items()}))


def _as_text(value: Any) -> str:
    if hasattr(value, "to_dicts") and len(value) == 1:
        (value,) = value.to_dicts()
    if isinstance(value, Mapping):
        text = ", ".join(f"{name}: {one}" for name, one in value.items())
    elif isinstance(value, Set):
        text = ", ".join(sorted(map(str, value))) or "(none)"
    elif isinstance(value, list | tuple) and all(isinstance(one, str) for one in value):
        text = " ".join(value)
    else:
        text = str(value)
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]} … ({len(text):,} characters)"
