"""Matching two lists of words one to one: which word of the second list stands for each word of the first?

    svmstruct learn --plugin examples/plugins/matching.py examples/plugins/data/lists.train.txt match.model
    svmstruct classify --plugin examples/plugins/matching.py examples/plugins/data/lists.test.txt match.model

x is two lists of the same length. y gives each word of the first its partner's position in the second, from 0, and the
parts are all pairs of words. A line holds the two lists and, if it is known, y, with a | between them.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment

from svmstruct import InputError, Parts, hookimpl
from svmstruct.blocks import Array, read_lines

Lists = tuple[list[str], list[str]]
Partners = tuple[int, ...]


@hookimpl
def read_examples(path: str) -> Iterator[tuple[Lists, Partners | None]]:
    for number, line in read_lines(path):
        if not line.strip() or line.startswith("#"):
            continue
        fields = [field.split() for field in line.split("|")]
        if len(fields) not in (2, 3) or not fields[0] or len(fields[0]) != len(fields[1]):
            raise InputError("expected two lists of the same length and, optionally, their matching", path, number)
        sources, targets, partners = fields[0], fields[1], fields[2] if len(fields) == 3 else []
        if partners and sorted(partners) != sorted(map(str, range(len(targets)))):
            raise InputError(f"the matching must have each number from 0 to {len(targets) - 1} once", path, number)
        yield (sources, targets), tuple(map(int, partners)) or None


def features(source: str, target: str) -> list[str]:
    """The letters that stand at the same place in the two words, and how their lengths differ."""
    letters = [f"{a} as {b}" for a, b in zip(source, target, strict=False)]
    return [*letters, f"longer by {len(target) - len(source)}"]


@hookimpl
def parts(x: Lists) -> dict[str, Parts]:
    sources, targets = x
    pairs = [features(source, target) for source in sources for target in targets]
    return {"pair": Parts(pairs, cost=0.5)}  # a wrong partner makes two pairs differ


@hookimpl
def chosen(y: Partners) -> dict[str, Array]:
    return {"pair": np.eye(len(y), dtype=bool)[list(y)].ravel()}


@hookimpl
def decode(x: Lists, scores: dict[str, Array]) -> Partners:
    sources, targets = x
    _, partners = linear_sum_assignment(scores["pair"].reshape(len(sources), len(targets)), maximize=True)
    return tuple(partners.tolist())
