"""`CRF`, which stands in for the class of pytorch-crf."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from svmstruct.blocks import Array
from svmstruct_ner import legal_steps
from svmstruct_torch.chains import Counts, Sequences

_REDUCTIONS = ("none", "sum", "mean", "token_mean")


def _numbers(tensor: torch.Tensor) -> Array:
    return tensor.detach().cpu().double().numpy()


def _like(array: Array, tensor: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(array).to(tensor.dtype).to(tensor.device)


class _WithSlopes(torch.autograd.Function):
    """`emissions` have the sequence as their first axis."""

    @staticmethod
    def forward(
        context: Any, sequences: Sequences, counts: Counts, emissions: Any, start: Any, end: Any, steps: Any
    ) -> Any:
        if any(context.needs_input_grad):
            padded = sequences.padded(counts.tokens, np.float64 if emissions.dtype == torch.float64 else np.float32)
            of_weights = np.hstack([counts.tokens[sequences.firsts], counts.tokens[sequences.lasts], counts.steps])
            context.slopes = _like(padded, emissions), _like(of_weights, steps)
        dtype = torch.promote_types(emissions.dtype, steps.dtype)
        return torch.from_numpy(counts.values).to(dtype).to(emissions.device)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, of_values: torch.Tensor) -> Any:
        of_emissions, of_weights = context.slopes
        tags, weights = of_emissions.shape[2], (of_values.to(of_weights)[:, None] * of_weights).sum(dim=0)
        of_emissions = of_values.to(of_emissions)[:, None, None] * of_emissions
        return None, None, of_emissions, weights[:tags], weights[tags : 2 * tags], weights[2 * tags :].view(tags, tags)


class CRF(torch.nn.Module):
    """A linear chain over `emissions` [position, sequence, tag], or [sequence, position, tag] with `batch_first`.

    The search runs on the CPU in 64 bits, and results return to the tensors' type and device. With the `tag_names`,
    only sequences that are legal in their `scheme` are possible. A position whose `mask` is off is skipped, wherever it
    lies. In `tags`, a negative number stands for an unknown tag.
    """

    def __init__(
        self,
        num_tags: int,
        batch_first: bool = False,
        *,
        tag_names: Sequence[str] | None = None,
        scheme: str | None = None,
    ) -> None:
        if num_tags <= 0:
            raise ValueError(f"invalid number of tags: {num_tags}")
        if len(tag_names or ()) != (0 if tag_names is None and scheme is None else num_tags):
            raise ValueError(f"tag_names must name the {num_tags} tags")
        super().__init__()
        self.num_tags, self.batch_first = num_tags, batch_first
        self.start_transitions = torch.nn.Parameter(torch.empty(num_tags))
        self.end_transitions = torch.nn.Parameter(torch.empty(num_tags))
        self.transitions = torch.nn.Parameter(torch.empty(num_tags, num_tags))
        is_legal = np.ones((num_tags + 1,) * 2, bool) if tag_names is None else legal_steps(tag_names, scheme)
        self._bars = np.where(is_legal, 0.0, -np.inf)  # no buffer, so that the state_dict is pytorch-crf's
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for weights in (self.start_transitions, self.end_transitions, self.transitions):
            torch.nn.init.uniform_(weights, -0.1, 0.1)

    def extra_repr(self) -> str:
        return f"num_tags={self.num_tags}"

    def forward(self, emissions: Any, tags: Any, mask: Any = None, reduction: str = "sum") -> torch.Tensor:
        """The log-likelihood of the tags, summed over those that are unknown. Negate it for a loss."""
        sequences, known = self._labelled(emissions, tags, mask)
        gold = sequences.path(known) if known.min() >= 0 else sequences.sums(sequences.agreeing(known))
        return self._reduced(sequences, _legal(gold).less(sequences.sums(sequences.tokens)), emissions, reduction)

    def hinge(self, emissions: Any, tags: Any, mask: Any = None, reduction: str = "sum") -> torch.Tensor:
        """The structured hinge loss, in which each wrong tag costs 1. Unknown tags take their best values."""
        sequences, known = self._labelled(emissions, tags, mask)
        gold = sequences.path(known if known.min() >= 0 else sequences.best(sequences.agreeing(known)))
        costs = (known[:, None] >= 0) & (known[:, None] != np.arange(self.num_tags))
        rival = sequences.best(sequences.tokens + costs)
        counts = sequences.path(rival).less(_legal(gold))
        losses = np.bincount(sequences.owners, costs[np.arange(len(rival)), rival], len(counts.values))
        return self._reduced(sequences, counts._replace(values=counts.values + losses), emissions, reduction)

    def decode(self, emissions: Any, mask: Any = None) -> list[list[int]]:
        """The best tags of each sequence, for the positions that the mask keeps."""
        sequences = self._sequences(emissions, mask)
        return [own.tolist() for own in np.split(sequences.best(sequences.tokens), sequences.starts[1:-1])]

    def k_best(self, emissions: Any, k: int, mask: Any = None) -> list[list[list[int]]]:
        """Up to k taggings of each sequence, best first."""
        if k < 1:
            raise ValueError(f"k must be at least 1, not {k}")
        return self._sequences(emissions, mask).k_best(k)

    def marginals(self, emissions: Any, mask: Any = None) -> torch.Tensor:
        """Each tag's probability, in the shape of the emissions, and 0 where the mask is off. It has no gradient."""
        sequences = self._sequences(emissions, mask)
        return self._by_sequence(_like(sequences.padded(sequences.sums(sequences.tokens).tokens, float), emissions))

    def _by_sequence(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor if self.batch_first else tensor.transpose(0, 1)

    def _sequences(self, emissions: torch.Tensor, mask: torch.Tensor | None) -> Sequences:
        if emissions.dim() != 3 or emissions.shape[2] != self.num_tags or not emissions.numel():
            shape = tuple(emissions.shape)
            raise ValueError(f"emissions have the shape {shape}, and must have three axes, the last of {self.num_tags}")
        scores = _numbers(self._by_sequence(emissions))
        kept = np.ones(scores.shape[:2], bool) if mask is None else self._beside(emissions, mask, "mask") != 0
        start, end = (
            _numbers(self.start_transitions) + self._bars[-1, :-1],
            _numbers(self.end_transitions) + self._bars[:-1, -1],
        )
        return Sequences(scores, kept, start, end, _numbers(self.transitions) + self._bars[:-1, :-1])

    def _beside(self, emissions: torch.Tensor, tensor: torch.Tensor, name: str) -> Array:
        if tensor.shape != emissions.shape[:2]:
            raise ValueError(f"{name} has the shape {tuple(tensor.shape)}, and must have {tuple(emissions.shape[:2])}")
        return self._by_sequence(tensor != 0 if name == "mask" else tensor).cpu().numpy()

    def _labelled(self, emissions: torch.Tensor, tags: torch.Tensor, mask: Any) -> tuple[Sequences, Array]:
        sequences = self._sequences(emissions, mask)
        known = self._beside(emissions, tags, "tags")[sequences.mask]
        if known.dtype.kind not in "iu" or known.max() >= self.num_tags:
            raise ValueError(f"tags must be whole numbers below {self.num_tags}, but hold {known.max()}")
        return sequences, known

    def _reduced(self, sequences: Sequences, counts: Counts, emissions: torch.Tensor, reduction: str) -> torch.Tensor:
        if reduction not in _REDUCTIONS:
            raise ValueError(f"invalid reduction: {reduction}; choose from {', '.join(_REDUCTIONS)}")
        weights = self.start_transitions, self.end_transitions, self.transitions
        values = _WithSlopes.apply(sequences, counts, self._by_sequence(emissions), *weights)
        if reduction in ("none", "sum"):
            return values if reduction == "none" else values.sum()
        return values.sum() / (len(values) if reduction == "mean" else len(sequences.tokens))


def _legal(gold: Counts) -> Counts:
    if not np.isfinite(gold.values).all():
        number = np.argmin(np.isfinite(gold.values))
        raise ValueError(f"the tags of sequence {number} are illegal in the scheme, or a score of −∞ forbids them")
    return gold
