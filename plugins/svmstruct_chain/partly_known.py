"""Training sequences in which some tags are unknown.

What is known of a token is the set of searched tags that it may have. Sets are whole numbers here, with a bit for each
tag. Δ charges a tag the least that it would cost against any tag of the set.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct import InputError, Scorer, Table
from svmstruct.blocks import Array
from svmstruct_chain.losses import TagLoss
from svmstruct_chain.tagset import TagSet

MAX_TAGS_WITH_UNKNOWN = 2000


class Known(NamedTuple):
    """`rows` has a row of `PartlyKnown.costs` for each token. `filled` is some legal y that agrees with them."""

    rows: list[int]
    filled: Sequence[Any]
    misfits: int


def filled_in(sequences: Sequence[Known]) -> tuple[list[Any], Array]:
    """Their filled ys, and all their rows end to end."""
    return [one.filled for one in sequences], np.array([row for one in sequences for row in one.rows], np.int32)


def _as_set(tags: Any) -> int:
    return sum(1 << int(tag) for tag in tags)


def _first_of(tags: int) -> int:
    return (tags & -tags).bit_length() - 1


class PartlyKnown:
    """`costs` is [row, tag], with a row for each single tag and then for each larger set."""

    def __init__(self, unknown_tag: str, tags: TagSet, loss: TagLoss) -> None:
        if len(tags) > MAX_TAGS_WITH_UNKNOWN:
            raise InputError(f"--unknown-tag takes at most {MAX_TAGS_WITH_UNKNOWN:,} tags, not {len(tags):,}")
        self.unknown_tag, self._tags, self._unit = unknown_tag, tags, loss.unit
        count = self._boundary = len(tags)
        self._any = 2**count - 1
        members = [[tag] for tag in range(count)] + [list(range(count)), *map(tags.meanings, tags.written())]
        sets = {_as_set(own): own for own in members if own}
        self._row_of = {known: row for row, known in enumerate(sets)}
        costs = loss.matrix() if loss.matrix().size else 1 - np.eye(count, dtype=np.int64)
        self.costs: Array = np.array([costs[own].min(axis=0) for own in sets.values()])
        allowed = tags.allowed_pairs() if tags.allowed_pairs().size else np.ones((count + 1, count + 1), bool)
        self._next = [_as_set(np.flatnonzero(row[:count])) for row in allowed]
        self._previous = [_as_set(np.flatnonzero(column[:count])) for column in allowed.T]
        self._meanings: dict[Any, int] = {}
        self._followers: dict[int, int] = {}

    def is_unknown(self, tag: Any) -> bool:
        return str(tag) == self.unknown_tag

    def _set_of(self, tag: Any) -> int:
        if tag not in self._meanings:
            meant = _as_set(self._tags.meanings(tag))
            self._meanings[tag] = meant if meant in self._row_of and not self.is_unknown(tag) else self._any
        return self._meanings[tag]

    def _after(self, tags: int) -> int:
        if tags not in self._followers:
            following = (own for tag, own in enumerate(self._next) if tags >> tag & 1)
            self._followers[tags] = functools.reduce(int.__or__, following, 0)
        return self._followers[tags]

    def of(self, y: Sequence[Any]) -> Known:
        """A tag that cannot follow those before it is a misfit, and counts as unknown."""
        if not any(map(self.is_unknown, set(y))):
            numbers = self._tags.numbers(self._tags.inward(y))
            if numbers.min(initial=0) >= 0:
                return Known(numbers.tolist(), y, 0)
        rows, reachable, misfits = [], [], 0
        possible = self._next[self._boundary]
        for place, known in enumerate(map(self._set_of, y), 1):
            if place == len(y):
                possible &= self._previous[self._boundary]
            if not possible & known:
                known, misfits = self._any, misfits + 1
            rows.append(self._row_of[known])
            reachable.append(possible & known)
            possible = self._after(possible & known)
        path = [self._boundary]
        for tags in reversed(reachable):
            path.append(_first_of(tags & self._previous[path[-1]]))
        return Known(rows, self._tags.outward(tuple(self._tags.names[tag] for tag in path[:0:-1])), misfits)

    def loss(self, y: Sequence[Any], y_hat: Sequence[Any]) -> float:
        if len(y) != len(y_hat):
            raise InputError(f"{len(y)} tags cannot be compared with {len(y_hat)}")
        found = self._tags.numbers(self._tags.inward(self.of(y_hat).filled))
        return float(self.costs[self.of(y).rows, found].sum() * self._unit)


class KnownTokensScorer(Scorer):
    """Gives another scorer just the tokens whose gold tags are known."""

    def __init__(self, scorer: Scorer, unknown_tag: str) -> None:
        self._scorer, self._unknown_tag, self._left_out = scorer, unknown_tag, 0
        self.main_metric, self.lower_is_better = scorer.main_metric, scorer.lower_is_better

    def _known(self, y: Sequence[Any], y_hat: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any]]:
        places = [place for place, tag in enumerate(y) if str(tag) != self._unknown_tag]
        if len(places) == len(y):  # y may be more than its tags, as where they stand for nested spans
            return y, y_hat
        return [y[place] for place in places], [y_hat[place] for place in places]

    def admit(self, x: Any, y_hat: Any) -> bool:
        return self._scorer.admit(x, y_hat)

    def add(self, y: Sequence[Any], y_hat: Sequence[Any]) -> None:
        known, guesses = self._known(y, y_hat)
        self._left_out += len(y) - len(known)
        self._scorer.add(known, guesses)

    def add_examples(self, examples: Sequence[tuple[Any, Any]]) -> None:
        self._scorer.add_examples(examples)

    def decisions(self) -> Any:
        return self._scorer.decisions()

    def shares(self, y: Sequence[Any], y_hat: Sequence[Any]) -> dict[str, tuple[float, float]]:
        return self._scorer.shares(*self._known(y, y_hat))

    def report_tables(self) -> list[Table]:
        return self._scorer.report_tables()

    def metrics(self) -> dict[str, Any]:
        return self._scorer.metrics()

    def tables(self) -> list[Table]:
        return self._scorer.tables()

    def warnings(self) -> list[str]:
        own = f"the scores leave out {self._left_out:,} tokens whose tag is {self._unknown_tag!r}"
        return [*self._scorer.warnings(), own] if self._left_out else self._scorer.warnings()
