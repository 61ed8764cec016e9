"""Bringing the models and pickles of earlier releases to today's form."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from svmstruct.base.options import PREDICTION_OPTIONS, Options
from svmstruct.structure.layers import Hooks


def upgraded_summary(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A summary of today comes back as it is."""
    summary = dict(stored)
    bound = summary.pop("gap_bound", None)  # the CRF's name for the gap, and at first its only one
    if summary.get("gap") is None and bound is not None:
        summary["gap"] = bound
        if summary.get("dual") is None and summary.get("primal") is not None:
            summary["dual"] = summary["primal"] - bound
    if summary.get("learner") == "svm":  # which called any proven gap certified, whatever its size
        summary["certified"] = bool(summary.get("certified") and summary.get("converged"))
    return summary


def add_later_options(pickled: Options, hooks: Hooks) -> None:
    """An option that was added after the pickle was made has its default."""
    defaults = {option.name: option.default for option in [*PREDICTION_OPTIONS, *hooks.declared_options()]}
    pickled._values = defaults | pickled._values
