"""CKY, which scores a sentence's spans and builds its forest. Every search works on that forest.

    item[i, j, prefix + X] = max over k of item[i, k, prefix] + top[k, j, X]     where item[i, k, X] = top[i, k, X]
    bottom[i, j, A]        = max over rules A → prefix of item[i, j, prefix] + w[rule]
    top[i, j, A]           = max over chains from A down to B of bottom[i, j, B] + the chain's rules and labelled spans

Each of these is a node and each term an edge. Nodes and edges are made in topological order.
"""

from typing import Any, NamedTuple

import numpy as np

from svmstruct.blocks import Array, Rows, add_scores, borrowing_kernel, kernel, signed, unsigned

JOIN, RULE, CHAIN, WORD = range(4)
# `left` and `right` are nodes or -1. `correct` and `wrong` count the edge's own brackets against the gold tree.
EDGE = np.dtype(
    [("weight", np.float64)]
    + [(name, np.int32) for name in ("head", "left", "right", "label")]
    + [(name, np.int16) for name in ("start", "end")]
    + [(name, np.int8) for name in ("kind", "correct", "wrong")],
    align=True,
)
WANT = np.dtype([("score", np.float64)] + [(name, np.uint32) for name in ("symbol", "state", "node")], align=True)
# The columns of a tree's parts: its nodes in preorder. A tag's RULE_OF is -1.
SYMBOL, START, END, RULE_OF = range(4)
MAX_EDGES = 2**25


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


class Forest(NamedTuple):
    """With `keep_all` it has every edge; otherwise only each node's best, at the node's number.

    `counts` is (nodes, edges, root node or -1). `inside` has each node's best score.
    """

    keep_all: bool
    edges: Array
    inside: Array
    counts: Array


class Mistakes(NamedTuple):
    """How the gold tree enters: not at all, as counts on the edges, or also as a reward for each error."""

    counted: bool
    reward: float
    counts_tags: bool


@kernel
def new_forest(keep_all: bool, room: int) -> Forest:
    return Forest(keep_all, np.empty(room, EDGE), np.empty(room), np.zeros(3, np.int64))


@borrowing_kernel
def span_row(start: int, end: int) -> int:
    return end * (end - 1) // 2 + start


@borrowing_kernel
def _new_node(forest: Forest) -> int:
    node = forest.counts[0]
    forest.inside[node] = -np.inf
    forest.counts[0] += 1
    return node


@borrowing_kernel
def _link(
    forest: Forest, head: int, tails: tuple[int, int], weight: float, what: tuple[int, int, int, int, int, int]
) -> None:
    """Add an edge. `what` is (kind, label, start, end, correct, wrong)."""
    left, right = tails
    score = weight + (forest.inside[left] if left >= 0 else 0.0) + (forest.inside[right] if right >= 0 else 0.0)
    if forest.keep_all or score > forest.inside[head]:
        edge = forest.edges[forest.counts[1] if forest.keep_all else head]
        edge["weight"], edge["head"], edge["left"], edge["right"] = weight, head, left, right
        edge["kind"], edge["label"], edge["start"], edge["end"], edge["correct"], edge["wrong"] = what
        forest.counts[1] += forest.keep_all
        forest.inside[head] = max(forest.inside[head], score)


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


