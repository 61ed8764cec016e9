"""How large each weight's feature is, so that neither the steps nor the decision to stop depend on a column's unit."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmstruct import Training
from svmstruct.blocks import Array

_SAMPLE, _GOLD_SAMPLE = 200, 20
# A count, such as that of a tag in a sentence, stays below this many times the usual value.
_LARGE = 30


class Scales(NamedTuple):
    """`curvature` estimates the diagonal of the likelihood's Hessian at w = 0. `sizes` is how many times the usual
    size each feature has, but at least 1. `units` is the same for a large feature, and otherwise 1."""

    curvature: Array
    sizes: Array
    units: Array
    has_large_features: bool


def measure(training: Training, total_gradient: Array) -> Scales:
    """From the gradients at w = 0 of a sample of examples, and that of them all. Any structure can give those."""
    weights, origin = training.example_weights, np.zeros(len(total_gradient))
    sample = training.random(0).permutation(np.flatnonzero(weights))[:_SAMPLE]
    gradient, sums, squares = np.zeros((3, len(origin)))
    for member in sample[:, None]:
        positions = training.likelihood.support(member)
        training.likelihood.add_gradient(origin, member, gradient)
        weighted = np.abs(gradient[positions])
        sums[positions] += weighted
        squares[positions] += weighted * (weighted / weights[member])
        gradient[positions] = 0
        if training.must_cut_pass():
            break
    usual, stands_for = _usual_size(training, sample[:_GOLD_SAMPLE]), weights.sum() / weights[sample].sum()
    sizes = squares / np.maximum(sums, 1e-300)
    # A gradient that the sample is far from explaining comes from a few large values outside it.
    unexplained = np.maximum(np.abs(total_gradient) - 3 * stands_for * sums, 0) / weights[sample].mean()
    sizes = np.maximum(sizes, unexplained / stands_for)
    is_large = sizes > _LARGE * usual
    curvature = stands_for * squares + weights[sample].mean() * unexplained**2
    return Scales(
        curvature, np.maximum(sizes / usual, 1.0), np.where(is_large, sizes / usual, 1.0), bool(is_large.any())
    )


def _usual_size(training: Training, sample: Array) -> float:
    """That of an indicator, unless most features are smaller."""
    values = np.concatenate([training.psi(index, training.examples[index][1])[1] for index in sample.tolist()])
    return min(float(np.median(np.abs(values[values != 0]))), 1.0) if values.any() else 1.0
