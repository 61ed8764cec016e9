"""`review`: the training examples whose labels are the likeliest to be wrong."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from svmstruct.api.configuration import Run
from svmstruct.api.folds import FOLDS, Folds
from svmstruct.api.report import Case, Page, case_article, lead_of
from svmstruct.base.errors import PathLike, UsageError, blaming
from svmstruct.base.haste import always_compiling
from svmstruct.io.decoding import reading_as
from svmstruct.io.files import check_outputs
from svmstruct.io.html import Html
from svmstruct.loading.plugins import PluginSpec
from svmstruct.model.wording import counted
from svmstruct.structure.examples import labelled, prepared_set
from svmstruct.structure.places import Place, PlacedStream

DEFAULT_TOP = 50
# A lead grows with the size of a disagreement, so long doubtful ones would hide short sure ones. This power did best
# on references whose fields had been retyped or merged.
_POWER_OF_LOSS = 0.75


class Suspect(NamedTuple):
    """An example x with its `label`. The `score` says how far a model that did not see it prefers the `prediction`."""

    place: Place
    score: float
    x: Any
    label: Any
    prediction: Any


def review(
    data: Any,
    plugin: PluginSpec,
    *,
    top: int = DEFAULT_TOP,
    folds: int = FOLDS,
    report: PathLike | None = None,
    **options: Any,
) -> list[Suspect]:
    """Up to `top` likely errors in the labels of a training set, the most suspect first.

    It trains a model for each of the `folds`, with the options of `learn`. `report` is an HTML file to write.
    """
    return review_with(Run(plugin, options.get("learner")), data, top, folds, report, options)


@always_compiling()
def review_with(
    run: Run, data: Any, top: int, count: int, report: PathLike | None, given: Mapping[str, Any]
) -> list[Suspect]:
    if top < 1:
        raise UsageError(f"--top must be at least 1, not {top}")
    options = run.resolve(given)
    check_outputs([report], [data])
    with blaming(data), reading_as(options.encoding, data):
        stream = PlacedStream(run.hooks, data, options, None)
        as_read = labelled(stream.examples)
        indices, examples, weights = prepared_set(run.hooks, as_read, options)
        found: list[tuple[Case, float, Html]] = []
        legend, disagreements = None, 0
        for model, held in Folds(run, examples, weights, options, count).models():
            cases = []
            for number, y_hat in zip(held, model.predict([examples[number][0] for number in held]), strict=True):
                case = Case(indices[number], *examples[number], y_hat)
                if (loss := model._structure.loss(case.y, y_hat, case.x)) > 0:
                    cases.append((case, lead_of(model, case) / max(loss, 1) ** _POWER_OF_LOSS))
            disagreements += len(cases)
            cases.sort(key=lambda pair: -pair[1])
            least = found[-1][1] if len(found) == top else -math.inf
            # Only this fold's model can draw its cases, and it is not kept.
            found += [
                (case, lead, Html() if report is None else case_article(model, case))
                for case, lead in cases[:top]
                if lead >= least
            ]
            found = sorted(found, key=lambda one: (-one[1], one[0].index))[:top]
            legend = None if report is None else run.hooks.first("legend", state=model.state, model=model)
            del model
        places = stream.places({case.index: as_read[case.index][0] for case, _, _ in found})

    if report is not None:
        share = f"{disagreements:,} of {counted(len(examples), 'example')}"
        about = f"Models that had not seen them answer otherwise on {share}."
        page = Page(
            "Likely label errors in", data, f'{about} The surest come first, and "right" is what the data says.'
        )
        page.add_cases(legend, [(f"{places[case.index]}, score {lead:.3g}", article) for case, lead, article in found])
        page.write(report)
    return [Suspect(places[case.index], lead, case.x, case.y, case.y_hat) for case, lead, _ in found]
