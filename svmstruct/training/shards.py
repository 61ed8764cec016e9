"""`Shards`: a dual solver in each shard, whose steps are merged into one w. docs/mathematics.md has the method."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.base.errors import CutShort, InputError
from svmstruct.io.archive import pack_weights, read_piece, reading, unpack_weights
from svmstruct.training.checkpoints import Checkpoints
from svmstruct.workers.shards.crew import Crew, Report
from svmstruct.workers.shards.dealt import DealtWorkers, joined
from svmstruct.workers.shards.seats import Seat

_FEWEST_MERGES, _SHARDS_PER_MERGE, _MOST_MERGES = 8, 4, 256
# The gap has stalled if it has not reached a new low for this many passes.
_PATIENCE = 4


class Standing(NamedTuple):
    """Each solver's `figures`. With s = soft(u), `squared_norm` is ‖s‖² and `squared_distance` is ‖w − s‖²."""

    figures: list[Any]
    squared_norm: float
    squared_distance: float


def _start(seat: Seat, new_solver: Callable[..., Any], *arguments: Any) -> None:
    seat.solver = new_solver(seat.training, *arguments)


def _saved(seat: Seat) -> dict[str, Any]:
    return {"solver": seat.solver.save(), "names": seat.space.index.names}


def _restore(seat: Seat, saved: dict[str, Any], path: str, new_solver: Callable[..., Any], *arguments: Any) -> None:
    """The rows name weights by the numbers that the shard gave them, so those come first."""
    with reading(path, "checkpoint"):
        seat.renumber(saved["names"])
        _start(seat, new_solver, *arguments)
        seat.solver.restore(saved["solver"])


class Shards:
    """`members` has the examples of each shard. `merges` is how often w is merged in a sweep."""

    def __init__(self, workers: DealtWorkers, checkpoints: Checkpoints) -> None:
        self._placement, self._space, self._checkpoints = workers.placement, workers.space, checkpoints
        self.members = list(workers.deal.members.values())
        self.merges = max(_FEWEST_MERGES, len(self.members) // _SHARDS_PER_MERGE)
        self._lowest_gap, self._passes_since_lowest = math.inf, 0

    @property
    def losses(self) -> int:
        """How often a worker was lost. Each time, some dual variables may have gone back."""
        return self._placement.failures

    def of_each(self, function: Callable[[Any], Any]) -> list[Any]:
        """`function(training)` for each shard's own `Training`."""
        return self._placement.each(lambda seat: function(seat.training))

    def start(self, new_solver: Callable[..., Any], *arguments: Any, shrinkage: float = 0.0) -> None:
        """Give each shard the solver `new_solver(training, *arguments)`, as any checkpoint left it."""
        self._solver, self._shrinkage = (new_solver, *arguments), shrinkage
        saved = self._checkpoints.resumed_shards
        self._placement.set_up(_start, *self._solver)
        self._placement.after_loss = self._recover
        losses = self.losses
        self._restore_solvers(self._placement.numbers)
        with reading(self._checkpoints.path, "checkpoint"):
            if saved is not None:
                self.merges, self._passes_since_lowest = int(saved["merges"]), int(saved["passes_since_lowest"])
                self._lowest_gap = float(saved["lowest_gap"])
                if self.merges < 1 or any(len(unpack_weights(one)) > self._space.size for one in saved["w and u"]):
                    raise InputError("its state does not fit this run")
        if self.losses == losses:
            self._placement.run(Crew.begin, shrinkage, saved and saved["w and u"])
        self._checkpoints.shards = self

    def _restore_solvers(self, numbers: list[int]) -> None:
        path = self._checkpoints.path
        for number in numbers if self._checkpoints.has_shards else ():
            saved = read_piece(path, "checkpoint", self._placement.numbers.index(number))
            self._placement.each(_restore, saved, path, *self._solver, own={number: ()})

    def _recover(self, rebuilt: list[int]) -> None:
        self._restore_solvers(rebuilt)
        self._placement.run(Crew.begin, self._shrinkage, None)
        self._placement.run(Crew.recount, True)
        self._lowest_gap = math.inf

    def stop(self) -> None:
        """Before going on without the solvers."""
        self._placement.after_loss, self._checkpoints.shards = lambda rebuilt: None, None
        self._placement.forget(_start)
        self._placement.run(Crew.end)

    def sweep(self, *arguments: Any) -> Standing:
        """Each solver visits the examples of its `plan(merges, *arguments)`."""
        standing = self._standing(self._placement.run(Crew.sweep, self.merges, *arguments))
        self._placement.has_results = True
        return standing

    def standing(self) -> Standing:
        return self._standing(self._placement.run(Crew.standing))

    def recount(self) -> Standing:
        """Sum u afresh from the rows, free of the rounding that steps pile up."""
        return self._standing(self._placement.run(Crew.recount, False))

    def _standing(self, by_host: list[Report]) -> Standing:
        figures = {number: own for of_host, _ in by_host for number, own in of_host.items()}
        norms, distances = np.concatenate([squares for _, squares in by_host]).T.tolist()
        return Standing([figures[number] for number in sorted(figures)], _exact_sum(norms), _exact_sum(distances))

    def ask(self, method: Callable[..., Any], w: Array, *arguments: Any) -> list[Any]:
        """`method(solver, w, *arguments)` in each shard."""
        return self._placement.each(lambda seat, w: method(seat.solver, w, *arguments), w=w)

    def weights(self) -> Array:
        """The merged w. It can still be had after a deadline, while there are workers."""
        with self._placement.whatever_the_time():
            return self._placement.run(Crew.weights)[0]

    def latest(self, known: Array) -> Array:
        """After `CutShort`: the merged w, or else the one that is `known`."""
        try:
            return self.weights() if not self._placement.is_disturbed else known
        except CutShort:
            return known

    def note_gap(self, estimate: float) -> None:
        """After each pass. If the gap stalls, the shards merge more often."""
        self._passes_since_lowest = 0 if estimate < self._lowest_gap else self._passes_since_lowest + 1
        self._lowest_gap = min(self._lowest_gap, estimate)
        if self._passes_since_lowest == _PATIENCE:
            worth_while = min(max(map(len, self.members)), _MOST_MERGES)
            self.merges = max(self.merges, min(2 * self.merges, worth_while))
            self._lowest_gap, self._passes_since_lowest = estimate, 0

    def save(self) -> tuple[dict[str, Any], Iterator[Any]]:
        """What all shards share, and then the state of each, which is fetched only when it is written."""
        losses = self.losses
        with self._placement.whatever_the_time():
            u = joined(self._placement.run(Crew.sums), self._space.size)
        stalling = {"lowest_gap": self._lowest_gap, "passes_since_lowest": self._passes_since_lowest}
        common = {"w and u": [pack_weights(self.weights()), pack_weights(u)], "merges": self.merges, **stalling}

        def pieces() -> Iterator[Any]:
            for number in self._placement.numbers:
                with self._placement.whatever_the_time():
                    (saved,) = self._placement.each(_saved, own={number: ()})
                if self.losses > losses:
                    raise InputError("a worker was lost, so no checkpoint is written this time", self._checkpoints.path)
                yield saved

        return common, pieces()


def _exact_sum(values: list[float]) -> float:
    """It does not depend on the order, and so not on the number of hosts."""
    try:
        return math.fsum(values)
    except OverflowError:
        return math.inf
