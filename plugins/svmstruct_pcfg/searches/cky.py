"""CKY, which builds a sentence's forest from its scores. Every other search works on that forest.

    bottom[i, j, A]     = the best rule A → … with two or more children over i:j (see `branching`)
    bottom[i, i + 1, T] = scores.tags[i, T]
    top[i, j, A]        = max over chains from A down to B of bottom[i, j, B] + the chain's rules and labelled spans

Each of these is a node and each term an edge.
"""

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel, signed
from svmstruct_pcfg.searches.branching import add_all_branchings, add_best_branchings
from svmstruct_pcfg.searches.chart import FOR_PHRASE, FOR_TAG, Chart, add_waiting, new_chart
from svmstruct_pcfg.searches.forest import (
    CHAIN,
    EDGES,
    MAX_EDGES,
    NODES,
    ROOT,
    WORD,
    Forest,
    add_node,
    add_unary_edge,
    new_forest,
)
from svmstruct_pcfg.searches.inputs import NONE, Gold, GrammarTables, Scores, span_count, span_row


class _GoldIndex(NamedTuple):
    """The gold phrases over a span are the parts first[span_row]:stop[span_row]. `tags` is [token]."""

    first: Array
    stop: Array
    tags: Array


@kernel
def parse(grammar: GrammarTables, scores: Scores, gold: Gold, forest: Forest) -> Forest:
    """The sentence's forest, in `forest` if that is large enough. Past MAX_EDGES it raises OverflowError."""
    while not _fill(grammar, scores, gold, forest):
        if len(forest.edges) >= MAX_EDGES:
            raise OverflowError
        forest = new_forest(forest.is_full, min(4 * len(forest.edges), MAX_EDGES))
    return forest


@kernel
def _fill(grammar: GrammarTables, scores: Scores, gold: Gold, forest: Forest) -> bool:
    """Visit the spans i:j from the last start to the first, shortest first. False means that `forest` is too small."""
    length = len(scores.tags)
    chart = new_chart(grammar, scores.tags)
    gold_index = _index_gold(grammar, gold.parts, length)
    forest.header[NODES], forest.header[EDGES], forest.header[ROOT] = 0, 0, NONE
    for i in range(length - 1, -1, -1):
        chart.waiting_count[FOR_TAG] = chart.waiting_count[FOR_PHRASE] = chart.waiting_from[i + 1] = 0
        for j in range(i + 1, length + 1):
            if not _has_room_for_a_span(grammar, chart, forest):
                return False
            if j == i + 1:
                _add_tags(scores.tags[i], gold, gold_index.tags[i], chart.bottom_node, i, forest)
            elif forest.is_full:
                add_all_branchings(grammar, scores.rules, chart, i, j, forest)
            else:
                add_best_branchings(grammar, scores.rules, chart, i, j, forest)
            row = span_row(i, j)
            gold_phrases = gold.parts[gold_index.first[row] : gold_index.stop[row]]
            _add_chains(grammar, scores, gold_phrases, gold.reward, chart, i, j, forest)
            _start_items(grammar, chart, i, j)
    start_symbol = grammar.symbols - 1
    if length > 0 and chart.top[span_row(0, length), start_symbol] > -np.inf:
        forest.header[ROOT] = chart.top_node[span_row(0, length), start_symbol]
    return True


@kernel
def _index_gold(grammar: GrammarTables, parts: Array, length: int) -> _GoldIndex:
    spans = span_count(length)
    index = _GoldIndex(np.zeros(spans, np.int64), np.zeros(spans, np.int64), np.full(length, NONE))
    for number in range(len(parts)):
        part = parts[number]
        if 0 <= part["symbol"] < grammar.tags:
            index.tags[part["start"]] = part["symbol"]
        elif grammar.tags <= part["symbol"] < grammar.phrases:
            row = span_row(part["start"], part["end"])
            if index.stop[row] == 0:
                index.first[row] = number
            index.stop[row] = number + 1
    return index


@borrowing_kernel
def _has_room_for_a_span(grammar: GrammarTables, chart: Chart, forest: Forest) -> bool:
    needed = len(chart.items) + len(grammar.completions.rows) + len(grammar.chains.rows) + 2 * grammar.symbols
    if forest.is_full:
        needed += chart.waiting_count[FOR_TAG] + chart.waiting_count[FOR_PHRASE]
    return max(forest.header[NODES], forest.header[EDGES]) + needed <= len(forest.edges)


