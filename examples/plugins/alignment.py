"""Sequence alignment with learnt costs: an edit distance that finds out which letters stand for which.

    svmstruct learn --plugin examples/plugins/alignment.py examples/plugins/data/cognates.train.txt align.model
    svmstruct classify --plugin examples/plugins/alignment.py examples/plugins/data/cognates.test.txt align.model

x is a pair of strings. y is a string of steps: M matches a letter of each, D deletes a letter of the source and
I inserts a letter of the target. The parts are the steps [letters of the source before it, of the target, move].
A line holds the source, the target and, if it is known, y.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from svmstruct import InputError, Parts, hookimpl, lattice
from svmstruct.blocks import Array, Example, SparseRows, read_lines

MOVES, GAP, LETTERS = "MDI", 0, 2**16


@hookimpl
def read_examples(path: str) -> Iterator[Example]:
    for number, line in read_lines(path):
        fields = line.split()
        if not fields or line.startswith("#"):
            continue
        if len(fields) not in (2, 3):
            raise InputError("expected a source, a target and, optionally, their alignment", path, number)
        source, target, y = fields[0], fields[1], fields[2] if len(fields) == 3 else None
        if y and (set(y) - set(MOVES) or (len(y) - y.count("I"), len(y) - y.count("D")) != (len(source), len(target))):
            raise InputError(f"{y!r} is not a string of M, D and I that uses up both words", path, number)
        yield (source, target), y


@hookimpl
def parts(x: tuple[str, str]) -> dict[str, Parts]:
    """A step's only feature is the pair of letters that it uses up."""
    old, new = (np.array([ord(letter) % LETTERS for letter in word] + [GAP]) for word in x)
    pairs = (old[:, None, None] * (LETTERS, LETTERS, GAP) + new[:, None] * (1, GAP, 1)).ravel()
    rows = SparseRows(np.arange(len(pairs) + 1), pairs.astype(np.uint32))
    return {"step": Parts(rows, cost=0.5)}  # a wrong step mostly stands in for a right one, so that two differ


@hookimpl
def feature_name(feature: int) -> str:
    return " ".join(chr(code) if code != GAP else "-" for code in divmod(feature, LETTERS))


@hookimpl
def chosen(x: tuple[str, str], y: str) -> dict[str, Array]:
    taken, i, j = np.zeros((len(x[0]) + 1, len(x[1]) + 1, len(MOVES)), bool), 0, 0
    for move in y:
        taken[i, j, MOVES.index(move)] = True
        i, j = i + (move != "I"), j + (move != "D")
    return {"step": taken.ravel()}


@hookimpl
def from_chosen(chosen: dict[str, Array]) -> str:
    return "".join(MOVES[step % len(MOVES)] for step in np.flatnonzero(chosen["step"] == 0))


@lattice
def edits(g: Any, n: int, m: int) -> int:
    """Needleman-Wunsch: the node [i, j] has used up i letters of the source and j of the target."""
    node, step = g.nodes(n + 1, m + 1), g.kind("step", n + 1, m + 1, 3)
    g.start(node[0, 0])
    for i in range(n + 1):
        for j in range(m + 1):
            for move, (di, dj) in enumerate(((1, 1), (1, 0), (0, 1))):
                if i >= di and j >= dj:
                    g.arc(node[i, j], node[i - di, j - dj], step[i - di, j - dj, move])
    return node[n, m]


@hookimpl
def arcs(x: tuple[str, str]) -> Any:
    return edits(len(x[0]), len(x[1]))
