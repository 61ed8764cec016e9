"""What a model has learnt and how well, in plain words."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from svmstruct.training.results import Summary

_LABELS_SHOWN = 8
# From this share of the objective on, the gap allows for an objective that is twice the optimum.
_FAR = 0.5
NOT_NEAR = "the objective is not near the optimum, as far as can be proven"


def counted(count: int, noun: str) -> str:
    ending = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{'' if count == 1 else ending}"


def what_was_learnt(summary: Summary, about: Mapping[str, Any], weights: int) -> str:
    """`about` is the answer of `Model.describe`."""
    learner = {"svm": "an SVM", "crf": "a CRF"}.get(summary.get("learner", ""), "a model")
    sentence = f"{learner} for {' + '.join(about['plugins'])} with {counted(weights, 'weight')}"
    if summary.examples:
        sentence += f", from {counted(summary.examples, 'example')}"
    if summary.iterations and summary.seconds is not None:
        sentence += f" in {counted(summary.iterations, 'pass')} and {summary.seconds:.1f} s"
    return sentence


def what_it_predicts(about: Mapping[str, Any]) -> str | None:
    noun, labels = ("type", about["types"]) if "types" in about else ("label", about.get("labels"))
    if not isinstance(labels, list | tuple) or not labels:
        return None
    shown = ", ".join(f"{label!s:.30}" for label in labels[:_LABELS_SHOWN])
    return f"It knows {counted(len(labels), noun)}: {shown}{', …' if len(labels) > _LABELS_SHOWN else '.'}"


def proven_share(summary: Mapping[str, Any]) -> float | None:
    """How much of the objective at most lies above the optimum. None if no bound shows that it is near."""
    gap, primal = summary.get("gap"), summary.get("primal")
    if gap is None or primal is None or (gap > 0 and gap >= _FAR * primal):
        return None
    return float(gap / primal) if gap > 0 else 0.0


def as_percentage(share: float) -> str:
    """Rounded up, so that the claim stays true."""
    unit = 10.0 ** (math.floor(math.log10(max(share, 1e-6))) - 1)
    return f"{100 * unit * math.ceil(max(share, 1e-6) / unit):.3g}%"


def how_near_the_optimum(summary: Summary) -> str | None:
    if "shrunk" in summary:
        return "It was shrunk after training, so it has no certificate."
    if summary.converged is None:  # the learner does not optimise step by step
        return None
    share = proven_share(summary)
    if share == 0 and not summary.converged:  # the gap is lost in rounding
        share = None
    if not summary.converged:
        opening = f"Training was ended by {summary.get('stopped_by') or 'a limit'}"
    else:
        opening = "Training converged"
    if share is None and summary.gap and not summary.converged:
        return f"{opening}, and {NOT_NEAR}."
    if share is None:
        return f"{opening}, and there is no proof of how near the optimum it came."
    if summary.converged and not summary.certified:
        return f"{opening}, but it is only proven that the objective is within {as_percentage(share)} of the optimum."
    of_hidden = " for the imputed hidden variables" if "rounds" in summary else ""
    return f"{opening}, and the objective is provably within {as_percentage(share)} of the optimum{of_hidden}."


def sentences(summary: Summary, about: Mapping[str, Any], weights: int, verb: str) -> list[str]:
    found = (
        f"{verb} {what_was_learnt(summary, about, weights)}.",
        what_it_predicts(about),
        how_near_the_optimum(summary),
    )
    return [sentence for sentence in found if sentence is not None]
