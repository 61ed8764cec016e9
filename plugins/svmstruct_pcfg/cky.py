"""CKY, which scores a sentence's spans and builds its forest. Every search works on that forest.

    item[i, j, prefix + X] = max over k of item[i, k, prefix] + top[k, j, X]     where item[i, k, X] = top[i, k, X]
    bottom[i, j, A]        = max over rules A → prefix of item[i, j, prefix] + w[rule]
    top[i, j, A]           = max over chains from A down to B of bottom[i, j, B] + the chain's rules and labelled spans

Each of these is a node and each term an edge.
"""

from typing import Any, NamedTuple

import numpy as np

from svmstruct.blocks import Array, Rows, add_scores, borrowing_kernel, kernel, signed, unsigned
from svmstruct_pcfg.forest import (
    CHAIN,
    END,
    JOIN,
    MAX_EDGES,
    RULE,
    START,
    SYMBOL,
    WORD,
    Forest,
    link,
    new_forest,
    new_node,
)

# An item that can go on with `symbol`, to become `state`.
_WANT = np.dtype([("score", np.float64)] + [(name, np.uint32) for name in ("symbol", "state", "node")], align=True)


class Layout(NamedTuple):
    """w begins with the rules. `words` is [terminal, tag] and `spans` [feature, phrase label]."""

    grammar: Any
    lexical: bool
    words: Any
    spans: Any


class Sentences(NamedTuple):
    """Sentence i has `inputs[starts[i]:starts[i + 1]]`, which are tags or terminals, and likewise spans and parts."""

    starts: Array
    inputs: Array
    span_starts: Array
    spans: Rows
    gold_starts: Array
    gold: Array


class Mistakes(NamedTuple):
    """How the gold tree enters: not at all, as counts on the edges, or also as a reward for each error."""

    counted: bool
    reward: float
    counts_tags: bool


class _Chart(NamedTuple):
    """`top` and `top_node` are [span, symbol]; `possible` [position, symbol] says what can begin there.

    The other arrays serve the current span. Its items are the states in `touched`, each with its `best` score, the two
    `tails` that give it, and any `item_node`. `bottom_node` is by symbol. The items that start where it starts wait for
    tags in wants[0] and for phrases in wants[1], up to `ends`; those that end at k begin at `want_starts[k]`.
    """

    top: Array
    top_node: Array
    possible: Array
    touched: Array
    best: Array
    tails: Array
    item_node: Array
    bottom_node: Array
    wants: Array
    ends: Array
    want_starts: Array


@borrowing_kernel
def span_row(start: int, end: int) -> int:
    return end * (end - 1) // 2 + start


@kernel
def _tag_scores(layout: Layout, w: Array, inputs: Array) -> Array:
    """[token, tag], with −∞ for the tags that a token cannot have."""
    offset, _, starts, columns = layout.words
    scores = np.full((len(inputs), layout.grammar.tags), -np.inf)
    for t in range(len(inputs)):
        if layout.lexical and inputs[t] >= 0:
            for entry in range(starts[inputs[t]], starts[inputs[t] + 1]):
                scores[t, columns[entry]] = w[offset + entry]
        else:
            for tag in range(scores.shape[1]):
                if layout.lexical or tag == inputs[t]:
                    scores[t, tag] = 0.0
    return scores


@kernel
def _gold_spans(grammar: Any, gold: Array, length: int) -> tuple[Array, Array]:
    """For each span, the first and the stop among the parts of its gold phrases; for each token, its gold tag."""
    phrases, tags = np.zeros((span_row(0, length + 1), 2), np.int64), np.full(length, -1)
    for part in range(len(gold)):
        symbol, row = gold[part, SYMBOL], span_row(gold[part, START], gold[part, END])
        if 0 <= symbol < grammar.tags:
            tags[gold[part, START]] = symbol
        elif grammar.tags <= symbol < grammar.phrases:
            phrases[row, 0] = phrases[row, 0] if phrases[row, 1] else part
            phrases[row, 1] = part + 1
    return phrases, tags


@borrowing_kernel
def _score_chain(grammar: Any, w: Array, chain: int, span_scores: Array, gold: Array) -> tuple[float, int, int]:
    """The weight of a chain over a span, and how many of its labels are and are not in the multiset `gold` [part]."""
    starts, steps = grammar.steps
    weight, correct, wrong, matched = 0.0, 0, 0, 0
    for step in range(starts[chain], starts[chain + 1]):
        symbol, rule = steps[step, 0], steps[step, 1]
        weight += w[rule] if rule >= 0 else 0.0
        if grammar.tags <= symbol < grammar.phrases:
            weight += span_scores[symbol - grammar.tags]
            wrong += 1
            for part in range(len(gold)):
                if gold[part, SYMBOL] == symbol and not matched >> part & 1:
                    correct, wrong, matched = correct + 1, wrong - 1, matched | 1 << part
                    break
    return weight, correct, wrong


