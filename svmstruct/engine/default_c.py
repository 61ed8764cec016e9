"""A value of C that suits the data."""

import math

import numpy as np

from svmstruct.base.arrays import SparseRows
from svmstruct.engine.formulation import Formulation
from svmstruct.features.scales import evened_squared_lengths
from svmstruct.training.context import Training

_SAMPLE, _SMALLEST_SAMPLE = 200, 20
_SHARE_OF_TIME_LIMIT = 0.25
_FACTOR = 4


def default_c(training: Training) -> float:
    per_example = training.default_c() or _from_sample(training)
    return float(f"{len(training.examples) * per_example:.2g}")


def _from_sample(training: Training) -> float:
    """A C/n at which an example can just fix its own errors: a multiple of the typical Δ / ‖δΨ‖² at w = 0."""
    sample = np.sort(training.random(0).permutation(len(training.examples))[:_SAMPLE])
    power, limit = Formulation.of(training.options).power, training.options.time_limit
    answers, began = [], training.seconds
    # A slow search makes do with a smaller sample, or there would be no time left to learn.
    batch_count = 1 if limit is None else math.ceil(len(sample) / _SMALLEST_SAMPLE)
    for batch in np.array_split(sample, batch_count):
        parts = training.oracle.violations(np.zeros(training.size), batch, power, outputs=False)
        answers += [found for _, found in parts]
        if limit is not None and training.seconds - began > _SHARE_OF_TIME_LIMIT * limit:
            break
    losses = np.concatenate([found.losses for found in answers])
    lengths = evened_squared_lengths(SparseRows.concatenate([found.differences for found in answers]))
    is_usable = (losses > 0) & (lengths > 1e-300) & np.isfinite(lengths)
    if not is_usable.any():
        return 1.0
    return _FACTOR * float(np.median(losses[is_usable] / lengths[is_usable]))
