"""Testing the searches of parts on random tables of scores, whatever the features are."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.structure.parts.blocks import FIRST, Block
from svmstruct.structure.parts.searches import DECODERS, MARGINALS, Searches
from svmstruct.structure.searches import same
from svmstruct.testing.report import Failure, shown
from svmstruct.testing.trial import Trial, beats

_STEP = 1e-4
# The spread and the mean of the scores, by round. A search may be right only while they are positive, or small.
_SCORES = ((1, 0), (1, -3), (0.1, 0), (1, 3), (10, 0), (3, -1))
_MARGINAL_ROUNDS = 3
_DERIVATIONS = 100


class PartsTrial:
    """Scores, outputs and probabilities are all flat arrays here, with a place for each part and label."""

    def __init__(self, trial: Trial) -> None:
        self._trial, self._hooks, self._state = trial, trial.structure.hooks, trial.structure.state
        self._packed = self._hooks.derived.pack(self._state, [(trial.x, None)])
        self._searches = Searches(self._hooks, self._state)
        self._kinds = list(self._packed.kinds.values())
        self._ends = np.cumsum([kind.sizes[0] for kind in self._kinds])
        self.is_bounded = False

    def _block(self, flat: Array) -> Block:
        block = Block(self._packed, np.zeros(self._packed.size), FIRST)
        for kind, piece in zip(self._kinds, np.split(flat, self._ends), strict=False):
            scores = block.scores[kind.name] = block.scores[kind.name] + piece.reshape(block.scores[kind.name].shape)
            scores.flags.writeable = not kind.is_shared
        return block

    def _used_by(self, output: Any) -> Array:
        kinds = self._hooks.derived.pack(self._state, [(self._trial.x, output)]).kinds.values()
        rows = [(kind.gold_counts, kind.sizes[0]) for kind in kinds]
        return np.concatenate([np.bincount(row.indices, row.explicit_values(), size) for row, size in rows])

    def _marginals(self, scores: Array) -> tuple[float, Array]:
        log_z, tables = self._searches.marginals(self._block(scores))
        return float(log_z[0]), np.concatenate([table.ravel() for table in tables.values()])

    def failures(self, rounds: int) -> Iterator[Failure]:
        if not self._kinds:
            return
        trial = self._trial
        random = np.random.default_rng([trial.structure.options.seed, trial.number])
        settings = [_SCORES[number % len(_SCORES)] for number in range(rounds)]
        all_scores = [random.normal(mean, spread, self._ends[-1]) for spread, mean in settings]
        decoded = []
        for scores in all_scores if self._hooks.topmost(*DECODERS) else ():
            found, _ = self._searches.decode(self._block(scores))
            output = trial.returned(found.output(0), self._searches.decoder).output
            decoded.append((output, math.nan if found.excesses is None else found.excesses[0]))
        if self._searches.has_lattice:
            yield from self._judge_lattice(all_scores[0])
        self.is_bounded = any(excess >= 0 for _, excess in decoded)
        outputs = [one.output for one in trial.known]
        used = np.array([self._used_by(output) for output in outputs])
        if not trial.structure.inexact:
            for scores, (output, excess) in zip(all_scores, decoded, strict=False):
                yield from self._judge_decode(scores, output, excess, outputs, used)
            if self._hooks.topmost(*MARGINALS) and not self.is_bounded:
                for scores in all_scores[:_MARGINAL_ROUNDS]:
                    yield from self._judge_marginals(scores, used, random.normal(size=len(scores)))

    def _judge_lattice(self, scores: Array) -> Iterator[Failure]:
        """Each output must have exactly one derivation, and that must use the cells which `chosen` gives."""
        trial, lattice, outputs = self._trial, self._searches.lattice, [one.output for one in self._trial.known]
        packed = self._hooks.derived.pack(self._state, [(trial.x, output) for output in outputs])
        is_lacking = lattice.lacks_gold(Block(packed, np.zeros(packed.size), np.arange(len(outputs))))
        if is_lacking.any():
            yield trial.failure("arcs", "no derivation gives this output", output=shown(outputs[is_lacking.argmax()]))
        seen: dict[bytes, Any] = {}
        for output in lattice.k_best(self._block(scores), _DERIVATIONS)[0]:
            if trial.complete:
                trial.returned(output, "arcs")
            if (key := self._used_by(output).tobytes()) in seen and same(seen[key], output):
                yield trial.failure(
                    "arcs", "two derivations give one output, so sums count it twice", output=shown(output)
                )
                return
            seen[key] = output

    def _judge_decode(
        self, scores: Array, output: Any, excess: float, outputs: list[Any], used: Array
    ) -> Iterator[Failure]:
        own, sums = float(self._used_by(output) @ scores), used @ scores
        if excess >= 0 and beats(sums.max(), own + excess):
            problem = f"it bounds the best score by {own + excess:.6g}, but another output scores {sums.max():.6g}"
            yield self._trial.failure(self._searches.decoder, problem, missed=shown(outputs[int(sums.argmax())]))
        elif np.isnan(excess) and beats(sums.max(), own):
            yield self._trial.failure(
                self._searches.decoder,
                "it misses a better output, or reads the parts in another order than chosen does",
                returned=f"{shown(output)}  [score {own:.6g}]",
                missed=f"{shown(outputs[int(sums.argmax())])}  [score {sums.max():.6g}]",
            )

    def _judge_marginals(self, scores: Array, used: Array, direction: Array) -> Iterator[Failure]:
        trial, (log_z, probabilities) = self._trial, self._marginals(scores)
        known = float(np.logaddexp.reduce(used @ scores))
        if not np.isfinite(log_z) or beats(known, log_z) or (trial.complete and beats(log_z, known)):
            yield trial.failure(
                self._searches.summer, f"log Z is {log_z:.8g}, but the known outputs sum to {known:.8g}"
            )
        above, below = (self._marginals(scores + step * direction)[0] for step in (_STEP, -_STEP))
        slope, claimed = (above - below) / (2 * _STEP), float(probabilities @ direction)
        if not abs(slope - claimed) <= 1e-4 * (1 + abs(slope)):
            problem = f"log Z has the slope {slope:.6g} in a random direction, but the marginals give {claimed:.6g}"
            yield trial.failure(self._searches.summer, problem)
