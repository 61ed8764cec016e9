"""Scoring and parsing many sentences, and their trees' Ψ by reference."""

from typing import Any, NamedTuple

import numpy as np

from svmstruct.blocks import Array, DenseBlock, Rows, add_block_scores, add_scores, borrowing_kernel, kernel, signed
from svmstruct_parser.cky import (
    END,
    FIRST,
    HELPER,
    LABEL,
    LAST,
    MIDDLE,
    SPLIT,
    START,
    Rules,
    Scores,
    best_tree,
    new_chart,
    span_number,
)
from svmstruct_parser.grammar import BARE_WORD, NO_PARENT, Chains


class Layout(NamedTuple):
    """w has the table of boundaries, that of spans, the rules [label or tag, position, label] and the chains."""

    chains: Chains
    boundary_table: Any
    span_table: Any
    first_rule: int
    first_chain: int
    size: int


class Sentences(NamedTuple):
    """Sentence i has the `tags` from `starts[i]`, the boundaries from `starts[i] + i`, and the spans from
    `span_starts[i]`."""

    starts: Array
    span_starts: Array
    tags: Array
    boundaries: Rows
    dense: DenseBlock
    spans: Rows


class Trees(NamedTuple):
    """Tree k has the nodes `nodes[starts[k]:starts[k + 1]]`."""

    starts: Array
    nodes: Array


@kernel
def best_trees(
    layout: Layout, w: Array, rules: Rules, data: Sentences, indices: Array, golds: Trees, out: Trees
) -> Array:
    """With `golds`, which has a tree for every sentence or none, the trees with the highest score + loss.

    Returns their losses.
    """
    labels, longest = layout.chains.labels, 0
    for i in indices:
        longest = max(longest, data.starts[i + 1] - data.starts[i])
    chart, has_golds = new_chart(longest, rules.scores.shape[2]), len(golds.nodes) > 0
    losses = np.zeros(len(indices))
    out.starts[0] = 0
    for k in range(len(indices)):
        i = indices[k]
        tags, span_count = data.tags[data.starts[i] : data.starts[i + 1]], data.span_starts[i + 1] - data.span_starts[i]
        boundaries, spans = np.zeros((len(tags) + 1, 3 * labels)), np.zeros((span_count, 2 * labels))
        add_scores(layout.boundary_table, w, data.boundaries, data.starts[i] + i, boundaries)
        add_block_scores(data.dense, w, data.starts[i] + i, boundaries)
        add_scores(layout.span_table, w, data.spans, data.span_starts[i], spans)
        gold_chains = np.zeros(span_count if has_golds else 0, np.int32)
        if has_golds:
            for node in golds.nodes[golds.starts[i] : golds.starts[i + 1]]:
                if node["chain"] != BARE_WORD:
                    gold_chains[span_number(node["start"], node["end"])] = 1 + node["chain"]
                    losses[k] += layout.chains.costs[0, node["chain"]]

        found = out.nodes[out.starts[k] :]
        count = best_tree(layout.chains, rules, Scores(boundaries, spans, tags, gold_chains), chart, found)
        out.starts[k + 1] = out.starts[k] + count
        for node in found[: count if has_golds else 0]:
            if node["chain"] != BARE_WORD:
                losses[k] += layout.chains.costs[gold_chains[span_number(node["start"], node["end"])], node["chain"]]
    return losses


@borrowing_kernel
def list_entries(layout: Layout, tags: Array, nodes: Array, entries: Array) -> int:
    """Write the cells and the weights that one tree uses, each as often as it does, and return their number.

    That is at most 4 for each node, and 3 more for each of its labels.
    """
    chains, labels, count = layout.chains, layout.chains.labels, 0
    boundaries = layout.size
    spans = boundaries + (len(tags) + 1) * 3 * labels
    for node in nodes:
        start, end, chain = signed(node["start"]), signed(node["end"]), node["chain"]
        if chain != BARE_WORD:
            entries[count] = layout.first_chain + chain
            count += 1
            for label in chains.members[chains.starts[chain] : chains.starts[chain + 1]]:
                entries[count] = boundaries + (3 * start + START) * labels + label
                entries[count + 1] = boundaries + (3 * end + END) * labels + label
                entries[count + 2] = spans + (2 * span_number(start, end) + LABEL) * labels + label
                count += 3
        if node["parent"] == NO_PARENT:
            continue
        parent = nodes[node["parent"]]
        label = chains.members[chains.starts[parent["chain"] + 1] - 1]
        symbol = tags[start] if chain == BARE_WORD else chains.members[chains.starts[chain]]
        position = FIRST
        if start > parent["start"]:
            position = LAST if end == parent["end"] else MIDDLE
            entries[count] = boundaries + (3 * start + SPLIT) * labels + label
            count += 1
        if position == MIDDLE:
            entries[count] = spans + (2 * span_number(start, parent["end"]) + HELPER) * labels + label
            count += 1
        entries[count] = layout.first_rule + (3 * symbol + position) * labels + label
        count += 1
    return count


@kernel
def differences(layout: Layout, data: Sentences, indices: Array, golds: Trees, found: Trees, room: int) -> Rows:
    """Ψ of the gold trees less that of the found ones, by reference. What both use is left out."""
    starts, positions, values = np.zeros(len(indices) + 1, np.int64), np.empty(room, np.uint32), np.empty(room)
    of_gold, of_found, at = np.empty(room, np.int64), np.empty(room, np.int64), 0
    for k in range(len(indices)):
        i = indices[k]
        tags = data.tags[data.starts[i] : data.starts[i + 1]]
        a = list_entries(layout, tags, golds.nodes[golds.starts[i] : golds.starts[i + 1]], of_gold)
        b = list_entries(layout, tags, found.nodes[found.starts[k] : found.starts[k + 1]], of_found)
        of_gold[:a].sort()
        of_found[:b].sort()
        while a or b:  # from the highest down, since cells must come before weights
            gold, other = of_gold[a - 1] if a else -1, of_found[b - 1] if b else -1
            if gold != other:
                positions[at], values[at] = max(gold, other), 1.0 if gold > other else -1.0
                at += 1
            if gold >= other:
                a -= 1
            if other >= gold:
                b -= 1
        starts[k + 1] = at
    return starts, positions[:at], values[:at]
