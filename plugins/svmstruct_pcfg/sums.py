"""Inside-outside on the forest, in logarithms."""

import math

import numpy as np

from svmstruct.blocks import Array, add_counts, kernel, pair_position
from svmstruct_pcfg.cky import Layout, Mistakes, Sentences, parse, span_row
from svmstruct_pcfg.forest import CHAIN, RULE, WORD, Forest, new_forest
from svmstruct_pcfg.search import FIRST_ROOM


@kernel
def _edge_marginals(forest: Forest) -> tuple[float, Array]:
    """log Z and each edge's probability.

    A node's inside sum is kept relative to its best score, which CKY has left in `forest.inside`, so nothing overflows.
    """
    nodes, count, root = forest.counts[0], forest.counts[1], forest.counts[2]
    best, sums, shares, marginals = forest.inside, np.zeros(nodes), np.zeros(count), np.zeros(nodes)
    marginals[root] = 1.0
    for number in range(count - 1, -1, -1):  # most edges are in no whole tree, and need no exponential
        edge = forest.edges[number]
        for tail in (edge["left"], edge["right"]):
            if tail >= 0 and marginals[edge["head"]]:
                marginals[tail] = 1.0
    for number in range(count):
        edge = forest.edges[number]
        if marginals[edge["head"]]:
            exponent, factor = edge["weight"] - best[edge["head"]], 1.0
            for tail in (edge["left"], edge["right"]):
                if tail >= 0:
                    exponent, factor = exponent + best[tail], factor * sums[tail]
            shares[number] = math.exp(exponent) * factor
            sums[edge["head"]] += shares[number]
    marginals = np.zeros(nodes)
    marginals[root] = 1.0
    for number in range(count - 1, -1, -1):
        if shares[number]:
            edge = forest.edges[number]
            shares[number] *= marginals[edge["head"]] / sums[edge["head"]]
            for tail in (edge["left"], edge["right"]):
                if tail >= 0:
                    marginals[tail] += shares[number]
    return best[root] + math.log(sums[root]), shares


@kernel
def add_expectations(
    layout: Layout, w: Array, data: Sentences, indices: Array, weights: Array, gradient: Array
) -> tuple[float, Array]:
    """Add Σ weight · E[Ψ] to `gradient`, unless it is empty. Returns Σ weight · log Z, which is −∞ without a parse,
    and the last sentence's weighted expected brackets [span, phrase label]."""
    grammar, forest, total = layout.grammar, new_forest(True, FIRST_ROOM), 0.0
    starts, steps = grammar.steps
    brackets = np.zeros((0, 0))
    for index in indices:
        forest = parse(layout, w, data, index, Mistakes(False, 0.0, False), forest)
        brackets = np.zeros((span_row(0, data.starts[index + 1] - data.starts[index] + 1), layout.spans[1]))
        if forest.counts[2] < 0:
            return -np.inf, brackets
        log_z, shares = _edge_marginals(forest)
        total += weights[index] * log_z
        for number in range(len(shares)):
            edge, count, position = forest.edges[number], weights[index] * shares[number], -1
            if count and edge["kind"] == CHAIN:
                for step in range(starts[edge["label"]], starts[edge["label"] + 1]):
                    if steps[step, 1] >= 0 and len(gradient):
                        gradient[steps[step, 1]] += count
                    if grammar.tags <= steps[step, 0] < grammar.phrases:
                        brackets[span_row(edge["start"], edge["end"]), steps[step, 0] - grammar.tags] += count
            elif count and edge["kind"] == RULE:
                position = edge["label"]
            elif count and edge["kind"] == WORD and layout.lexical:
                terminal = data.inputs[data.starts[index] + edge["start"]]
                position = pair_position(layout.words, terminal, edge["label"]) if terminal >= 0 else -1
            if position >= 0 and len(gradient):
                gradient[position] += count
        if len(data.spans[0]) > 1 and len(gradient):
            add_counts(layout.spans, gradient, data.spans, data.span_starts[index], brackets)
    return total, brackets
