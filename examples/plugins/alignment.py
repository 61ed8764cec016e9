"""Sequence alignment with learnt costs: an edit distance that finds out which letters stand for which.

    svmstruct learn --plugin examples/plugins/alignment.py examples/plugins/data/cognates.train.txt align.model
    svmstruct classify --plugin examples/plugins/alignment.py examples/plugins/data/cognates.test.txt align.model

x is a pair of strings. y is a string of steps: M matches a letter of each, D deletes a letter of the source and
I inserts a letter of the target. The parts are the steps that an alignment could take. A line holds the source, the
target and, if it is known, y.
"""

from collections.abc import Iterator

import numpy as np

from svmstruct import InputError, Parts, hookimpl
from svmstruct.blocks import Array, read_lines

Pair = tuple[str, str]
Step = tuple[str, int, int]  # the move, and how many letters of the source and the target lie before it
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


def all_steps(x: Pair) -> list[Step]:
    """Every step that some alignment of x takes. Each comes after those that can lead up to it."""
    source, target = x
    return [
        (move, i, j)
        for i in range(len(source) + 1)
        for j in range(len(target) + 1)
        for move, (di, dj) in MOVES.items()
        if i + di <= len(source) and j + dj <= len(target)
    ]


@hookimpl
def parts(x: Pair) -> dict[str, Parts]:
    """A step's only feature names the letters that it uses up, with - for a gap."""
    source, target = x
    edits = []
    for move, i, j in all_steps(x):
        old = "-" if move == "I" else source[i]
        new = "-" if move == "D" else target[j]
        edits.append([f"{move} {old} {new}"])
    return {"step": Parts(edits, cost=0.5)}  # a wrong step mostly stands in for a right one, so that two differ


@hookimpl
def chosen(x: Pair, y: str) -> dict[str, Array]:
    taken, i, j = set(), 0, 0
    for move in y:
        taken.add((move, i, j))
        di, dj = MOVES[move]
        i, j = i + di, j + dj
    return {"step": np.array([step in taken for step in all_steps(x)])}


@hookimpl
def decode(x: Pair, scores: dict[str, Array]) -> str:
    """Needleman-Wunsch: best[i, j] is the best way to use up i letters of the source and j of the target."""
    best = {(0, 0): (0.0, "")}
    for (move, i, j), score in zip(all_steps(x), scores["step"][:, 0].tolist(), strict=True):
        total, moves = best[i, j]
        di, dj = MOVES[move]
        end, longer = (i + di, j + dj), (total + score, moves + move)
        best[end] = max(best.get(end, longer), longer)
    _, moves = best[len(x[0]), len(x[1])]
    return moves
