"""The work of a learner on packed examples, block by block: predictions, δΨ and gradients."""

from __future__ import annotations

import bisect
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from svmstruct.base.answers import Found
from svmstruct.base.arrays import NO_ROWS, Array, SparseRows, offsets
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.parts import choices
from svmstruct.structure.parts.blocks import FIRST, Block, Packed
from svmstruct.structure.parts.kinds import SparseParts
from svmstruct.structure.parts.searches import Searches
from svmstruct.structure.results import GradientRows, Violations, no_output
from svmstruct.structure.vectors import read_only

_ROUNDING = 1e-6
# Scores beyond this come from a step that diverged, and the rounding of their sums is no fault of a hook.
_LARGEST_SCORE = 1e12


class Passes:
    def __init__(self, packed: Packed, searches: Searches) -> None:
        self.packed, self.searches = packed, searches

    def _blocks(self, w: Array, indices: Array) -> Iterator[Block]:
        return (Block(self.packed, w, own) for own in self.packed.split(np.ascontiguousarray(indices, np.int64)))

    def leaves_search_to_core(self) -> bool:
        """Whether the plugin takes its parts for independent, which shows only by asking it."""
        block = Block(self.packed, read_only(np.zeros(self.packed.size)), FIRST)
        return self.searches.most_violated(block, None)[1] == "from_chosen"

    def predictions(self, w: Array, indices: Array) -> list[Any]:
        predicted: list[Any] = []
        for block in self._blocks(w, indices):
            found, _ = self.searches.decode(block)
            predicted += map(found.output, range(len(block)))
        return predicted

    def k_best(self, w: Array, indices: Array, k: int) -> list[list[Any]]:
        return [list(own) for block in self._blocks(w, indices) for own in self.searches.k_best(block, k)]

    def gold_scores(self, w: Array, indices: Array) -> Array:
        return np.concatenate([block.gold_scores() for block in self._blocks(w, indices)])

    def losses(self, w: Array, indices: Array) -> Array:
        """The Δ of each example's prediction, from the kinds' costs."""
        losses = []
        for block in self._blocks(w, indices):
            found, hook = self.searches.decode(block)
            losses.append(block._differences(found.chosen, hook)[1])
        return np.concatenate(losses)

    def violations(self, w: Array, indices: Array, power: float | None, outputs: bool = True) -> Violations:
        return self._against_gold(w, indices, lambda block: self.searches.most_violated(block, power), outputs)

    def imputations(self, w: Array, indices: Array, may_lose_them: bool) -> Violations:
        """Where an inexact search `may_lose_them` and has lost every output that costs nothing, y stands."""
        found = self._against_gold(w, indices, self.searches.impute, keeps_outputs=False)
        if not may_lose_them or not found.losses.any():
            return found
        rows, is_kept = found.differences, found.losses == 0
        entries = is_kept[rows.row_numbers()]
        kept = SparseRows.from_lengths(np.diff(rows.starts) * is_kept, rows.indices[entries], rows.values[entries])
        return Violations(kept, np.zeros(len(kept)), no_output, found.effort)

    def _against_gold(
        self, w: Array, indices: Array, search: Callable[[Block], tuple[Found, str]], keeps_outputs: bool
    ) -> Violations:
        """The outputs that a search finds, with their δΨ by reference and their Δ."""
        differences, losses, excesses, outputs = [], [], [], []
        effort, is_exact = 0.0, True
        for block in self._blocks(w, indices):
            found, hook = search(block)
            rows, costs = block._differences(found.chosen, hook)
            differences.append(rows)
            losses.append(costs if found.losses is None else np.asarray(found.losses, np.float64))
            excesses.append(np.zeros(len(block)) if found.excesses is None else found.excesses)
            outputs.append(found.output if keeps_outputs else no_output)
            effort += found.effort + block._scoring_effort()
            is_exact &= found.excesses is None
        rows, all_losses = SparseRows.concatenate(differences), np.concatenate(losses)
        firsts = offsets(list(map(len, losses))).tolist() if keeps_outputs else []

        def output(k: int) -> Any:
            if rows.starts[k] == rows.starts[k + 1] and all_losses[k] == 0:
                return None
            number = bisect.bisect_right(firsts, k) - 1
            return outputs[number](k - firsts[number])

        bounds = None if is_exact else np.concatenate(excesses)
        return Violations(rows, all_losses, output if keeps_outputs else no_output, effort, bounds)

    def slopes(self, block: Block, with_entropies: bool) -> tuple[Array, dict[str, Array], dict[str, Array]]:
        """−log p(y | x) or else the entropy of each example, and that loss's slope by each score.

        Last come the entries of each kind with sparse scores that some output can use.
        """
        self.searches.require_gold(block)
        log_z, tables = self.searches.marginals(block)
        possible = {}
        for kind in self.packed.written:
            if isinstance(kind, SparseParts):
                possible[kind.name] = tables[kind.name] >= 0
                np.maximum(tables[kind.name], 0, out=tables[kind.name])
        sums = block._take_off_gold(tables, rows=2 if with_entropies else 1)
        losses = log_z - sums[0]
        if losses[losses.argmin()] < -_ROUNDING:
            self._refuse_lost_gold(block, losses, sums[0])
        return losses - sums[1] if with_entropies else losses, tables, possible

    def marginal_slopes(self, block: Block) -> tuple[Array, dict[str, Array]]:
        """The same for −log p(what is observed of y | x)."""
        self.searches.require_gold(block)
        log_z, tables = self.searches.marginals(block)
        of_agreeing, agreeing = self.searches.agreeing_marginals(block)
        return log_z - of_agreeing, {name: table.clip(0) - agreeing[name].clip(0) for name, table in tables.items()}

    def _refuse_lost_gold(self, block: Block, losses: Array, gold_scores: Array) -> None:
        is_lost = (losses < -_ROUNDING * (1 + np.abs(gold_scores))) & (np.abs(gold_scores) < _LARGEST_SCORE)
        if is_lost.any():
            hook = self.searches.summer
            failure = HookFailure(f"the hook {hook} leaves the gold output out of log Z", hook)
            failure.example = int(block.indices[is_lost.argmax()])
            raise failure

    def likelihood(self, w: Array, indices: Array, weights: Array, gradient: Array, is_marginal: bool) -> float:
        """−Σ weights[i] · log p(y_i | x_i), whose gradient is added to `gradient`."""
        value = 0.0
        for own in self.packed.split(np.ascontiguousarray(indices, np.int64), with_marginals=True):
            block = Block(self.packed, w, own)
            losses, tables = self.marginal_slopes(block) if is_marginal else self.slopes(block, False)[:2]
            own_weights = weights[own]
            value += float((own_weights * losses).sum())
            is_weighted = (own_weights != 1).any()
            for name, kind in self.packed.kinds.items():
                if is_weighted:
                    tables[name].reshape(-1)[:] *= np.repeat(own_weights, kind.sizes[own])
                kind.add_counts(gradient, own, tables[name])
        return value

    def gradient_rows(self, w: Array, indices: Array) -> GradientRows:
        """For a few examples, which make one block."""
        entropies, tables, possible = self.slopes(Block(self.packed, w, indices), with_entropies=True)
        shared, rest = [], []
        for kind in self.packed.written:
            if isinstance(kind, SparseParts):
                rest.append(kind.written_counts(indices, tables[kind.name], possible[kind.name]))
            else:
                shared.append(tables[kind.name])
        return GradientRows(
            entropies=entropies,
            tables=[tables[kind.name] for kind in self.packed.tables],
            shared=shared[0] if len(shared) == 1 else np.hstack([np.empty((len(indices), 0)), *shared]),
            rest=functools.reduce(choices.side_by_side, rest) if rest else NO_ROWS.arrays,
        )
