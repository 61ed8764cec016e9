"""One label's binary SVM, by coordinate ascent on its dual.

    minimise ½‖w‖² + Σ_i costs[i] · max(0, margins[i] − y_i ⟨w, x_i⟩)        w = Σ_i α_i y_i x_i,  0 ≤ α_i ≤ costs[i]

A label's own w is a vector over the features, which stays in the processor's cache while it is worked on.
"""

from typing import NamedTuple

import numpy as np

from svmstruct.base.arrays import Array, Rows
from svmstruct.compiled.decorators import borrowing_kernel, inlined_kernel, kernel, unsigned
from svmstruct.engine.independent.steps import DUAL, LOSS, PRIMAL, SLACK

_MOST_ROUNDS, _MOST_SWEEPS = 40, 30
# Most violated parts are settled by the steps on a few of them, so a round takes only so many more than it has.
_FEWEST_NEW = 1000
_SHRINKING_PER_ROUND = 0.1
_STRETCHES = (1.001, 1.002, 1.004, 1.008, 1.016, 1.03, 1.06, 1.12)


class Decisions(NamedTuple):
    """The parts that each label is decided for. Their sparse features are given by `rows` and again by `columns`.

    Those of `dense` [part, feature] are numbered after the sparse ones.
    """

    rows: Rows
    columns: Rows
    dense: Array
    costs: Array
    margins: Array


class _Label(NamedTuple):
    """`is_open` [feature] is 1 where the label has a weight, and `lengths` [part] caches ‖x‖² over those."""

    signs: Array
    alphas: Array
    lengths: Array
    is_open: Array
    w: Array


@kernel
def improve(
    parts: Decisions, positives: Array, is_open: Array, alphas: Array, goal: tuple[float, float], seed: int, out: Array
) -> Array:
    """Change `alphas` [part] until the gap is at most goal[0] · dual + goal[1]. Returns w, whose figures `out` gets."""
    count = len(alphas)
    label = _Label(np.full(count, -1.0), alphas, np.full(count, -1.0), is_open, np.zeros(len(is_open)))
    for i in positives:
        label.signs[i] = 1.0
    scores, active, random = np.empty(count), np.empty(count, np.int64), np.full(1, seed | 1, np.uint64)
    stretch = 1.0
    for number in range(_MOST_ROUNDS + 1):
        label.w.fill(0)  # from α alone, free of the rounding that steps pile up
        for i in range(count):
            if alphas[i] > 0:
                _add(parts, label, i, alphas[i] * label.signs[i])
        _score_all(parts, label, scores)
        stretch = _measure(parts, label, scores, active, out)
        gap, allowed = out[PRIMAL] - out[DUAL], goal[0] * out[DUAL] + goal[1]
        if not gap > allowed or number == _MOST_ROUNDS:
            break
        chosen = _choose(parts, label, scores, active, random)
        _sweep(parts, label, active[:chosen], max(allowed, _SHRINKING_PER_ROUND * min(gap, out[DUAL])), random)
    for feature in range(len(is_open)):
        label.w[feature] *= stretch
    return label.w


@borrowing_kernel
def store(rows: Rows, earlier: Array, w: Array, table: Array, label: int) -> None:
    """Make w a column of `table`, which so far has weights only for the features of the `earlier` parts.

    Each write is a miss of the cache, so the zeros that stay are not written.
    """
    starts, features, _ = rows
    for i in earlier:
        for entry in range(unsigned(starts[i]), unsigned(starts[i + 1])):
            if w[features[entry]] == 0:
                table[features[entry], label] = 0.0
    for feature in range(len(w)):
        if w[feature] != 0:
            table[feature, label] = w[feature]


@inlined_kernel
def _add(parts: Decisions, label: _Label, i: int, step: float) -> None:
    starts, features, values = parts.rows
    for entry in range(unsigned(starts[i]), unsigned(starts[i + 1])):
        label.w[features[entry]] += step * values[entry] * label.is_open[features[entry]]
    first = unsigned(len(label.w) - parts.dense.shape[1])
    for feature in range(unsigned(parts.dense.shape[1])):
        label.w[first + feature] += step * parts.dense[i, feature]


@borrowing_kernel
def _dense_score(dense: Array, w: Array, i: int) -> float:
    first, total = unsigned(len(w) - dense.shape[1]), 0.0
    for feature in range(unsigned(dense.shape[1])):
        total += w[first + feature] * dense[i, feature]
    return total


@inlined_kernel
def _score(parts: Decisions, label: _Label, i: int) -> float:
    starts, features, values = parts.rows
    total = _dense_score(parts.dense, label.w, i) if parts.dense.shape[1] else 0.0
    for entry in range(unsigned(starts[i]), unsigned(starts[i + 1])):
        total += label.w[features[entry]] * values[entry]
    return total


