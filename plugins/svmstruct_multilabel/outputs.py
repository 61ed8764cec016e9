"""Sets of labels from Python, which may be written as rows of 0 and 1."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Labels


class MarkedLabels(frozenset[int]):
    """The positions of the ones in a row of `row_width` numbers."""

    row_width: int


def row_width_of(y: frozenset[Any], labels: Labels) -> int | None:
    """That of a training output, or else the number of labels that count from 0. Two numbers could be a set as well."""
    if isinstance(y, MarkedLabels):
        return y.row_width
    are_positions = list(map(str, labels.names)) == list(map(str, range(len(labels))))
    return len(labels) if are_positions and len(labels) > 2 else None


def label_sets(ys: Sequence[Any], row_width: int | None, is_training: bool) -> list[frozenset[Any] | None]:
    """In training the ys show whether they are rows of 0 and 1. After that, the `row_width` of training says it."""
    ys = [y.toarray().ravel() if hasattr(y, "toarray") else np.asarray(y) if hasattr(y, "shape") else y for y in ys]
    if is_training:
        widths = {_width_as_a_row(y) for y in ys if y is not None}
        row_width = widths.pop() if len(widths) == 1 else None
    return [y if y is None else _label_set(y, number, row_width) for number, y in enumerate(ys, 1)]


def _width_as_a_row(y: Any) -> int | None:
    if not isinstance(y, np.ndarray) or y.ndim != 1 or len(y) < 2 or y.dtype.kind not in "biuf":
        return None
    return len(y) if ((y == 0) | (y == 1)).all() else None


def _label_set(y: Any, number: int, row_width: int | None) -> frozenset[Any]:
    if row_width is not None and (width := _width_as_a_row(y) or 0) >= row_width:
        marked = MarkedLabels(np.flatnonzero(y).tolist())
        marked.row_width = width
        return marked
    if not isinstance(y, set | frozenset | list | tuple | np.ndarray):
        raise InputError(f"example {number}: y must be a set or a list of labels, not {y!r:.40}")
    labels = y.tolist() if isinstance(y, np.ndarray) else y
    try:
        distinct = frozenset(labels)
    except TypeError:
        raise InputError(f"example {number}: a label must be a string or a number, but y is {y!r:.40}") from None
    if len(distinct) < len(labels) and distinct <= {0, 1}:
        advice = "rows of 0 and 1 must be numpy arrays, with a place for each label from 0"
        raise InputError(f"example {number}: {y!r:.40} repeats a label; {advice}")
    return distinct
