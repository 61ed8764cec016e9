"""Inside-outside on a full forest that has a parse."""

import math

import numpy as np

from svmstruct.blocks import Array, kernel
from svmstruct_pcfg.searches.forest import CHAIN, EDGES, NODES, ROOT, RULE, WORD, Forest
from svmstruct_pcfg.searches.inputs import NONE, GrammarTables, Scores, span_row


@kernel
def add_expected_counts(grammar: GrammarTables, forest: Forest, counts: Scores) -> float:
    """Add the expected count of each rule, tag and bracket to its entry in `counts`. Returns log Z."""
    log_z, marginals = _edge_marginals(forest)
    steps = grammar.steps
    for number in range(len(marginals)):
        edge, count = forest.edges[number], marginals[number]
        if count == 0:
            continue
        if edge["kind"] == RULE:
            counts.rules[edge["label"]] += count
        elif edge["kind"] == WORD:
            counts.tags[edge["start"], edge["label"]] += count
        elif edge["kind"] == CHAIN:
            for entry in range(steps.starts[edge["label"]], steps.starts[edge["label"] + 1]):
                step = steps.rows[entry]
                if step["rule"] != NONE:
                    counts.rules[step["rule"]] += count
                if grammar.tags <= step["symbol"] < grammar.phrases:
                    counts.spans[span_row(edge["start"], edge["end"]), step["symbol"] - grammar.tags] += count
    return log_z


@kernel
def _edge_marginals(forest: Forest) -> tuple[float, Array]:
    """log Z and the probabilities [edge], from the root down.

    P(edge) = P(head) · term[edge] / sum[head]        P(node) = Σ P(edge) over the edges whose tail it is
    """
    root = forest.header[ROOT]
    sums, terms = _inside_sums(forest)
    of_nodes = np.zeros(len(sums))
    of_nodes[root] = 1.0
    of_edges = terms  # each term is overwritten once it has been read
    for number in range(len(terms) - 1, -1, -1):
        if terms[number] != 0:
            edge = forest.edges[number]
            of_edges[number] = terms[number] * (of_nodes[edge["head"]] / sums[edge["head"]])
            for tail in (edge["left"], edge["right"]):
                if tail != NONE:
                    of_nodes[tail] += of_edges[number]
    return forest.inside[root] + math.log(sums[root]), of_edges


@kernel
def _inside_sums(forest: Forest) -> tuple[Array, Array]:
    """The sums [node] and their terms [edge], each relative to the node's best score, so that nothing overflows.

    term[edge] = exp(weight + Σ best[tail] − best[head]) · Π sum[tail]        sum[head] = Σ term[edge]
    """
    best, is_reachable = forest.inside, _reachable(forest)
    sums, terms = np.zeros(forest.header[NODES]), np.zeros(forest.header[EDGES])
    for number in range(len(terms)):
        edge = forest.edges[number]
        if is_reachable[edge["head"]]:
            exponent, factor = edge["weight"] - best[edge["head"]], 1.0
            for tail in (edge["left"], edge["right"]):
                if tail != NONE:
                    exponent += best[tail]
                    factor *= sums[tail]
            terms[number] = math.exp(exponent) * factor
            sums[edge["head"]] += terms[number]
    return sums, terms


@kernel
def _reachable(forest: Forest) -> Array:
    """[node]: whether it is in some whole tree. Most are not, and their edges need no exponential."""
    is_reachable = np.zeros(forest.header[NODES], np.bool_)
    is_reachable[forest.header[ROOT]] = True
    for number in range(forest.header[EDGES] - 1, -1, -1):
        edge = forest.edges[number]
        if is_reachable[edge["head"]]:
            for tail in (edge["left"], edge["right"]):
                if tail != NONE:
                    is_reachable[tail] = True
    return is_reachable