@borrowing_kernel
def _add_tags(tag_scores: Array, gold: Gold, gold_tag: int, bottom_node: Array, i: int, forest: Forest) -> None:
    """bottom[i, i + 1, tag] = tag_scores[tag], plus the reward if the tag is wrong."""
    for tag in range(len(tag_scores)):
        if tag_scores[tag] > -np.inf:
            wrong = 1 if gold.counts_tags and tag != gold_tag else 0
            bottom_node[tag] = add_node(forest)
            number = add_unary_edge(forest, bottom_node[tag], NONE, tag_scores[tag] + gold.reward * wrong, WORD, tag)
            if number != NONE:
                edge = forest.edges[number]
                edge["start"], edge["end"], edge["wrong"] = i, i + 1, wrong


@borrowing_kernel
def _add_chains(
    grammar: GrammarTables, scores: Scores, gold: Array, reward: float, chart: Chart, i: int, j: int, forest: Forest
) -> None:
    """Compute top[i, j] from bottom[i, j], and clear the latter. `gold` has the parts of the span's gold phrases."""
    chains, row = grammar.chains, span_row(i, j)
    top, top_node, span_scores = chart.top[row], chart.top_node[row], scores.spans[row]
    is_whole_sentence = j - i == len(scores.tags)
    for bottom in range(grammar.symbols):
        tail = chart.bottom_node[bottom]
        if tail == NONE:
            continue
        for entry in range(chains.starts[bottom], chains.starts[bottom + 1]):
            chain, symbol = chains.rows[entry]["number"], chains.rows[entry]["top"]
            if symbol >= grammar.phrases and not is_whole_sentence:
                continue
            weight, correct, wrong = _score_chain(grammar, chain, scores.rules, span_scores, gold)
            if top_node[symbol] == NONE:
                top_node[symbol] = add_node(forest)
            head = signed(top_node[symbol])
            number = add_unary_edge(forest, head, tail, weight + reward * (wrong - correct), CHAIN, chain)
            if number != NONE:
                edge = forest.edges[number]
                edge["start"], edge["end"] = i, j
                edge["correct"], edge["wrong"] = correct, wrong
                top[symbol] = forest.inside[head]
        chart.bottom_node[bottom] = NONE


@borrowing_kernel
def _score_chain(
    grammar: GrammarTables, chain: int, rule_scores: Array, span_scores: Array, gold: Array
) -> tuple[float, int, int]:
    """A chain's weight over a span with `span_scores` [phrase label], and its correct and wrong brackets."""
    steps = grammar.steps
    weight = 0.0
    brackets = correct = 0
    matched = 0  # a bit for each gold phrase, since each may match only one bracket
    for entry in range(steps.starts[chain], steps.starts[chain + 1]):
        symbol, rule = steps.rows[entry]["symbol"], steps.rows[entry]["rule"]
        if rule != NONE:
            weight += rule_scores[rule]
        if grammar.tags <= symbol < grammar.phrases:
            weight += span_scores[symbol - grammar.tags]
            brackets += 1
            for phrase in range(len(gold)):
                bit = 1 << phrase
                if gold[phrase]["symbol"] == symbol and (matched & bit) == 0:
                    matched |= bit
                    correct += 1
                    break
    return weight, correct, brackets - correct


@borrowing_kernel
def _start_items(grammar: GrammarTables, chart: Chart, i: int, j: int) -> None:
    """item[i, j, X] = top[i, j, X]: each tag and phrase over the span waits as the first child of longer ones."""
    successors, row, can_begin = grammar.successors, span_row(i, j), chart.can_begin[j]
    for symbol in range(grammar.phrases):
        score = chart.top[row, symbol]
        if score > -np.inf:
            node = signed(chart.top_node[row, symbol])
            add_waiting(successors, grammar.tags, symbol, node, score, can_begin, chart.waiting, chart.waiting_count)
    chart.waiting_from[j + 1] = chart.waiting_count[FOR_PHRASE]
