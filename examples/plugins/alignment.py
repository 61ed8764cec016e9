"""Sequence alignment with learnt costs: an edit distance that finds out which letters stand for which.

    svmstruct learn --plugin examples/plugins/alignment.py examples/plugins/data/cognates.train.txt align.model
    svmstruct classify --plugin examples/plugins/alignment.py examples/plugins/data/cognates.test.txt align.model

x is a pair of strings. y is a string of steps: M matches a letter of each, D deletes a letter of the source and
I inserts a letter of the target. A line holds the source, the target and, if it is known, y.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from svmstruct import InputError, hookimpl
from svmstruct.blocks import read_lines

Pair = tuple[str, str]
Step = tuple[str, int, int]  # the move, and how many letters of the source and the target lie before it
Edit = tuple[str, str]  # a source letter and a target letter; "" is a gap
MOVES = {"M": (1, 1), "D": (1, 0), "I": (0, 1)}


@hookimpl
def read_examples(path: str) -> Iterator[tuple[Pair, str | None]]:
    for number, line in read_lines(path):
        fields = line.split()
        if not fields or line.startswith("#"):
            continue
        if len(fields) not in (2, 3):
            raise InputError("expected a source, a target and, optionally, their alignment", path, number)
        source, target, y = fields[0], fields[1], fields[2] if len(fields) == 3 else None
        if y and (
            set(y) - MOVES.keys() or (len(y.replace("I", "")), len(y.replace("D", ""))) != (len(source), len(target))
        ):
            raise InputError(f"{y!r} is not a string of M, D and I that uses up both words", path, number)
        yield (source, target), y


def steps(y: str) -> Iterator[Step]:
    i = j = 0
    for move in y:
        yield move, i, j
        i, j = i + MOVES[move][0], j + MOVES[move][1]


def edit(x: Pair, step: Step) -> Edit:
    move, i, j = step
    return "" if move == "I" else x[0][i], "" if move == "D" else x[1][j]


@hookimpl
def psi(x: Pair, y: str) -> Counter[Edit]:
    return Counter(edit(x, step) for step in steps(y))


@hookimpl
def loss(y: str, y_hat: str) -> int:
    """The number of wrong steps. It is a sum over steps, so one search serves prediction and training."""
    return len(set(steps(y_hat)) - set(steps(y)))


def align(x: Pair, score: Callable[[Step], float]) -> str:
    """Needleman-Wunsch: best[i, j] is the best way to use up i letters of the source and j of the target."""
    best = {(0, 0): (0.0, "")}
    for i in range(len(x[0]) + 1):
        for j in range(0 if i else 1, len(x[1]) + 1):
            starts = [(move, i - di, j - dj) for move, (di, dj) in MOVES.items() if i >= di and j >= dj]
            best[i, j] = max((best[a, b][0] + score((move, a, b)), best[a, b][1] + move) for move, a, b in starts)
    return best[len(x[0]), len(x[1])][1]


@hookimpl
def predict(w: Mapping[Edit, float], x: Pair) -> str:
    return align(x, lambda step: w[edit(x, step)])


@hookimpl
def most_violated(w: Mapping[Edit, float], x: Pair, y: str) -> str:
    right = set(steps(y))
    return align(x, lambda step: w[edit(x, step)] + (step not in right))
