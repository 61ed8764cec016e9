"""`shrink`: dropping and rounding a model's weights, for as long as its score on development data holds."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from svmstruct.api.given import require_models
from svmstruct.base.arrays import Array
from svmstruct.base.errors import UsageError, blaming
from svmstruct.base.scores import headline, is_lower_better
from svmstruct.io.decoding import reading_as
from svmstruct.model.model import Model
from svmstruct.structure.examples import held_out_set
from svmstruct.structure.shard import Shard
from svmstruct.structure.tally import Tally
from svmstruct.structure.vectors import read_only
from svmstruct.training.results import Summary

log = logging.getLogger("svmstruct")
DEFAULT_TOLERANCE = 0.002
_KEPT_PER_STEP = 0.8
# The score wavers by chance, so one step that loses too much does not end the search.
_PATIENCE = 3
# What training proved or measured does not hold for other weights.
_OF_THE_WEIGHTS = ("primal", "dual", "gap", "converged", "training_loss", "loss_bound", "mean_slack", "gradient_norm")


def shrink(model: Model, dev: Any, *, tolerance: float = DEFAULT_TOLERANCE, encoding: str | None = None) -> Model:
    """A model with fewer and rounder weights, which loses at most `tolerance` of the main score on `dev`.

    Its summary has no certificate, and says under `shrunk` what was lost.
    """
    require_models("shrink(model, dev) takes a Model first", model)
    if not 0 <= tolerance < math.inf:
        raise UsageError(f"--tolerance must be a finite number of at least 0, not {tolerance}")
    structure, space = model._structure, model._space
    with blaming(dev), reading_as(encoding, dev):
        examples = held_out_set(structure.hooks, dev, model.options, model.state)
        inputs = Shard(structure, [(x, None) for x, _ in examples])

        def metrics_at(w: Array) -> dict[str, Any]:
            tally = Tally(structure)
            tally.add_all(examples, inputs.predictions(read_only(space.weights(w)), np.arange(len(examples))))
            return tally.finish(warn=False).metrics or {"loss": 0.0}

        metrics = metrics_at(model._vector)
        metric = headline(metrics, structure.scorer())
        sign = -1 if is_lower_better(metric, structure.scorer()) else 1
        best, score, failures = model._vector, metrics[metric], 0
        for w in _ever_smaller(model._vector):
            found = metrics_at(w)[metric]
            log.info("%s weights: %s %.4f", f"{np.count_nonzero(w):,}", metric, found)
            if sign * (metrics[metric] - found) <= tolerance:
                best, score, failures = w, found, 0
            elif (failures := failures + 1) == _PATIENCE:
                break
    summary = Summary(model.summary | {name: None for name in _OF_THE_WEIGHTS if name in model.summary})
    summary.update(certified=False, nonzero_weights=int(np.count_nonzero(best)))
    summary["shrunk"] = {"metric": metric, "before": metrics[metric], "after": score}
    return Model(structure, space, best, summary)


def _ever_smaller(w: Array) -> Iterator[Array]:
    """The largest weights, each a multiple of a step that is about half of the smallest. Rounding alone comes first."""
    positions = np.flatnonzero(w)
    values = w[positions]
    sizes, count = np.sort(np.abs(values))[::-1], float(len(values))
    while count >= 1:
        least = sizes[int(count) - 1]
        step = 2.0 ** math.floor(math.log2(max(least / 2, np.median(sizes) / 64, 1e-300)))
        smaller = np.zeros(len(w))
        smaller[positions] = np.where(np.abs(values) >= least, np.round(values / step) * step, 0.0)
        yield smaller
        count *= _KEPT_PER_STEP
