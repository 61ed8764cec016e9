"""Whether the difference between two models' scores on one test set is more than chance.

A score is a ratio of two sums over the examples, so each example is a (numerator, denominator) under each model.
"""

from __future__ import annotations

import numpy as np

from svmstruct.base.arrays import Array

ROUNDS = 10_000
_DRAWS_AT_ONCE = 2**22
_ROUNDING = 1e-12


def ratio(totals: Array) -> Array:
    """0 where the denominator is."""
    return totals[..., 0] / np.where(totals[..., 1] > 0, totals[..., 1], 1)


def paired_test(a: Array, b: Array, seed: int = 0) -> tuple[float, tuple[float, float]]:
    """The p-value, and a 95% interval of b − a.

    The p-value is two-sided, from swapping the two predictions of each example at random. The interval comes from
    resampling the examples, with their pairs kept together. Equal examples are drawn together, which is as good.
    """
    pairs, counts = np.unique(np.hstack([a, b]), axis=0, return_counts=True)
    of_a, of_b, total_a, total_b = pairs[:, :2], pairs[:, 2:], a.sum(axis=0), b.sum(axis=0)
    random, swapped, resampled = np.random.default_rng(seed), [], []
    step = max(_DRAWS_AT_ONCE // len(pairs), 1)
    for first in range(0, ROUNDS, step):
        rounds = min(step, ROUNDS - first)
        moved = random.binomial(counts, 0.5, (rounds, len(pairs))) @ (of_b - of_a)
        swapped.append(ratio(total_b - moved) - ratio(total_a + moved))
        draws = random.multinomial(len(a), counts / len(a), rounds)
        resampled.append(ratio(draws @ of_b) - ratio(draws @ of_a))
    as_large = np.count_nonzero(np.abs(np.concatenate(swapped)) >= abs(ratio(total_b) - ratio(total_a)) - _ROUNDING)
    low, high = np.quantile(np.concatenate(resampled), [0.025, 0.975]).tolist()
    return (1 + int(as_large)) / (1 + ROUNDS), (low, high)
