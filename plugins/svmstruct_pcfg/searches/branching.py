"""The step of CKY that applies the rules with two or more children to the span i:j.

    item[i, j, prefix + X] = max over k of item[i, k, prefix] + top[k, j, X]     where item[i, k, X] = top[i, k, X]
    bottom[i, j, A]        = max over rules A → prefix of item[i, j, prefix] + scores.rules[rule]

A full forest gets a node for each item and an edge for each term. A Viterbi forest gets the best term, and an item
becomes a node only if it is used, which on long sentences few are.
"""

from typing import Any

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, signed
from svmstruct_pcfg.searches.chart import FOR_PHRASE, FOR_TAG, Chart, add_waiting
from svmstruct_pcfg.searches.forest import EDGES, JOIN, NODES, RULE, Forest, add_node, add_unary_edge, set_edge
from svmstruct_pcfg.searches.inputs import NONE, GrammarTables, span_row


@borrowing_kernel
def add_all_branchings(
    grammar: GrammarTables, rule_scores: Array, chart: Chart, i: int, j: int, forest: Forest
) -> None:
    """Build the span's items and bottom nodes in a full forest. `rule_scores` is [rule]."""
    items, active = chart.items, chart.active
    count = signed(0)
    for k in range(i + 1, j):
        waiting = chart.waiting[FOR_PHRASE][chart.waiting_from[k] : chart.waiting_from[k + 1]]
        right = span_row(k, j)
        count = _join_all(waiting, chart.top[right], chart.top_node[right], items, active, count, forest)
    waiting = chart.waiting[FOR_TAG][: chart.waiting_count[FOR_TAG]]
    right = span_row(j - 1, j)
    count = _join_all(waiting, chart.top[right], chart.top_node[right], items, active, count, forest)

    chart.waiting_count[FOR_TAG] = 0
    completions, can_begin = grammar.completions, chart.can_begin[j]
    for state in active[:count]:
        node = signed(items[state]["node"])
        score = forest.inside[node]
        add_waiting(grammar.successors, grammar.tags, state, node, score, can_begin, chart.waiting, chart.waiting_count)
        for entry in range(completions.starts[state], completions.starts[state + 1]):
            parent, rule = completions.rows[entry]["parent"], completions.rows[entry]["rule"]
            if chart.bottom_node[parent] == NONE:
                chart.bottom_node[parent] = add_node(forest)
            add_unary_edge(forest, chart.bottom_node[parent], node, rule_scores[rule], RULE, rule)
        items[state]["node"] = NONE


@borrowing_kernel
def _join_all(waiting: Array, top: Array, nodes: Array, items: Array, active: Array, count: int, forest: Forest) -> int:
    """Add an edge for each waiting item whose symbol is over the rest of the span.

    `top` and `nodes` [symbol] are those of that rest. Returns the count of active states.
    """
    for left in waiting:
        score = left["score"] + top[left["symbol"]]
        if score > -np.inf:
            item = items[left["state"]]
            if item["node"] == NONE:
                item["node"] = add_node(forest)
                active[count] = left["state"]
                count += 1
            head = item["node"]
            set_edge(forest.edges[forest.header[EDGES]], head, left["node"], nodes[left["symbol"]], 0.0, JOIN, 0)
            forest.header[EDGES] += 1
            forest.inside[head] = max(forest.inside[head], score)
    return count


@borrowing_kernel
def add_best_branchings(
    grammar: GrammarTables, rule_scores: Array, chart: Chart, i: int, j: int, forest: Forest
) -> None:
    """Build the span's items and bottom nodes in a Viterbi forest. `rule_scores` is [rule]."""
    count = signed(0)
    for k in range(i + 1, j):
        waiting = chart.waiting[FOR_PHRASE][chart.waiting_from[k] : chart.waiting_from[k + 1]]
        right = span_row(k, j)
        count = _join_best(waiting, chart.top[right], chart.top_node[right], chart.items, chart.active, count)
    waiting = chart.waiting[FOR_TAG][: chart.waiting_count[FOR_TAG]]
    right = span_row(j - 1, j)
    count = _join_best(waiting, chart.top[right], chart.top_node[right], chart.items, chart.active, count)

    chart.waiting_count[FOR_TAG] = 0
    successors, tags, can_begin = grammar.successors, grammar.tags, chart.can_begin[j]
    for state in chart.active[:count]:
        item = chart.items[state]
        node = forest.header[NODES]  # the number that the item gets if it waits for anything
        if add_waiting(successors, tags, state, node, item["score"], can_begin, chart.waiting, chart.waiting_count):
            _make_node(item, forest)
    _complete_best(grammar, rule_scores, chart, count, forest)


@borrowing_kernel
def _join_best(waiting: Array, top: Array, nodes: Array, items: Array, active: Array, count: int) -> int:
    """Like `_join_all`, but note only the best way to each item."""
    for left in waiting:
        score = left["score"] + top[left["symbol"]]
        item = items[left["state"]]
        if score > item["score"]:
            if item["score"] == -np.inf:
                active[count] = left["state"]
                count += 1
            item["score"], item["left"], item["right"] = score, left["node"], nodes[left["symbol"]]
    return count


@borrowing_kernel
def _complete_best(grammar: GrammarTables, rule_scores: Array, chart: Chart, count: int, forest: Forest) -> None:
    """Give each bottom node its best rule over the `count` active items, and clear those for the next span."""
    completions, bottom_node = grammar.completions, chart.bottom_node
    for state in chart.active[:count]:
        item = chart.items[state]
        for entry in range(completions.starts[state], completions.starts[state + 1]):
            parent, rule = completions.rows[entry]["parent"], completions.rows[entry]["rule"]
            if bottom_node[parent] == NONE:
                bottom_node[parent] = add_node(forest)
            if item["score"] + rule_scores[rule] > forest.inside[bottom_node[parent]]:
                if item["node"] == NONE:
                    _make_node(item, forest)
                add_unary_edge(forest, bottom_node[parent], signed(item["node"]), rule_scores[rule], RULE, rule)
        item["score"], item["node"] = -np.inf, NONE


@borrowing_kernel
def _make_node(item: Any, forest: Forest) -> None:
    node = item["node"] = add_node(forest)
    forest.inside[node] = item["score"]
    set_edge(forest.edges[node], node, item["left"], item["right"], 0.0, JOIN, 0)
