"""Handing a block's scores to the plugin's search, in whichever form it has one, and checking the answer."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from svmstruct.base.answers import Found
from svmstruct.base.arrays import Array
from svmstruct.base.cached import cached_attribute
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.parts import independent
from svmstruct.structure.parts.answers import by_kind, checked_table, fault, log_z_and_marginals, output_and_excess
from svmstruct.structure.parts.blocks import Block, Packed
from svmstruct.structure.parts.fitted import Caller, collect_chosen

if TYPE_CHECKING:
    from svmstruct.structure.lattices.searches import LatticeSearches

# The hooks that can do each job. Within one plugin, the first that answers does it.
DECODERS = ("decode_batch", "decode", "arcs", "from_chosen")
MARGINALS = ("marginals_batch", "part_marginals", "arcs", "from_chosen")
_ROUNDING = 1e-6
# Guesses for a compiled decoder that is called from Python. They decide how long the QP is worked on between passes.
_EFFORT_PER_CALL, _EFFORT_PER_SCORE = 30_000, 10


def unwatched(count: int) -> None:
    """The `before_search` of searches that nobody counts or stops."""


class Searches:
    """`before_search(count)` is told of the examples that are about to be searched, and may raise `CutShort`."""

    def __init__(self, hooks: Caller, state: Any) -> None:
        self._hooks, self._state = hooks, state
        self.before_search: Callable[[int], None] = unwatched
        self.decoder, self.summer = hooks.topmost(*DECODERS) or "decode", hooks.topmost(*MARGINALS) or "part_marginals"
        self.has_lattice, self.sees_gold = hooks.has("arcs"), hooks.names("arcs", "y")

    @cached_attribute
    def lattice(self) -> LatticeSearches:
        from svmstruct.structure.lattices.searches import LatticeSearches

        return LatticeSearches(self._hooks, self._state)

    def _lattice_for(self, block: Block) -> LatticeSearches:
        self.before_search(len(block))
        return self.lattice

    def _or_derived(self, hook: str) -> str:
        """This hook, or one above it that its search derives from. Beside a lattice, `from_chosen` is no search."""
        return self._hooks.topmost(hook, "arcs" if self.has_lattice else "from_chosen") or hook

    def has_loss_of_costs(self, packed: Packed) -> bool:
        """Whether Δ follows from what an output uses. A plugin that gives an oracle and costs vouches for that."""
        if self.has_lattice and self.lattice.has_own_loss:
            return False
        return self._hooks.is_derived("loss") or (self._hooks.has("oracle_batch") and packed.has_costs)

    def knows_what_agrees(self, packed: Packed) -> bool:
        """Whether the costs or the lattice say which outputs agree with what is observed of y."""
        return self.sees_gold or self._hooks.is_derived("loss") or self.has_loss_of_costs(packed)

    def require_gold(self, block: Block) -> None:
        """A lattice can tell whether it has the examples' own outputs."""
        if self.has_lattice:
            self.lattice.require_gold(block)

    def _ask(self, hook: str, block: Block, **more: Any) -> Any:
        self.before_search(0)
        answer = self._hooks.first(hook, state=self._state, block=block, **more)
        if answer is not None:
            self.before_search(len(block))
        return answer

    def _each(self, block: Block, search: Callable[[Any, Any, dict[str, Any]], Any]) -> list[Any]:
        """`search(x, y, scores)` for each example. Plain Python can stop at any of them."""
        answers = []
        for index, scores in zip(block.indices.tolist(), block._by_example(), strict=True):
            self.before_search(1)
            x, y = block._packed.examples[index]
            try:
                answers.append(search(x, y, scores))
            except HookFailure as failure:
                failure.example = index
                raise
        return answers

    def _found(self, block: Block, outputs: list[Any], excesses: Array | None = None) -> Found:
        """For outputs that were found one at a time."""
        packed, indices = block._packed, block.indices
        kinds = [
            (kind.labelling, None if kind.is_shared else block.starts[name]) for name, kind in packed.kinds.items()
        ]

        def chosen() -> dict[str, Any]:
            pairs = [(packed.examples[index][0], y) for index, y in zip(indices.tolist(), outputs, strict=True)]
            return collect_chosen(self._hooks, self._state, pairs, indices, kinds)

        return Found(outputs.__getitem__, chosen, effort=_EFFORT_PER_CALL * len(block), excesses=excesses)

    def decode(self, block: Block) -> tuple[Found, str]:
        """The best outputs, and the hook that answers for what they use."""
        if self.decoder == "decode_batch" and (found := self._ask("decode_batch", block)) is not None:
            return _checked("decode_batch", found, block), "decode_batch"
        hook = self._or_derived("decode")
        if hook == "arcs":
            return self._lattice_for(block).best(block), hook
        if hook == "from_chosen":
            return self._independent(block), hook
        ask = self._hooks.bound("decode", "state", "x", "scores")
        answers = self._each(block, lambda x, y, scores: output_and_excess(ask(self._state, x, scores)))
        excesses = np.array([excess for _, excess in answers])
        bounds = None if np.isnan(excesses).all() else np.nan_to_num(excesses)
        return self._found(block, [output for output, _ in answers], bounds), "chosen"

    def _independent(self, block: Block) -> Found:
        self.before_search(len(block))
        examples, indices, starts = block._packed.examples, block.indices, block.starts
        chosen = independent.best_labels(block._packed.kinds, block.scores)
        ask, state = self._hooks.bound("from_chosen", "state", "x", "chosen"), self._state

        def output(k: int) -> Any:
            own = {name: labels[starts[name][k] : starts[name][k + 1]] for name, labels in chosen.items()}
            return ask(state, examples[indices[k]][0], own)

        return Found(output, chosen, effort=_EFFORT_PER_SCORE * sum(table.size for table in block.scores.values()))

    def most_violated(self, block: Block, power: float | None) -> tuple[Found, str]:
        if (found := self._ask("oracle_batch", block, power=power)) is not None:
            if _checked("oracle_batch", found, block).losses is None:
                raise HookFailure("the hook oracle_batch must give the losses of its outputs", "oracle_batch")
            return found, "oracle_batch"
        self.require_gold(block)
        if self.has_lattice and (power is not None or self.lattice.has_own_loss):
            return self._lattice_for(block).most_violated(block, power), "arcs"
        if power is not None or not (block._packed.has_costs or self._hooks.is_derived("loss")):
            raise HookFailure("the hook oracle_batch returned None, and no costs can stand in for it", "oracle_batch")
        block._add_costs()
        found, hook = self.decode(block)
        return found._replace(losses=None), hook

    def agreeing(self, block: Block) -> tuple[Found, str]:
        """The best outputs that cost nothing."""
        if self.sees_gold:
            return self._lattice_for(block).agreeing(block), "arcs"
        found, hook = self._decode_without_costs(block, None)
        if block._losses(found, hook).any():  # a bonus costs precision, so it comes second
            return self._decode_without_costs(block, block._decisive_bonus())
        return found, hook

    def _decode_without_costs(self, block: Block, bonus: Array | None) -> tuple[Found, str]:
        narrowed = block._copy()
        narrowed._forbid_costs(bonus)
        found, hook = self.decode(narrowed)
        return found._replace(losses=None, excesses=None), hook

    def agreeing_marginals(self, block: Block) -> tuple[Array, dict[str, Array]]:
        """`marginals` over the outputs that cost nothing."""
        if self.sees_gold:
            return self._lattice_for(block).marginals(block, only_agreeing=True)
        narrowed = block._copy()
        needed = narrowed._forbid_costs()
        log_z, tables = self.marginals(narrowed)
        if block._costly_cells_in(tables) < needed.sum() - _ROUNDING:
            narrowed, bonus = block._copy(), block._decisive_bonus()
            narrowed._forbid_costs(bonus)
            log_z, tables = self.marginals(narrowed)
            log_z = log_z - needed * bonus
        return log_z, tables

    def impute(self, block: Block) -> tuple[Found, str]:
        if self._hooks.is_derived("impute"):
            return self.agreeing(block)
        ask = self._hooks.bound("impute", "state", "w", "x", "y", "scores")
        return self._found(block, self._each(block, lambda *given: ask(self._state, block._w, *given))), "chosen"

    def k_best(self, block: Block, k: int) -> list[Iterable[Any]]:
        if self._hooks.topmost("k_best_batch", "arcs") == "arcs":
            return list(self._lattice_for(block).k_best(block, k))
        lists = self._ask("k_best_batch", block, k=k)
        if not isinstance(lists, list) or len(lists) != len(block):
            raise HookFailure("the hook k_best_batch must give a list of outputs for each example", "k_best_batch")
        return lists

    def marginals(self, block: Block) -> tuple[Array, dict[str, Array]]:
        """log Z of each example, and each kind's table of probabilities. The block's scores stay as they are."""
        kinds = block._packed.kinds
        if self.summer == "marginals_batch" and (answer := self._ask("marginals_batch", block)) is not None:
            return _checked_marginals(answer, block)
        hook = self._or_derived("part_marginals")
        if hook == "arcs":
            return self._lattice_for(block).marginals(block)
        if hook == "from_chosen":
            self.before_search(len(block))
            log_z = np.zeros(len(block))
            return log_z, {
                name: independent.probabilities(kind, block.scores[name], block.starts[name], log_z)
                for name, kind in kinds.items()
            }
        answers = self._each(block, lambda x, y, scores: self._part_marginals(block, x, scores))
        tables = {name: np.concatenate([own[name] for _, own in answers]) for name in kinds}
        return np.array([log_z for log_z, _ in answers]), tables

    def _part_marginals(self, block: Block, x: Any, scores: dict[str, Any]) -> tuple[float, dict[str, Array]]:
        hook, kinds = "part_marginals", block._packed.kinds
        copies = {name: own.copy() if isinstance(own, np.ndarray) else own for name, own in scores.items()}
        log_z, given = log_z_and_marginals(self._hooks.answer(hook, state=self._state, x=x, scores=copies), kinds)
        tables = {}
        for name, kind in kinds.items():
            table = checked_table(hook, name, given.get(name), kind.table_shape(scores[name], 1))
            most = np.inf if kind.is_shared else 1 + _ROUNDING
            if table.size and not (table.min() >= -_ROUNDING and table.max() <= most):
                wrong = table[~((table >= -_ROUNDING) & (table <= most))][0]
                raise fault(hook, name, f"{wrong:.6g} is no probability")
            tables[name] = table.copy()  # a hook may give the same array each time
        return log_z, tables


def _checked_marginals(answer: Any, block: Block) -> tuple[Array, dict[str, Array]]:
    hook, kinds = "marginals_batch", block._packed.kinds
    if not isinstance(answer, tuple) or len(answer) != 2 or np.shape(answer[0]) != (len(block),):
        raise HookFailure(f"the hook {hook} must give log Z for each example, and a dict of tables", hook)
    given, tables = by_kind(hook, answer[1], kinds), {}
    for name, kind in kinds.items():
        tables[name] = checked_table(hook, name, given.get(name), kind.table_shape(block.scores[name], len(block)))
    return np.asarray(answer[0], np.float64), tables


def _checked(hook: str, found: Any, block: Block) -> Found:
    if not isinstance(found, Found) or not callable(found.output):
        raise HookFailure(f"the hook {hook} must give a svmstruct.Found, not {found!r:.60}", hook)
    for name, numbers in (("losses", found.losses), ("excesses", found.excesses)):
        if numbers is not None and (np.shape(numbers) != (len(block),) or np.min(numbers) < 0):
            raise HookFailure(f"the hook {hook} must give {len(block)} {name}, each ≥ 0", hook)
    return found
