"""The chain's searches on plain arrays of scores, for use in other plugins."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmstruct import UsageError
from svmstruct.blocks import Array, PairTable, SparseRows
from svmstruct_chain.arcs import ArcScorer, new_arc_scorer
from svmstruct_chain.inputs import NO_ROWS
from svmstruct_chain.lattice import Lattice, new_lattice
from svmstruct_chain.layout import Layout, Tokens
from svmstruct_chain.searches import k_best_viterbi
from svmstruct_chain.searches.first_order_viterbi import best_path_by_steps
from svmstruct_chain.searches.forward_backward import marginals


def _checked(emissions: Any, transitions: Any, start: Any, stop: Any) -> tuple[Array, Array]:
    """A copy of the emissions with `start` and `stop` added, and the transitions as rows [previous tag · K + tag].

    There is one row for all steps, or one for each.
    """
    scores, steps = np.array(emissions, np.float64, order="C"), np.ascontiguousarray(transitions, np.float64)
    length, tags = scores.shape if scores.ndim == 2 else (0, 0)
    if not length or not tags or steps.shape not in ((tags, tags), (length - 1, tags, tags)):
        raise UsageError(
            f"emissions {scores.shape} must be [token, tag], "
            f"and transitions {steps.shape} [tag, tag] or [token − 1, tag, tag]"
        )
    scores[0] += start
    scores[-1] += stop
    return scores, steps.reshape(-1, tags * tags)


def _as_lattice(scores: Array, steps: Array) -> tuple[ArcScorer, Lattice]:
    """A first-order chain whose weights are the scores of the steps. Each row of those belongs to one edge feature."""
    length, tags = scores.shape
    side = tags + 1
    w = np.concatenate([np.zeros(side * side), steps.ravel()])
    w.flags.writeable = False  # as a model's is, so that both share their compiled code
    every_pair = PairTable(0, side, side, np.arange(side + 1) * side, np.tile(np.arange(side, dtype=np.uint32), side))
    no_weights = PairTable.full(0, 0, 0)
    layout = Layout(
        tags=tags,
        order=1,
        boundary=True,
        beam=0,
        emission=no_weights.arrays,
        edge=PairTable.full(side * side, len(steps), tags * tags).arrays,
        runs=every_pair.arrays,
        histories=np.array([0, side]),
        allowed=np.empty((0, 0), bool),
    )
    # The first token has no step into it, and each later one has the feature of its row.
    edges = SparseRows.from_lengths([0] + [1] * (length - 1), np.minimum(np.arange(length - 1), len(steps) - 1))
    tokens = Tokens(np.array([0, length]), NO_ROWS.arrays, edges.arrays, NO_ROWS.arrays)
    return new_arc_scorer(layout, w, tokens), new_lattice(layout, w, scores, 0)


def best_path(emissions: Any, transitions: Any, start: Any = 0.0, stop: Any = 0.0) -> tuple[Array, float]:
    """The best tags [token] and their score, from emissions [token, tag] and transitions [previous tag, tag].

    Transitions [token − 1, previous tag, tag] give each step scores of its own. `start` and `stop` [tag] score the
    first and the last tag. Any score may be −∞, to forbid a choice.
    """
    scores, steps = _checked(emissions, transitions, start, stop)
    path = np.empty(len(scores), np.int32)
    score = best_path_by_steps(scores, steps, path)
    return path, score


def k_best_paths(emissions: Any, transitions: Any, k: int, start: Any = 0.0, stop: Any = 0.0) -> tuple[Array, Array]:
    """Up to k paths [rank, token], best first, and their scores."""
    if k < 1:
        raise UsageError(f"k must be at least 1, not {k}")
    scorer, lattice = _as_lattice(*_checked(emissions, transitions, start, stop))
    return k_best_viterbi.k_best_paths(scorer, lattice, k)


def forward_backward(emissions: Any, transitions: Any, start: Any = 0.0, stop: Any = 0.0) -> tuple[float, Array, Array]:
    """log Z, and the marginals of tags [token, tag] and of pairs [token, tag, next token's tag]."""
    scorer, lattice = _as_lattice(*_checked(emissions, transitions, start, stop))
    length, tags = np.shape(emissions)
    of_tags, of_pairs = np.zeros((length, tags)), np.zeros((length - 1, tags, tags))
    log_z = marginals(scorer, lattice, of_tags, of_pairs)
    return float(log_z), of_tags, of_pairs
