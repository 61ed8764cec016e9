"""Checking the estimators' parameters and data."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from svmstruct.base.arrays import Array, Example
from svmstruct.base.errors import InputError, UsageError
from svmstruct.features.frames import rows_of
from svmstruct.workers import available_cores


def checked_number(name: str, value: Any, *, zero: bool = False) -> float:
    """Check a parameter before it is converted, so that the error shows the name and value that the user gave."""
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf or not (value or zero):
        raise UsageError(f"{name} must be a finite number {'of at least' if zero else 'above'} 0, not {value!r}")
    return float(value)


def thread_count(n_jobs: Any) -> int | None:
    """The option `jobs` for scikit-learn's `n_jobs`, where -1 is every core, -2 all but one, and so on."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise UsageError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    count = int(n_jobs)
    if count == -1:
        return None
    return count if count > 0 else max(available_cores() + 1 + count, 1)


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
    return list(rows_of(values))


def paired(X: Any, y: Any) -> list[Example]:
    xs, ys = items(X), items(y)
    if len(xs) != len(ys):
        raise InputError(f"X has {len(xs)} examples, but y has {len(ys)}")
    return list(zip(xs, ys, strict=True))
