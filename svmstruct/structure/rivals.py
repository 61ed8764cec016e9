"""The output that comes closest to the best one, for any structure."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from svmstruct.base.arrays import Array, Example
from svmstruct.base.errors import InputError
from svmstruct.structure.searches import Structure, same
from svmstruct.structure.shard import Shard
from svmstruct.structure.vectors import Space, read_only

# Under a long w only a close rival is violated, and under a short one any is.
_SCALES = (64.0, 16.0, 4.0, 1.0, 1 / 4, 1 / 16, 1 / 256, 0.0)


def runners_up(structure: Structure, space: Space, w: Array, predicted: Sequence[Example]) -> list[Any]:
    """For each x with its prediction, the best other output, or None if there is none.

    Without a search for the k best, it is the output that the oracle finds at the least margin for its loss.
    """
    if (ranked := _two_best(structure, read_only(space.weights(w)), [x for x, _ in predicted])) is not None:
        pairs = zip(predicted, ranked, strict=True)
        return [next((y for y in two if not same(y, y_hat)), None) for (_, y_hat), two in pairs]
    shard, rivals = Shard(structure, predicted), [None] * len(predicted)
    for scale in _SCALES:
        if not (lacking := [index for index, rival in enumerate(rivals) if rival is None]):
            break
        found = shard.violations(read_only(space.weights(scale * w)), np.array(lacking), None)
        for k, index in enumerate(lacking):
            y = found[k].output if isinstance(found, list) else found.output(k)
            x, y_hat = predicted[index]
            rivals[index] = None if y is None or structure.loss(y_hat, y, x) == 0 else y
    return rivals


def margins(structure: Structure, space: Space, w: Array, xs: Sequence[Any]) -> Array:
    """By how much each input's best output outscores its runner-up. It is infinite where there is none."""
    view = read_only(space.weights(w))
    xs = [getattr(x, "without_answer", x) for x in xs]  # as a query to rank has its grades
    if (ranked := _two_best(structure, view, xs)) is None:
        inputs = Shard(structure, [(x, None) for x in xs])
        predicted = list(zip(xs, inputs.predictions(view, np.arange(len(xs))), strict=True))
        pairs = zip(predicted, runners_up(structure, space, w, predicted), strict=True)
        ranked = [[y_hat] if rival is None else [y_hat, rival] for (_, y_hat), rival in pairs]
    found, contested = np.full(len(xs), np.inf), [index for index, own in enumerate(ranked) if len(own) > 1]
    if contested:
        both = Shard(structure, [(xs[index], y) for index in contested for y in ranked[index][:2]])
        scores = both.gold_scores(view, np.arange(2 * len(contested)))
        found[contested] = np.abs(scores[::2] - scores[1::2])
    return found


def _two_best(structure: Structure, w: Any, xs: Sequence[Any]) -> list[list[Any]] | None:
    """None if the plugin cannot list them for these inputs, as for a graph with many loops."""
    if structure.hooks.topmost("k_best", "outputs") is not None:
        with contextlib.suppress(InputError):  # a fault of an input shows again in the other searches
            return Shard(structure, [(x, None) for x in xs]).k_best(w, np.arange(len(xs)), 2)
    return None
