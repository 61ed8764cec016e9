"""CKY over trees that are binarised to the right, with one helper symbol for each label.

A phrase X is its first child and then the *rest*, which is either its last child, or the helper of X: a middle child
and a further rest. A child's rule depends only on its own top label or tag, on X, and on whether it is first, middle or
last. So the best child is chosen once for each span, and a split costs one addition for each label:

    as_child[span, position, X] = max over Y of top[span, Y] + rule[Y, position, X]
    core[i:j, X]   = max over k of as_child[i:k, FIRST, X]  + rest[k:j, X]
    helper[i:j, X] = max over k of as_child[i:k, MIDDLE, X] + rest[k:j, X], plus the span's score for that helper
    rest[i:j, X]   = max(as_child[i:j, LAST, X], helper[i:j, X]) + the score of i as a split point of X
    top[span, Y]   = max over the chains from Y down to some X of core[span, X] + the scores of the chain and its labels
"""

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import LANES, Array, borrowing_kernel, choose, kernel, load, signed, splat, store
from svmstruct_parser.grammar import BARE_WORD, NO_PARENT, PHRASE, SENTENCE, WORD, Chains

FIRST, MIDDLE, LAST = range(3)
# The blocks of a boundary's scores, and those of a span's.
START, END, SPLIT = range(3)
LABEL, HELPER = range(2)


class Rules(NamedTuple):
    """`scores` is [label or tag, position, X], with X padded to whole lanes. `extremes` is [label, (least, most)]."""

    scores: Array
    extremes: Array
    of_chains: Array


class Scores(NamedTuple):
    """Of one sentence. `boundaries` is [word + 1, block · X] and `spans` is [span, block · X].

    `tags` are rows of the rules. `gold_chains` has a row of the chains' costs for each span, or is empty.
    """

    boundaries: Array
    spans: Array
    tags: Array
    gold_chains: Array


class Chart(NamedTuple):
    """`sides` is `as_child` with `rest` in the place of LAST. `sums` is room for one span's core, helper and labels."""

    sides: Array
    top: Array
    top_chain: Array
    rest_is_helper: Array
    sums: Array


@borrowing_kernel
def span_number(start: int, end: int) -> int:
    return end * (end - 1) // 2 + start


@kernel
def new_chart(length: int, width: int) -> Chart:
    spans = length * (length + 1) // 2
    by_label = spans, width
    sides = np.empty((spans, 3, width))
    return Chart(
        sides, np.empty(by_label), np.empty(by_label, np.int32), np.empty(by_label, np.bool_), np.zeros((3, width))
    )


@borrowing_kernel
def _combine(chart: Chart, start: int, end: int) -> None:
    """Put the core and the helper of this span into `sums`."""
    width = chart.sides.shape[2]
    for column in range(0, width, LANES):
        core = helper = splat(-np.inf)
        for split in range(start + 1, end):
            rest = load(chart.sides, (3 * span_number(split, end) + LAST) * width + column, LANES)
            left = 3 * span_number(start, split) * width + column
            as_first = load(chart.sides, left + FIRST * width, LANES) + rest
            as_middle = load(chart.sides, left + MIDDLE * width, LANES) + rest
            core, helper = choose(as_first, core, as_first, core), choose(as_middle, helper, as_middle, helper)
        store(chart.sums, column, LANES, core if end - start > 1 else splat(0.0))
        store(chart.sums, width + column, LANES, helper)


@borrowing_kernel
def _choose_chains(chains: Chains, rules: Rules, scores: Scores, chart: Chart, start: int, end: int) -> None:
    span, labels = span_number(start, end), chains.labels
    core, own = chart.sums[0], chart.sums[2]
    for label in range(labels):
        of_ends = scores.boundaries[start, START * labels + label] + scores.boundaries[end, END * labels + label]
        own[label] = scores.spans[span, LABEL * labels + label] + of_ends
        chart.top[span, label] = -np.inf
    place = WORD if end - start == 1 else PHRASE
    if end - start == len(scores.tags):
        place = SENTENCE
    for chain in range(chains.of_place[place], chains.of_place[place + 1]):
        first, stop = chains.starts[chain], chains.starts[chain + 1]
        score = core[chains.members[stop - 1]] + rules.of_chains[chain]
        for member in range(first, stop):
            score += own[chains.members[member]]
        if len(scores.gold_chains):
            score += chains.costs[scores.gold_chains[span], chain]
        if score > chart.top[span, chains.members[first]]:
            chart.top[span, chains.members[first]], chart.top_chain[span, chains.members[first]] = score, chain


