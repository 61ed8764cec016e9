"""The kernels that answer a query about one example, once its loop has listed the arcs.

Each takes the arcs, the goal and an `Answers`. Derivations are written as the cells that they use, from left to right.
"""

from typing import NamedTuple

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.compiled.arcs import (
    ARCS,
    CELLS_END,
    EXAMPLE,
    FIRST_OWN_CELL,
    HEAD,
    LEFT,
    NO_ARC,
    NO_NODE,
    NODES,
    PREVIOUS,
    RIGHT,
    Arcs,
    Full,
)
from svmstruct.compiled.decorators import borrowing_kernel, inlined_kernel, signed, unsigned
from svmstruct.compiled.lanes import exponentiate

# A derivation of a node: its last arc, and the entries of its tails. Entry 0 is that of NO_NODE.
ENTRY = np.dtype(
    [("score", float), ("right", float), ("wrong", float), ("arc", np.int32), ("tails", np.int32, 2)], align=True
)
DERIVATION = np.dtype([("example", np.int64), ("end", np.int64), ("score", float), ("right", float), ("wrong", float)])
# The entries of `Answers.written`.
DERIVATIONS, USES, DRAWS = range(3)
_ROUNDING = 1e-9
# What underflow loses, below 1e-307, is multiplied by two masses.
_MOST_MASS = 1e140


class Answers(NamedTuple):
    """What a query needs beside the arcs, and what it finds for a block.

    So many derivations are `wanted`, or with 0 all that no other dominates. For those, each cell adds its `tallies`
    (right, wrong), and none may score as little as its example's entry of `floors`. `totals` gets each example's best
    score or log Z, and `expected` is laid out as the scores are. The counts of shared cells, from `first_shared` on,
    move from there to `shared` [example, cell]. From `of_nodes` on, all is scratch space.
    """

    wanted: int
    tallies: Array
    floors: Array
    draws: Array
    totals: Array
    expected: Array
    first_shared: int
    shared: Array
    derivations: Array
    uses: Array
    written: Array
    of_nodes: Array
    shares: Array
    entry_ranges: Array
    entries: Array
    stack: Array


@inlined_kernel
def _cell_range(g: Arcs, arc: int) -> tuple[int, int]:
    return (g.arcs[unsigned(arc - 1), CELLS_END] if arc else 0), g.arcs[unsigned(arc), CELLS_END]


@inlined_kernel
def _drawn_arc(g: Arcs, node: int, out: Answers) -> int:
    if out.written[DRAWS] == len(out.draws):
        raise Full("draws")
    left, arc, chosen = out.draws[out.written[DRAWS]], g.last[node], g.last[node]
    out.written[DRAWS] += 1
    while arc != NO_ARC and left >= 0:
        if out.shares[arc] > 0:
            left, chosen = left - out.shares[arc], arc
        arc = g.arcs[arc, PREVIOUS]
    return chosen


@inlined_kernel
def _note_cells(cells: Array, begin: int, stop: int, end: int, out: Answers) -> int:
    """A derivation is walked from its goal down, and so from right to left."""
    if end + stop - begin > len(out.uses):
        raise Full("uses")
    for place in range(stop - 1, begin - 1, -1):
        out.uses[unsigned(end)], end = cells[unsigned(place)], end + 1
    return end


