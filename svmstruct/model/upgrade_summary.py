"""Bringing the summaries in the models of earlier releases to today's meaning."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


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
