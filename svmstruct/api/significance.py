"""Whether the difference between two models' scores on one test set is more than chance.

A score is a ratio of two sums over the examples, so each example is a (numerator, denominator) under each model.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from svmstruct.base.arrays import Array

ROUNDS, _RESAMPLES = 10_000, 2000
SIGNIFICANT = 0.05
# The square of the normal quantile that leaves out as much.
_Z_SQUARED = 1.96**2
_DRAWS_AT_ONCE = 2**22
_ROUNDING = 1e-12


def ratio(totals: Array) -> Array:
    """0 where the denominator is."""
    return totals[..., 0] / np.where(totals[..., 1] > 0, totals[..., 1], 1)


def paired_test(a: Array, b: Array, seed: int = 0) -> tuple[float, tuple[float, float]]:
    """The two-sided p-value, and a 95% interval of b − a, which leaves out 0 just when p is below 0.05."""
    difference = float(ratio(b.sum(axis=0)) - ratio(a.sum(axis=0)))
    by_chance = np.sort(np.abs(_swapped_differences(a, b, seed)))[::-1]
    p_values = np.arange(1, ROUNDS + 2) / (1 + ROUNDS)  # by the number of rounds with as large a difference
    p_value = float(p_values[np.count_nonzero(by_chance >= abs(difference) - _ROUNDING)])

    # Towards 0 the test has the last word: a difference is significant if it exceeds `critical`.
    reach, critical = _reach(a, b, difference), float(by_chance[np.count_nonzero(p_values < SIGNIFICANT) - 1])
    towards_zero = min(reach, critical) if p_value < SIGNIFICANT else max(reach, critical, abs(difference))
    if difference > 0:
        return p_value, (difference - towards_zero, difference + reach)
    return p_value, (difference - (reach if difference else towards_zero), difference + towards_zero)


def paired_bootstrap(
    a: Callable[[Array], float], b: Callable[[Array], float], strata: Array
) -> tuple[float, tuple[float, float]]:
    """The same for scores that are no ratios, but functions of how often each example counts.

    The examples are drawn again within their `strata`, so that no draw lacks a class.
    """
    random, groups = np.random.default_rng(0), [np.flatnonzero(strata == one) for one in np.unique(strata)]
    differences = np.empty(_RESAMPLES)
    for number in range(_RESAMPLES):
        drawn = np.concatenate([random.choice(group, len(group)) for group in groups])
        weights = np.bincount(drawn, minlength=len(strata)).astype(np.float64)
        differences[number] = b(weights) - a(weights)
    in_tail = min(np.count_nonzero(differences <= _ROUNDING), np.count_nonzero(differences >= -_ROUNDING))
    outermost = math.ceil(SIGNIFICANT / 2 * (_RESAMPLES + 1)) - 2  # so that the interval and p agree
    low, high = np.sort(differences)[[outermost, -1 - outermost]].tolist()
    return min(2 * (in_tail + 1) / (_RESAMPLES + 1), 1.0), (low, high)


def _swapped_differences(a: Array, b: Array, seed: int) -> Array:
    """The differences after swapping the two predictions of each example at random. Equal examples share a draw."""
    if tuple(b.sum(axis=0)) < tuple(a.sum(axis=0)):  # so that the draws do not depend on which model is first
        a, b = b, a
    pairs, counts = np.unique(np.hstack([a, b]), axis=0, return_counts=True)
    changes, total_a, total_b = pairs[:, 2:] - pairs[:, :2], a.sum(axis=0), b.sum(axis=0)
    random, differences = np.random.default_rng(seed), []
    step = max(_DRAWS_AT_ONCE // len(pairs), 1)
    for first in range(0, ROUNDS, step):
        moved = random.binomial(counts, 0.5, (min(step, ROUNDS - first), len(pairs))) @ changes
        differences.append(ratio(total_b - moved) - ratio(total_a + moved))
    return np.concatenate(differences)


def _reach(a: Array, b: Array, difference: float) -> float:
    """How far the true difference may lie from the measured one.

    The sample's variance V is too low where few examples differ. A true difference that lies t away comes from
    differing examples that the sample happens to lack, and if each moves the difference by `step`, they add step · t
    to the variance. So t solves t² = z² · (V + step · t), as in Wilson's interval of a rate.
    """
    effects = _effects(b) - _effects(a)
    differing = int((a != b).any(axis=1).sum())
    # With few examples to go by, one that differs may as well be wholly right in one model and wrong in the other.
    whole_example = max(float(side.max(axis=1).mean() / max(side[:, 1].sum(), 1)) for side in (a, b))
    variance = float((effects**2).sum())
    typical = float((np.abs(effects) ** 3).sum()) / variance if variance > 0 else 0.0
    step = max(typical, whole_example / (1 + differing), abs(difference) / len(a))
    half = _Z_SQUARED * step / 2
    return half + math.sqrt(half**2 + _Z_SQUARED * variance)


def _effects(shares: Array) -> Array:
    """How far each example moves the score from what the others would give."""
    totals = shares.sum(axis=0)
    return (shares[:, 0] - ratio(totals) * shares[:, 1]) / (totals[1] or 1)
