"""Pruning each token's tags to a beam, before the lattice is built."""

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel
from svmstruct_chain.steps import Steps, is_allowed


@borrowing_kernel
def _can_go_on(allowed: Array, scores: Array, t: int, tag: int) -> bool:
    """Whether the boundary, or some open tag of the next token, may follow this tag."""
    length, tags = scores.shape
    if t == length - 1:
        return allowed[tag, tags]
    for following in range(tags):  # noqa: SIM110, since numba compiles no generator
        if allowed[tag, following] and scores[t + 1, following] > -np.inf:
            return True
    return False


@borrowing_kernel
def _rule_out_dead_ends(allowed: Array, scores: Array) -> None:
    """Give −∞ to the tags from which no legal sequence goes on to the end, so that a beam cannot get stuck."""
    length, tags = scores.shape
    for t in range(length - 1, -1, -1):
        for tag in range(tags):
            if not _can_go_on(allowed, scores, t, tag):
                scores[t, tag] = -np.inf


@borrowing_kernel
def _extend(steps: Steps, previous: int, score: float, row: Array, reached: Array) -> None:
    """reached[tag] = max(reached[tag], score + transition[previous, tag]). `row` [K + 1] is scratch space."""
    rules = steps.rules
    _, _, starts, columns = rules.runs
    for tag in range(rules.tags):
        row[tag] = score if is_allowed(rules.allowed, previous, tag) else -np.inf
    if rules.order > 0:
        for entry in range(starts[previous], starts[previous + 1]):
            row[columns[entry]] += steps.runs[entry]
    for tag in range(rules.tags):
        reached[tag] = max(reached[tag], row[tag])


@kernel
def keep_beam(steps: Steps, scores: Array) -> None:
    """Give −∞ in `scores` [token, tag] to all but the `beam` tags per token with the highest first-order score

    best[t, b] = scores[t, b] + max over the kept tags a of best[t − 1, a] + transition[a, b].
    """
    rules = steps.rules
    tags, beam = rules.tags, rules.beam
    if len(rules.allowed):
        _rule_out_dead_ends(rules.allowed, scores)
    # The first `count` entries are the beam, best first. It starts as the boundary tag alone.
    kept, kept_scores = np.full(beam, tags, np.int64), np.zeros(beam)
    count = 1
    reached, row, emissions = np.empty(tags), np.empty(tags + 1), np.empty(tags)
    for t in range(len(scores)):
        for tag in range(tags):
            reached[tag] = -np.inf
        for k in range(count):
            _extend(steps, kept[k], kept_scores[k], row, reached)
        count = 0
        for tag in range(tags):
            emissions[tag] = scores[t, tag]
            scores[t, tag] = -np.inf
            total = emissions[tag] + reached[tag]
            to_beat = kept_scores[beam - 1] if count == beam else -np.inf
            if total > to_beat:
                count = min(count + 1, beam)
                place = count - 1
                while place > 0 and kept_scores[place - 1] < total:
                    kept[place], kept_scores[place] = kept[place - 1], kept_scores[place - 1]
                    place -= 1
                kept[place], kept_scores[place] = tag, total
        for k in range(count):
            scores[t, kept[k]] = emissions[kept[k]]
