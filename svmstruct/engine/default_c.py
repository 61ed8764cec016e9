"""A value of C that suits the data."""

import math

import numpy as np

from svmstruct.engine.formulation import Formulation
from svmstruct.training.context import Training

_SAMPLE = 200
_FACTOR = 4


def default_c(training: Training) -> float:
    per_example = training.default_c() or _from_sample(training)
    return float(f"{len(training.examples) * per_example:.2g}")


def _from_sample(training: Training) -> float:
    """A C/n at which an example can just fix its own errors: a multiple of the typical Δ / ‖δΨ‖² at w = 0."""
    sample = np.sort(training.random(0).permutation(len(training.examples))[:_SAMPLE])
    ratios: list[float] = []
    for _, found in training.oracle.violations(np.zeros(training.size), sample, Formulation.of(training.options).power):
        for loss, row in zip(found.losses.tolist(), found.differences.to_dicts(), strict=True):
            length = sum(value * value for value in row.values())
            if loss > 0 and 0 < length < math.inf:
                ratios.append(loss / length)
    return _FACTOR * float(np.median(ratios)) if ratios else 1.0
