"""A loss that depends on how many cells of one kind are right, wrong and missed, as F1 does."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.parts.answers import UNUSED, fault
from svmstruct.structure.parts.fitted import Caller

_HOOK = "counted_loss"


class CountedLoss(NamedTuple):
    kind: str
    function: Callable[[Array, Array, Array], Any]

    def check_kind(self, kinds: Collection[str]) -> None:
        if self.kind not in kinds:
            raise fault(_HOOK, self.kind, f"it must name a kind with features, out of {', '.join(map(repr, kinds))}")

    def losses(self, right: Array, wrong: Array, missed: Array) -> Array:
        """Without a mistake Δ is 0, whatever the function makes of 0 / 0."""
        losses, has_mistake = np.zeros(len(right)), wrong + missed > 0
        losses[has_mistake] = self.function(right[has_mistake], wrong[has_mistake], missed[has_mistake])
        if not (np.isfinite(losses) & (losses >= 0)).all():
            raise fault(_HOOK, self.kind, "the function must give finite numbers ≥ 0")
        return losses

    def between(self, gold: Array, found: Array) -> float:
        """From the choices of two outputs."""
        right = np.count_nonzero((gold == found) & (gold != UNUSED))
        wrong, missed = (np.count_nonzero(choices != UNUSED) - right for choices in (found, gold))
        return float(self.losses(*np.array([[right], [wrong], [missed]], float))[0])


def counted_loss(hooks: Caller, state: Any) -> CountedLoss | None:
    answer = hooks.first(_HOOK, state=state)
    if answer is None:
        return None
    if not isinstance(answer, tuple) or len(answer) != 2 or not callable(answer[1]):
        raise HookFailure(f"the hook {_HOOK} must give a kind and a function, not {answer!r:.60}", _HOOK)
    return CountedLoss(*answer)
