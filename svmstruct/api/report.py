"""`--report`: the scores, the confusions and the worst examples, on one page that needs no other file."""

from __future__ import annotations

import contextlib
import heapq
import os
import random
from collections.abc import Iterable, Mapping, Sequence, Set
from pathlib import Path
from typing import Any, NamedTuple

from svmstruct.api.curve import curve_figure
from svmstruct.base.arrays import Example
from svmstruct.base.errors import Error, PathLike
from svmstruct.base.scores import Evaluation, Scorer, Table
from svmstruct.features.frames import is_frame
from svmstruct.io.escaping import cell
from svmstruct.io.files import atomic_write
from svmstruct.io.html import Html
from svmstruct.io.patterns import files_of
from svmstruct.model.explanation import explanation_of
from svmstruct.model.model import Model
from svmstruct.model.wording import counted
from svmstruct.structure.places import PlacedStream

_SHOWN, _CANDIDATES, _MOST_PARTS = 50, 500, 7
_MOST_ROWS, _MOST_CHARACTERS = 300, 1500
# The page runs no script and fetches nothing, even if a plugin's markup should ask for it.
_HEAD = """<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
"""
tag = Html.tag


class Case(NamedTuple):
    """The example with this `index`, and its prediction."""

    index: int  # type: ignore[assignment]
    x: Any
    y: Any
    y_hat: Any


class Page:
    """A page about some data, whose `parts` are added one by one."""

    def __init__(self, title: str, data: Any, about: str) -> None:
        style = Html(Path(__file__).with_name("report.css").read_text(encoding="utf-8"))
        title = f"{title} {_name_of(data)}"
        self.parts = [tag("title", title), tag("style", style), tag("h1", title), tag("p", about, kind="note")]

    def add_cases(self, legend: Any, cases: Sequence[tuple[str, Html]]) -> None:
        """Each case is a heading, and what `case_article` gave."""
        if cases and legend is not None:
            self.parts.append(tag("p", legend))
        self.parts += [tag("article", tag("h3", heading), article) for heading, article in cases]

    def write(self, path: PathLike) -> None:
        with atomic_write(path) as file:
            file.write(f"{_HEAD}{Html.join(self.parts, chr(10))}\n</html>\n".encode(errors="backslashreplace"))


def _name_of(data: Any) -> str:
    paths = files_of(data)
    if paths is None:
        return "a data frame" if is_frame(data) else "the examples"
    return f"{len(paths):,} files" if len(paths) > 1 else os.path.basename(os.path.normpath(paths[0]))


def lead_of(model: Model, case: Case) -> float:
    """By how much the prediction outscores the example's own output."""
    try:
        return model.score(case.x, case.y_hat) - model.score(case.x, case.y)
    except Error:  # the model cannot give the right output at all, as with a label that it never saw
        return 0.0


def case_article(model: Model, case: Case) -> Html:
    """The plugin's drawing, and for a mistake what decided it."""
    _, x, y, y_hat = case
    drawing = model._structure.hooks.first("draw", state=model.state, x=x, y=y, y_hat=y_hat, model=model)
    parts = [_plain_drawing(x, y, y_hat) if drawing is None else drawing]
    if y is not None and (model._space.named or model._structure.hooks.has("weight_names")):
        with contextlib.suppress(Error):  # as in `lead_of`
            if (why := explanation_of(model._contents, x, y_hat, y, _MOST_PARTS).table()).rows:
                parts.append(tag("details", tag("summary", "Why"), Html.table(why)))
    return Html.join(parts)


class Report:
    """Keeps the worst examples as they stream by, or the first ones while there are no labels."""

    def __init__(self, model: Model) -> None:
        self._model, self._random = model, random.Random(0)
        self._worst: list[tuple[float, float, Case]] = []  # by their loss, and at random where that is equal
        self._first: list[Case] = []
        self._seen = self._wrong = 0

    def add(self, examples: Sequence[Example], predictions: Sequence[Any], losses: Sequence[float | None]) -> None:
        """A loss is None for an example that is not scored."""
        for (x, y), y_hat, loss in zip(examples, predictions, losses, strict=True):
            if y is None and len(self._first) < _SHOWN:
                self._first.append(Case(self._seen, x, None, y_hat))
            elif loss:
                self._wrong += 1
                keep = heapq.heappush if len(self._worst) < _CANDIDATES else heapq.heappushpop
                keep(self._worst, (loss, self._random.random(), Case(self._seen, x, y, y_hat)))
            self._seen += 1

    def page(self, test: Any, stream: PlacedStream, evaluation: Evaluation, scorer: Scorer) -> Page:
        model = self._model
        about = f"{evaluation.examples:,} examples, predicted by a model of {' + '.join(model.describe()['plugins'])}"
        page = Page("Report on", test, about)
        page.parts += [tag("p", warning, kind="warning") for warning in scorer.warnings()]
        if evaluation.metrics is None:
            page.parts += [
                tag("h2", "The first predictions"),
                tag("p", "The data has no labels, so there are no scores."),
            ]
            cases = [("", case) for case in self._first]
        else:
            figures = [Html.table(_shortened(table)) for table in scorer.report_tables()]
            if (decisions := scorer.decisions()) is not None:
                figures.insert(0, curve_figure(decisions))
            cases = [(f", loss {loss:.4g}", case) for loss, case in self._worst_first()]
            count = f"There are mistakes in {counted(self._wrong, 'example')}."
            if len(cases) < self._wrong:
                count += f" These are the {len(cases)} with the highest loss."
            page.parts += [tag("h2", "Scores"), _scores(evaluation.metrics), tag("div", *figures, kind="side-by-side")]
            page.parts += [tag("h2", "The worst examples"), tag("p", count if cases else "There are no mistakes.")]
        places = stream.places({case.index: case.x for _, case in cases})
        legend = model._structure.hooks.first("legend", state=model.state, model=model)
        page.add_cases(legend, [(f"{places[case.index]}{note}", case_article(model, case)) for note, case in cases])
        return page

    def _worst_first(self) -> list[tuple[float, Case]]:
        """Of mistakes with the same loss, the one that the model is surer of is the worse."""
        ranked = sorted(self._worst, reverse=True)
        rivals = [(loss, case) for loss, _, case in ranked if loss >= ranked[:_SHOWN][-1][0]]
        return sorted(rivals, key=lambda pair: (-pair[0], -lead_of(self._model, pair[1])))[:_SHOWN]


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
    return tag("dl", *_terms({name: as_text(value) for name, value in values.items()}))


def as_text(value: Any, most: int = _MOST_CHARACTERS) -> str:
    """An input or an output of any kind, for people to read."""
    if hasattr(value, "to_dicts") and len(value) == 1:
        (value,) = value.to_dicts()
    if isinstance(value, Mapping):
        text = ", ".join(f"{name}: {one}" for name, one in value.items())
    elif isinstance(value, Set):
        text = ", ".join(sorted(map(str, value))) or "(none)"
    elif isinstance(value, list | tuple) and all(isinstance(one, str) for one in value):
        text = " ".join(value)
    elif hasattr(value, "words") and type(value).__str__ is object.__str__:
        text = " ".join(value.words)
    else:
        text = str(value)
    return text if len(text) <= most else f"{text[:most]} … ({len(text):,} characters)"


def on_one_line(value: Any, most: int) -> str:
    return " ".join(as_text(value, most).split())
