"""The best output of one example that uses some cells, and leaves out others."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

from svmstruct.base.arrays import SparseRows
from svmstruct.base.errors import InputError, UsageError
from svmstruct.structure.parts.blocks import FORBIDDEN, Block
from svmstruct.structure.parts.searches import Searches


def _cell(block: Block, given: Any) -> tuple[str, int, int]:
    kinds = {kind.name: block.scores[kind.name].shape for kind in block._packed.tables}
    if not isinstance(given, Sequence) or len(given) != 3 or given[0] not in kinds:
        raise UsageError(f"{given!r:.60} must be (kind, part, label), with a kind out of {', '.join(map(repr, kinds))}")
    kind, part, label = given
    if not all(
        isinstance(at, numbers.Integral) and 0 <= int(at) < size
        for at, size in zip(given[1:], kinds[kind], strict=True)
    ):
        raise UsageError(f"{given!r:.60} is no cell: the kind has {kinds[kind][0]} parts and {kinds[kind][1]} labels")
    return kind, part, label


def best_within(block: Block, searches: Searches, fixed: Sequence[Any], forbidden: Sequence[Any]) -> Any:
    """An output need not use a part at all, so a fixed cell is not kept by forbidding its rivals, but by a bonus."""
    is_wanted = dict.fromkeys((_cell(block, given) for given in fixed), True)
    bonus = block._decisive_bonus()[0]
    for name, part, label in is_wanted:
        block.scores[name][part, label] += bonus
    for name, part, label in (_cell(block, given) for given in forbidden):
        if is_wanted.setdefault((name, part, label), False):
            raise UsageError(f"{(name, part, label)} is both fixed and forbidden")
        block.scores[name][part, label] += FORBIDDEN
    found, hook = searches.decode(block)
    chosen = block._checked(found.chosen, hook)
    for (name, part, label), wanted in is_wanted.items():
        kind = block._packed.kinds[name]
        used, cell = chosen[name], part * kind.table.width + label
        choice, option = divmod(cell, kind.labelling.options)
        if (cell in used.indices if isinstance(used, SparseRows) else used[choice] == option) != wanted:
            raise InputError(
                f"no output {'uses' if wanted else 'does without'} {(name, part, label)} and meets the rest"
            )
    return found.output(0)
