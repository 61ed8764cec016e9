"""Viterbi for the commonest chain: first order, and without a beam.

It buys only speed over `viterbi`, by keeping a row of tags in vector registers and storing no back pointers.
benchmarks/recurrences.py measures how much.
"""

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import (
    LANES,
    Array,
    Rows,
    borrowing_kernel,
    choose,
    kernel,
    load,
    numpy_form,
    splat,
    store,
    unsigned,
)


class Transitions(NamedTuple):
    """`usual` [previous tag · K + tag] scores each step, with the boundary as the last previous tag.

    `current` is a copy that holds one token's edge scores while that token is worked on. `stop` [tag] scores the end.
    """

    usual: Array
    current: Array
    stop: Array


@kernel
def new_transitions(scores: Array) -> Transitions:
    """From scores [previous tag, tag], with the boundary last."""
    tags = len(scores) - 1
    usual, current, stop = np.empty((tags + 1) * tags), np.empty((tags + 1) * tags), np.empty(tags)
    for a in range(tags + 1):
        for b in range(tags):
            usual[a * tags + b] = current[a * tags + b] = scores[a, b]
    for a in range(tags):
        stop[a] = scores[a, tags]
    return Transitions(usual, current, stop)


@numpy_form(new_transitions)
def _new_transitions_in_numpy(scores: Array) -> Transitions:
    return Transitions(scores[:, :-1].flatten(), scores[:, :-1].flatten(), scores[:-1, -1].copy())


@borrowing_kernel
def _add_edge_scores(transitions: Transitions, edges: Rows, t: int) -> None:
    starts, steps, scores = edges
    for entry in range(unsigned(starts[t]), unsigned(starts[t + 1])):
        transitions.current[steps[entry]] += scores[entry]


@borrowing_kernel
def _remove_edge_scores(transitions: Transitions, edges: Rows, t: int) -> None:
    starts, steps, _ = edges
    for entry in range(unsigned(starts[t]), unsigned(starts[t + 1])):
        transitions.current[steps[entry]] = transitions.usual[steps[entry]]


@borrowing_kernel
def _advance(best: Array, t: int, steps: Array) -> None:
    """best[t, b] += max over a of best[t − 1, a] + steps[a · K + b], for LANES tags b at a time.

    Even and odd tags a have a running maximum each, so that neither waits for the other.
    """
    tags = best.shape[1]
    last = tags - 1
    for column in range(0, tags, LANES):
        count = tags - column
        even = odd = splat(best[t - 1, last]) + load(steps, last * tags + column, count)
        for a in range(0, last, 2):
            from_even = splat(best[t - 1, a]) + load(steps, a * tags + column, count)
            from_odd = splat(best[t - 1, a + 1]) + load(steps, (a + 1) * tags + column, count)
            even = choose(from_even, even, from_even, even)  # the larger of the two, lane by lane
            odd = choose(from_odd, odd, from_odd, odd)
        larger = choose(even, odd, even, odd)
        store(best, t * tags + column, count, larger + load(best, t * tags + column, count))


@borrowing_kernel
def _best_source(best: Array, t: int, scores: Array, first: int, stride: int) -> tuple[int, float]:
    """The tag a with the largest best[t, a] + scores[first + a · stride], and that sum."""
    source, top = 0, -np.inf
    for a in range(best.shape[1]):
        reached = best[t, a] + scores[unsigned(first + a * stride)]
        if reached > top:
            source, top = a, reached
    return source, top


@borrowing_kernel
def best_path(best: Array, transitions: Transitions, edges: Rows, path: Array) -> float:
    """Fill `path` [token] with the best tags, and return their score.

    best[t, b] = emission[t, b] + max over a of best[t − 1, a] + step[t, a, b].

    `best` [token, tag] comes in as the emission scores. The winning a is found again on the way back, since one search
    per token costs less than storing them all.
    """
    length, tags = best.shape
    if length == 0:
        return 0.0
    for t in range(length):
        _add_edge_scores(transitions, edges, t)
        if t == 0:
            for b in range(tags):
                best[0, b] += transitions.current[tags * tags + b]
        else:
            _advance(best, t, transitions.current)
        _remove_edge_scores(transitions, edges, t)
    path[-1], score = _best_source(best, length - 1, transitions.stop, 0, 1)
    for t in range(length - 1, 0, -1):
        _add_edge_scores(transitions, edges, t)
        path[t - 1], _ = _best_source(best, t - 1, transitions.current, path[t], tags)
        _remove_edge_scores(transitions, edges, t)
    return score


@numpy_form(best_path)
def _best_path_in_numpy(best: Array, transitions: Transitions, edges: Rows, path: Array) -> float:
    (length, tags), (starts, pairs, scores) = best.shape, edges
    if length == 0:
        return 0.0
    sources = np.zeros(best.shape, np.int64)
    for t in range(length):
        steps, own = transitions.usual.copy(), slice(starts[t], starts[t + 1])
        np.add.at(steps, pairs[own], scores[own])
        if t == 0:
            best[0] += steps[tags * tags :]
        else:
            reached = best[t - 1, :, None] + steps[: tags * tags].reshape(tags, tags)
            sources[t] = reached.argmax(axis=0)
            best[t] += reached.max(axis=0)
    totals = best[-1] + transitions.stop
    path[-1] = totals.argmax()
    for t in range(length - 1, 0, -1):
        path[t - 1] = sources[t, path[t]]
    return totals.max()


@borrowing_kernel
def best_paths(
    scores: Array, starts: Array, transitions: Transitions, edges: Rows, paths: Array, maxima: Array
) -> None:
    """`best_path` for each sequence k, which has the tokens `starts[k]:starts[k + 1]`."""
    for k in range(len(maxima)):
        first, stop = starts[k], starts[k + 1]
        own_edges = edges[0][first:], edges[1], edges[2]
        maxima[k] = best_path(scores[first:stop], transitions, own_edges, paths[first:stop])


@borrowing_kernel
def best_path_by_steps(best: Array, steps: Array, path: Array) -> float:
    """As `best_path`, for written-out `steps` [token − 1, previous tag · K + tag], or a single row for all tokens."""
    length, tags = best.shape
    last_table = len(steps) - 1
    for t in range(1, length):
        _advance(best, t, steps[min(t - 1, last_table)])
    path[-1] = 0
    for tag in range(tags):
        if best[-1, tag] > best[-1, path[-1]]:
            path[-1] = tag
    for t in range(length - 1, 0, -1):
        path[t - 1], _ = _best_source(best, t - 1, steps[min(t - 1, last_table)], path[t], tags)
    return best[-1, path[-1]]
