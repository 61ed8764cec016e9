"""Carrying a model's weights over to a new training set, which may have other features and labels."""

from __future__ import annotations

import logging
from typing import Any

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.base.errors import UsageError
from svmstruct.model.model import Model
from svmstruct.model.opening import StoredModel
from svmstruct.structure.searches import Structure
from svmstruct.structure.vectors import Space

log = logging.getLogger("svmstruct")
_NAMES_AT_ONCE = 2**18


def starting_weights(source: Any, structure: Structure, space: Space) -> Array:
    """The weights of `source`, a model or its file, matched by name; or by position if the plugin gives no names."""
    hooks = structure.hooks
    old = source if isinstance(source, Model) else StoredModel(source, hooks.plugins).open({})
    if old._space.named != space.named or old._structure.hooks.owner("psi") != hooks.owner("psi"):
        raise UsageError(
            f"the model to start from is for {old._structure.hooks.owner('psi')}, not for {hooks.owner('psi')}"
        )
    _warn_of_forgotten_labels(old, structure)
    if space.named:
        (row,) = space.rows([dict(old.w)]).to_dicts()
        return np.bincount(list(row), list(row.values()), space.size)
    if not hooks.has("weight_names"):
        if len(old.w) != space.size:
            raise UsageError(
                f"Ψ had length {len(old.w)} and now has {space.size}; to match them, add the hook weight_names"
            )
        return np.array(old.w)
    used = np.flatnonzero(old.w)
    by_name, w = dict(zip(old.weight_names(used), old.w[used].tolist(), strict=True)), np.zeros(space.size)
    for first in range(0, len(w), _NAMES_AT_ONCE):
        positions = np.arange(first, min(first + _NAMES_AT_ONCE, len(w)))
        w[positions] = [
            by_name.get(name, 0.0) for name in hooks.answer("weight_names", state=structure.state, positions=positions)
        ]
    log.info("starting from %s of the old model's %s weights", f"{np.count_nonzero(w):,}", f"{len(used):,}")
    return w


def _warn_of_forgotten_labels(old: Model, structure: Structure) -> None:
    """Training fits the new data alone, so a label that it lacks is lost, whatever the weights that it starts from."""
    before, now = old.describe(), structure.hooks.first("describe", state=structure.state) or {}
    key = "types" if "types" in before else "labels"
    kept = set(map(str, now.get(key) or ()))
    lost = [str(label) for label in before.get(key) or () if str(label) not in kept]
    if lost:
        log.warning(
            f"the new data lacks {len(lost):,} of the old model's {key}, which the new model will never predict: "
            f"{', '.join(lost):.300}; to keep them, train on the old and the new data together"
        )
