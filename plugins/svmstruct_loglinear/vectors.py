"""Kernels on long vectors, fused to save passes over memory."""

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, unsigned


@borrowing_kernel
def dot(left: Array, right: Array) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@borrowing_kernel
def penalise(
    first: int, stop: int, w: Array, gradient: Array, l1: float, l2: float, steepest: Array
) -> tuple[float, float]:
    """Add L2's part to `gradient`, and put the shortest subgradient with L1 into `steepest`, which may be the same
    array if there is no L1. Returns the penalty and the squared length of that subgradient."""
    penalty = norm = 0.0
    for i in range(unsigned(first), unsigned(stop)):
        slope = gradient[i] = gradient[i] + l2 * w[i]
        if l1:
            slope = slope + l1 * np.sign(w[i]) if w[i] != 0 else np.sign(slope) * max(abs(slope) - l1, 0.0)
            steepest[i] = slope
        penalty += l1 * abs(w[i]) + l2 / 2 * w[i] * w[i]
        norm += slope * slope
    return penalty, norm
