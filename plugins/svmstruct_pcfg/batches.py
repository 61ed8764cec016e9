"""Loops over some sentences, which hand each one's scores to a search."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, borrowing_kernel, kernel, offsets, stretches
from svmstruct_pcfg.searches.cells import kept_cells, tree_of
from svmstruct_pcfg.searches.cky import parse
from svmstruct_pcfg.searches.forest import MAX_EDGES, ROOT, full_forest, has_parse, trace, viterbi_forest
from svmstruct_pcfg.searches.inputs import PART, Gold, GrammarTables, Scores, most_parts, no_gold, span_count
from svmstruct_pcfg.searches.inside_outside import add_expected_counts
from svmstruct_pcfg.searches.oracle import BRACKETS, Objective, loss_of_counts, most_violated


class Scored(NamedTuple):
    """Some sentences, of which sentence k has the tokens `starts[k]:starts[k + 1]`, and likewise its spans.

    Their `scores` lie end to end. Those of the spans have no rows if they are all 0.
    """

    grammar: GrammarTables
    starts: Array
    span_starts: Array
    scores: Scores

    @classmethod
    def of(cls, grammar: GrammarTables, lengths: Any, rules: Array, tags: Array, spans: Array) -> "Scored":
        lengths = np.asarray(lengths)
        rules.flags.writeable = False  # as a model's are, so that CKY is compiled only once
        return cls(grammar, offsets(lengths), offsets(lengths * (lengths + 1) // 2), Scores(rules, tags, spans))


class Trees(NamedTuple):
    """Tree k has `parts[starts[k]:starts[k + 1]]`. It has no parts if there is no parse."""

    starts: Array
    parts: Array

    def parts_of(self, k: int) -> Array:
        return self.parts[self.starts[k] : self.starts[k + 1]]

    def each(self) -> list[Array]:
        return [self.parts_of(k) for k in range(len(self.starts) - 1)]

    def take(self, indices: Array) -> "Trees":
        firsts, stops = self.starts[indices], self.starts[indices + 1]
        return Trees(offsets(stops - firsts), self.parts.take(stretches(firsts, stops)))


NO_TREES = Trees(np.zeros(1, np.int64), np.empty(0, PART))


@contextlib.contextmanager
def within_limits(scored: Scored, advice: str) -> Iterator[None]:
    try:
        yield
    except OverflowError:
        raise InputError(
            f"a sentence of up to {np.diff(scored.starts).max()} tokens has more than {MAX_EDGES:,} partial "
            f"analyses, which is the limit for this search; {advice}"
        ) from None


@kernel
def given_tag_scores(given: Array, tags: int) -> Array:
    """[token, tag]: 0 for each token's `given` tag, unless that is unknown, and −∞ for the others."""
    scores = np.full((len(given), tags), -np.inf)
    for token in range(len(given)):
        if given[token] >= 0:
            scores[token, given[token]] = 0.0
    return scores


@kernel
def lexical_tag_scores(terminals: Array, starts: Array, seen_tags: Array, word_scores: Array) -> Array:
    """`word_scores` [token, tag], but −∞ where terminal t lacks the tag in `seen_tags[starts[t]:starts[t + 1]]`."""
    scores = np.full(word_scores.shape, -np.inf)
    for token in range(len(terminals)):
        terminal = terminals[token]
        if terminal < 0:  # an unknown word may have any tag
            scores[token] = 0.0
        else:
            for tag in seen_tags[starts[terminal] : starts[terminal + 1]]:
                scores[token, tag] = word_scores[token, tag]
    return scores


@kernel
def _scores_of(scored: Scored, k: int) -> Scores:
    grammar, (rules, tags, spans) = scored.grammar, scored.scores
    tags = tags[scored.starts[k] : scored.starts[k + 1]]
    if len(spans):
        return Scores(rules, tags, spans[scored.span_starts[k] : scored.span_starts[k + 1]])
    return Scores(rules, tags, np.zeros((span_count(len(tags)), grammar.phrases - grammar.tags)))


