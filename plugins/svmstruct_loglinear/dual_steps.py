"""The steps of the dual ascent: on all examples here, or in shards."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from svmstruct import Training
from svmstruct.blocks import LANES, Array
from svmstruct_loglinear.dual_rows import DualRows
from svmstruct_loglinear.turns import Turns

# How often in a pass the examples' turns are worked out anew.
_ROUNDS_PER_PASS = 8
# Each call from Python has a fixed cost, but all rows of a call are found at one w, and stale rows need more passes.
_CALLS_PER_PASS = 500
# A shard sees the others' steps only at a merge, so its own may be staler too.
_CALLS_PER_ROUND = 16


class _Examples:
    """The rows of some examples, and whose turn it is."""

    def __init__(self, training: Training, l1: float, l2: float) -> None:
        self._training, self.rows = training, DualRows(training, l1, l2)
        self._examples = np.flatnonzero(training.example_weights)
        self._turns = Turns(training.example_weights > 0, training.random(0))

    def _rounds(self, count: int, number: int, takes_turns: bool) -> Iterator[Array]:
        """The examples to visit in each round of this pass: about as many in all as there are."""
        random = self._training.random(number)
        for drawn in np.array_split(random.permutation(self._examples), count):
            yield random.permutation(self._turns.next_examples(len(drawn))) if takes_turns else drawn

    def _visit(self, drawn: Array, at_once: int, sums: Array, w: Array, must_stop: Callable[[], bool]) -> bool:
        """Returns False if the rows cannot be mixed."""
        for first in range(0, len(drawn), at_once):
            if not self.rows.step(drawn[first : first + at_once], sums, w):
                return False
            if must_stop():
                break
        self._turns.note(drawn, self.rows.gaps[drawn])
        return True

    def save(self) -> dict[str, Any]:
        return {"rows": self.rows.save(), "turns": self._turns.save()}

    def restore(self, saved: dict[str, Any]) -> None:
        self.rows.restore(saved["rows"])
        self._turns.restore(saved["turns"])


class StepsHere(_Examples):
    """`w` follows from the rows, and the steps change it in place."""

    def __init__(self, training: Training, l1: float, l2: float) -> None:
        super().__init__(training, l1, l2)
        self._l1, self._l2 = l1, l2
        self._padded_w = np.zeros(training.size + LANES)
        self._padded_sums = np.zeros(training.size + LANES) if l1 else self._padded_w
        self.w, self._sums = self._padded_w[:-LANES], self._padded_sums[:-LANES]

    def dual(self) -> float:
        """A lower bound on the optimum."""
        return self.rows.entropy() - self._l2 / 2 * float(np.einsum("i,i", self.w, self.w))

    def estimate(self) -> float:
        """Of the gap."""
        return float(self.rows.gaps.sum())

    def take_pass(self, number: int, may_have_converged: Callable[[], bool]) -> bool:
        """Returns False if the rows cannot be mixed."""
        at_once = len(self._examples) // _CALLS_PER_PASS or 1
        for drawn in self._rounds(_ROUNDS_PER_PASS, number, takes_turns=number > 1):
            if not self._visit(drawn, at_once, self._padded_sums, self._padded_w, lambda: False):
                return False
            if self._training.must_cut_pass() or (number > 1 and may_have_converged()):
                break
        return True

    def save(self) -> dict[str, Any]:
        saved = super().save()
        saved["rows"]["sums"] = self._sums
        return saved

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        self._sums[:] = saved["rows"]["sums"].reshape(len(self.w))
        shrinkage = self._l1 / self._l2
        self.w[:] = self._sums - np.clip(self._sums, -shrinkage, shrinkage)


class _Figures(NamedTuple):
    entropy: float
    gap: float
    can_mix: bool


class _ShardSolver(_Examples):
    """It never shrinks its w, which the merge does."""

    def __init__(self, training: Training, l2: float) -> None:
        super().__init__(training, 0.0, l2)
        self._can_mix = True

    def plan(self, rounds: int, number: int) -> Iterator[Array]:
        rounds_with_examples = max(min(rounds, len(self._examples)), 1)
        takes_turns = self.rows.has_seen(self._examples) and len(self._examples) > 0
        own = self._rounds(rounds_with_examples, number, takes_turns)
        is_busy = self._training.random(number, 1).permutation(rounds) < rounds_with_examples
        return (next(own) if busy else self._examples[:0] for busy in is_busy)

    def visit(self, w: Array, examples: Array) -> Array:
        at_once = len(examples) // _CALLS_PER_ROUND or 1
        self._can_mix &= self._visit(examples, at_once, w, w, self._training.must_cut_pass)
        return w

    def add_rows(self, zeros: Array) -> Array:
        self.rows.add_rows(zeros)
        return zeros

    def figures(self) -> _Figures:
        return _Figures(self.rows.entropy(), float(self.rows.gaps.sum()), self._can_mix)


class StepsInShards:
    """As `StepsHere`. `w` is that of the last pass, and the shards save their own state."""

    def __init__(self, training: Training, l1: float, l2: float) -> None:
        assert training.shards is not None
        self._shards, self._l2 = training.shards, l2
        self._shards.start(_ShardSolver, l2, shrinkage=l1 / l2)
        self.w = self._shards.weights()

    def dual(self) -> float:
        """Rows of 0 give a bound too, and the first merges may do worse."""
        entropy = float(sum(one.entropy for one in self._standing.figures))
        return max(entropy - self._l2 / 2 * self._standing.squared_norm, 0.0)

    def estimate(self) -> float:
        return float(sum(one.gap for one in self._standing.figures) + self._l2 / 2 * self._standing.squared_distance)

    def take_pass(self, number: int, may_have_converged: Callable[[], bool]) -> bool:
        self._standing = self._shards.sweep(number)
        self._shards.note_gap(self.estimate())
        self.w = self._shards.weights()
        return all(one.can_mix for one in self._standing.figures)

    def save(self) -> dict[str, Any]:
        return {}

    def restore(self, saved: dict[str, Any]) -> None:
        """The shards have done that."""
