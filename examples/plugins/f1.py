"""A linear classifier for a rare class, trained for F1 directly (Joachims, ICML 2005).

    svmstruct learn --plugin examples/plugins/f1.py examples/plugins/data/faults.train.txt faults.model
    svmstruct classify --plugin examples/plugins/f1.py examples/plugins/data/faults.test.txt faults.model

F1 is not a sum over items, so a whole file is ONE example: x is a matrix with a row for each item, and y is a tuple
of 0s and 1s. A line holds the label (0, 1, or ? if unknown) and the item's numbers. The reported loss is 1 − F1.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from svmstruct import InputError, hookimpl
from svmstruct.blocks import Array, read_lines

Labels = tuple[int, ...]


@hookimpl
def read_examples(path: str, state: int | None) -> Iterator[tuple[Array, Labels | None]]:
    labels, rows, width = [], [], state
    for number, line in read_lines(path):
        if not line.strip() or line.startswith("#"):
            continue
        label, *fields = line.split()
        try:
            row = [1.0, *map(float, fields)]  # the constant gives the classifier its threshold
        except ValueError:
            raise InputError("only numbers may follow the label", path, number) from None
        width = width or len(row)
        if label not in ("0", "1", "?") or len(row) != width or not all(map(math.isfinite, row)):
            raise InputError(f"expected 0, 1 or ?, and then {width - 1} finite numbers", path, number)
        labels.append(label)
        rows.append(row)
    if rows:
        yield np.array(rows), None if "?" in labels else tuple(map(int, labels))


@hookimpl
def init_state(examples: Sequence[tuple[Array, Labels]]) -> int:
    """The width of a row, so that a test file with another width is refused at its first line."""
    return examples[0][0].shape[1]


@hookimpl
def psi(x: Array, y: Labels) -> Array:
    return np.array(y) @ x / len(x)


@hookimpl
def default_c() -> float:
    """Large, because Ψ is a mean and so is small, and because one example carries all of the loss."""
    return 10_000.0


def one_minus_f1(hits: Array | int, false_alarms: Array | int, positives: int) -> Array:
    return (positives - hits + false_alarms) / np.maximum(positives + hits + false_alarms, 1)


@hookimpl
def loss(y: Labels, y_hat: Labels) -> float:
    hits = int(np.dot(y, y_hat))
    return float(one_minus_f1(hits, sum(y_hat) - hits, sum(y)))


@hookimpl
def predict(w: Array, x: Array) -> Labels:
    return tuple((x @ w > 0).astype(int).tolist())


@hookimpl
def most_violated(w: Array, x: Array, y: Labels) -> Labels:
    """The loss depends only on how many positives and negatives are chosen, so try every such pair of counts."""
    scores = x @ w / len(x)
    # For given counts, the items to choose are the highest of each class.
    order = np.argsort(-scores, kind="stable")
    positives, negatives = (order[np.array(y)[order] == label] for label in (1, 0))
    hits, false_alarms = np.ogrid[: len(positives) + 1, : len(negatives) + 1]
    totals = np.r_[0, scores[positives].cumsum()][hits] + np.r_[0, scores[negatives].cumsum()][false_alarms]
    a, b = np.unravel_index(np.argmax(totals + one_minus_f1(hits, false_alarms, len(positives))), totals.shape)
    y_hat = np.zeros(len(y), int)
    y_hat[positives[:a]] = y_hat[negatives[:b]] = 1
    return tuple(y_hat.tolist())