@inlined_kernel
def _squared_length(parts: Decisions, label: _Label, i: int) -> float:
    if label.lengths[i] < 0:
        starts, features, values = parts.rows
        total = 0.0
        for entry in range(unsigned(starts[i]), unsigned(starts[i + 1])):
            total += values[entry] ** 2 * label.is_open[features[entry]]
        for feature in range(parts.dense.shape[1]):
            total += np.float64(parts.dense[i, feature]) ** 2
        label.lengths[i] = total
    return label.lengths[i]


@borrowing_kernel
def _score_all(parts: Decisions, label: _Label, scores: Array) -> None:
    """scores[i] = y_i ⟨w, x_i⟩, feature by feature, since most features have no weight."""
    starts, rows, values = parts.columns
    for i in range(len(scores)):
        scores[i] = _dense_score(parts.dense, label.w, i) if parts.dense.shape[1] else 0.0
    for feature in range(len(starts) - 1):
        weight = label.w[feature]
        if weight != 0:
            for entry in range(unsigned(starts[feature]), unsigned(starts[feature + 1])):
                scores[rows[entry]] += weight * values[entry]
    for i in range(len(scores)):
        scores[i] *= label.signs[i]


@borrowing_kernel
def _measure(parts: Decisions, label: _Label, scores: Array, violated: Array, out: Array) -> float:
    """Fill `out` for the best of some multiples of w, and return its factor.

    Thousands of parts lie at the margin of a rare label. A slightly longer w clears them all, long before steps would.
    """
    half_norm = gain = 0.0
    for feature in range(len(label.w)):
        half_norm += label.w[feature] ** 2 / 2
    count = 0
    for i in range(len(scores)):
        gain += label.alphas[i] * parts.margins[i]
        violated[count] = i
        count += scores[i] < parts.margins[i]
    best, out[PRIMAL], out[DUAL] = 1.0, _primal(parts, scores, violated[:count], half_norm, 1.0), gain - half_norm
    for stretch in _STRETCHES:
        primal = _primal(parts, scores, violated[:count], half_norm, stretch)
        if not primal < out[PRIMAL]:
            break
        best, out[PRIMAL] = stretch, primal
    out[SLACK] = out[LOSS] = 0.0
    for i in violated[:count]:
        out[SLACK] += max(parts.margins[i] - best * scores[i], 0.0)
        if scores[i] < 0 or (scores[i] == 0 and label.signs[i] > 0):
            out[LOSS] += parts.costs[i] * parts.margins[i]
    return best


@borrowing_kernel
def _primal(parts: Decisions, scores: Array, violated: Array, half_norm: float, stretch: float) -> float:
    total = stretch**2 * half_norm
    for i in violated:
        total += parts.costs[i] * max(parts.margins[i] - stretch * scores[i], 0.0)
    return total


@inlined_kernel
def _below(random: Array, limit: int) -> int:
    """A xorshift generator, so that each label has a stream of its own in whichever thread."""
    state = random[0]
    state ^= state << unsigned(13)
    state ^= state >> unsigned(7)
    state ^= state << unsigned(17)
    random[0] = state
    return np.int64(((state >> unsigned(32)) * unsigned(limit)) >> unsigned(32))  # type: ignore[return-value]


@borrowing_kernel
def _choose(parts: Decisions, label: _Label, scores: Array, active: Array, random: Array) -> int:
    """Fill `active` with the parts that have an α or the label, and with a sample of the others that are violated."""
    count, last = 0, len(active)
    for i in range(len(scores)):
        is_violated = scores[i] < parts.margins[i] and parts.costs[i] > 0
        if label.alphas[i] > 0 or (is_violated and label.signs[i] > 0):
            active[count] = i
            count += 1
        elif is_violated:
            last -= 1
            active[last] = i
    for first in range(last, min(last + 2 * count + _FEWEST_NEW, len(active))):
        other = first + _below(random, len(active) - first)
        drawn, active[other] = active[other], active[first]
        active[count] = drawn
        count += 1
    return count


@borrowing_kernel
def _sweep(parts: Decisions, label: _Label, active: Array, allowed: float, random: Array) -> None:
    """Take steps on these parts in random orders, until their share of the gap is small. Settled ones drop out."""
    count = len(active)
    for _ in range(_MOST_SWEEPS):
        for k in range(count - 1, 0, -1):
            other = _below(random, k + 1)
            active[k], active[other] = active[other], active[k]
        gap, kept = 0.0, 0
        for k in range(count):
            i = active[k]
            alpha, cost = label.alphas[i], parts.costs[i]
            violation = parts.margins[i] - label.signs[i] * _score(parts, label, i)
            gap += (cost - alpha) * violation if violation > 0 else -alpha * violation
            length = _squared_length(parts, label, i)
            wanted = alpha + violation / length if length > 0 else cost
            label.alphas[i] = min(max(wanted, 0.0), cost)
            if label.alphas[i] != alpha:
                _add(parts, label, i, (label.alphas[i] - alpha) * label.signs[i])
            active[kept] = i
            kept += label.alphas[i] != alpha
        count = kept
        if gap <= 2 * allowed:  # it is summed before each step, and so is too high
            break