@kernel
def _empty_trees(count: int, room: int) -> Trees:
    return Trees(np.zeros(count + 1, np.int64), np.empty(room, PART))


@borrowing_kernel
def _set_tree(trees: Trees, k: int, parts: Array) -> None:
    """Those before tree k must have been set."""
    for number in range(len(parts)):
        trees.parts[trees.starts[k] + number] = parts[number]
    trees.starts[k + 1] = trees.starts[k] + len(parts)


@kernel
def best_trees(scored: Scored, golds: Trees, counts_tags: bool) -> tuple[Trees, Array]:
    """Each sentence's argmax of the score. Unless `golds` is NO_TREES, of the score plus the count of errors.

    Also returns those counts, which are of brackets, and with `counts_tags` of tags too.
    """
    grammar, forest, count = scored.grammar, viterbi_forest(), len(scored.starts) - 1
    found, losses = _empty_trees(count, most_parts(grammar, scored.starts[-1])), np.zeros(count)
    for k in range(count):
        gold = no_gold()
        if len(golds.starts) > 1:
            gold = Gold(golds.parts[golds.starts[k] : golds.starts[k + 1]], counts_tags, 1.0)
        forest = parse(grammar, _scores_of(scored, k), gold, forest)
        found.starts[k + 1] = found.starts[k]
        if has_parse(forest):
            tree = trace(grammar, forest.edges, forest.header[ROOT], found.parts[found.starts[k] :])
            found.starts[k + 1] += tree.size
            losses[k] = loss_of_counts(grammar, BRACKETS, gold.parts, tree.correct, tree.wrong)
    return found, losses


@kernel
def k_best_trees(scored: Scored, sentence: int, k: int) -> Trees:
    """Up to k trees of one of the sentences, best first."""
    grammar, scores = scored.grammar, _scores_of(scored, sentence)
    forest, room = parse(grammar, scores, no_gold(), full_forest()), most_parts(grammar, len(scores.tags))
    if not has_parse(forest):
        return _empty_trees(0, 0)
    cells, first, stop = kept_cells(forest, -np.inf, k)
    found = _empty_trees(stop - first, (stop - first) * room)
    for rank in range(stop - first):
        _set_tree(found, rank, tree_of(grammar, forest, cells, first + rank, room))
    return found


@kernel
def most_violated_trees(
    scored: Scored, golds: Trees, counts_tags: bool, gold_scores: Array, objective: Objective
) -> tuple[Trees, Array]:
    """Each sentence's most violated tree, or its gold tree if none is violated, and their losses."""
    grammar, forest, count = scored.grammar, full_forest(), len(gold_scores)
    found, losses = _empty_trees(count, most_parts(grammar, scored.starts[-1]) + len(golds.parts)), np.zeros(count)
    for k in range(count):
        scores, gold = _scores_of(scored, k), golds.parts[golds.starts[k] : golds.starts[k + 1]]
        forest = parse(grammar, scores, Gold(gold, counts_tags, 0.0), forest)
        room = most_parts(grammar, len(scores.tags))
        tree, losses[k] = most_violated(grammar, forest, gold, gold_scores[k], objective, room)
        _set_tree(found, k, tree)
    return found, losses


@kernel
def expected_counts(scored: Scored) -> tuple[Array, Array, Array, Array]:
    """log Z [sentence], which is −∞ without a parse, and the counts [sentence, rule], [token, tag], [span, label]."""
    grammar, forest, count = scored.grammar, full_forest(), len(scored.starts) - 1
    log_z, rules = np.full(count, -np.inf), np.zeros((count, len(scored.scores.rules)))
    tags = np.zeros((scored.starts[-1], grammar.tags))
    spans = np.zeros((scored.span_starts[-1], grammar.phrases - grammar.tags))
    for k in range(count):
        forest = parse(grammar, _scores_of(scored, k), no_gold(), forest)
        if has_parse(forest):
            counts = Scores(rules[k], tags[scored.starts[k] :], spans[scored.span_starts[k] :])
            log_z[k] = add_expected_counts(grammar, forest, counts)
    return log_z, rules, tags, spans
