"""A block's searches on its lattices: from the kinds' scores to one flat array, and from derivations to outputs."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from svmstruct.base.answers import Found
from svmstruct.base.arrays import Array, Example, SparseRows, offsets, stretches
from svmstruct.base.errors import InputError
from svmstruct.compiled.arcs import COSTS, name_code
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.lattices import queries
from svmstruct.structure.lattices.loops import Cells, Query, packed_calls
from svmstruct.structure.lattices.queries import DERIVATIONS, Answers
from svmstruct.structure.parts.answers import UNUSED, fault
from svmstruct.structure.parts.blocks import Block
from svmstruct.structure.parts.counted import counted_loss
from svmstruct.structure.parts.fitted import Caller
from svmstruct.structure.parts.kinds import SparseParts

_AMOUNTS = np.arange(float(COSTS))
_ONLY_FREE = np.where(_AMOUNTS == 0, 0.0, -np.inf)
_BEST = Query(queries.best, keeps_all=False)
_EFFORT_PER_SCORE = 30
_ROUNDING = 1e-6


class _Flat:
    """A block's cells in one row: those of `g.cost`, and then each kind's, the shared ones last."""

    def __init__(self, block: Block) -> None:
        self.block, self.kinds = block, sorted(block._packed.kinds.values(), key=lambda kind: kind.is_shared)
        for kind in self.kinds:
            if isinstance(kind, SparseParts):
                raise fault("arcs", kind.name, "a lattice takes no kind with sparse scores")
        self.ends = offsets([COSTS, *(block.scores[kind.name].size for kind in self.kinds)])[1:].tolist()
        self.firsts = dict(zip((kind.name for kind in self.kinds), self.ends, strict=False))
        self.places = np.empty((len(block), len(self.kinds), 2), np.int64)
        for number, kind in enumerate(self.kinds):
            own = 0 if kind.is_shared else block.starts[kind.name][:-1] * kind.table.width
            self.places[:, number, 0], self.places[:, number, 1] = self.ends[number] + own, kind.sizes[block.indices]

    def joined(self, of_costs: Array | None = None) -> Array:
        pieces = (self.block.scores[kind.name].reshape(-1) for kind in self.kinds)
        scores = np.concatenate([np.zeros(COSTS) if of_costs is None else of_costs, *pieces])
        if not scores[scores.argmax()] < np.inf:
            name = self.kinds[np.searchsorted(self.ends, scores.argmax(), side="right") - 1].name
            raise InputError(f"the scores of the kind {name!r} hold NaN or +∞")
        return scores

    def cells(self, scores: Array) -> Cells:
        codes = np.array([name_code(kind.name) for kind in self.kinds], np.int64)
        return Cells(scores, codes, self.places, self.ends[sum(not kind.is_shared for kind in self.kinds)])

    def of_kind(self, flat: Array, name: str) -> Array:
        """A view in the shape of the kind's scores."""
        scores = self.block.scores[name]
        return flat[self.firsts[name] : self.firsts[name] + scores.size].reshape(scores.shape)

    def gold(self, name: str) -> tuple[Array, Array]:
        """The cells of a kind that the examples' own outputs use, and the example of each."""
        kind, indices = self.block._packed.kinds[name], self.block.indices
        firsts, stops = kind.gold_counts.starts[indices], kind.gold_counts.starts[indices + 1]
        examples = np.repeat(np.arange(len(indices)), stops - firsts)
        own = kind.gold_counts.indices[stretches(firsts, stops)]
        return self.places[examples, self.kinds.index(kind), 0] + own, examples

    def chosen(self, uses: Array, lengths: Array) -> dict[str, Any]:
        """`Found.chosen`, from the cells of one derivation for each example."""
        chosen: dict[str, Any] = {}
        examples = np.repeat(np.arange(len(lengths)), lengths)
        for number, kind in enumerate(self.kinds):
            is_own = (self.ends[number] <= uses) & (uses < self.ends[number + 1])
            if kind.is_shared or isinstance(kind.gold, SparseRows):
                own = examples[is_own]
                within = uses[is_own] - self.places[own, number, 0]
                chosen[kind.name] = SparseRows.from_lengths(np.bincount(own, minlength=len(lengths)), within)
            else:
                size = self.ends[number + 1] - self.ends[number]
                chosen[kind.name] = _labels(kind, uses[is_own] - self.ends[number], size)
        return chosen

    def chosen_by_one(self, k: int, uses: Array) -> dict[str, Any]:
        """The same for one example, as `from_chosen` takes it."""
        chosen = {}
        for kind, (first, size) in zip(self.kinds, self.places[k].tolist(), strict=True):
            own = uses[(first <= uses) & (uses < first + size)] - first
            chosen[kind.name] = own if kind.is_shared else _labels(kind, own, size)
        return chosen


