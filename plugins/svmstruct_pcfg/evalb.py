"""Scores as EVALB gives them with COLLINS.prm, except that the root is never counted, whatever its name."""

from __future__ import annotations

import bisect
import operator
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from svmstruct import Scorer, Table
from svmstruct.blocks import rate_shares, rates
from svmstruct_pcfg.files.treebank import as_tree
from svmstruct_pcfg.trees import ROOT, Tree

DELETED_TAGS = frozenset([",", ":", ".", "``", "''"])
SAME_LABELS = {"PRT": "ADVP"}
# Labels that only wrap a tree, and name no phrase.
_WRAPPERS = frozenset([ROOT, "TOP", "S1", "VROOT"])
_NOTHING = "(no phrase)"
_CONFUSIONS_SHOWN = 15


class EvalbCounts(NamedTuple):
    """One sentence's correct, predicted, gold and crossing brackets, and its scored tokens and their right tags."""

    correct: int
    predicted: int
    gold: int
    crossing: int
    tokens: int
    right_tags: int


def _scored(tree: Tree, tags: Sequence[str]) -> tuple[list[int], Counter[tuple[str, int, int]]]:
    """The tokens that these tags do not delete, and the tree's brackets that are left over them."""
    kept = [token for token, tag in enumerate(tags) if tag not in DELETED_TAGS]
    brackets: Counter[tuple[str, int, int]] = Counter()
    for label, start, end in tree.brackets[1:]:
        kept_start, kept_end = bisect.bisect_left(kept, start), bisect.bisect_left(kept, end)
        if kept_start < kept_end:
            brackets[SAME_LABELS.get(label, label), kept_start, kept_end] += 1
    return kept, brackets


def evalb_counts(gold: Tree, predicted: Tree) -> EvalbCounts | None:
    """None if the trees' tags delete different words; EVALB leaves such a sentence out."""
    (gold_tokens, gold_brackets), (tokens, brackets) = _scored(gold, gold.tags), _scored(predicted, predicted.tags)
    if [gold.words[token] for token in gold_tokens] != [predicted.words[token] for token in tokens]:
        return None
    spans = {(start, end) for _, start, end in gold_brackets}
    crossing = sum(
        times
        for (_, start, end), times in brackets.items()
        if (start, end) not in spans and any(a < start < b < end or start < a < end < b for a, b in spans)
    )
    right_tags = sum(map(operator.eq, (gold.tags[t] for t in gold_tokens), (predicted.tags[t] for t in tokens)))
    correct = (gold_brackets & brackets).total()
    return EvalbCounts(correct, brackets.total(), gold_brackets.total(), crossing, len(tokens), right_tags)


class Evalb(Scorer):
    lower_is_better = ("crossing_brackets",)

    def __init__(self, length_limit: int | None) -> None:
        """`length_limit` is that of the parser, or None for trees from a file, whose coverage is unknown."""
        self._length_limit = length_limit
        self._totals: Counter[str] = Counter()
        self._by_label, self._confusions = Counter[tuple[str, str]](), Counter[tuple[str, str]]()

    def admit(self, x: Any, y_hat: Tree) -> bool:
        if self._length_limit is not None and len(y_hat.words) > self._length_limit:
            self._totals["too long"] += 1
            return False
        self._totals.update(admitted=1, unparsed=int(not y_hat.parsed))
        return True

    def add(self, y: Any, y_hat: Tree) -> None:
        gold = as_tree(y)
        self._totals["rootless"] += any(tree.brackets[0].label.upper() not in _WRAPPERS for tree in (gold, y_hat))
        counts = evalb_counts(gold, y_hat)
        if counts is None:
            self._totals["mismatched"] += 1
        else:
            exact = counts.correct == counts.predicted == counts.gold
            self._totals.update(counts._asdict(), sentences=1, exact=int(exact))
            self._count_by_label(gold, y_hat)

    def _count_by_label(self, gold: Tree, predicted: Tree) -> None:
        (_, right), (_, found) = _scored(gold, gold.tags), _scored(predicted, predicted.tags)
        for kind, brackets in {"correct": right & found, "predicted": found, "gold": right}.items():
            self._by_label.update((label, kind) for label, _, _ in brackets.elements())
        wrong_labels = {(start, end): label for label, start, end in found - right}
        self._confusions.update(
            (label, wrong_labels.get((start, end), _NOTHING)) for label, start, end in right - found
        )
        missed_spans = {(start, end) for _, start, end in right - found}
        self._confusions.update((_NOTHING, label) for span, label in wrong_labels.items() if span not in missed_spans)

    def shares(self, y: Any, y_hat: Tree) -> dict[str, tuple[float, float]]:
        """The gold tags say what is punctuation in both trees, so that no parser escapes a sentence by its tags."""
        gold = as_tree(y)
        (_, right), (_, found) = _scored(gold, gold.tags), _scored(y_hat, gold.tags)
        return rate_shares((right & found).total(), found.total(), right.total())

    def report_tables(self) -> list[Table]:
        per_label = {}
        for label in sorted(
            {label for label, _ in self._by_label}, key=lambda one: (-self._by_label[one, "gold"], one)
        ):
            correct, predicted, gold = (self._by_label[label, kind] for kind in ("correct", "predicted", "gold"))
            per_label[label] = rates(correct, predicted, gold) | {"support": gold}
        rows = [[*pair, count] for pair, count in self._confusions.most_common(_CONFUSIONS_SHOWN)]
        return [
            Table.of("Per label", "label", per_label),
            Table("Commonest confusions", ["right", "predicted", "count"], rows),
        ]

    def metrics(self) -> dict[str, Any]:
        totals, sentences = self._totals, max(self._totals["sentences"], 1)
        return rates(totals["correct"], totals["predicted"], totals["gold"]) | {
            "exact_match": totals["exact"] / sentences,
            "crossing_brackets": totals["crossing"] / sentences,
            "tagging_accuracy": totals["right_tags"] / max(totals["tokens"], 1),
            "coverage": None if self._length_limit is None else 1 - totals["unparsed"] / totals["admitted"],
        }

    def warnings(self) -> list[str]:
        messages = {
            "too long": f"longer than {self._length_limit} tokens, written as flat trees and not scored",
            "unparsed": "without a parse, written as flat trees",
            "mismatched": "tagged as punctuation in different places, and like EVALB left out of the bracket scores",
            "rootless": "with a phrase as the top bracket, which is not scored; wrap each tree in (ROOT …) to score it",
        }
        warnings = []
        for kind, message in messages.items():
            if number := self._totals[kind]:
                noun = "sentence" if number == 1 else "sentences"
                warnings.append(f"{number:,} {noun} {message}")
        return warnings
