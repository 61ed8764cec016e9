"""Classes that each have hidden subclasses, as the odd and the even digits each have five shapes.

    svmstruct learn --plugin examples/plugins/subclasses.py examples/plugins/data/rings.train.dat rings.model
    svmstruct classify --plugin examples/plugins/subclasses.py examples/plugins/data/rings.test.dat rings.model

x is a vector, and y is (class, subclass). Only the class is in the data. Each subclass has weights of its own, so a
class can be a union of regions that no single line separates.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.special import logsumexp, softmax

from svmstruct import Option, Options, Parts, Scorer, hookimpl
from svmstruct.blocks import Array, Example, Labels, LabelScorer, SparseRows, TextFile, bounded, read_svmlight

Output = tuple[Any, int]


@hookimpl
def add_options() -> list[Option]:
    return [Option("subclasses", bounded(int, 1), 5, "how many subclasses each class has", metavar="N")]


@hookimpl
def read_examples(path: str) -> Iterator[Example]:
    for block in read_svmlight(TextFile(path)):
        for row, label in enumerate(block.labels):
            yield block.rows.slice(row, row + 1), None if label is None else (label, 0)


@hookimpl
def prepare_examples(examples: Sequence[Example], options: Options) -> list[Example]:
    """The first guess comes from clustering each class."""
    points = SparseRows.concatenate([x for x, _ in examples]).to_scipy().toarray()
    classes, guesses = np.array([label for _, (label, _) in examples]), np.zeros(len(examples), int)
    for label in np.unique(classes):
        own = points[classes == label]
        clusters = min(options.subclasses, len(np.unique(own, axis=0)))
        _, guesses[classes == label] = kmeans2(own, clusters, minit="++", seed=options.seed)
    return [(x, (label, guess)) for (x, (label, _)), guess in zip(examples, guesses.tolist(), strict=True)]


@hookimpl
def init_state(examples: Sequence[Example], options: Options) -> dict[str, Any]:
    return {"classes": Labels.fit(label for _, (label, _) in examples).names, "subclasses": options.subclasses}


@hookimpl
def parts(state: dict[str, Any], x: SparseRows) -> dict[str, Parts]:
    """The hidden kinds cost nothing."""
    count, one = len(state["classes"]) * state["subclasses"], np.ones((1, 1))
    return {
        "class": Parts(one, state["classes"]),
        "subclass": Parts(x, count, cost=0),
        "bias": Parts(one, count, cost=0),
    }


@hookimpl
def chosen(state: dict[str, Any], y: Output) -> dict[str, list[int]]:
    label, subclass = y
    if label not in state["classes"]:
        return {"class": [-1], "subclass": [-1], "bias": [-1]}
    number = state["classes"].index(label)
    both = number * state["subclasses"] + subclass
    return {"class": [number], "subclass": [both], "bias": [both]}


def table_of(state: dict[str, Any], scores: Mapping[str, Array]) -> Array:
    """The scores [class, subclass]."""
    return (scores["subclass"] + scores["bias"]).reshape(-1, state["subclasses"]) + scores["class"].T


@hookimpl
def decode(state: dict[str, Any], scores: Mapping[str, Array]) -> Output:
    number, subclass = divmod(int(table_of(state, scores).argmax()), state["subclasses"])
    return state["classes"][number], subclass


@hookimpl
def part_marginals(state: dict[str, Any], scores: Mapping[str, Array]) -> tuple[float, dict[str, Array]]:
    """For --learner crf, which sums over the subclasses."""
    table = table_of(state, scores)
    chances = softmax(table)
    return logsumexp(table), {"class": chances.sum(axis=1), "subclass": chances.ravel(), "bias": chances.ravel()}


@hookimpl
def impute(state: dict[str, Any], y: Output, scores: Mapping[str, Array]) -> Output:
    label, _ = y
    return label, int(table_of(state, scores)[state["classes"].index(label)].argmax())


class ClassScorer(LabelScorer):
    def add(self, y: Output, y_hat: Output) -> None:
        super().add(y[0], y_hat[0])


@hookimpl
def scorer() -> Scorer:
    return ClassScorer(None)