def _labels(kind: Any, cells: Array, size: int) -> Array:
    options = kind.labelling.options
    labels = np.full(size // options, UNUSED, np.int32)
    labels[cells // options] = cells % options
    if np.count_nonzero(labels != UNUSED) != len(cells):
        raise fault("arcs", kind.name, "a derivation uses one part twice, which only a shared kind allows")
    return (labels != UNUSED).reshape(-1, kind.table.width) if kind.labelling.many else labels


class _Derivations:
    """Those that a query found. Each example's lie together."""

    def __init__(self, flat: _Flat, answers: Answers, from_chosen: Callable[..., Any]) -> None:
        self._flat, self._uses, self._from_chosen = flat, answers.uses, from_chosen
        self.rows = answers.derivations[: answers.written[DERIVATIONS]]
        self._starts = np.concatenate([[0], self.rows["end"]])

    def output(self, number: int) -> Any:
        k, block = int(self.rows["example"][number]), self._flat.block
        chosen = self._flat.chosen_by_one(k, self._uses[self._starts[number] : self._starts[number + 1]])
        return self._from_chosen(block._packed.examples[block.indices[k]][0], chosen)

    def outputs(self) -> list[list[Any]]:
        lists: list[list[Any]] = [[] for _ in range(len(self._flat.block))]
        for number, k in enumerate(self.rows["example"].tolist()):
            lists[k].append(self.output(number))
        return lists

    def found(self, numbers: Array, has_own_costs: bool = False) -> Found:
        """For one derivation of each example."""
        firsts, stops = self._starts[numbers], self._starts[numbers + 1]
        uses = self._uses[stretches(firsts, stops)]
        losses = np.diff(offsets(uses * (uses < COSTS))[offsets(stops - firsts)]) if has_own_costs else None
        chosen = functools.partial(self._flat.chosen, uses, stops - firsts)
        return Found(lambda k: self.output(numbers[k]), chosen, losses, _EFFORT_PER_SCORE * self._flat.ends[-1])


class LatticeSearches:
    """A lattice that `sees_gold` may depend on y, and its arcs then carry Δ."""

    def __init__(self, hooks: Caller, state: Any) -> None:
        self._hooks, self._state = hooks, state
        self.sees_gold = hooks.names("arcs", "y")
        self._counted = None if self.sees_gold else counted_loss(hooks, state)
        self.has_own_loss = self.sees_gold or self._counted is not None

    def _calls(self, with_gold: bool, examples: Sequence[Example]) -> tuple[Any, Any]:
        ask, calls = self._hooks.bound("arcs", "state", "x", "y"), []
        try:
            for x, y in examples:
                calls.append(ask(self._state, x, y if with_gold else None))
        except HookFailure as failure:
            failure.example = len(calls)
            raise
        return packed_calls(calls)

    def _run(self, flat: _Flat, query: Query, scores: Array, with_gold: bool = False) -> Answers:
        with_gold, block = with_gold and self.sees_gold, flat.block
        lattice, columns = block.once(functools.partial(self._calls, with_gold), ("arcs", with_gold))
        return lattice.answer(query, flat.cells(scores), columns, np.require(block.indices, np.int64, ["C", "W"]))

    def _answers(self, flat: _Flat, query: Query, scores: Array, with_gold: bool = False) -> Answers:
        answers = self._run(flat, query, scores, with_gold)
        _refuse(flat.block, answers.totals == -np.inf, "no derivation reaches the goal with the cells that are allowed")
        return answers

    def _derivations(self, flat: _Flat, query: Query, scores: Array, with_gold: bool = False) -> _Derivations:
        from_chosen = functools.partial(self._hooks.bound("from_chosen", "state", "x", "chosen"), self._state)
        return _Derivations(flat, self._answers(flat, query, scores, with_gold), from_chosen)

    def lacks_gold(self, block: Block) -> Array:
        """For each example, whether no derivation uses just the cells of its own output."""
        flat = _Flat(block)
        scores, wanted = np.full(flat.ends[-1], -np.inf), np.zeros(len(block))
        scores[0 if self.sees_gold else slice(COSTS)] = 0.0
        for kind in flat.kinds:
            cells, examples = flat.gold(kind.name)
            scores[cells] = 0.0 if kind.is_shared else 1.0
            wanted += 0 if kind.is_shared else np.bincount(examples, minlength=len(block))
        return self._run(flat, _BEST, scores, with_gold=True).totals < wanted

    def require_gold(self, block: Block) -> None:
        is_tried = block.once(lambda examples: np.zeros(len(examples), bool), "arcs have the gold output")
        if not is_tried[block.indices].all():
            _refuse(
                block, self.lacks_gold(block), "no derivation uses the cells that `chosen` gives for the gold output"
            )
            is_tried[block.indices] = True

    def best(self, block: Block, of_costs: Array | None = None) -> Found:
        """With scores for the cells `of_costs`, the lattice sees y."""
        flat, with_gold = _Flat(block), of_costs is not None
        found = self._derivations(flat, _BEST, flat.joined(of_costs), with_gold)
        return found.found(np.arange(len(block)), has_own_costs=with_gold)

    def agreeing(self, block: Block) -> Found:
        return self.best(block, _ONLY_FREE)

    def k_best(self, block: Block, k: int) -> list[list[Any]]:
        flat = _Flat(block)
        return self._derivations(flat, Query(queries.lists, wanted=k), flat.joined()).outputs()

    def samples(self, block: Block, count: int, seed: int) -> list[list[Any]]:
        flat = _Flat(block)
        return self._derivations(flat, Query(queries.samples, wanted=count, seed=seed), flat.joined()).outputs()

    def marginals(self, block: Block, only_agreeing: bool = False) -> tuple[Array, dict[str, Array]]:
        flat, query = _Flat(block), Query(queries.sums, has_sums=True)
        answers = self._answers(flat, query, flat.joined(_ONLY_FREE if only_agreeing else None), only_agreeing)
        tables = {}
        for kind in flat.kinds:
            first, size = flat.firsts[kind.name] - answers.first_shared, block.scores[kind.name].size
            if kind.is_shared:
                tables[kind.name] = np.ascontiguousarray(answers.shared[:, first : first + size])
            else:
                tables[kind.name] = flat.of_kind(answers.expected, kind.name)
        return answers.totals, tables

    def most_violated(self, block: Block, power: float | None) -> Found:
        """The answer is among the derivations that no other beats in both score and loss."""
        if power is None and self.sees_gold:
            return self.best(block, _AMOUNTS)
        flat, gold_scores = _Flat(block), block.gold_scores()
        tallies, loss_of = self._tallies(flat)
        if power is None:
            most_wrong = flat.places[:, :, 1].sum(axis=1).astype(float)
            reach = loss_of(np.arange(len(block)), np.zeros(len(block)), most_wrong)
        else:
            reach = np.ones(len(block))
        floors = gold_scores - reach - _ROUNDING * (1 + np.abs(gold_scores))
        query = Query(queries.lists, tallies=tallies, floors=floors)
        listed = self._derivations(flat, query, flat.joined(), with_gold=True)
        examples = listed.rows["example"]
        losses = loss_of(examples, listed.rows["right"], listed.rows["wrong"])
        margins = gold_scores[examples] - listed.rows["score"]
        violations = losses - margins if power is None else np.where(losses > 0, losses**power * (1 - margins), 0)
        order = np.lexsort((losses, -violations, examples))
        worst = order[np.searchsorted(examples[order], np.arange(len(block)))]
        return listed.found(worst)._replace(losses=losses[worst])

    def _tallies(self, flat: _Flat) -> tuple[Array, Callable[[Array, Array, Array], Array]]:
        """What each cell adds to (right, wrong), and Δ as a function of the examples and those sums."""
        tallies, block = np.zeros((flat.ends[-1], 2)), flat.block
        if self.sees_gold:
            tallies[:COSTS, 1] = _AMOUNTS
            return tallies, lambda examples, right, wrong: wrong
        if (counted := self._counted) is not None:
            counted.check_kind([kind.name for kind in block._packed.tables])
            cells, owners = flat.gold(counted.kind)
            flat.of_kind(tallies[:, 1], counted.kind)[:] = 1.0
            tallies[cells], golds = (1.0, 0.0), np.bincount(owners, minlength=len(block))
            return tallies, lambda examples, right, wrong: counted.losses(right, wrong, golds[examples] - right)
        added, of_gold = np.zeros(flat.ends[-1]), np.zeros(len(block))
        for kind in (kind for kind in block._packed.tables if kind.has_costs):
            kind.add_costs(block.indices, flat.of_kind(added, kind.name))
            cells, owners = flat.gold(kind.name)
            of_gold += np.bincount(owners, added[cells], len(block))
        tallies[:, 1], noise = added, 1e-9 * (1 + np.abs(of_gold))

        def by_costs(examples: Array, right: Array, wrong: Array) -> Array:
            losses = wrong - of_gold[examples]
            return np.where(losses > noise[examples], losses, 0.0)

        return tallies, by_costs


def _refuse(block: Block, is_faulty: Array, problem: str) -> None:
    if is_faulty.any():
        failure = HookFailure(f"in the lattice of the hook arcs, {problem}", "arcs")
        failure.example = int(block.indices[is_faulty.argmax()])
        raise failure
