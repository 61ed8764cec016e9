"""Whether one parser's gain in F1 over another is more than chance."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array

ROUNDS = 10_000


class Comparison(NamedTuple):
    gain: float
    p_value: float
    interval: tuple[float, float]


def _f1(totals: Array) -> Array:
    correct, predicted, gold = totals.T
    return 2 * correct / np.maximum(predicted + gold, 1)


def compare(ours: Array, baseline: Array, seed: int = 0) -> Comparison:
    """From each sentence's (correct, predicted, gold) brackets under the two parsers.

    The p-value is two-sided, from swapping the two parses of each sentence at random. The 95% interval of the gain
    comes from resampling the sentences, with the pairs kept together.
    """
    random, count = np.random.default_rng(seed), len(ours)
    gain = float(_f1(ours.sum(0)) - _f1(baseline.sum(0)))
    moved = random.integers(2, size=(ROUNDS, count)) @ (baseline - ours)
    by_chance = _f1(ours.sum(0) + moved) - _f1(baseline.sum(0) - moved)
    as_large = int(np.count_nonzero(np.abs(by_chance) >= abs(gain) - 1e-12))
    p_value = (1 + as_large) / (1 + ROUNDS)
    draws = random.multinomial(count, np.full(count, 1 / count), ROUNDS)
    low, high = np.quantile(_f1(draws @ ours) - _f1(draws @ baseline), [0.025, 0.975]).tolist()
    return Comparison(gain, p_value, (low, high))