@borrowing_kernel
def _finish_derivation(g: Arcs, end: int, out: Answers) -> None:
    if out.written[DERIVATIONS] == len(out.derivations):
        raise Full("derivations")
    first, row = out.written[USES], out.derivations[out.written[DERIVATIONS]]
    for step in range((end - first) // 2):
        out.uses[first + step], out.uses[end - 1 - step] = out.uses[end - 1 - step], out.uses[first + step]
    row["example"], row["end"] = g.used[EXAMPLE], end
    out.written[DERIVATIONS], out.written[USES] = out.written[DERIVATIONS] + 1, end


@borrowing_kernel
def best(g: Arcs, goal: int, out: Answers) -> None:
    out.stack[0], depth, end = goal, 1, out.written[USES]
    while depth:
        depth -= 1
        if out.stack[depth] != NO_NODE:
            winner = g.winners[out.stack[depth]]
            out.stack[depth], out.stack[depth + 1], depth = winner[LEFT], winner[RIGHT], depth + 2
            end = _note_cells(winner, signed(FIRST_OWN_CELL), signed(winner[CELLS_END]), end, out)
    _finish_derivation(g, end, out)


@borrowing_kernel
def _write_derivation(g: Arcs, root: int, is_drawn: bool, out: Answers) -> None:
    """From an entry of a list, or else drawn from a node."""
    out.stack[0], depth, end = root, 1, out.written[USES]
    while depth:
        depth -= 1
        item = out.stack[depth]
        if item == NO_NODE:
            continue
        if is_drawn:
            arc = _drawn_arc(g, item, out)
            left, right = g.arcs[arc, LEFT], g.arcs[arc, RIGHT]
        else:
            arc, left, right = out.entries[item]["arc"], out.entries[item]["tails"][0], out.entries[item]["tails"][1]
        out.stack[depth], out.stack[depth + 1], depth = left, right, depth + 2
        begin, stop = _cell_range(g, signed(arc))
        end = _note_cells(g.cells, signed(begin), signed(stop), end, out)
    _finish_derivation(g, end, out)


@borrowing_kernel
def _masses_by_factors(g: Arcs, masses: Array, terms: Array) -> bool:
    """Relative to the best scores no factor exceeds 1, so all are found at once. False if the sums grow too large."""
    count = unsigned(g.used[ARCS])
    for arc in range(count):
        of_tails = g.best[unsigned(g.arcs[arc, LEFT])] + g.best[unsigned(g.arcs[arc, RIGHT])]
        terms[arc] = min(of_tails + g.arc_scores[arc] - g.best[unsigned(g.arcs[arc, HEAD])], 0.0)
    exponentiate(terms, g.used[ARCS])
    for node in range(g.used[NODES]):
        masses[node] = 1.0 if node == NO_NODE else 0.0
    for arc in range(count):
        terms[arc] *= masses[unsigned(g.arcs[arc, LEFT])] * masses[unsigned(g.arcs[arc, RIGHT])]
        masses[unsigned(g.arcs[arc, HEAD])] += terms[arc]
    is_moderate = True
    for node in range(g.used[NODES]):
        is_moderate &= masses[node] < _MOST_MASS
    return is_moderate


@borrowing_kernel
def _masses_by_logarithms(g: Arcs, masses: Array, terms: Array) -> None:
    """Each node's best score becomes its log Z, and its mass 1."""
    log_z = g.best
    for newest in range(g.used[ARCS]):
        head = g.arcs[newest, HEAD]
        terms[newest] = g.arc_scores[newest] + log_z[g.arcs[newest, LEFT]] + log_z[g.arcs[newest, RIGHT]]
        log_z[head] = max(log_z[head], terms[newest])
        if newest == g.last[head]:
            arc, mass = newest, 0.0
            while arc != NO_ARC:
                mass, arc = mass + np.exp(terms[arc] - log_z[head]), g.arcs[arc, PREVIOUS]
            log_z[head], masses[head] = log_z[head] + np.log(mass), 1.0
    for arc in range(g.used[ARCS]):
        terms[arc] = min(terms[arc] - log_z[g.arcs[arc, HEAD]], 0.0)
    exponentiate(terms, g.used[ARCS])


@borrowing_kernel
def _to_shares(g: Arcs, goal: int, out: Answers) -> None:
    """Find log Z, and give each arc its share of its head's sum."""
    masses, terms = out.of_nodes, out.shares
    if not _masses_by_factors(g, masses, terms):
        _masses_by_logarithms(g, masses, terms)
    for arc in range(unsigned(g.used[ARCS])):
        terms[arc] /= masses[unsigned(g.arcs[arc, HEAD])]
    out.totals[g.used[EXAMPLE]] = g.best[goal] + np.log(masses[goal])


@borrowing_kernel
def sums(g: Arcs, goal: int, out: Answers) -> None:
    _to_shares(g, goal, out)
    flow = out.of_nodes
    for node in range(g.used[NODES]):
        flow[node] = 0.0
    flow[goal] = 1.0
    for arc in range(g.used[ARCS] - 1, -1, -1):
        row = unsigned(arc)
        probability = flow[unsigned(g.arcs[row, HEAD])] * out.shares[row]
        flow[unsigned(g.arcs[row, LEFT])] += probability
        if g.arcs[row, RIGHT] != NO_NODE:
            flow[unsigned(g.arcs[row, RIGHT])] += probability
        begin, end = _cell_range(g, arc)
        for place in range(unsigned(begin), unsigned(end)):
            out.expected[unsigned(g.cells[place])] += probability
    for cell in range(out.shared.shape[1]):
        out.shared[g.used[EXAMPLE], cell] = out.expected[out.first_shared + cell]
        out.expected[out.first_shared + cell] = 0.0


@borrowing_kernel
def samples(g: Arcs, goal: int, out: Answers) -> None:
    _to_shares(g, goal, out)
    for _ in range(out.wanted):
        _write_derivation(g, goal, True, out)


@borrowing_kernel
def _best_completions(g: Arcs, goal: int, outside: Array) -> None:
    """The most that the rest of a derivation can add to a node's score."""
    for node in range(g.used[NODES]):
        outside[node] = -np.inf
    outside[goal] = 0.0
    for arc in range(g.used[ARCS] - 1, -1, -1):
        row = unsigned(arc)
        left, right = unsigned(g.arcs[row, LEFT]), unsigned(g.arcs[row, RIGHT])
        above = outside[unsigned(g.arcs[row, HEAD])] + g.arc_scores[row]
        outside[left] = max(outside[left], above + g.best[right])
        if right != NO_NODE:
            outside[right] = max(outside[right], above + g.best[left])


@inlined_kernel
def _make_way(entries: Array, first: int, end: int, score: float, right: float, wrong: float) -> int:
    """Drop the entries that this one dominates, and return their new end; or -1, if one of them dominates it.

    The loss is the larger, the fewer parts are right and the more are wrong.
    """
    for place in range(unsigned(first), unsigned(end)):
        other = entries[place]
        if other["score"] < score:
            break
        if other["right"] <= right and other["wrong"] >= wrong - _ROUNDING:
            return -1
    kept = first
    for place in range(first, end):
        other = entries[unsigned(place)]
        if other["score"] > score or other["right"] < right or other["wrong"] > wrong + _ROUNDING:
            entries[unsigned(kept)] = other
            kept += 1
    return kept


@inlined_kernel
def _offer_arc(g: Arcs, arc: int, first: int, end: int, floor: float, out: Answers) -> int:
    """Put the derivations through an arc among `entries[first:end]`, which are best first. Returns their new end."""
    entries, ranges = out.entries, out.entry_ranges
    left, right = unsigned(g.arcs[unsigned(arc), LEFT]), unsigned(g.arcs[unsigned(arc), RIGHT])
    own_right = own_wrong = 0.0
    if not out.wanted:
        begin, stop = _cell_range(g, arc)
        for place in range(unsigned(begin), unsigned(stop)):
            own_right += out.tallies[unsigned(g.cells[place]), 0]
            own_wrong += out.tallies[unsigned(g.cells[place]), 1]
    for b in range(unsigned(ranges[right, 0]), unsigned(ranges[right, 1])):
        for a in range(unsigned(ranges[left, 0]), unsigned(ranges[left, 1])):
            score = entries[a]["score"] + entries[b]["score"] + g.arc_scores[unsigned(arc)]
            is_full = 0 < out.wanted == end - first
            if score <= floor or (is_full and score <= entries[unsigned(end - 1)]["score"]):
                break
            rights = entries[a]["right"] + entries[b]["right"] + own_right
            wrongs = entries[a]["wrong"] + entries[b]["wrong"] + own_wrong
            place = end - is_full if out.wanted else _make_way(entries, first, end, score, rights, wrongs)
            if place < 0:
                continue
            if place == len(entries):
                raise Full("entries")
            end = place + 1
            while place > first and entries[unsigned(place - 1)]["score"] < score:
                entries[unsigned(place)] = entries[unsigned(place - 1)]
                place -= 1
            new = entries[unsigned(place)]
            new["score"], new["right"], new["wrong"], new["arc"] = score, rights, wrongs, arc
            new["tails"][0], new["tails"][1] = a, b
    return end


@borrowing_kernel
def lists(g: Arcs, goal: int, out: Answers) -> None:
    """The k best derivations, or all that are not dominated. Each node keeps such a list."""
    outside, ranges, empty = out.of_nodes, out.entry_ranges, out.entries[0]
    _best_completions(g, goal, outside)
    empty["score"] = empty["right"] = empty["wrong"] = 0.0
    ranges[NO_NODE, 0], ranges[NO_NODE, 1], end = 0, 1, signed(1)
    for newest in range(g.used[ARCS]):
        head = unsigned(g.arcs[newest, HEAD])
        if newest != g.last[head]:
            continue
        arc, first = newest, end
        floor = out.floors[g.used[EXAMPLE]] - outside[head] if outside[head] > -np.inf else np.inf
        while arc != NO_ARC and g.best[head] > floor:
            row = unsigned(arc)
            top = g.arc_scores[row] + g.best[unsigned(g.arcs[row, LEFT])] + g.best[unsigned(g.arcs[row, RIGHT])]
            is_beaten = 0 < out.wanted == end - first and top <= out.entries[unsigned(end - 1)]["score"]
            if top > floor and not is_beaten:
                end = _offer_arc(g, signed(arc), first, end, floor, out)
            arc = g.arcs[row, PREVIOUS]
        ranges[head, 0], ranges[head, 1] = first, end
    for entry in range(ranges[goal, 0], ranges[goal, 1]):
        _write_derivation(g, signed(entry), False, out)
        row, own = out.derivations[out.written[DERIVATIONS] - 1], out.entries[entry]
        row["score"], row["right"], row["wrong"] = own["score"], own["right"], own["wrong"]
