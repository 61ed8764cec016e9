"""Kernels in the models and checkpoints of earlier releases."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from svmstruct import Options
from svmstruct.blocks import Array, SparseRows, began_before
from svmstruct_kernels.factorisation import OUTLYING
from svmstruct_kernels.functions import Kernel, products


def upgraded_map(saved: Mapping[str, Any]) -> Mapping[str, Any]:
    return {"bias": False, **saved}


def as_begun(kernel: Kernel, rows: SparseRows, options: Options) -> tuple[Kernel, float]:
    """The kernel and the threshold of outliers that give a run the features that it began with, to the last bit.

    The earliest checkpoints were made with no care for outliers or offsets.
    """
    if not began_before(options, "0.1"):
        return kernel, OUTLYING
    if kernel.name == "rbf":
        kernel = _UnshiftedRbf(kernel.name, options.gamma or _unshifted_gamma(rows), kernel.degree, kernel.coef0)
    return kernel, math.inf


class _UnshiftedRbf(Kernel):
    def _values(self, left: Any, right: Any, function: Callable[..., Any] | None) -> Array:
        distances = left.power(2).sum(axis=1)[:, None] + right.power(2).sum(axis=1) - 2 * products(left, right)
        return np.exp(-self.gamma * np.maximum(distances, 0))


def _unshifted_gamma(rows: SparseRows) -> float:
    values = rows.explicit_values()
    spread = (values**2).sum() / len(rows) - ((np.bincount(rows.indices, values) / len(rows)) ** 2).sum()
    return float(1 / spread) if spread > 0 else 1.0