@kernel
def _new_chart(grammar: Any, tag_scores: Array) -> _Chart:
    n, symbols, states = len(tag_scores), grammar.symbols, len(grammar.successors[0]) - 1
    possible = np.zeros((n + 1, symbols), np.bool_)
    for t in range(n):
        for tag in range(grammar.tags):
            for symbol in range(symbols if tag_scores[t, tag] > -np.inf else 0):
                possible[t, symbol] |= grammar.begins_with[tag, symbol]
    return _Chart(
        top=np.full((span_row(0, n + 1), symbols), -np.inf),
        top_node=np.full((span_row(0, n + 1), symbols), -1, np.int32),
        possible=possible,
        touched=np.empty(states, np.int64),
        best=np.full(states, -np.inf),
        tails=np.empty((states, 2), np.int64),
        item_node=np.empty(states, np.int64),
        bottom_node=np.full(symbols, -1),
        wants=np.empty((2, states * n), _WANT),
        ends=np.zeros(2, np.int64),
        want_starts=np.zeros(n + 2, np.int64),
    )


@borrowing_kernel
def _expect(grammar: Any, state: int, node: int, score: float, possible: Array, wants: Array, ends: Array) -> bool:
    """List how an item can go on, given the symbols `possible` next: tags in wants[0], phrases in wants[1]."""
    starts, successors = grammar.successors
    listed = False
    for entry in range(starts[state], starts[state + 1]):
        symbol = successors[entry, 0]
        if possible[symbol]:
            side = 0 if symbol < grammar.tags else 1
            want = wants[side, ends[side]]
            want["score"], want["symbol"], want["state"], want["node"] = score, symbol, successors[entry, 1], node
            ends[side] += 1
            listed = True
    return listed


@borrowing_kernel
def _join(chart: _Chart, i: int, j: int, forest: Forest) -> int:
    """Find the span's items, and return their number. Until `_go_on`, an edge's head is its item's state."""
    top, top_node, best, counts, count = chart.top, chart.top_node, chart.best, forest.counts, 0
    for k in range(i + 1, j + 1 if j > i + 1 else 0):  # the last round, k = j, is for the tag before j
        side, first, stop = (1, chart.want_starts[k], chart.want_starts[k + 1]) if k < j else (0, 0, chart.ends[0])
        right = span_row(min(k, j - 1), j)
        for entry in range(unsigned(first), unsigned(stop)):
            want = chart.wants[side, entry]
            state, score = want["state"], want["score"] + top[right, want["symbol"]]
            if score > best[state]:
                chart.touched[count] = state
                count += best[state] == -np.inf
                best[state] = score
                chart.tails[state, 0], chart.tails[state, 1] = want["node"], top_node[right, want["symbol"]]
            if forest.keep_all and score > -np.inf:
                edge = forest.edges[counts[1]]
                edge["head"], edge["left"], edge["right"] = state, want["node"], top_node[right, want["symbol"]]
                edge["weight"], edge["kind"], edge["correct"], edge["wrong"] = 0.0, JOIN, 0, 0
                counts[1] += 1
    return count


@borrowing_kernel
def _best_item(forest: Forest, tails: Array, state: int) -> int:
    node = new_node(forest)
    link(forest, node, (tails[state, 0], tails[state, 1]), 0.0, (JOIN, 0, 0, 0, 0, 0))
    return node


@borrowing_kernel
def _go_on(grammar: Any, chart: _Chart, count: int, j: int, first_edge: int, forest: Forest) -> None:
    """List what the items want next. One becomes a node only if it is used, which on long sentences few are."""
    item_node, possible = chart.item_node, chart.possible[j]
    chart.ends[0] = 0
    for state in chart.touched[:count]:
        goes_on = _expect(grammar, state, forest.counts[0], chart.best[state], possible, chart.wants, chart.ends)
        if forest.keep_all:
            item_node[state] = new_node(forest)
            forest.inside[item_node[state]] = chart.best[state]
        else:
            item_node[state] = _best_item(forest, chart.tails, state) if goes_on else -1
    for number in range(first_edge, forest.counts[1]):
        forest.edges[number]["head"] = item_node[forest.edges[number]["head"]]


@borrowing_kernel
def _complete(grammar: Any, w: Array, chart: _Chart, count: int, forest: Forest) -> None:
    """Apply the rules whose right-hand sides the items are."""
    (starts, completions), item_node, bottom_node = grammar.completions, chart.item_node, chart.bottom_node
    for state in chart.touched[:count]:
        for entry in range(starts[state], starts[state + 1]):
            parent, rule = completions[entry, 0], signed(completions[entry, 1])
            if bottom_node[parent] < 0:
                bottom_node[parent] = new_node(forest)
            if forest.keep_all or chart.best[state] + w[rule] > forest.inside[bottom_node[parent]]:
                if item_node[state] < 0:
                    item_node[state] = _best_item(forest, chart.tails, state)
                link(forest, bottom_node[parent], (item_node[state], -1), w[rule], (RULE, rule, 0, 0, 0, 0))
        chart.best[state] = -np.inf


