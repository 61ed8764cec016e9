"""Loops over the sentences of a block, which hand each one's scores to a search."""

from typing import Any, NamedTuple

import numpy as np

from svmstruct.blocks import Array, kernel
from svmstruct_pcfg.searches.cells import derivation, kept_cells
from svmstruct_pcfg.searches.cky import parse
from svmstruct_pcfg.searches.forest import ROOT, full_forest, has_parse, trace, viterbi_forest
from svmstruct_pcfg.searches.inputs import PART, Gold, GrammarTables, Scores, no_gold, span_count
from svmstruct_pcfg.searches.inside_outside import add_expected_counts
from svmstruct_pcfg.searches.oracle import BRACKETS, Objective, loss_of_counts, write_most_violated


class Scored(NamedTuple):
    """Some sentences, of which sentence k has the tokens `starts[k]:starts[k + 1]`, and likewise its spans.

    `inputs` [token] are terminals if the model is lexical, and otherwise tags; an unknown one is negative. `words` is
    the `PairTable.arrays` of the lexical rules. The scores of `tags` [token, tag] and of `spans` [span, phrase label]
    have no rows where the model has no such weights.
    """

    grammar: GrammarTables
    is_lexical: bool
    words: Any
    starts: Array
    span_starts: Array
    inputs: Array
    rules: Array
    tags: Array
    spans: Array


class Trees(NamedTuple):
    """Tree k has `parts[starts[k]:starts[k + 1]]`. It has no parts if there is no parse."""

    starts: Array
    parts: Array

    @classmethod
    def with_room(cls, trees: int, parts: int) -> "Trees":
        return cls(np.zeros(trees + 1, np.int64), np.empty(parts, PART))

    def parts_of(self, k: int) -> Array:
        return self.parts[self.starts[k] : self.starts[k + 1]]


@kernel
def scores_of(block: Scored, k: int) -> Scores:
    """Those of one sentence, with −∞ for the tags that a token cannot have."""
    grammar, first, length = block.grammar, block.starts[k], block.starts[k + 1] - block.starts[k]
    _, _, pair_starts, pair_tags = block.words
    tags = np.full((length, grammar.tags), -np.inf)
    for token in range(length):
        given = block.inputs[first + token]
        if block.is_lexical and given >= 0:
            for tag in pair_tags[pair_starts[given] : pair_starts[given + 1]]:
                tags[token, tag] = block.tags[first + token, tag]
        elif block.is_lexical:  # an unknown word may have any tag
            for tag in range(grammar.tags):
                tags[token, tag] = 0.0
        elif given >= 0:
            tags[token, given] = 0.0
    if len(block.spans):
        return Scores(block.rules, tags, block.spans[block.span_starts[k] : block.span_starts[k + 1]])
    return Scores(block.rules, tags, np.zeros((span_count(length), grammar.phrases - grammar.tags)))


@kernel
def best_trees(block: Scored, golds: Trees, indices: Array, out: Trees) -> Array:
    """Each sentence's argmax of the score. With `indices` of `golds`, of the score plus the count of bracket errors.

    Returns those counts.
    """
    grammar, forest, losses = block.grammar, viterbi_forest(), np.zeros(len(block.starts) - 1)
    for k in range(len(losses)):
        gold = no_gold()
        if len(indices):
            gold = Gold(golds.parts[golds.starts[indices[k]] : golds.starts[indices[k] + 1]], block.is_lexical, 1.0)
        forest = parse(grammar, scores_of(block, k), gold, forest)
        out.starts[k + 1] = out.starts[k]
        if has_parse(forest):
            tree = trace(grammar, forest.edges, forest.header[ROOT], out.parts[out.starts[k] :])
            out.starts[k + 1] += tree.size
            losses[k] = loss_of_counts(grammar, BRACKETS, gold.parts, tree.correct, tree.wrong)
    return losses


@kernel
def k_best_trees(grammar: GrammarTables, scores: Scores, k: int, most_parts: int, out: Trees) -> int:
    """Up to k trees of one sentence, best first. Returns their number."""
    forest = parse(grammar, scores, no_gold(), full_forest())
    if not has_parse(forest):
        return 0
    cells, first, stop = kept_cells(forest, -np.inf, k)
    for rank in range(stop - first):
        edges = derivation(forest, cells, first + rank, most_parts)
        tree = trace(grammar, edges, 0, out.parts[out.starts[rank] :])
        out.starts[rank + 1] = out.starts[rank] + tree.size
    return stop - first


@kernel
def most_violated_trees(
    block: Scored, golds: Trees, indices: Array, gold_scores: Array, objective: Objective, most_parts: int, out: Trees
) -> Array:
    """Each sentence's most violated tree, or its gold tree if none is violated. Returns their losses."""
    grammar, forest, losses = block.grammar, full_forest(), np.zeros(len(indices))
    counts_tags, tree_room = objective.loss == BRACKETS and block.is_lexical, np.empty(most_parts, PART)
    for k in range(len(indices)):
        gold = golds.parts[golds.starts[indices[k]] : golds.starts[indices[k] + 1]]
        forest = parse(grammar, scores_of(block, k), Gold(gold, counts_tags, 0.0), forest)
        parts = out.parts[out.starts[k] :]
        size, losses[k] = write_most_violated(grammar, forest, gold, gold_scores[k], objective, tree_room, parts)
        out.starts[k + 1] = out.starts[k] + size
    return losses


@kernel
def add_marginals(grammar: GrammarTables, scores: Scores, counts: Scores) -> float:
    """Add one sentence's expected counts. Returns log Z, which is −∞ without a parse."""
    forest = parse(grammar, scores, no_gold(), full_forest())
    return add_expected_counts(grammar, forest, counts) if has_parse(forest) else -np.inf


@kernel
def add_all_marginals(block: Scored, rules: Array, tags: Array, spans: Array) -> Array:
    """The same for all sentences, to `rules` [sentence, rule], `tags` [token, tag] and `spans` [span, phrase label]."""
    forest, log_z = full_forest(), np.full(len(rules), -np.inf)
    for k in range(len(rules)):
        forest = parse(block.grammar, scores_of(block, k), no_gold(), forest)
        if has_parse(forest):
            counts = Scores(rules[k], tags[block.starts[k] :], spans[block.span_starts[k] :])
            log_z[k] = add_expected_counts(block.grammar, forest, counts)
    return log_z
