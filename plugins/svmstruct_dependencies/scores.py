"""The scores of the CoNLL 2018 shared task: all words count, and the subtypes of labels do not."""

from __future__ import annotations

from collections import Counter
from typing import Any

from svmstruct import Scorer, Table
from svmstruct.blocks import rates
from svmstruct_dependencies.parses import BLANK, Parse


def universal(label: str) -> str:
    return label.partition(":")[0]


def _labelled_arcs(parse: Parse) -> list[tuple[int, str]]:
    return list(zip(parse.heads, map(universal, parse.labels), strict=True))


class ParseScorer(Scorer):
    main_metric = "las"

    def __init__(self) -> None:
        self._right, self._all = Counter[str](), Counter[str]()
        self._correct, self._predicted, self._gold = Counter[str](), Counter[str](), Counter[str]()

    def shares(self, y: Parse, y_hat: Parse) -> dict[str, tuple[float, float]]:
        """A word whose gold tag is blank does not count for `upos`."""
        pairs: dict[str, list[Any]] = {
            "uas": list(zip(y.heads, y_hat.heads, strict=True)),
            "las": list(zip(_labelled_arcs(y), _labelled_arcs(y_hat), strict=True)),
            "upos": [pair for pair in zip(y.tags, y_hat.tags, strict=True) if pair[0] != BLANK],
        }
        return {name: (sum(gold == guess for gold, guess in own), len(own)) for name, own in pairs.items()}

    def add(self, y: Parse, y_hat: Parse) -> None:
        for name, (right, count) in self.shares(y, y_hat).items():
            self._right[name] += int(right)
            self._all[name] += int(count)
        for gold, guess in zip(_labelled_arcs(y), _labelled_arcs(y_hat), strict=True):
            self._gold[gold[1]] += 1
            self._predicted[guess[1]] += 1
            self._correct[gold[1]] += gold == guess

    def metrics(self) -> dict[str, Any]:
        shares = {name: self._right[name] / count for name, count in self._all.items() if count}
        return shares | {"words": self._all["uas"]}

    def report_tables(self) -> list[Table]:
        per_label = {
            label: rates(self._correct[label], self._predicted[label], self._gold[label])
            | {"support": self._gold[label]}
            for label in sorted(self._gold | self._predicted)
        }
        return [Table.of("Per relation", "relation", per_label)]
