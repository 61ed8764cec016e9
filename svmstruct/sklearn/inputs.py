"""Checking the estimators' parameters and data."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from svmstruct.base.arrays import Array, Example
from svmstruct.base.errors import InputError, UsageError


def checked_number(name: str, value: Any, *, zero: bool = False) -> float:
    """Check a parameter before it is converted, so that the error shows the name and value that the user gave."""
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf or not (value or zero):
        raise UsageError(f"{name} must be a finite number {'of at least' if zero else 'above'} 0, not {value!r}")
    return float(value)


def sample_weights(given: Any, count: int) -> Array:
    weights = np.asarray(1.0 if given is None else given, np.float64)
    if not weights.ndim:
        weights = np.full(count, weights)
    if weights.shape != (count,):
        raise InputError(f"sample_weight has the shape {weights.shape}, but there are {count} samples")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("sample_weight must hold finite numbers of at least 0")
    if count and not weights.any():
        raise InputError("sample_weight must have at least one non-zero weight")
    return weights


def items(values: Any) -> list[Any]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"X and y must each hold one item for every example, not {values!r:.60}")
    if hasattr(values, "columns"):  # iterating over a data frame gives the names of its columns
        return list(np.asarray(values))
    return list(values.tocsr() if hasattr(values, "tocsr") else values)


def paired(X: Any, y: Any) -> list[Example]:
    xs, ys = items(X), items(y)
    if len(xs) != len(ys):
        raise InputError(f"X has {len(xs)} examples, but y has {len(ys)}")
    return list(zip(xs, ys, strict=True))