@borrowing_kernel
def _offer_child(rules: Rules, chart: Chart, span: int, symbol: int, score: float) -> None:
    cells = 3 * chart.sides.shape[2]
    for cell in range(0, cells, LANES):
        known = load(chart.sides, span * cells + cell, LANES)
        offered = splat(score) + load(rules.scores, symbol * cells + cell, LANES)
        store(chart.sides, span * cells + cell, LANES, choose(offered, known, offered, known))


@borrowing_kernel
def _fill_sides(labels: int, rules: Rules, scores: Scores, chart: Chart, start: int, end: int) -> None:
    """A label is pruned if even its best rule leaves it below another label with its worst, which loses no tree."""
    span, cells = span_number(start, end), 3 * chart.sides.shape[2]
    for cell in range(0, cells, LANES):
        store(chart.sides, span * cells + cell, LANES, splat(-np.inf))
    if end - start == 1:
        _offer_child(rules, chart, span, scores.tags[start], 0.0)
    floor = -np.inf
    for label in range(labels):
        floor = max(floor, chart.top[span, label] + rules.extremes[label, 0])
    for label in range(labels):
        if chart.top[span, label] > -np.inf and chart.top[span, label] + rules.extremes[label, 1] >= floor:
            _offer_child(rules, chart, span, label, chart.top[span, label])
    for label in range(labels):
        helper = chart.sums[1, label] + scores.spans[span, HELPER * labels + label]
        last = chart.sides[span, LAST, label]
        chart.rest_is_helper[span, label] = helper > last
        chart.sides[span, LAST, label] = max(helper, last) + scores.boundaries[start, SPLIT * labels + label]


@borrowing_kernel
def _child_chain(
    labels: int, rules: Rules, scores: Scores, chart: Chart, child: tuple[int, int], role: tuple[int, int]
) -> int:
    """The best chain for a child over (start, end), in the role (position, label of the parent)."""
    (start, end), (position, parent) = child, role
    span, chain = span_number(start, end), BARE_WORD
    best = rules.scores[scores.tags[start], position, parent] if end - start == 1 else -np.inf
    for label in range(labels):
        score = chart.top[span, label] + rules.scores[label, position, parent]
        if score > best:
            best, chain = score, chart.top_chain[span, label]
    return chain


@borrowing_kernel
def _best_split(chart: Chart, start: int, end: int, position: int, label: int) -> int:
    best, best_split = -np.inf, start + 1
    for split in range(start + 1, end):
        score = (
            chart.sides[span_number(start, split), position, label] + chart.sides[span_number(split, end), LAST, label]
        )
        if score > best:
            best, best_split = score, split
    return best_split


@borrowing_kernel
def _set_node(nodes: Array, number: int, start: int, end: int, chain: int, parent: int) -> None:
    node = nodes[number]
    node["start"], node["end"], node["chain"], node["parent"] = start, end, chain, parent


@borrowing_kernel
def best_tree(chains: Chains, rules: Rules, scores: Scores, chart: Chart, nodes: Array) -> int:
    """Write the best tree's nodes, of which there are fewer than twice the words, and return their number."""
    length, labels = len(scores.tags), chains.labels
    for end in range(1, length + 1):
        for start in range(end - 1, -1, -1):
            _combine(chart, start, end)
            _choose_chains(chains, rules, scores, chart, start, end)
            _fill_sides(labels, rules, scores, chart, start, end)

    whole, best, root = span_number(0, length), -np.inf, chains.of_place[SENTENCE]
    for label in range(labels):
        if chart.top[whole, label] > best:
            best, root = chart.top[whole, label], chart.top_chain[whole, label]
    _set_node(nodes, 0, 0, length, root, NO_PARENT)
    parent, count = 0, 1
    while parent < count:  # each node in turn gets its children
        start, end = signed(nodes[parent]["start"]), signed(nodes[parent]["end"])
        if end - start > 1 and nodes[parent]["chain"] != BARE_WORD:
            label, position = chains.members[chains.starts[nodes[parent]["chain"] + 1] - 1], signed(FIRST)
            while start < end:
                split = end if position == LAST else _best_split(chart, start, end, position, label)
                chain = _child_chain(labels, rules, scores, chart, (start, split), (position, label))
                _set_node(nodes, count, start, split, chain, parent)
                count += 1
                goes_on = end - split > 1 and chart.rest_is_helper[span_number(split, end), label]
                start, position = split, signed(MIDDLE if goes_on else LAST)
        parent += 1
    return count
