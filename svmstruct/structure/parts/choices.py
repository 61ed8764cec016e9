"""Kernels over the choices of a batch (see `Labelling`). Example k has the choices `starts[k]:starts[k + 1]`."""

from svmstruct.base.arrays import Array
from svmstruct.compiled.decorators import borrowing_kernel
from svmstruct.structure.parts.answers import UNUSED


@borrowing_kernel
def add_costs(scores: Array, starts: Array, gold: Array, costs: Array) -> None:
    """In scores [choice, option], take the cost off the gold option, or add it to all where gold uses none."""
    for k in range(len(costs)):
        for choice in range(starts[k], starts[k + 1]):
            if gold[choice] == UNUSED:
                for option in range(scores.shape[1]):
                    scores[choice, option] += costs[k]
            else:
                scores[choice, gold[choice]] -= costs[k]


@borrowing_kernel
def count_differences(starts: Array, gold: Array, found: Array, wrong: Array, entries: Array) -> None:
    """Set `wrong` [example] to the number of choices that differ, and add to `entries` the cells that these use."""
    for k in range(len(wrong)):
        wrong[k] = 0
        for choice in range(starts[k], starts[k + 1]):
            if gold[choice] != found[choice]:
                wrong[k] += 1
                entries[k] += 1 if gold[choice] == UNUSED or found[choice] == UNUSED else 2


@borrowing_kernel
def write_differences(
    starts: Array, gold: Array, found: Array, options: int, first_cells: Array, ends: Array, cells: Array, signs: Array
) -> None:
    """Write those cells, with +1 for gold and −1 for found, at each example's place in `ends`, which moves on."""
    for k in range(len(ends)):
        for choice in range(starts[k], starts[k + 1]):
            if gold[choice] == found[choice]:
                continue
            first_option = first_cells[k] + (choice - starts[k]) * options
            if gold[choice] != UNUSED:
                cells[ends[k]], signs[ends[k]] = first_option + gold[choice], 1.0
                ends[k] += 1
            if found[choice] != UNUSED:
                cells[ends[k]], signs[ends[k]] = first_option + found[choice], -1.0
                ends[k] += 1
