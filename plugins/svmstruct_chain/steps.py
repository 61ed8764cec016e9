"""What scores the steps from tag to tag, in the form that compiled code takes.

With K tags, the number K is the boundary tag, which stands before and after each sequence.
"""

from typing import Any, NamedTuple

import numpy as np

from svmstruct.blocks import Array, Rows, borrowing_kernel, kernel, numpy_form, pair_position


class Rules(NamedTuple):
    """Which runs of tags have a score, and what limits the search.

    `runs` is the `PairTable.arrays`, from offset 0, of [history, tag], where the histories of length j start at row
    `histories[j − 1]`, numbered in base K + 1 with the oldest tag first. `allowed` [previous tag, tag] is empty if
    every pair is legal. `beam` is 0 for exact search.
    """

    tags: int
    order: int
    boundary: bool
    beam: int
    runs: Any
    histories: Array
    allowed: Array


class Steps(NamedTuple):
    """`runs` has a score for each of the rules' runs.

    `edges` has a row for each token, with further scores of the steps into it, at previous tag · K + tag.
    """

    rules: Rules
    runs: Array
    edges: Rows


@borrowing_kernel
def is_allowed(allowed: Array, previous: int, tag: int) -> bool:
    return len(allowed) == 0 or allowed[previous, tag]


@kernel
def transition_scores(steps: Steps) -> Array:
    """The first-order scores [previous tag, tag], with the boundary last and −∞ for an illegal pair."""
    _, _, starts, columns = steps.rules.runs
    scores = np.zeros((steps.rules.tags + 1, steps.rules.tags + 1))
    for previous in range(len(scores)):
        for entry in range(starts[previous], starts[previous + 1]):
            scores[previous, columns[entry]] = steps.runs[entry]
        for tag in range(len(scores)):
            if not is_allowed(steps.rules.allowed, previous, tag):
                scores[previous, tag] = -np.inf
    return scores


@numpy_form(transition_scores)
def _transition_scores_in_numpy(steps: Steps) -> Array:
    (_, _, starts, columns), size = steps.rules.runs, steps.rules.tags + 1
    scores = np.zeros((size, size))
    previous = np.repeat(np.arange(size), np.diff(starts[: size + 1]))
    scores[previous, columns[: len(previous)]] = steps.runs[: len(previous)]
    return np.where(steps.rules.allowed, scores, -np.inf) if len(steps.rules.allowed) else scores


@kernel
def runs_in(rules: Rules, starts: Array, tags: Array) -> tuple[Array, Array]:
    """The starts and the indices of a row for each sequence, with the runs that its `tags` hold.

    A tag of -1 is one that training never saw, and is in no run.
    """
    row_starts, runs = np.zeros(len(starts), np.int64), np.empty(rules.order * (len(tags) + len(starts)), np.uint32)
    at = 0
    for i in range(len(starts) - 1):
        first, stop = starts[i], starts[i + 1]
        for t in range(first, stop + 1):
            tag, history, digit_value = tags[t] if t < stop else rules.tags, 0, 1
            for length in range(1, rules.order + 1):
                earlier = tags[t - length] if t - length >= first else rules.tags
                if tag < 0 or earlier < 0:
                    break
                history += digit_value * earlier
                digit_value *= rules.tags + 1
                run = pair_position(rules.runs, rules.histories[length - 1] + history, tag)
                if run >= 0:
                    runs[at] = run
                    at += 1
        row_starts[i + 1] = at
    return row_starts, runs[:at]


def pairs_in(starts: Array, tags: Array, tag_count: int, boundary: bool) -> Array:
    """previous tag · K + tag for each token, or -1 where the step into it has no edge features."""
    previous = np.roll(tags, 1).astype(np.int64)
    previous[starts[:-1][starts[:-1] < starts[1:]]] = tag_count if boundary else -1
    return np.where((previous < 0) | (tags < 0), -1, previous * tag_count + tags)
