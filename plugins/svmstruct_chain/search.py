"""The searches of a chain on a block of scores, with a kind for tokens, one for runs and perhaps one for edges."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from svmstruct import Block, Found, InputError
from svmstruct.blocks import Array, SparseRows
from svmstruct_chain import paths
from svmstruct_chain.arcs import new_arc_scorer
from svmstruct_chain.expectations import Expected, fill_expected
from svmstruct_chain.first_order_expectations import fill_first_order_expected
from svmstruct_chain.lattice import new_lattice
from svmstruct_chain.searches.k_best_viterbi import k_best_paths
from svmstruct_chain.steps import Rules, Steps, pairs_in, runs_in

MAX_CHART_CELLS = 2**28
CELLS_FOR_SUMS = 4
_NO_PAIRS, _NO_SCORES = np.empty(0, np.uint32), np.empty(0)


class BlockSearch:
    """`names` are those of the kinds of tokens, runs and edges. The last is None without edges."""

    def __init__(self, rules: Rules, names: tuple[str, str, str | None]) -> None:
        self.rules, (self._token, self._run, self._edge) = rules, names
        self.width = min(rules.beam or rules.tags, rules.tags)
        self.arcs_per_token = int(self.width ** (max(rules.order, 1) + 1))

    def check_chart(self, length: int, cells_per_state: int, purpose: str) -> None:
        """Refuse a sequence whose chart would take too much memory, before any is taken."""
        per_token = max(self.arcs_per_token // self.width * cells_per_state, self.rules.tags)
        if length * per_token > MAX_CHART_CELLS:
            raise InputError(
                f"{purpose} a sequence of {length:,} tokens needs {length * per_token:,} chart cells, above the limit "
                f"of {MAX_CHART_CELLS:,}; split the sequence, or use margin rescaling, a lower order or a --beam"
            )

    def _check_block(self, starts: Array, cells_per_state: int, purpose: str) -> None:
        if starts[-1] * self.arcs_per_token * cells_per_state > MAX_CHART_CELLS:  # else no sequence can be too long
            self.check_chart(int(np.diff(starts).max()), cells_per_state, purpose)

    def steps(self, block: Block) -> Steps:
        tokens = len(block.scores[self._token])
        if self._edge is None:
            edges = np.zeros(tokens + 1, np.int64), _NO_PAIRS, _NO_SCORES
        elif isinstance(scores := block.scores[self._edge], SparseRows):
            edges = scores.arrays
        else:
            pairs = np.arange(scores.shape[1], dtype=np.uint32)
            edges = np.arange(tokens + 1) * len(pairs), np.tile(pairs, tokens), scores.reshape(-1)
        return Steps(self.rules, block.scores[self._run], edges)

    def chosen(self, starts: Array, tags: Array) -> dict[str, Any]:
        """What these sequences of tags use."""
        chosen: dict[str, Any] = {self._token: tags, self._run: SparseRows(*runs_in(self.rules, starts, tags))}
        if self._edge is not None:
            chosen[self._edge] = pairs_in(starts, tags, self.rules.tags, self.rules.boundary)
        return chosen

    def found(self, starts: Array, tags: Array, named: Callable[[Array], Any], paths_per_state: int = 1) -> Found:
        effort = 2.0 * len(tags) * self.arcs_per_token * (paths_per_state + (0 if self._edge is None else 1))
        return Found(lambda k: named(tags[starts[k] : starts[k + 1]]), lambda: self.chosen(starts, tags), effort=effort)

    def is_plain(self, has_few_open_tags: bool) -> bool:
        """Whether the first-order searches apply, and are the quicker."""
        return self.rules.order == 1 and self.width == self.rules.tags and not has_few_open_tags

    def best(self, block: Block, has_few_open_tags: bool = False) -> Array:
        """The best tags of all the block's tokens."""
        steps, starts = self.steps(block), block.starts[self._token]
        self._check_block(starts, 1, "tagging")
        if self.rules.order == 0 and self.rules.allowed.size == 0:
            # Tags are independent, so a beam of one is exact, and spares the search over pairs.
            steps = steps._replace(rules=self.rules._replace(beam=1))
        search = paths.first_order_best_paths if self.is_plain(has_few_open_tags) else paths.best_paths
        tags = np.empty(starts[-1], np.int32)
        if not search(steps, block.scores[self._token], starts, tags).min() > -np.inf:
            raise InputError("no legal sequence of tags fits the pinned tags, or the scores overflow")
        return tags

    def k_best(self, block: Block, k: int) -> list[tuple[Array, Array]]:
        """For each sequence, up to k paths [rank, token] and their scores."""
        steps, starts = self.steps(block), block.starts[self._token].tolist()
        return [self._k_best_of_one(block, steps, first, stop, k) for first, stop in itertools.pairwise(starts)]

    def _k_best_of_one(self, block: Block, steps: Steps, first: int, stop: int, k: int) -> tuple[Array, Array]:
        most = min(k, self.rules.tags ** min(stop - first, 40))  # there are no more; the cap keeps the power small
        self.check_chart(stop - first, most, f"finding the {most} best tags for")
        lattice = new_lattice(steps, block.scores[self._token][first:stop].copy(), first)
        return k_best_paths(new_arc_scorer(steps), lattice, most)

    def best_of_one(self, block: Block, steps: Steps, number: int, k: int) -> list[tuple[float, tuple[int, ...]]]:
        """Up to k scores with their paths, for one of the sequences. The block's scores may be changed."""
        scores, bounds = block.scores[self._token], block.starts[self._token][number : number + 2]
        first, stop = bounds.tolist()
        if k > 1 or not self.is_plain(has_few_open_tags=False):
            found, totals = self._k_best_of_one(block, steps, first, stop, k)
        else:
            tags = np.empty(stop, np.int32)
            totals, found = paths.first_order_best_paths(steps, scores, bounds, tags), tags[None, first:]
        return list(zip(totals.tolist(), map(tuple, found.tolist()), strict=True))

    def marginals(self, block: Block, has_few_open_tags: bool = False) -> tuple[Array, dict[str, Array]]:
        steps, scores, starts = self.steps(block), block.scores[self._token], block.starts[self._token]
        self._check_block(starts, CELLS_FOR_SUMS, "forward-backward on")
        count = len(starts) - 1
        out = Expected(
            np.empty(count), np.empty(scores.shape), np.empty(len(steps.edges[1])), np.empty((count, len(steps.runs)))
        )
        has_all_edges = self._edge is not None and not isinstance(block.scores[self._edge], SparseRows)
        if has_all_edges or not self.is_plain(has_few_open_tags):
            fill_expected(steps, scores, starts, np.arange(count), out)
        elif fill_first_order_expected(steps, scores, starts, out):
            fill_expected(steps, scores, starts, np.flatnonzero(np.isnan(out.log_z)), out)
        tables = {self._token: out.tags, self._run: out.runs}
        if self._edge is not None:
            tables[self._edge] = (
                out.edges.clip(0).reshape(block.scores[self._edge].shape) if has_all_edges else out.edges
            )
        return out.log_z, tables
