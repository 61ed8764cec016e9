"""Loops over packed sentences, which score each one and hand its scores to a search."""

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, Rows, borrowing_kernel, kernel
from svmstruct_pcfg.features.scoring import Layout, Sentences, add_tags_and_spans, score_sentence, tree_score, write_psi
from svmstruct_pcfg.searches.cells import derivation
from svmstruct_pcfg.searches.cky import parse
from svmstruct_pcfg.searches.forest import ROOT, full_forest, has_parse, trace, viterbi_forest
from svmstruct_pcfg.searches.inputs import PART, Gold, Scores, no_gold
from svmstruct_pcfg.searches.inside_outside import add_expected_counts
from svmstruct_pcfg.searches.k_best import k_best_cells
from svmstruct_pcfg.searches.oracle import BRACKETS, Objective, loss_of_counts, write_most_violated


class Found(NamedTuple):
    """Tree k has `parts[starts[k]:starts[k + 1]]` and `losses[k]`. It has no parts if there is no parse."""

    starts: Array
    parts: Array
    losses: Array

    @classmethod
    def with_room(cls, trees: int, parts: int) -> "Found":
        return cls(np.zeros(trees + 1, np.int64), np.empty(parts, PART), np.zeros(trees))

    def parts_of(self, k: int) -> Array:
        return self.parts[self.starts[k] : self.starts[k + 1]]


@kernel
def gold_parts(data: Sentences, index: int) -> Array:
    return data.gold[data.gold_starts[index] : data.gold_starts[index + 1]]


@kernel
def best_trees(layout: Layout, w: Array, data: Sentences, indices: Array, adds_loss: bool, out: Found) -> None:
    """Each sentence's argmax of the score, or with `adds_loss` of the score plus the count of bracket errors."""
    grammar, forest = layout.grammar, viterbi_forest()
    for k, index in enumerate(indices):
        gold = Gold(gold_parts(data, index), layout.is_lexical, 1.0) if adds_loss else no_gold()
        forest = parse(grammar, score_sentence(layout, w, data, index), gold, forest)
        out.starts[k + 1] = out.starts[k]
        if has_parse(forest):
            tree = trace(grammar, forest.edges, forest.header[ROOT], out.parts[out.starts[k] :])
            out.starts[k + 1] += tree.size
            out.losses[k] = loss_of_counts(grammar, BRACKETS, gold.parts, tree.correct, tree.wrong)


@kernel
def k_best_trees(layout: Layout, w: Array, data: Sentences, index: int, k: int, most_parts: int, out: Found) -> int:
    """Up to k trees of one sentence, best first. Returns their number."""
    forest = parse(layout.grammar, score_sentence(layout, w, data, index), no_gold(), full_forest())
    if not has_parse(forest):
        return 0
    cells, first, stop = k_best_cells(forest, -np.inf, k)
    for rank in range(stop - first):
        edges = derivation(forest, cells, first + rank, most_parts)
        tree = trace(layout.grammar, edges, 0, out.parts[out.starts[rank] :])
        out.starts[rank + 1] = out.starts[rank] + tree.size
    return stop - first


@kernel
def most_violated_trees(
    layout: Layout,
    w: Array,
    data: Sentences,
    indices: Array,
    objective: Objective,
    most_parts: int,
    entries_per_part: int,
    out: Found,
) -> None:
    """Each sentence's most violated tree, or its gold tree if none is violated."""
    grammar, forest = layout.grammar, full_forest()
    counts_tags = objective.loss == BRACKETS and layout.is_lexical
    tree_room = np.empty(most_parts, PART)
    psi_room = np.empty(entries_per_part, np.uint32), np.empty(entries_per_part)
    for k, index in enumerate(indices):
        gold = gold_parts(data, index)
        gold_score = tree_score(layout, w, data, index, gold, psi_room)
        forest = parse(grammar, score_sentence(layout, w, data, index), Gold(gold, counts_tags, 0.0), forest)
        parts = out.parts[out.starts[k] :]
        size, loss = write_most_violated(grammar, forest, gold, gold_score, objective, tree_room, parts)
        out.starts[k + 1] = out.starts[k] + size
        out.losses[k] = loss


@kernel
def add_expectations(
    layout: Layout, w: Array, data: Sentences, indices: Array, weights: Array, gradient: Array
) -> float:
    """Add Σ weight · E[Ψ] to `gradient`. Returns Σ weight · log Z, which is −∞ if a sentence has no parse."""
    forest, total = full_forest(), 0.0
    for index in indices:
        scores = score_sentence(layout, w, data, index)
        forest = parse(layout.grammar, scores, no_gold(), forest)
        if not has_parse(forest):
            return -np.inf
        # A rule is its own feature, so its count goes straight into the gradient.
        counts = Scores(gradient[: layout.rules], np.zeros(scores.tags.shape), np.zeros(scores.spans.shape))
        total += weights[index] * add_expected_counts(layout.grammar, forest, weights[index], counts)
        add_tags_and_spans(layout, data, index, counts, gradient)
    return total


@kernel
def expected_brackets(layout: Layout, w: Array, data: Sentences, index: int) -> tuple[float, Array]:
    """One sentence's log Z, which is −∞ without a parse, and its expected brackets [span_row, phrase label]."""
    scores = score_sentence(layout, w, data, index)
    counts = Scores(np.zeros(layout.rules), np.zeros(scores.tags.shape), np.zeros(scores.spans.shape))
    forest = parse(layout.grammar, scores, no_gold(), full_forest())
    if not has_parse(forest):
        return -np.inf, counts.spans
    return add_expected_counts(layout.grammar, forest, 1.0, counts), counts.spans


@borrowing_kernel
def write_differences(layout: Layout, data: Sentences, indices: Array, found: Found, out: Rows) -> None:
    """Write Ψ(gold) − Ψ(found) of each sentence as a row of `out`."""
    row_starts, positions, values = out
    row_starts[0] = 0
    for k, index in enumerate(indices):
        gold = data.gold[data.gold_starts[index] : data.gold_starts[index + 1]]
        parts = found.parts[found.starts[k] : found.starts[k + 1]]
        middle = write_psi(layout, data, index, gold, 1.0, (positions, values), row_starts[k])
        row_starts[k + 1] = write_psi(layout, data, index, parts, -1.0, (positions, values), middle)
