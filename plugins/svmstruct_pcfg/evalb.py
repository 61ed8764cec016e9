"""Scores as EVALB gives them with COLLINS.prm, except that the root is never counted, whatever its name."""

from __future__ import annotations

import itertools
import operator
from collections import Counter
from typing import Any, NamedTuple

from svmstruct import Scorer
from svmstruct.blocks import rates
from svmstruct_pcfg.parser import MAX_LENGTH, Parser, as_tree
from svmstruct_pcfg.trees import Tree

DELETED_TAGS = frozenset([",", ":", ".", "``", "''"])
SAME_LABELS = {"PRT": "ADVP"}


class Counts(NamedTuple):
    """One sentence's figures."""

    correct: int
    predicted: int
    gold: int
    crossing: int
    tokens: int
    right_tags: int


def _scored(tree: Tree) -> tuple[list[int], Counter[tuple[str, int, int]]]:
    """The tokens that are not deleted, and the brackets that are left over them."""
    kept = [tag not in DELETED_TAGS for tag in tree.tags]
    before = [0, *itertools.accumulate(kept)]
    moved = ((SAME_LABELS.get(label, label), before[start], before[end]) for label, start, end in tree.brackets[1:])
    return list(itertools.compress(range(len(kept)), kept)), Counter(one for one in moved if one[1] < one[2])


def count(gold: Tree, predicted: Tree) -> Counts | None:
    """None if the trees' tags delete different words; EVALB leaves such a sentence out."""
    (gold_tokens, gold_brackets), (tokens, brackets) = _scored(gold), _scored(predicted)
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
    return Counts(correct, brackets.total(), gold_brackets.total(), crossing, len(tokens), right_tags)


class Evalb(Scorer):
    lower_is_better = ("crossing_brackets",)

    def __init__(self, parser: Parser | None) -> None:
        self._parser = parser
        self._totals: Counter[str] = Counter()

    def admit(self, x: Any, y_hat: Tree) -> bool:
        if self._parser is not None and self._parser.is_too_long(y_hat.sentence):
            self._totals["too long"] += 1
            return False
        self._totals.update(admitted=1, unparsed=int(not y_hat.parsed))
        return True

    def add(self, y: Any, y_hat: Tree) -> None:
        counts = count(as_tree(y), y_hat)
        if counts is None:
            self._totals["mismatched"] += 1
        else:
            exact = counts.correct == counts.predicted == counts.gold
            self._totals.update(counts._asdict(), sentences=1, exact=int(exact))

    def metrics(self) -> dict[str, Any]:
        totals, sentences = self._totals, max(self._totals["sentences"], 1)
        return rates(totals["correct"], totals["predicted"], totals["gold"]) | {
            "exact_match": totals["exact"] / sentences,
            "crossing_brackets": totals["crossing"] / sentences,
            "tagging_accuracy": totals["right_tags"] / max(totals["tokens"], 1),
            "coverage": None if self._parser is None else 1 - totals["unparsed"] / totals["admitted"],
        }

    def warnings(self) -> list[str]:
        limit = (self._parser and self._parser.max_length) or MAX_LENGTH
        messages = {
            "too long": f"longer than {limit} tokens, written as flat trees and not scored",
            "unparsed": "without a parse, written as flat trees",
            "mismatched": "tagged as punctuation in different places, and like EVALB left out of the bracket scores",
        }
        counted = ((self._totals[kind], message) for kind, message in messages.items())
        return [f"{number:,} sentence{'s' * (number > 1)} {message}" for number, message in counted if number]
