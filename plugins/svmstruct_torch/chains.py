"""A padded batch of sequences as the chain's searches take it, in numpy."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, offsets
from svmstruct_chain import ChainSearch

_SEARCH = ChainSearch(named=np.ndarray.tolist)


class Counts(NamedTuple):
    """A value for each sequence, and its slopes by the scores of `tokens` [token, tag] and `steps` [sequence, pair]."""

    values: Array
    tokens: Array
    steps: Array

    def less(self, other: Counts) -> Counts:
        return Counts(*(own - theirs for own, theirs in zip(self, other, strict=True)))


class Sequences:
    """The `tokens` [token, tag] that the mask keeps lie end to end, with the scores of the two ends added."""

    def __init__(self, emissions: Array, mask: Array, start: Array, end: Array, steps: Array) -> None:
        """`emissions` and `mask` have the sequence as their first axis."""
        self.mask, self.starts = mask, offsets(mask.sum(axis=1))
        self.firsts, self.lasts = self.starts[:-1], self.starts[1:] - 1
        if (self.lasts < self.firsts).any():
            raise ValueError(f"the mask keeps no token of sequence {np.argmax(self.lasts < self.firsts)}")
        self.tokens, self.steps = emissions[mask], steps.flatten()
        self.owners = np.repeat(np.arange(len(mask)), np.diff(self.starts))
        for name, scores in (("emissions", self.tokens), ("transitions", np.concatenate([start, end, self.steps]))):
            if not scores.max() < np.inf:
                raise ValueError(f"the {name} hold NaN or +∞")
        self.tokens[self.firsts] += start
        self.tokens[self.lasts] += end
        self.steps.flags.writeable = False  # as a model's are, so that both share their compiled code

    def _block(self, tokens: Array) -> Any:
        return SimpleNamespace(scores={"token": tokens, "step": self.steps}, starts={"token": self.starts})

    def agreeing(self, tags: Array) -> Array:
        """The scores of tokens, with −∞ for all but a token's tag where that is known."""
        is_open = (tags[:, None] < 0) | (tags[:, None] == np.arange(self.tokens.shape[1]))
        return np.where(is_open, self.tokens, -np.inf)

    def sums(self, tokens: Array) -> Counts:
        """log Z, and the expected counts."""
        log_z, tables = _SEARCH.marginals_batch(self._block(tokens))
        return Counts(log_z, tables["token"], tables["step"])

    def best(self, tokens: Array) -> Array:
        try:
            chosen: Any = _SEARCH.best_batch(self._block(tokens.copy())).chosen
        except InputError:
            raise ValueError("a sequence has no legal tagging that agrees with its known tags") from None
        return chosen()["token"]

    def k_best(self, k: int) -> list[list[Any]]:
        return _SEARCH.k_best_batch(self._block(self.tokens), k)

    def path(self, tags: Array) -> Counts:
        """The score of these tags, and what they use."""
        (length, width), count = self.tokens.shape, len(self.mask)
        follows = self.owners[1:] == self.owners[:-1]
        pairs, of_pairs = (tags[:-1].astype(np.int64) * width + tags[1:])[follows], self.owners[1:][follows]
        values = np.bincount(self.owners, self.tokens[np.arange(length), tags], count)
        tokens = np.zeros(self.tokens.shape)
        tokens[np.arange(length), tags] = 1.0
        steps = np.bincount(of_pairs * width**2 + pairs, np.ones(len(pairs)), count * width**2).reshape(count, -1)
        return Counts(values + np.bincount(of_pairs, self.steps[pairs], count), tokens, steps)

    def padded(self, of_tokens: Array, dtype: Any) -> Array:
        """As [sequence, position, tag], with 0 where the mask is off."""
        padded = np.zeros((*self.mask.shape, of_tokens.shape[1]), dtype)
        padded[self.mask] = of_tokens
        return padded
