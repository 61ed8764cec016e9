"""The chain's searches on plain arrays of scores, for use in other plugins."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmstruct import UsageError
from svmstruct.blocks import Array, PairTable
from svmstruct_chain.arcs import ArcScorer, new_arc_scorer
from svmstruct_chain.inputs import NO_ROWS
from svmstruct_chain.lattice import Lattice, new_lattice
from svmstruct_chain.layout import Layout, Tokens
from svmstruct_chain.searches import k_best_viterbi, viterbi
from svmstruct_chain.searches.forward_backward import marginals


def _as_lattice(emissions: Any, transitions: Any, start: Any, stop: Any) -> tuple[ArcScorer, Lattice]:
    """A first-order chain without features, whose weights are the transition scores."""
    scores = np.array(emissions, np.float64, order="C")
    if scores.ndim != 2 or not scores.size or np.shape(transitions) != (scores.shape[1], scores.shape[1]):
        raise UsageError(
            f"emissions {scores.shape} must be [token, tag], and transitions {np.shape(transitions)} [tag, tag]"
        )
    length, tags = scores.shape
    side = tags + 1
    matrix = np.zeros((side, side))
    matrix[:tags, :tags] = transitions
    matrix[tags, :tags] = start
    matrix[:tags, tags] = stop
    w = matrix.ravel()
    w.flags.writeable = False  # as a model's is, so that both share their compiled code
    every_pair = PairTable(0, side, side, np.arange(side + 1) * side, np.tile(np.arange(side, dtype=np.uint32), side))
    no_weights = PairTable.full(0, 0, 0)
    layout = Layout(
        tags=tags,
        order=1,
        boundary=True,
        beam=0,
        emission=no_weights.arrays,
        edge=no_weights.arrays,
        runs=every_pair.arrays,
        histories=np.array([0, side]),
        allowed=np.empty((0, 0), bool),
    )
    tokens = Tokens(np.array([0, length]), NO_ROWS.arrays, NO_ROWS.arrays, NO_ROWS.arrays)
    return new_arc_scorer(layout, w, tokens), new_lattice(layout, w, scores, 0)


def best_path(emissions: Any, transitions: Any, start: Any = 0.0, stop: Any = 0.0) -> tuple[Array, float]:
    """The best tags [token] and their score, from emissions [token, tag] and transitions [previous tag, tag].

    `start` and `stop` [tag] score the first and the last tag. Any score may be −∞, to forbid a choice.
    """
    scorer, lattice = _as_lattice(emissions, transitions, start, stop)
    path = np.empty(len(emissions), np.int32)
    score = viterbi.best_path(scorer, lattice, path)
    return path, float(score)


def k_best_paths(emissions: Any, transitions: Any, k: int, start: Any = 0.0, stop: Any = 0.0) -> tuple[Array, Array]:
    """Up to k paths [rank, token], best first, and their scores."""
    if k < 1:
        raise UsageError(f"k must be at least 1, not {k}")
    scorer, lattice = _as_lattice(emissions, transitions, start, stop)
    return k_best_viterbi.k_best_paths(scorer, lattice, k)


def forward_backward(emissions: Any, transitions: Any, start: Any = 0.0, stop: Any = 0.0) -> tuple[float, Array, Array]:
    """log Z, and the marginals of tags [token, tag] and of pairs [token, tag, next token's tag]."""
    scorer, lattice = _as_lattice(emissions, transitions, start, stop)
    length, tags = np.shape(emissions)
    of_tags, of_pairs = np.zeros((length, tags)), np.zeros((length - 1, tags, tags))
    log_z = marginals(scorer, lattice, of_tags, of_pairs)
    return float(log_z), of_tags, of_pairs
