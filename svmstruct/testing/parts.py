"""Testing `decode` and `part_marginals` on random tables of scores, whatever the features are."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.structure.parts.answers import UNUSED, Labelling, by_kind, kinds_of, log_z_and_marginals, part_count
from svmstruct.structure.parts.packing import checked_choices
from svmstruct.testing.report import Failure, shown
from svmstruct.testing.trial import Search, Trial, beats

_STEP = 1e-4
# The spread and the mean of the scores, by round. A search may be right only while they are positive, or small.
_SCORES = ((1, 0), (1, -3), (0.1, 0), (1, 3), (10, 0), (3, -1))
_MARGINAL_ROUNDS = 3


class PartsTrial:
    """Scores, outputs and probabilities are all flat arrays here, with a place for each part and label."""

    def __init__(self, trial: Trial) -> None:
        self._trial, self._hooks = trial, trial.structure.hooks
        self._arguments = {"state": trial.structure.state, "x": trial.x}
        kinds = kinds_of(self._hooks.answer("parts", **self._arguments))
        self._kinds = [(Labelling.of(kind, parts), part_count(kind, parts.features)) for kind, parts in kinds.items()]
        self.is_bounded = False
        self._ends = np.cumsum([labelling.labels * count for labelling, count in self._kinds])

    def _tables(self, flat: Array) -> dict[str, Array]:
        pieces = zip(self._kinds, np.split(flat, self._ends), strict=False)
        return {kind: piece.reshape(count, labels).copy() for ((kind, labels, _), count), piece in pieces}

    def _used_by(self, output: Any) -> Array:
        answer = self._hooks.answer("chosen", y=output, **self._arguments)
        chosen, flat = by_kind("chosen", answer, answer), []
        for labelling, count in self._kinds:
            choices = checked_choices(labelling, chosen, count)
            table = np.zeros((len(choices), labelling.options))
            table[choices != UNUSED, choices[choices != UNUSED]] = 1
            flat.append(table.ravel())
        return np.concatenate(flat)

    def _marginals(self, scores: Array) -> tuple[float, Array]:
        answer = self._hooks.answer("part_marginals", scores=self._tables(scores), **self._arguments)
        log_z, tables = log_z_and_marginals(answer, self._hooks.derived.layout.kinds)  # type: ignore[union-attr]
        return log_z, np.concatenate([one.probabilities(tables, count).ravel() for one, count in self._kinds])

    def failures(self, rounds: int) -> Iterator[Failure]:
        if not self._kinds:
            return
        trial = self._trial
        random = np.random.default_rng([trial.structure.options.seed, trial.number])
        settings = [_SCORES[number % len(_SCORES)] for number in range(rounds)]
        all_scores = [random.normal(mean, spread, self._ends[-1]) for spread, mean in settings]
        decoded = []
        for scores in all_scores if self._hooks.has("decode") else ():
            (found,) = trial.ask(Search("decode"), None, self._tables(scores))
            decoded.append((found.output, trial.excess))
        self.is_bounded = any(excess >= 0 for _, excess in decoded)
        outputs = [one.output for one in trial.known]
        used = np.array([self._used_by(output) for output in outputs])
        if not trial.structure.inexact:
            for scores, (output, excess) in zip(all_scores, decoded, strict=False):
                yield from self._judge_decode(scores, output, excess, outputs, used)
            if self._hooks.has("part_marginals") and not self.is_bounded:
                for scores in all_scores[:_MARGINAL_ROUNDS]:
                    yield from self._judge_marginals(scores, used, random.normal(size=len(scores)))

    def _judge_decode(
        self, scores: Array, output: Any, excess: float, outputs: list[Any], used: Array
    ) -> Iterator[Failure]:
        own, sums = float(self._used_by(output) @ scores), used @ scores
        if excess >= 0 and beats(sums.max(), own + excess):
            problem = f"it bounds the best score by {own + excess:.6g}, but another output scores {sums.max():.6g}"
            yield self._trial.failure("decode", problem, missed=shown(outputs[int(sums.argmax())]))
        elif np.isnan(excess) and beats(sums.max(), own):
            yield self._trial.failure(
                "decode",
                "it misses a better output, or reads the parts in another order than chosen does",
                returned=f"{shown(output)}  [score {own:.6g}]",
                missed=f"{shown(outputs[int(sums.argmax())])}  [score {sums.max():.6g}]",
            )

    def _judge_marginals(self, scores: Array, used: Array, direction: Array) -> Iterator[Failure]:
        trial, (log_z, probabilities) = self._trial, self._marginals(scores)
        known = float(np.logaddexp.reduce(used @ scores))
        if not np.isfinite(log_z) or beats(known, log_z) or (trial.complete and beats(log_z, known)):
            yield trial.failure("part_marginals", f"log Z is {log_z:.8g}, but the known outputs sum to {known:.8g}")
        above, below = (self._marginals(scores + step * direction)[0] for step in (_STEP, -_STEP))
        slope, claimed = (above - below) / (2 * _STEP), float(probabilities @ direction)
        if not abs(slope - claimed) <= 1e-4 * (1 + abs(slope)):
            problem = f"log Z has the slope {slope:.6g} in a random direction, but the marginals give {claimed:.6g}"
            yield trial.failure("part_marginals", problem)
