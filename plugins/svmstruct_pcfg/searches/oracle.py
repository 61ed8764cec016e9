"""The most violated tree, exactly, where the loss or its rescaling does not split over spans."""

from typing import NamedTuple

from svmstruct.blocks import Array, borrowing_kernel, kernel
from svmstruct_pcfg.searches.cells import FRONTIER, kept_cells, tree_of
from svmstruct_pcfg.searches.forest import Forest, has_parse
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
def most_violated(
    grammar: GrammarTables, forest: Forest, gold: Array, gold_score: float, goal: Objective, room: int
) -> tuple[Array, float]:
    """The parts and the Δ of a full forest's most violated tree, or `gold` if there is none. `room` is `most_parts`.

    In each case that comes here, only a tree that scores above the gold score − 1 is violated, so the rest is pruned.
    """
    found, found_loss, largest = gold, 0.0, 0.0
    if not has_parse(forest):
        return found, found_loss
    # Where only the score matters, one of the two best trees is not the gold one.
    is_by_score = goal.loss == ZERO_ONE or (goal.rescales_slack and goal.power == 0)
    cells, first, stop = kept_cells(forest, gold_score - 1, 2 if is_by_score else FRONTIER)
    for candidate in range(first, stop):
        cell = cells[candidate]
        loss = loss_of_counts(grammar, goal.loss, gold, cell["correct"], cell["wrong"])
        margin = gold_score - cell["score"]
        violation = loss**goal.power * (1 - margin) if goal.rescales_slack else loss - margin
        if violation > largest:
            tree = tree_of(grammar, forest, cells, candidate, room)
            if not _is_same_tree(tree, gold):
                found, found_loss, largest = tree, loss, violation
    return found, found_loss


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
