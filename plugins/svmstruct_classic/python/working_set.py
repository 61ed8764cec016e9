"""`cset` and `alpha`: the working set as a module's reporting functions receive it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import svmapi
from svmstruct_classic.python.adapter import Sample, State
from svmstruct_classic.python.module import Module


class ConstraintSet(Sequence[Any]):
    """(Document, rhs) pairs. Each is built when it is read, since most modules read none."""

    def __init__(self, module: Module, state: State, sample: Sample, working_sets: Iterable[Any]) -> None:
        self._module, self._state, self._sample = module, state, sample
        self._rows = [
            (number, output, alpha)
            for number, one in enumerate(working_sets)
            for output, alpha in zip(one.outputs, one.alphas, strict=True)
            if output is not None
        ]
        self.alpha = tuple(alpha for _, _, alpha in self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, place: int | slice) -> Any:
        if isinstance(place, slice):
            return [self[one] for one in range(len(self))[place]]
        number, output, _ = self._rows[place]
        (x, y), sm, sparm = self._sample[number], self._state.sm, self._state.sparm
        rhs = float(self._module.call("loss", y, output, sparm)) ** (1 / sparm.slack_norm)
        scale = rhs if sparm.loss_type == 1 else 1.0
        parts = [
            svmapi.Sparse(part, part.userdefined, sign * scale * part.factor, part.kernel_id)
            for sign, label in ((1, y), (-1, output))
            for part in svmapi.Document(self._module.call("psi", x, label, sm, sparm))
        ]
        return svmapi.Document(parts, docnum=place % len(self), slackid=number + 1), rhs