@borrowing_kernel
def _add_tags(chart: _Chart, i: int, scores: Array, gold_tag: int, mistakes: Mistakes, forest: Forest) -> None:
    for tag in range(len(scores)):
        if scores[tag] > -np.inf:
            node, wrong = new_node(forest), signed(mistakes.counts_tags and tag != gold_tag)
            link(forest, node, (-1, -1), scores[tag] + mistakes.reward * wrong, (WORD, tag, i, i + 1, 0, wrong))
            chart.bottom_node[tag] = node


@borrowing_kernel
def _add_chains(
    grammar: Any, w: Array, chart: _Chart, i: int, j: int, scores: Array, gold: Array, reward: float, forest: Forest
) -> None:
    """Put the unary chains on top of the span's bottom nodes. `scores` and `gold` are the span's own."""
    (starts, chains), row, bottom_node = grammar.chains, span_row(i, j), chart.bottom_node
    is_whole = j - i == len(chart.possible) - 1
    for bottom in range(grammar.symbols):
        for entry in range(starts[bottom], starts[bottom + 1] if bottom_node[bottom] >= 0 else 0):
            chain, symbol = signed(chains[entry, 0]), chains[entry, 1]
            if symbol < grammar.phrases or is_whole:
                weight, correct, wrong = _score_chain(grammar, w, chain, scores, gold)
                if chart.top_node[row, symbol] < 0:
                    chart.top_node[row, symbol] = new_node(forest)
                node, weight = signed(chart.top_node[row, symbol]), weight + reward * (wrong - correct)
                link(forest, node, (bottom_node[bottom], -1), weight, (CHAIN, chain, i, j, correct, wrong))
                chart.top[row, symbol] = forest.inside[node]
        bottom_node[bottom] = -1
    for symbol in range(grammar.phrases):
        if chart.top[row, symbol] > -np.inf:
            node = signed(chart.top_node[row, symbol])
            _expect(grammar, symbol, node, chart.top[row, symbol], chart.possible[j], chart.wants, chart.ends)
    chart.want_starts[j + 1] = chart.ends[1]


@kernel
def _fill(layout: Layout, w: Array, data: Sentences, index: int, mistakes: Mistakes, forest: Forest) -> bool:
    """Build the forest of one sentence. False means that `forest` is too small."""
    grammar, inputs = layout.grammar, data.inputs[data.starts[index] : data.starts[index + 1]]
    gold = data.gold[data.gold_starts[index] : data.gold_starts[index + 1 if mistakes.counted else index]]
    n, counts, (gold_phrases, gold_tags) = len(inputs), forest.counts, _gold_spans(grammar, gold, len(inputs))
    tag_scores, span_scores = _tag_scores(layout, w, inputs), np.zeros((span_row(0, n + 1), layout.spans[1]))
    if len(data.spans[0]) > 1:
        add_scores(layout.spans, w, data.spans, data.span_starts[index], span_scores)
    chart = _new_chart(grammar, tag_scores)
    counts[0], counts[1], counts[2] = 0, 0, -1
    most_per_span = len(chart.best) + len(grammar.completions[1]) + len(grammar.chains[1]) + 2 * grammar.symbols
    for i in range(n - 1, -1, -1):
        chart.ends[0] = chart.ends[1] = chart.want_starts[i + 1] = 0
        for j in range(i + 1, n + 1):
            most_joins = (chart.ends[0] + chart.ends[1]) * forest.keep_all
            if max(counts[0], counts[1]) + most_per_span + most_joins > len(forest.edges):
                return False
            row, first_edge = span_row(i, j), counts[1]
            count = _join(chart, i, j, forest)
            _go_on(grammar, chart, count, j, first_edge, forest)
            _complete(grammar, w, chart, count, forest)
            if j == i + 1:
                _add_tags(chart, i, tag_scores[i], gold_tags[i], mistakes, forest)
            own_gold = gold[gold_phrases[row, 0] : gold_phrases[row, 1]]
            _add_chains(grammar, w, chart, i, j, span_scores[row], own_gold, mistakes.reward, forest)
    if n and chart.top[span_row(0, n), -1] > -np.inf:
        counts[2] = chart.top_node[span_row(0, n), -1]
    return True


@kernel
def parse(layout: Layout, w: Array, data: Sentences, index: int, mistakes: Mistakes, forest: Forest) -> Forest:
    """The sentence's forest, in `forest` if that is large enough. Past MAX_EDGES it raises OverflowError."""
    while not _fill(layout, w, data, index, mistakes, forest):
        if len(forest.edges) >= MAX_EDGES:
            raise OverflowError
        forest = new_forest(forest.keep_all, min(4 * len(forest.edges), MAX_EDGES))
    return forest
