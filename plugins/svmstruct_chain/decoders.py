"""The chain's searches on plain arrays of scores, for use in other plugins."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from svmstruct import Block, Bounded, Found, UsageError
from svmstruct.blocks import Array, PairTable, Search
from svmstruct_chain.arcs import ArcScorer, new_arc_scorer
from svmstruct_chain.lattice import Lattice, new_lattice
from svmstruct_chain.search import BlockSearch
from svmstruct_chain.searches import k_best_viterbi
from svmstruct_chain.searches.first_order_viterbi import best_path_by_steps
from svmstruct_chain.searches.forward_backward import forward, marginals
from svmstruct_chain.steps import Rules, Steps


@functools.lru_cache(maxsize=8)
def _first_order(tags: int) -> Rules:
    """With a run for each pair of tags, in the order of a matrix [previous tag, tag]."""
    runs = PairTable.of_pairs(0, tags + 1, tags + 1, *np.divmod(np.arange(tags * tags), tags))
    return Rules(tags, 1, False, 0, runs.arrays, np.array([0, tags + 1]), np.empty((0, 0), bool))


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


def _as_lattice(scores: Array, transitions: Array) -> tuple[ArcScorer, Lattice]:
    """A single row of transitions scores the runs. Several are the edges of the tokens after the first."""
    (length, tags), pairs = scores.shape, transitions.shape[1]
    has_one_row = len(transitions) == 1
    runs, of_edges = (transitions[0].copy(), np.empty(0)) if has_one_row else (np.zeros(pairs), transitions.flatten())
    runs.flags.writeable = False  # as a model's are, so that both share their compiled code
    starts = np.arange(-1, length).clip(0) * (0 if has_one_row else pairs)
    steps = Steps(_first_order(tags), runs, (starts, np.arange(len(of_edges), dtype=np.uint32) % pairs, of_edges))
    return new_arc_scorer(steps), new_lattice(steps, scores, 0)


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
    Search.check_k(k)
    scorer, lattice = _as_lattice(*_checked(emissions, transitions, start, stop))
    return k_best_viterbi.k_best_paths(scorer, lattice, k)


def forward_backward(emissions: Any, transitions: Any, start: Any = 0.0, stop: Any = 0.0) -> tuple[float, Array, Array]:
    """log Z, and the marginals of tags [token, tag] and of pairs [token, tag, next token's tag]."""
    scorer, lattice = _as_lattice(*_checked(emissions, transitions, start, stop))
    length, tags = np.shape(emissions)
    of_tags, of_pairs = np.zeros((length, tags)), np.zeros((length - 1, tags, tags))
    chart = forward(scorer, lattice)
    marginals(scorer, lattice, chart, of_tags, of_pairs)
    return float(chart.log_z), of_tags, of_pairs


class ChainSearch(Search):
    """Sequences of tags, from scores as for `best_path`.

    The batch forms take a block with a kind `tokens`, and a shared kind `steps` of previous tag · K + tag. `named`
    makes y from an array of tags.
    """

    def __init__(self, tokens: str = "token", steps: str = "step", named: Callable[[Array], Any] = np.array) -> None:
        self._tokens, self._steps, self._named = tokens, steps, named

    def best(self, emissions: Any, transitions: Any) -> Bounded:
        return Bounded(best_path(emissions, transitions)[0], 0.0)

    def k_best(self, emissions: Any, transitions: Any, *, k: int) -> list[tuple[Any, float]]:
        paths, scores = k_best_paths(emissions, transitions, k)
        return list(zip(paths, scores.tolist(), strict=True))

    def marginals(self, emissions: Any, transitions: Any) -> tuple[float, Array, Array]:
        log_z, of_tags, of_pairs = forward_backward(emissions, transitions)
        return log_z, of_tags, of_pairs.sum(axis=0) if np.ndim(transitions) == 2 else of_pairs

    def _for(self, block: Block) -> BlockSearch:
        shapes = [np.shape(block.scores.get(kind, ())) for kind in (self._tokens, self._steps)]
        if len(shapes[0]) != 2 or shapes[1] != (shapes[0][1] ** 2,):
            raise UsageError(
                f"a chain needs a kind {self._tokens!r} with K labels, and a shared kind {self._steps!r} with K · K"
            )
        return BlockSearch(_first_order(shapes[0][1]), (self._tokens, self._steps, None))

    def best_batch(self, block: Block) -> Found:
        search = self._for(block)
        return search.found(block.starts[self._tokens], search.best(block), self._named)

    def k_best_batch(self, block: Block, k: int) -> list[list[Any]]:
        self.check_k(k)
        return [list(map(self._named, paths)) for paths, _ in self._for(block).k_best(block, k)]

    def marginals_batch(self, block: Block) -> tuple[Array, dict[str, Array]]:
        return self._for(block).marginals(block)
