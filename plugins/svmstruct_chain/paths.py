"""The best and the most violated paths of many sequences.

Sequence k has the tokens `starts[k]:starts[k + 1]` of the scores [token, tag], which are used up, and of `paths`.
"""

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel, signed
from svmstruct_chain.arcs import new_arc_scorer
from svmstruct_chain.lattice import new_lattice
from svmstruct_chain.searches import first_order_viterbi
from svmstruct_chain.searches.k_best_viterbi import k_best_chart, trace
from svmstruct_chain.searches.viterbi import best_path
from svmstruct_chain.searches.viterbi_by_cost import chart_by_cost
from svmstruct_chain.steps import Steps, transition_scores


class Violation(NamedTuple):
    """A path's violation is cost^power · (1 − margin) if it `rescales_slack`, and else cost^power − margin.

    Its cost sums `costs` [gold tag, tag] over the tokens. Empty costs are 1 for each wrong tag.
    """

    power: float
    rescales_slack: bool
    costs: Array
    largest_cost: int


@kernel
def best_paths(steps: Steps, scores: Array, starts: Array, paths: Array) -> Array:
    """Fill `paths` with the best ones, and return their scores [sequence]."""
    scorer, maxima = new_arc_scorer(steps), np.empty(len(starts) - 1)
    for k in range(len(maxima)):
        first, stop = starts[k], starts[k + 1]
        maxima[k] = best_path(scorer, new_lattice(steps, scores[first:stop], first), paths[first:stop])
    return maxima


@kernel
def first_order_best_paths(steps: Steps, scores: Array, starts: Array, paths: Array) -> Array:
    """As `best_paths`, at order 1 and without a beam."""
    maxima = np.empty(len(starts) - 1)
    transitions = first_order_viterbi.new_transitions(transition_scores(steps))
    first_order_viterbi.best_paths(scores, starts, transitions, steps.edges, paths, maxima)
    return maxima


@kernel
def most_violated_paths(
    steps: Steps, scores: Array, starts: Array, golds: Array, gold_scores: Array, form: Violation, paths: Array
) -> None:
    """Fill `paths` with the most violated ones, or the gold ones where none is violated.

    The answer is among the best paths of each total cost. At power 0 all wrong paths have the same loss, so it is among
    the two best paths.
    """
    scorer = new_arc_scorer(steps)
    for k in range(len(starts) - 1):
        first, stop = starts[k], starts[k + 1]
        gold, path = golds[first:stop], paths[first:stop]
        lattice = new_lattice(steps, scores[first:stop], first)
        if form.power == 0:
            totals, back = k_best_chart(scorer, lattice, signed(2))
        else:
            totals, back = chart_by_cost(scorer, lattice, gold, form.costs, form.largest_cost * len(gold))

        worst, largest_violation = -1, 0.0
        for column in range(len(totals)):
            path_loss = float(column) ** form.power
            margin = gold_scores[k] - totals[column]
            violation = path_loss * (1 - margin) if form.rescales_slack else path_loss - margin
            if violation > largest_violation:
                trace(lattice, back, column, path)
                if _differs(path, gold):
                    worst, largest_violation = column, violation
        if worst >= 0:
            trace(lattice, back, worst, path)
        else:
            for t in range(len(gold)):
                path[t] = gold[t]


@borrowing_kernel
def _differs(path: Array, gold: Array) -> bool:
    for t in range(len(path)):  # noqa: SIM110, since numba compiles no generator
        if path[t] != gold[t]:
            return True
    return False
