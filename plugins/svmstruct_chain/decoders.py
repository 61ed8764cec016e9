"""The chain's searches on plain arrays of scores, for use in other plugins."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmstruct import UsageError
from svmstruct.blocks import Array
from svmstruct_chain import lattice, ranked, sums, viterbi
from svmstruct_chain.inputs import NO_ROWS


def _prepare(emissions: Any, transitions: Any, start: Any, stop: Any) -> tuple[Any, Array, Any, Any]:
    scores = np.array(emissions, np.float64, order="C")
    if scores.ndim != 2 or not scores.size or np.shape(transitions) != (scores.shape[1],) * 2:
        raise UsageError(
            f"emissions {scores.shape} must be [token, tag], and transitions {np.shape(transitions)} [tag, tag]"
        )
    tags = scores.shape[1]
    matrix = np.zeros((tags + 1, tags + 1))
    matrix[:tags, :tags], matrix[tags, :tags], matrix[:tags, tags] = transitions, start, stop
    w, nothing = matrix.ravel(), (0, 0, np.empty(0, np.int64), np.empty(0, np.uint32))
    w.flags.writeable = False
    runs = 0, tags + 1, np.arange(tags + 2) * (tags + 1), np.tile(np.arange(tags + 1, dtype=np.uint32), tags + 1)
    layout = lattice.Layout(tags, 1, True, 0, nothing, nothing, runs, np.array([0, tags + 1]), np.empty((0, 0), bool))
    tokens = lattice.Tokens(np.array([0, len(scores)]), NO_ROWS.arrays, NO_ROWS.arrays, NO_ROWS.arrays)
    return layout, w, tokens, lattice.new_lattice(layout, w, scores, 0)


def best_path(emissions: Any, transitions: Any, start: Any = 0.0, stop: Any = 0.0) -> tuple[Array, float]:
    """The best tags [token] and their score, from emissions [token, tag] and transitions [previous tag, tag].

    `start` and `stop` [tag] score the first and the last tag. Any score may be −∞, to forbid a choice.
    """
    layout, w, tokens, found = _prepare(emissions, transitions, start, stop)
    path = np.empty(len(emissions), np.int32)
    return path, float(viterbi.best_path(layout, w, tokens, found, lattice.new_workspace(layout), path))


def k_best_paths(emissions: Any, transitions: Any, k: int, start: Any = 0.0, stop: Any = 0.0) -> tuple[Array, Array]:
    """Up to k paths [rank, token], best first, and their scores."""
    if k < 1:
        raise UsageError(f"k must be at least 1, not {k}")
    return ranked.k_best_paths(*_prepare(emissions, transitions, start, stop), k)


def forward_backward(emissions: Any, transitions: Any, start: Any = 0.0, stop: Any = 0.0) -> tuple[float, Array, Array]:
    """log Z, and the marginals of tags [token, tag] and of pairs [token, tag, next token's tag]."""
    prepared, (length, count) = _prepare(emissions, transitions, start, stop), np.shape(emissions)
    tags, pairs = np.zeros((length, count)), np.zeros((length - 1, count, count))
    return float(sums.tag_marginals(*prepared, tags, pairs)), tags, pairs
