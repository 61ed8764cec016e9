"""Examples with the work that can be done on them at a given w. A shard runs wherever its examples are."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from svmstruct.base.arrays import Array, Example
from svmstruct.base.cached import cached_attribute
from svmstruct.features.cells import NO_PARTS, PartStore
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.parts.blocks import Packed
from svmstruct.structure.parts.kinds import TableParts
from svmstruct.structure.parts.passes import Passes
from svmstruct.structure.parts.searches import Searches, unwatched
from svmstruct.structure.results import GradientRows, Violations
from svmstruct.structure.searches import Structure, oracle, predictor, same
from svmstruct.structure.vectors import Space, Vector, dot, subtract, weighted_sum

_Result = TypeVar("_Result")


class FoundOutput(NamedTuple):
    """An oracle's answer, before the coordinator has numbered its names. `output` is None for y itself."""

    difference: Vector
    loss: float
    output: Any


def numbered(found: list[FoundOutput], space: Space) -> Violations:
    differences = space.rows([one.difference for one in found])
    return Violations(differences, np.array([one.loss for one in found]), [one.output for one in found].__getitem__)


class Shard:
    """Works block by block where a search is derived from parts, and else loops over the hooks for one example.

    `before_search(count)` is told of the examples that are being searched. It may raise `CutShort`, and does not
    travel to other processes. `numbers` are the examples' places in a larger set, for errors. `at_hand` has those
    examples that this process holds.
    """

    def __init__(self, structure: Structure, examples: Sequence[Example], numbers: Array | None = None) -> None:
        self.structure, self.examples, self._numbers = structure, examples, numbers
        self.at_hand = examples
        self.before_search: Callable[[int], None] = unwatched
        self._packed: Packed | None = None
        self._gold: dict[int, Vector] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Shard, (self.structure, self.examples, self._numbers)

    def number(self, index: int) -> int:
        return index if self._numbers is None else int(self._numbers[index])

    def holding(self, indices: Array) -> tuple[Shard, Array]:
        """A shard that can work on these few examples here, and their indices in it."""
        return self, indices

    @contextlib.contextmanager
    def _numbering_failures(self) -> Iterator[None]:
        try:
            yield
        except HookFailure as failure:
            if failure.example is not None:
                failure.example = self.number(failure.example)
            raise

    def pack(self, prepared: Any = None) -> Packed:
        """The examples' parts, which are found once."""
        if self._packed is None:
            with self._numbering_failures():
                self._packed = self.structure.hooks.derived.pack(self.structure.state, self.examples, prepared)
        return self._packed

    @property
    def parts(self) -> PartStore:
        """The features that rows by reference name."""
        return self.pack().store if self.structure.hooks.is_derived("psi") else NO_PARTS

    @cached_attribute
    def sums_by_blocks(self) -> bool:
        hooks = self.structure.hooks
        return hooks.is_derived("expectation") and hooks.topmost("expectation", "outputs") == "expectation"

    @cached_attribute
    def _passes(self) -> Passes:
        return Passes(self.pack(), Searches(self.structure.hooks, self.structure.state))

    def _by_blocks(self, work: Callable[..., _Result], *arguments: Any) -> _Result:
        """`work` is a method of `Passes`."""
        with self._numbering_failures():
            self._passes.searches.before_search = self.before_search
            return work(self._passes, *arguments)

    def each(self, indices: Array, work: Callable[[int, Any, Any], Any]) -> list[Any]:
        """`work(index, x, y)` for each example, naming the example if a hook fails."""
        results = []
        for index in indices.tolist():
            try:
                results.append(work(index, *self.examples[index]))
            except HookFailure as failure:
                failure.example = self.number(index)
                raise
        return results

    def _search_each(self, indices: Array, search: Callable[[int, Any, Any], Any]) -> list[Any]:
        def announced(index: int, x: Any, y: Any) -> Any:
            self.before_search(1)
            return search(index, x, y)

        return self.each(indices, announced)

    def gold(self, index: int) -> Vector:
        if index not in self._gold:
            self._gold[index] = self.structure.psi(*self.examples[index])
        return self._gold[index]

    def _predicts_by_blocks(self) -> bool:
        return predictor(self.structure.hooks) == "predict" and self.structure.hooks.is_derived("predict")

    def _has_loss_of_costs(self) -> bool:
        return self.structure.hooks.is_derived("psi") and self._passes.searches.has_loss_of_costs(self.pack())

    def only_kind(self) -> TableParts | None:
        """The kind of part if there is one alone, whose labels are all open and whose mistakes all cost the same."""
        hooks = self.structure.hooks
        has_derived_oracle = oracle(hooks, None) == "most_violated" and hooks.is_derived("most_violated")
        if not has_derived_oracle or not self._has_loss_of_costs() or len(self.pack().kinds) > 1:
            return None
        return next((kind for kind in self.pack().tables if kind.is_plain), None)

    def has_independent_parts(self) -> bool:
        # Asking through a shard of one example spares writing out the labels of all.
        is_declared = self.structure.hooks.has("from_chosen") and not self.structure.hooks.has("arcs")
        return is_declared and Shard(self.structure, self.examples[:1])._passes.leaves_search_to_core()

    def predictions(self, w: Any, indices: Array) -> Sequence[Any]:
        if self._predicts_by_blocks():
            return self._by_blocks(Passes.predictions, w, indices)
        return self._search_each(indices, lambda _, x, y: self.structure.predict(w, x))

    def k_best(self, w: Any, indices: Array, k: int) -> list[list[Any]]:
        hooks = self.structure.hooks
        if hooks.is_derived("k_best") and hooks.topmost("k_best", "outputs") == "k_best":
            return self._by_blocks(Passes.k_best, w, indices, k)
        return self._search_each(indices, lambda _, x, y: self.structure.k_best(w, x, k))

    def gold_scores(self, w: Any, indices: Array) -> Array:
        if self.structure.hooks.is_derived("psi"):
            return self._by_blocks(Passes.gold_scores, w, indices)
        return np.array(self.each(indices, lambda _, x, y: self.structure.score(w, x, y)))

    def losses(self, w: Any, indices: Array) -> Array:
        """Δ of each example's prediction."""
        if self._predicts_by_blocks() and self._has_loss_of_costs():
            return self._by_blocks(Passes.losses, w, indices)
        predicted = iter(self.predictions(w, indices))
        return np.array(self.each(indices, lambda _, x, y: self.structure.loss(y, next(predicted), x)))

    def violations(
        self, w: Any, indices: Array, power: float | None, outputs: bool = True, by_reference: bool = False
    ) -> Violations | list[FoundOutput]:
        """A list if Ψ has names, which only the coordinator can number. Without `outputs`, each is None.

        The rows are written out, unless the caller can take them `by_reference`.
        """
        source = oracle(self.structure.hooks, power)
        if source == "k_best" or not self.structure.hooks.is_derived(source):
            return self._one_by_one(indices, lambda x, y: self.structure.most_violated(w, x, y, power), outputs)
        found = self._by_blocks(Passes.violations, w, indices, power, outputs)
        return found if by_reference else found._replace(differences=self.parts.written_out(found.differences, indices))

    def imputations(self, w: Any, indices: Array) -> Violations | list[FoundOutput]:
        """As `violations` by reference and without outputs, but for the imputed outputs."""
        is_derived = self.structure.hooks.is_derived("impute")
        if self._has_loss_of_costs() or (is_derived and self._passes.searches.sees_gold):
            return self._by_blocks(Passes.imputations, w, indices, is_derived)
        return self._one_by_one(indices, lambda x, y: self.structure.impute(w, x, y), outputs=False)

    def _one_by_one(
        self, indices: Array, search: Callable[[Any, Any], Any], outputs: bool
    ) -> Violations | list[FoundOutput]:
        def find(index: int, x: Any, y: Any) -> FoundOutput:
            output, gold = search(x, y), self.gold(index)
            if same(y, output):
                return FoundOutput(subtract(gold, gold), 0.0, None)
            difference = subtract(gold, self.structure.psi(x, output))
            return FoundOutput(difference, self.structure.loss(y, output, x), output if outputs else None)

        found = self._search_each(indices, find)
        return found if self.structure.size is None else numbered(found, Space(self.structure.size))

    def gradient_rows(self, w: Array, indices: Array) -> GradientRows:
        """Only where the shard `sums_by_blocks`."""
        return self._by_blocks(Passes.gradient_rows, w, indices)

    def likelihood(
        self, w: Any, indices: Array, weights: Array, gradient: Array | None = None, is_marginal: bool = False
    ) -> tuple[float, Any]:
        """The weighted negative log-likelihood, and its gradient: a vector, or an array (`gradient`, if given).

        The marginal likelihood is that of all the outputs whose Δ from y is 0.
        """
        structure = self.structure
        if self.sums_by_blocks and (not is_marginal or self._passes.searches.knows_what_agrees(self.pack())):
            gradient = np.zeros(len(w)) if gradient is None else gradient
            return self._by_blocks(Passes.likelihood, w, indices, weights, gradient, is_marginal), gradient
        if is_marginal and not structure.hooks.has("outputs"):
            raise structure.hooks.missing("summing over hidden variables", "outputs")

        def one(index: int, x: Any, y: Any) -> tuple[float, Vector]:
            log_z, expected = structure.expectation(w, x)
            score, gold = structure.agreeing(w, x, y) if is_marginal else (dot(w, self.gold(index)), self.gold(index))
            if log_z - score < -1e-6 * (1 + abs(log_z)):
                hook = structure.hooks.topmost("expectation", "outputs") or ""
                raise HookFailure(f"{structure.hooks.owner(hook)}: {hook} leaves out the gold output", hook)
            return log_z - score, weighted_sum([expected, gold], [1, -1])

        values, vectors = zip(*self._search_each(indices, one), strict=True)
        factors = weights[indices]
        return float((factors * values).sum()), weighted_sum(vectors, factors.tolist())
