"""Examples with the work that can be done on them at a given w. A shard runs wherever its examples are."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.answers import Gradients, Violations
from svmstruct.base.arrays import Array, Example
from svmstruct.base.errors import CutShort
from svmstruct.features.cells import NO_PARTS, PartStore
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.references import check_violations, checked_gradients, checked_store
from svmstruct.structure.searches import Structure, same
from svmstruct.structure.vectors import Space, Vector, dot, subtract, weighted_sum

# A long call of a batch hook is split, so that training can be stopped between the blocks.
_MOST_BLOCKS, _SMALLEST_BLOCK = 8, 256


class FoundOutput(NamedTuple):
    """An oracle's answer, before the coordinator has numbered its names. `output` is None for y itself."""

    difference: Vector
    loss: float
    output: Any


def no_output(k: int) -> None:
    """Stands in for outputs that nobody asked for, which then need not be made or sent."""


def numbered(found: list[FoundOutput], space: Space) -> Violations:
    differences = space.rows([one.difference for one in found])
    return Violations(differences, np.array([one.loss for one in found]), [one.output for one in found].__getitem__)


def _unwatched(count: int) -> None:
    """The `before_search` of searches that nobody counts or stops."""


def _blocks(indices: Array) -> list[Array]:
    size = max(len(indices) // _MOST_BLOCKS + 1, _SMALLEST_BLOCK)
    return [indices[first : first + size] for first in range(0, len(indices), size)]


class Shard:
    """Uses the batch hooks where the plugin has them, and loops over the simple ones where it has not.

    `before_search(count)` is told of the examples that are about to be searched. It may raise `CutShort`, and does not
    travel to other processes.
    """

    def __init__(self, structure: Structure, examples: Sequence[Example], first: int = 0) -> None:
        self.structure, self.examples, self.first = structure, examples, first
        self.before_search: Callable[[int], None] = _unwatched
        self._data: Any = None
        self._parts: PartStore | None = None
        self._gold: dict[int, Vector] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Shard, (self.structure, self.examples, self.first)

    @property
    def data(self) -> Any:
        """The examples as the batch hooks take them."""
        if self._data is None:
            self.pack()
        return self._data

    def pack(self, prepared: Any = None) -> None:
        structure = self.structure
        packed = structure.hooks.first("pack", state=structure.state, examples=self.examples, prepared=prepared)
        self._data = self.examples if packed is None else packed

    @property
    def parts(self) -> PartStore:
        """The features that rows by reference name."""
        if self._parts is None:
            structure, kinds = self.structure, None
            if structure.hooks.has("part_features"):
                kinds = structure.hooks.first("part_features", state=structure.state, data=self.data)
            self._parts = NO_PARTS if kinds is None else checked_store(kinds, len(self.examples), structure.size)
        return self._parts

    def _batch(self, hook: str, w: Any, indices: Array, **more: Any) -> Any:
        hooks = self.structure.hooks
        if not hooks.has(hook):
            return None
        is_derived = hooks.is_derived(hook)
        if is_derived:  # plain Python, which can stop at any example
            self.data.before_search = self.before_search
        else:
            self.before_search(len(indices))
        try:
            return hooks.first(hook, state=self.structure.state, w=w, data=self.data, indices=indices, **more)
        except HookFailure as failure:
            if isinstance(failure.__cause__, CutShort):  # a stop that came through the hook is not its fault
                raise failure.__cause__ from None
            if failure.example is not None:
                failure.example += self.first
            raise
        finally:
            if is_derived:  # the hooks for one example share this data, and are announced by `_search_each`
                self.data.before_search = _unwatched

    def each(self, indices: Array, work: Callable[[int, Any, Any], Any]) -> list[Any]:
        """`work(index, x, y)` for each example, naming the example if a hook fails."""
        results = []
        for index in indices.tolist():
            try:
                results.append(work(index, *self.examples[index]))
            except HookFailure as failure:
                failure.example = self.first + index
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

    def predictions(self, w: Any, indices: Array) -> Sequence[Any]:
        batch = self._batch("predict_batch", w, indices)
        return self._search_each(indices, lambda _, x, y: self.structure.predict(w, x)) if batch is None else batch

    def losses(self, w: Any, indices: Array) -> Array:
        """Δ of each example's prediction."""
        predicted = iter([y_hat for block in _blocks(indices) for y_hat in self.predictions(w, block)])
        return np.array(self.each(indices, lambda _, x, y: self.structure.loss(y, next(predicted), x)))

    def violations(
        self, w: Any, indices: Array, power: float | None, outputs: bool = True, by_reference: bool = False
    ) -> Violations | list[FoundOutput]:
        """A list if Ψ has names, which only the coordinator can number. Without `outputs`, each is None.

        The rows are written out, unless the caller can take them `by_reference`.
        """
        batch = self._batch("most_violated_batch", w, indices, power=power)
        if batch is not None:
            return self._checked("most_violated_batch", batch, len(w), indices, outputs, by_reference)
        return self._one_by_one(indices, lambda x, y: self.structure.most_violated(w, x, y, power), outputs)

    def imputations(self, w: Any, indices: Array) -> Violations | list[FoundOutput]:
        """As `violations` by reference and without outputs, but for the imputed outputs."""
        batch = self._batch("impute_batch", w, indices)
        if batch is not None:
            return self._checked("impute_batch", batch, len(w), indices, outputs=False, by_reference=True)
        return self._one_by_one(indices, lambda x, y: self.structure.impute(w, x, y), outputs=False)

    def _checked(
        self, hook: str, batch: Violations, size: int, indices: Array, outputs: bool, by_reference: bool
    ) -> Violations:
        check_violations(hook, batch, self.structure.size or size, self.parts.cell_counts(indices))
        if not by_reference:
            batch = batch._replace(differences=self.parts.written_out(batch.differences, indices))
        return batch if outputs else batch._replace(output=no_output)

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

    def gradients(self, w: Any, indices: Array) -> Gradients | None:
        """None if the plugin has no such batch form, or none for this model."""
        found = self._batch("gradients_batch", w, indices)
        return None if found is None else checked_gradients(found, self.parts, indices, len(w))

    def likelihood(self, w: Any, indices: Array, weights: Array, gradient: Array | None = None) -> tuple[float, Any]:
        """The weighted negative log-likelihood, and its gradient: a vector, or an array (`gradient`, if given)."""
        if self.structure.hooks.has("likelihood_batch"):
            gradient = np.zeros(len(w)) if gradient is None else gradient
            weights = weights[self.first : self.first + len(self.examples)]
            value = 0.0
            for block in _blocks(indices):
                value += float(self._batch("likelihood_batch", w, block, weights=weights, gradient=gradient))
            return value, gradient

        def one(index: int, x: Any, y: Any) -> tuple[float, Vector]:
            log_z, expected = self.structure.expectation(w, x)
            surprise = log_z - dot(w, self.gold(index))
            if surprise < -1e-6 * (1 + abs(log_z)):
                hook = self.structure.hooks.topmost("expectation", "outputs") or ""
                raise HookFailure(f"{self.structure.hooks.owner(hook)}: {hook} leaves out the gold output", hook)
            return surprise, weighted_sum([expected, self.gold(index)], [1, -1])

        values, vectors = zip(*self._search_each(indices, one), strict=True)
        factors = weights[self.first + indices]
        return float((factors * values).sum()), weighted_sum(vectors, factors.tolist())
