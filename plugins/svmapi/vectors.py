"""Sparse vectors, and documents, which are sums of them."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator
from typing import Any


class Sparse:
    """(index, value) pairs with rising indices from 0. In `words`, a bare number takes the next index.

    The vector is `factor` times the pairs; iterating gives the pairs without it.
    """

    def __init__(self, words: Iterable[Any], userdefined: str = "", factor: float = 1.0, kernel_id: int = 0) -> None:
        self.userdefined, self.factor, self.kernel_id = userdefined, factor, kernel_id
        pairs, last = [], -1
        for word in words:
            index, value = (operator.index(word[0]), word[1]) if isinstance(word, tuple) else (last + 1, word)
            if index <= last:
                raise ValueError(f"indices start at 0 and must rise, but {index} comes where {last + 1} is the least")
            last = index
            if number := float(value):
                pairs.append((index, number))
        self._pairs = tuple(pairs)

    @property
    def twonorm_sq(self) -> float:
        return sum(value * value for _, value in self._pairs)

    def __iter__(self) -> Iterator[tuple[int, float]]:
        return iter(self._pairs)

    def __len__(self) -> int:
        return len(self._pairs)

    def __getitem__(self, place: int | slice) -> Any:
        return self._pairs[place]

    def __repr__(self) -> str:
        return f"Sparse({list(self._pairs)}" + (")" if self.factor == 1 else f", factor={self.factor})")


class Document:
    """The sum of some `Sparse` vectors. As a constraint, it has the slack `slackid`, weighted by `costfactor`."""

    def __init__(
        self,
        fvec: Sparse | Iterable[Sparse],
        docnum: int = 0,
        queryid: int = 0,
        costfactor: float = 1.0,
        slackid: int = 0,
        kernelid: int = 0,
    ) -> None:
        self.fvec = (fvec,) if isinstance(fvec, Sparse) else tuple(fvec)
        for part in self.fvec:
            if not isinstance(part, Sparse):
                raise TypeError(f"expected Sparse vectors, not {type(part).__name__}")
        self._docnum, self.queryid, self.costfactor = docnum, queryid, costfactor
        self.slackid, self.kernelid = slackid, kernelid

    @property
    def docnum(self) -> int:
        return self._docnum

    def __iter__(self) -> Iterator[Sparse]:
        return iter(self.fvec)

    def __len__(self) -> int:
        return len(self.fvec)

    def __repr__(self) -> str:
        return f"Document({list(self.fvec)}, slackid={self.slackid})"
