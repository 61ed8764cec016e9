"""Parsing the sentences of a block, and listing what their trees use."""

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel, signed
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

KINDS = "boundary", "span", "rule", "chain"
_BOUNDARY, _SPAN, _RULE, _CHAIN = range(4)


class Tags(NamedTuple):
    """Sentence i has the `symbols[starts[i]:starts[i + 1]]`, which are rows of the rules."""

    starts: Array
    symbols: Array


class Trees(NamedTuple):
    """Tree k has the nodes `nodes[starts[k]:starts[k + 1]]`."""

    starts: Array
    nodes: Array


@kernel
def best_trees(
    chains: Chains, rules: Rules, boundaries: Array, spans: Array, tags: Tags, indices: Array, golds: Trees, out: Trees
) -> Array:
    """With `golds`, which has a tree for every sentence or none, the trees with the highest score + loss.

    `boundaries` and `spans` are the scores of the sentences at `indices`, end to end. Returns the trees' losses.
    """
    longest = 0
    for i in indices:
        longest = max(longest, tags.starts[i + 1] - tags.starts[i])
    chart, has_golds = new_chart(longest, rules.scores.shape[2]), len(golds.nodes) > 0
    losses = np.zeros(len(indices))
    out.starts[0] = 0
    for k in range(len(indices)):
        i = indices[k]
        symbols = tags.symbols[tags.starts[i] : tags.starts[i + 1]]
        span_count = span_number(0, len(symbols) + 1)
        gold_chains = np.zeros(span_count if has_golds else 0, np.int32)
        if has_golds:
            for node in golds.nodes[golds.starts[i] : golds.starts[i + 1]]:
                if node["chain"] != BARE_WORD:
                    gold_chains[span_number(node["start"], node["end"])] = 1 + node["chain"]
                    losses[k] += chains.costs[0, node["chain"]]
        found = out.nodes[out.starts[k] :]
        count = best_tree(chains, rules, Scores(boundaries, spans, symbols, gold_chains), chart, found)
        out.starts[k + 1] = out.starts[k] + count
        for node in found[: count if has_golds else 0]:
            if node["chain"] != BARE_WORD:
                losses[k] += chains.costs[gold_chains[span_number(node["start"], node["end"])], node["chain"]]
        boundaries, spans = boundaries[len(symbols) + 1 :], spans[span_count:]
    return losses


@borrowing_kernel
def _use(cells: Array, ends: Array, kind: int, row: int, labels: int, label: int) -> None:
    cells[kind, ends[kind]] = row * labels + label
    ends[kind] += 1


@borrowing_kernel
def list_cells(chains: Chains, tags: Tags, indices: Array, trees: Trees, starts: Array, cells: Array) -> None:
    """Tree k uses `cells[kind, starts[k, kind]:starts[k + 1, kind]]`, each as often as it is listed.

    Of each kind, that is at most 1 for each node, and 2 more for each of its labels.
    """
    labels = chains.labels
    for k in range(len(indices)):
        nodes, ends = trees.nodes[trees.starts[k] : trees.starts[k + 1]], starts[k + 1]
        for kind in range(len(ends)):
            ends[kind] = starts[k, kind]
        for node in nodes:
            start, end, chain = signed(node["start"]), signed(node["end"]), signed(node["chain"])
            if chain != BARE_WORD:
                _use(cells, ends, signed(_CHAIN), signed(0), labels, chain)
                for label in chains.members[chains.starts[chain] : chains.starts[chain + 1]]:
                    _use(cells, ends, signed(_BOUNDARY), 3 * start + START, labels, label)
                    _use(cells, ends, signed(_BOUNDARY), 3 * end + END, labels, label)
                    _use(cells, ends, signed(_SPAN), 2 * span_number(start, end) + LABEL, labels, label)
            if node["parent"] == NO_PARENT:
                continue
            parent = nodes[node["parent"]]
            label = chains.members[chains.starts[parent["chain"] + 1] - 1]
            tag = tags.symbols[tags.starts[indices[k]] + start]
            symbol, position = tag if chain == BARE_WORD else chains.members[chains.starts[chain]], FIRST
            if start > parent["start"]:
                position = LAST if end == parent["end"] else MIDDLE
                _use(cells, ends, signed(_BOUNDARY), 3 * start + SPLIT, labels, label)
            if position == MIDDLE:
                _use(cells, ends, signed(_SPAN), 2 * span_number(start, parent["end"]) + HELPER, labels, label)
            _use(cells, ends, signed(_RULE), 3 * symbol + position, labels, label)