@kernel
def _fill(layout: Layout, w: Array, data: Sentences, index: int, mistakes: Mistakes, forest: Forest) -> bool:
    """Build the forest of one sentence. False means that `forest` is too small."""
    grammar, inputs = layout.grammar, data.inputs[data.starts[index] : data.starts[index + 1]]
    n, symbols, states = len(inputs), grammar.symbols, len(grammar.successors[0]) - 1
    completion_starts, completions = grammar.completions
    chain_starts, chains = grammar.chains
    gold = data.gold[data.gold_starts[index] : data.gold_starts[index + 1 if mistakes.counted else index]]
    gold_phrases, gold_tags = _gold_spans(grammar, gold, n)
    tag_scores, span_scores = _tag_scores(layout, w, inputs), np.zeros((span_row(0, n + 1), layout.spans[1]))
    if len(data.spans[0]) > 1:
        add_scores(layout.spans, w, data.spans, data.span_starts[index], span_scores)
    possible = np.zeros((n + 1, symbols), np.bool_)
    for t in range(n):
        for tag in range(grammar.tags):
            for symbol in range(symbols if tag_scores[t, tag] > -np.inf else 0):
                possible[t, symbol] |= grammar.begins_with[tag, symbol]

    top, top_node = np.full((len(span_scores), symbols), -np.inf), np.full((len(span_scores), symbols), -1, np.int32)
    best, tails, item_node = np.full(states, -np.inf), np.empty((states, 2), np.int64), np.empty(states, np.int64)
    touched, bottom_node = np.empty(states, np.int64), np.full(symbols, -1)
    wants, ends, want_starts = np.empty((2, states * n), WANT), np.zeros(2, np.int64), np.zeros(n + 2, np.int64)
    counts, edges = forest.counts, forest.edges
    counts[0], counts[1], counts[2] = 0, 0, -1
    most_per_span = states + len(completions) + len(chains) + 2 * symbols

    for i in range(n - 1, -1, -1):
        ends[0] = ends[1] = want_starts[i + 1] = 0
        for j in range(i + 1, n + 1):
            if max(counts[0], counts[1]) + most_per_span + (ends[0] + ends[1]) * forest.keep_all > len(edges):
                return False
            row, first_edge, count = span_row(i, j), counts[1], 0
            for k in range(i + 1, j + 1 if j > i + 1 else 0):  # the last round, k = j, is for the tag before j
                side, first, stop = (1, want_starts[k], want_starts[k + 1]) if k < j else (0, 0, ends[0])
                right = span_row(min(k, j - 1), j)
                for entry in range(unsigned(first), unsigned(stop)):
                    want = wants[side, entry]
                    state, score = want["state"], want["score"] + top[right, want["symbol"]]
                    if score > best[state]:
                        touched[count] = state
                        count += best[state] == -np.inf
                        best[state], tails[state, 0], tails[state, 1] = (
                            score,
                            want["node"],
                            top_node[right, want["symbol"]],
                        )
                    if forest.keep_all and score > -np.inf:
                        edge = edges[counts[1]]
                        edge["head"], edge["left"], edge["right"] = state, want["node"], top_node[right, want["symbol"]]
                        edge["weight"], edge["kind"], edge["correct"], edge["wrong"] = 0.0, JOIN, 0, 0
                        counts[1] += 1

            # An item becomes a node only if something uses it, which on long sentences few do.
            ends[0] = 0
            for state in touched[:count]:
                goes_on = _expect(grammar, state, counts[0], best[state], possible[j], wants, ends)
                item_node[state] = _new_node(forest) if goes_on or forest.keep_all else -1
                if forest.keep_all:
                    forest.inside[item_node[state]] = best[state]
                elif goes_on:
                    _link(forest, item_node[state], (tails[state, 0], tails[state, 1]), 0.0, (JOIN, 0, i, j, 0, 0))
            for number in range(first_edge, counts[1]):
                edges[number]["head"] = item_node[edges[number]["head"]]
            for state in touched[:count]:
                for entry in range(completion_starts[state], completion_starts[state + 1]):
                    parent, rule = completions[entry, 0], completions[entry, 1]
                    if bottom_node[parent] < 0:
                        bottom_node[parent] = _new_node(forest)
                    if forest.keep_all or best[state] + w[rule] > forest.inside[bottom_node[parent]]:
                        if item_node[state] < 0:
                            item_node[state] = _new_node(forest)
                            _link(
                                forest, item_node[state], (tails[state, 0], tails[state, 1]), 0.0, (JOIN, 0, i, j, 0, 0)
                            )
                        _link(
                            forest,
                            bottom_node[parent],
                            (item_node[state], -1),
                            w[rule],
                            (RULE, signed(rule), i, j, 0, 0),
                        )
                best[state] = -np.inf
            for tag in range(grammar.tags if j == i + 1 else 0):
                if tag_scores[i, tag] > -np.inf:
                    bottom_node[tag] = _new_node(forest)
                    wrong = signed(mistakes.counts_tags and tag != gold_tags[i])
                    weight = tag_scores[i, tag] + mistakes.reward * wrong
                    _link(forest, bottom_node[tag], (-1, -1), weight, (WORD, tag, i, j, 0, wrong))

            here, own_scores = gold[gold_phrases[row, 0] : gold_phrases[row, 1]], span_scores[row]
            for bottom in range(symbols):
                for entry in range(chain_starts[bottom], chain_starts[bottom + 1] if bottom_node[bottom] >= 0 else 0):
                    chain, symbol = signed(chains[entry, 0]), chains[entry, 1]
                    if symbol < grammar.phrases or j - i == n:
                        weight, correct, wrong = _score_chain(grammar, w, chain, own_scores, here)
                        if top_node[row, symbol] < 0:
                            top_node[row, symbol] = _new_node(forest)
                        weight += mistakes.reward * (wrong - correct)
                        node = signed(top_node[row, symbol])
                        _link(forest, node, (bottom_node[bottom], -1), weight, (CHAIN, chain, i, j, correct, wrong))
                        top[row, symbol] = forest.inside[node]
                bottom_node[bottom] = -1
            for symbol in range(grammar.phrases):
                if top[row, symbol] > -np.inf:
                    _expect(grammar, symbol, signed(top_node[row, symbol]), top[row, symbol], possible[j], wants, ends)
            want_starts[j + 1] = ends[1]
    if n and top[span_row(0, n), symbols - 1] > -np.inf:
        counts[2] = top_node[span_row(0, n), symbols - 1]
    return True


@kernel
def parse(layout: Layout, w: Array, data: Sentences, index: int, mistakes: Mistakes, forest: Forest) -> Forest:
    """The sentence's forest, in `forest` if that is large enough. Past MAX_EDGES it raises OverflowError."""
    while not _fill(layout, w, data, index, mistakes, forest):
        if len(forest.edges) >= MAX_EDGES:
            raise OverflowError
        forest = new_forest(forest.keep_all, min(4 * len(forest.edges), MAX_EDGES))
    return forest


@kernel
def trace(grammar: Any, edges: Array, root: int, parts: Array) -> tuple[int, int, int]:
    """Write the parts of the tree in which `edges[node]` is each node's edge. Returns (parts, correct, wrong)."""
    starts, steps = grammar.steps
    stack, depth, count, correct, wrong, bottom = np.empty(len(parts) + 1, np.int64), 1, 0, 0, 0, 0
    stack[0] = root
    while depth:
        depth -= 1
        edge = edges[stack[depth]]
        correct, wrong = correct + edge["correct"], wrong + edge["wrong"]
        if edge["kind"] == CHAIN:
            for step in range(starts[edge["label"]], starts[edge["label"] + 1]):
                parts[count, SYMBOL], parts[count, RULE_OF] = steps[step, 0], steps[step, 1]
                parts[count, START], parts[count, END] = edge["start"], edge["end"]
                bottom, count = count, count + 1
        elif edge["kind"] == RULE:
            parts[bottom, RULE_OF] = edge["label"]
        for tail in (edge["right"], edge["left"]):
            if tail >= 0:
                stack[depth] = tail
                depth += 1
    return count, correct, wrong
