"""Projective trees with one root, with neighbouring siblings (Eisner 1996; McDonald and Pereira 2006).

A head takes the dependents on each side from the nearest outwards. Words count from 0, and the root stands before
them in the kind "arc". `arcs.Arcs` describes the other kinds.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from svmstruct import lattice
from svmstruct.blocks import Array

LEFT, RIGHT = range(2)


@lattice
def trees(g: Any, classes: Array, count: int) -> Any:
    """`classes` [word] are below `count`, which itself stands for no word.

    whole[side, h, e]: h with all its dependents on that side, whose subtrees reach to e.
    opened[side, h, d]: h with its dependents up to d, and d with those towards h.
    taken[side, h, d]: the same, without the score of that arc.
    gap[a, b]: the right half of a and the left half of b, which meet.
    """
    n, none = len(classes), count
    whole, opened, taken, gap = g.nodes(2, n, n), g.nodes(2, n, n), g.nodes(2, n, n), g.nodes(n, n)
    arc = g.kind("arc", n + 1, n)
    head, end = g.kind("head", n, 2, count + 1), g.kind("end", n, 2, count + 1)
    run = g.kind("run", 2, count + 1, count + 1, count + 1)
    for word in range(n):
        for side in range(2):
            g.start(whole[side, word, word], end[word, side, none], run[side, classes[word], none, none])
    for length in range(1, n):
        for a in range(n - length):
            b = a + length
            for split in range(a, b):
                g.join(gap[a, b], whole[RIGHT, a, split], whole[LEFT, b, split + 1])
            for side in range(2):
                h, d, step = (a, b, 1) if side == RIGHT else (b, a, -1)
                node, of_h, of_d = taken[side, h, d], classes[h], classes[d]
                g.arc(node, whole[1 - side, d, h + step], run[side, of_h, none, of_d])
                for s in range(h + step, d, step):
                    between = gap[min(s, d), max(s, d)]
                    g.join(node, opened[side, h, s], between, run[side, of_h, classes[s], of_d])
                g.arc(opened[side, h, d], node, arc[h + 1, d], head[d, side, of_h])
                for last in range(h + step, d + step, step):
                    ending = run[side, of_h, classes[last], none]
                    g.join(
                        whole[side, h, d],
                        opened[side, h, last],
                        whole[side, last, d],
                        end[h, side, classes[last]],
                        ending,
                    )
    goal = g.nodes(1)
    for word in range(n):
        g.join(goal[0], whole[LEFT, word, 0], whole[RIGHT, word, n - 1], arc[0, word], head[word, RIGHT, none])
    return goal[0]


def used_by(heads: Sequence[int], classes: Array, count: int) -> dict[str, Array]:
    """What the lattice uses for a tree, as the hook `chosen` would give it."""
    n, none = len(heads), count
    words, above, of = np.arange(n), np.array(heads) - 1, [*classes.tolist(), count]
    arcs, ends, runs = np.zeros((n + 1, n), bool), np.zeros((n, 2, count + 1), bool), []
    arcs[heads, words] = True
    dependents: list[list[int]] = [[] for _ in range(n + 1)]
    for d, head in enumerate(heads):
        dependents[head].append(d)
    for h, own in enumerate(dependents[1:]):
        for side, outwards in enumerate(([d for d in reversed(own) if d < h], [d for d in own if d > h])):
            path = [none, *(of[d] for d in outwards), none]
            runs += [(side, of[h], *neighbours) for neighbours in itertools.pairwise(path)]
            ends[h, side, path[-2]] = True
    return {
        "arc": arcs.ravel(),
        "head": np.where(words < above, LEFT, RIGHT) * (count + 1) + np.array(of)[above],
        "end": ends.reshape(n, -1),
        "run": np.ravel_multi_index(tuple(np.transpose(runs)), (2, *[count + 1] * 3)),
    }


def made_projective(heads: Sequence[int]) -> tuple[int, ...]:
    """Lift the shortest arc that crosses another to the head's head, until none does (Nivre and Nilsson 2005)."""
    above = np.array([0, *heads])
    words = np.arange(len(above))
    while True:
        is_below, ancestors = np.eye(len(above), dtype=bool), words  # [word, one of its ancestors]
        while ancestors.any():
            ancestors = above[ancestors]
            is_below[words, ancestors] = True
        low, high = np.minimum(words, above), np.maximum(words, above)
        is_between = (low < words[:, None]) & (words[:, None] < high)  # [word, dependent]
        crossing = np.flatnonzero((is_between & ~is_below[:, above]).any(axis=0))
        if not len(crossing):
            return tuple(above[1:].tolist())
        shortest = crossing[(high - low)[crossing].argmin()]
        above[shortest] = above[above[shortest]]
