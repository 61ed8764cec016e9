"""The search over parts that each take their labels freely."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.compiled.decorators import kernel
from svmstruct.compiled.lanes import exponentiate
from svmstruct.structure.parts.answers import fault
from svmstruct.structure.parts.kinds import PackedKind, TableParts


def _is_binary(kind: PackedKind) -> bool:
    """Whether each label is used or not, whatever the others are."""
    if not isinstance(kind, TableParts):
        raise fault("from_chosen", kind.name, "independent parts need scores [part, label]")
    return kind.labelling.options == 1


def best_labels(kinds: Mapping[str, PackedKind], scores: Mapping[str, Array]) -> dict[str, Any]:
    chosen = {}
    for name, kind in kinds.items():
        if _is_binary(kind):
            chosen[name] = scores[name] > 0 if kind.labelling.many else scores[name][:, 0] > 0
        else:
            chosen[name] = scores[name].argmax(axis=1)
    return chosen


def probabilities(kind: PackedKind, scores: Array, starts: Array, log_z: Array) -> Array:
    """Those of one kind, whose share of log Z is added to `log_z` [example]."""
    if not _is_binary(kind):
        return softmax(scores, starts, log_z)
    off_and_on = np.column_stack([np.zeros(scores.size), scores.reshape(-1)])
    return softmax(off_and_on, starts * scores.shape[1], log_z)[:, 1].reshape(scores.shape).copy()


@kernel
def softmax(scores: Array, starts: Array, log_z: Array) -> Array:
    """exp(scores) / Z for each row. `log_z[k]` gains log Z of the rows `starts[k]:starts[k + 1]`."""
    masses, labels = np.empty(scores.shape), scores.shape[1]
    for k in range(len(log_z)):
        for row in range(starts[k], starts[k + 1]):
            top = -np.inf
            for label in range(labels):
                top = max(top, scores[row, label])
            for label in range(labels):
                masses[row, label] = scores[row, label] - top
            log_z[k] += top
    exponentiate(masses, masses.size)
    for k in range(len(log_z)):
        for row in range(starts[k], starts[k + 1]):
            total = 0.0
            for label in range(labels):
                total += masses[row, label]
            for label in range(labels):
                masses[row, label] /= total
            log_z[k] += np.log(total)
    return masses
