"""The most violated tree, exactly, where the loss or its rescaling does not split over spans."""

from typing import NamedTuple

from svmstruct.blocks import Array, borrowing_kernel, kernel
from svmstruct_pcfg.searches.cells import FRONTIER, derivation, kept_cells
from svmstruct_pcfg.searches.forest import Forest, has_parse, trace
from svmstruct_pcfg.searches.inputs import GrammarTables

F1, BRACKETS, ZERO_ONE = range(3)


class Objective(NamedTuple):
    """The violation is Δ^power · (1 − margin) if the slack is rescaled, and otherwise Δ − margin."""

    loss: int
    rescales_slack: bool
    power: float


@borrowing_kernel
def loss_of_counts(grammar: GrammarTables, loss: int, gold: Array, correct: int, wrong: int) -> float:
    """Δ of a tree that has these counts against the parts `gold`, and is not the gold tree."""
    if loss == ZERO_ONE:
        return 1.0
    gold_brackets = 0
    for part in gold:
        if grammar.tags <= part["symbol"] < grammar.phrases:
            gold_brackets += 1
    errors = wrong + gold_brackets - correct
    if loss == BRACKETS:
        return float(errors)
    return errors / max(wrong + gold_brackets + correct, 1)


@kernel
def write_most_violated(
    grammar: GrammarTables, forest: Forest, gold: Array, gold_score: float, goal: Objective, scratch: Array, out: Array
) -> tuple[int, float]:
    """Write the most violated tree of a full forest to `out`, or `gold` if there is none. Returns its size and Δ.

    `gold`, `scratch` and `out` are arrays of parts. In each case that comes here, only a tree that scores above the
    gold score − 1 is violated, so the rest is pruned.
    """
    size, found_loss, largest = _copy(gold, out), 0.0, 0.0
    if not has_parse(forest):
        return size, found_loss
    # Where only the score matters, one of the two best trees is not the gold one.
    is_by_score = goal.loss == ZERO_ONE or (goal.rescales_slack and goal.power == 0)
    cells, first, stop = kept_cells(forest, gold_score - 1, 2 if is_by_score else FRONTIER)
    for candidate in range(first, stop):
        cell = cells[candidate]
        loss = loss_of_counts(grammar, goal.loss, gold, cell["correct"], cell["wrong"])
        margin = gold_score - cell["score"]
        violation = loss**goal.power * (1 - margin) if goal.rescales_slack else loss - margin
        if violation > largest:
            edges = derivation(forest, cells, candidate, len(scratch))
            tree = scratch[: trace(grammar, edges, 0, scratch).size]
            if not _is_same_tree(tree, gold):
                size, found_loss, largest = _copy(tree, out), loss, violation
    return size, found_loss


@borrowing_kernel
def _copy(parts: Array, out: Array) -> int:
    for number in range(len(parts)):
        out[number] = parts[number]
    return len(parts)


@borrowing_kernel
def _is_same_tree(parts: Array, others: Array) -> bool:
    if len(parts) != len(others):
        return False
    for number in range(len(parts)):
        part, other = parts[number], others[number]
        if part["symbol"] != other["symbol"] or part["rule"] != other["rule"]:
            return False
        if part["start"] != other["start"] or part["end"] != other["end"]:
            return False
    return True
