"""Multi-label classification with a weight for each pair of labels, and a search that is declared inexact.

    svmstruct learn --plugin examples/plugins/multilabel.py examples/plugins/data/topics.train.tsv topics.model
    svmstruct classify --plugin examples/plugins/multilabel.py examples/plugins/data/topics.test.tsv topics.model

x is a tuple of words and y a sorted tuple of labels. A line holds the labels, a tab and the text; a line without a
tab is unlabelled. With all pairs of labels linked, finding the best set is NP-hard, so the search climbs hills.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from svmstruct import InputError, Scorer, hookimpl
from svmstruct.blocks import rates, read_lines

Words = Labels = tuple[str, ...]
Weights = Mapping[tuple[str, ...], float]


@hookimpl
def read_examples(path: str) -> Iterator[tuple[Words, Labels | None]]:
    for number, line in read_lines(path):
        if not line.strip() or line.startswith("#"):
            continue
        labels, tab, text = line.rpartition("\t")
        if "\t" in labels or not text.strip():
            raise InputError("expected labels, one tab and a text", path, number)
        yield tuple(text.lower().split()), tuple(sorted(set(labels.split()))) if tab else None


@hookimpl
def init_state(examples: Sequence[tuple[Words, Labels | None]]) -> list[str]:
    return sorted({label for _, y in examples for label in y or ()})


@hookimpl
def psi(x: Words, y: Labels) -> Counter[tuple[str, ...]]:
    names = Counter[tuple[str, ...]](("word", label, word) for label in y for word in x)
    names.update(("label", label) for label in y)
    names.update(("pair", *pair) for pair in combinations(y, 2))
    return names


@hookimpl
def loss(y: Labels, y_hat: Labels) -> int:
    return len(set(y) ^ set(y_hat))


@hookimpl
def inexact() -> bool:
    """Training then claims no certificate, and `check` counts the search's misses instead of failing."""
    return True


def label_scores(labels: list[str], w: Weights, x: Words) -> dict[str, float]:
    return {label: w["label", label] + sum(w["word", label, word] for word in x) for label in labels}


def climb(scores: dict[str, float], w: Weights, starts: list[Labels]) -> Labels:
    """From each start, add or drop the label that gains most until none gains. Return the highest summit."""

    def total(y: Labels) -> float:
        return sum(scores[label] for label in y) + sum(w["pair", a, b] for a, b in combinations(y, 2))

    def summit(y: Labels) -> Labels:
        step = max([y, *(tuple(sorted(set(y) ^ {label})) for label in scores)], key=total)
        return y if step == y else summit(step)

    return max(map(summit, starts), key=total)


@hookimpl
def predict(state: list[str], w: Weights, x: Words) -> Labels:
    return climb(label_scores(state, w, x), w, [(), tuple(state)])


@hookimpl
def most_violated(state: list[str], w: Weights, x: Words, y: Labels) -> Labels:
    # Up to a constant, choosing a wrong label adds 1 to the loss and choosing a right one takes 1 off.
    scores = {label: score + (-1 if label in y else 1) for label, score in label_scores(state, w, x).items()}
    # With y among the starts, the answer is never worse than y itself.
    return climb(scores, w, [y, (), tuple(state)])


class MicroF1(Scorer):
    correct = predicted = gold = 0

    def add(self, y: Labels, y_hat: Labels) -> None:
        self.correct += len(set(y) & set(y_hat))
        self.predicted += len(y_hat)
        self.gold += len(y)

    def metrics(self) -> dict[str, float]:
        return rates(self.correct, self.predicted, self.gold)


@hookimpl
def scorer() -> Scorer:
    return MicroF1()
