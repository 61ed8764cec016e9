"""From tensors to blocks of scores, and from the searches' answers to losses with gradients."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from svmstruct.base.arrays import Array, SparseRows, offsets
from svmstruct.base.errors import InputError, UsageError
from svmstruct.structure.parts.blocks import Block
from svmstruct.structure.parts.kinds import SparseParts
from svmstruct.structure.parts.passes import Passes
from svmstruct.structure.parts.searches import MARGINALS, Searches
from svmstruct.structure.searches import Structure
from svmstruct.torch.tasks import pack, shape_of, structure_of

Scores = Sequence[Mapping[str, torch.Tensor]]
# A loss of each example in a block, and for each kind the table of its slopes.
Slopes = tuple[Array, Mapping[str, Array]]


class _Batch:
    """`flat` has all scores, kind by kind and then example by example. `owners` says whose each is."""

    def __init__(self, plugin: Any, xs: Sequence[Any], ys: Sequence[Any] | None, scores: Scores) -> None:
        if not len(xs) == len(scores) == len(xs if ys is None else ys) or not len(xs):
            counts = f"{len(xs)} xs, {'' if ys is None else f'{len(ys)} ys, '}and {len(scores)} dicts of scores"
            raise UsageError(f"there are {counts}; give one of each for at least one example")
        if ys is not None and any(y is None for y in ys):
            raise UsageError("a loss needs a y for each example")
        self.structure: Structure = structure_of(plugin)
        self.packed = pack(self.structure, list(zip(xs, [None] * len(xs) if ys is None else ys, strict=True)))
        self.searches = Searches(self.structure.hooks, self.structure.state)
        kinds = self.packed.kinds
        for number, own in enumerate(scores):
            if not isinstance(own, Mapping) or own.keys() - kinds.keys():
                raise UsageError(f"example {number + 1}: the scores must be a dict for the kinds {list(kinds)}")
        tensors = [_checked(kind, number, own) for kind in kinds.values() for number, own in enumerate(scores)]
        self.flat = torch.cat([tensor.reshape(-1) for tensor in tensors if tensor is not None])
        sizes = np.concatenate([kind.sizes for kind in kinds.values()])
        self.owners = np.repeat(np.tile(np.arange(len(xs)), len(kinds)), sizes)
        self._starts = {name: offsets(sizes)[k * len(xs) :] for k, name in enumerate(kinds)}
        self._values = self.flat.detach().cpu().double().numpy()
        if not self._values.max() < np.inf:
            place = np.argmin(self._values < np.inf)
            name = [name for name, starts in self._starts.items() if starts[0] <= place][-1]
            raise InputError(f"example {self.owners[place] + 1}: the scores of the kind {name!r} hold NaN or +∞")

    def _place(self, name: str, first: int, stop: int) -> slice:
        return slice(self._starts[name][first], self._starts[name][stop])

    def blocks(self) -> Iterator[Block]:
        """A block has one set of shared scores, so another begins wherever an example has its own."""
        count, differs = self.packed.count, np.zeros(self.packed.count - 1, bool)
        for name in (name for name, kind in self.packed.kinds.items() if kind.is_shared):
            rows = self._values[self._place(name, 0, count)].reshape(count, -1)
            differs |= (rows[1:] != rows[:-1]).any(axis=1)
        zeros = np.zeros(self.packed.size)
        for first, stop in itertools.pairwise([0, *(np.flatnonzero(differs) + 1).tolist(), count]):
            block = Block(self.packed, zeros, np.arange(first, stop))
            for name, kind in self.packed.kinds.items():
                given = self._values[self._place(name, first, first + 1 if kind.is_shared else stop)]
                block.scores[name] = block.scores[name] + given.reshape(block.scores[name].shape)
                block.scores[name].flags.writeable = not kind.is_shared
            yield block

    def losses(self, of_block: Callable[[Block], Slopes]) -> torch.Tensor:
        losses, slopes = np.empty(self.packed.count), np.empty(len(self._values))
        for block in self.blocks():
            losses[block.indices], tables = of_block(block)
            for name, table in tables.items():
                slopes[self._place(name, block.indices[0], block.indices[-1] + 1)] = table.reshape(-1)
        if not np.isfinite(losses).all():
            raise InputError(f"example {np.argmin(np.isfinite(losses)) + 1}: a score of −∞ forbids its gold output")
        return _WithSlopes.apply(self.flat, losses, slopes, self.owners)


def _checked(kind: Any, example: int, scores: Mapping[str, Any]) -> torch.Tensor | None:
    """A kind without parts may be left out, and one with a single label may lack that axis."""
    if isinstance(kind, SparseParts):
        raise UsageError(f"the kind {kind.name!r} has sparse scores, which a tensor cannot give")
    tensor, shape = scores.get(kind.name), shape_of(kind, example)
    if tensor is None and not shape[0]:
        return None
    if not isinstance(tensor, torch.Tensor) or not tensor.is_floating_point():
        raise UsageError(f"example {example + 1}: the scores of the kind {kind.name!r} must be a tensor of floats")
    if kind.is_shared and tensor.numel() == shape[0]:  # such as a square of transitions
        return tensor
    if tuple(tensor.shape) not in (shape, shape[:1] if shape[-1] == 1 else shape):
        problem = f"the scores of the kind {kind.name!r} have the shape {tuple(tensor.shape)}, and must have {shape}"
        raise UsageError(f"example {example + 1}: {problem}")
    return tensor


class _WithSlopes(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, flat: torch.Tensor, losses: Array, slopes: Array, owners: Array) -> torch.Tensor:
        context.slopes = torch.from_numpy(slopes).to(flat.dtype).to(flat.device)
        context.owners = torch.from_numpy(owners).to(flat.device)
        return torch.from_numpy(losses).to(flat.dtype).to(flat.device)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, of_losses: torch.Tensor) -> Any:
        return of_losses[context.owners] * context.slopes, None, None, None


def _used(block: Block, chosen: Any, hook: str) -> dict[str, Array]:
    """How often the outputs use each cell, as flat tables."""
    tables = {}
    for name, used in block._checked(chosen, hook).items():
        kind = block._packed.kinds[name]
        firsts = offsets(kind.sizes[block.indices])
        if isinstance(used, SparseRows):
            tables[name] = np.bincount(firsts[used.row_numbers()] + used.indices, used.explicit_values(), firsts[-1])
        else:
            tables[name] = (used[:, None] == np.arange(kind.labelling.options)).reshape(-1).astype(float)
    return tables


def hinge_loss(plugin: Any, xs: Sequence[Any], ys: Sequence[Any], scores: Scores) -> torch.Tensor:
    """max over y′ of Δ(y, y′) + score(y′) − score(y), for each example. What is hidden of y takes its best value."""
    batch = _Batch(plugin, xs, ys, scores)
    hooks, searches = batch.structure.hooks, batch.searches
    if not hooks.is_derived("most_violated"):
        raise UsageError("hinge_loss needs a decoder with the loss of the parts, a lattice, or oracle_batch")

    def of_block(block: Block) -> Slopes:
        found, hook = searches.most_violated(block._copy(), None)
        losses = block._losses(found, hook)
        if batch.structure.hidden == "nothing":
            gold = _used(block, {name: block.gold(name) for name in block.scores}, "chosen")
        else:
            imputed, imputing_hook = searches.impute(block._copy())
            gold = _used(block, imputed.chosen, imputing_hook)
        tables = {name: table - gold[name] for name, table in _used(block, found.chosen, hook).items()}
        for name, table in tables.items():
            kind, cells = block._packed.kinds[name], np.flatnonzero(table)
            owners = np.searchsorted(offsets(kind.sizes[block.indices]), cells, side="right") - 1
            own = block.scores[name].reshape(-1)
            losses += np.bincount(owners, table[cells] * own[cells % max(len(own), 1)], len(block))
        return np.maximum(losses, 0), tables

    return batch.losses(of_block)


def crf_loss(plugin: Any, xs: Sequence[Any], ys: Sequence[Any], scores: Scores) -> torch.Tensor:
    """−log p(y | x) for each example, summed over any hidden variables."""
    batch = _Batch(plugin, xs, ys, scores)
    structure, passes = batch.structure, Passes(batch.packed, batch.searches)
    if not structure.hooks.topmost(*MARGINALS):
        raise structure.hooks.missing("crf_loss", "part_marginals", "arcs")
    if structure.inexact:
        raise UsageError("crf_loss needs exact sums, but the search is inexact")
    if structure.hidden == "nothing":
        return batch.losses(lambda block: passes.slopes(block, with_entropies=False)[:2])
    if not batch.searches.knows_what_agrees(batch.packed):
        raise UsageError("summing over hidden variables needs costs of the parts, or of a lattice's arcs")
    return batch.losses(passes.marginal_slopes)


def decode(plugin: Any, xs: Sequence[Any], scores: Scores) -> list[Any]:
    """The best output of each example."""
    batch = _Batch(plugin, xs, None, scores)
    outputs: list[Any] = []
    for block in batch.blocks():
        outputs += map(batch.searches.decode(block)[0].output, range(len(block)))
    return outputs
