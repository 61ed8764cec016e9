"""Kernel functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array

NAMES = ("linear", "poly", "rbf", "sigmoid", "custom")


class Kernel(NamedTuple):
    """poly is (gamma·⟨a, b⟩ + coef0)^degree, rbf exp(−gamma·‖a − b‖²) and sigmoid tanh(gamma·⟨a, b⟩ + coef0)."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 1.0

    def matrix(self, left: Any, right: Any, function: Callable[..., Any] | None = None) -> Array:
        """[row of left, row of right], for two scipy matrices."""
        with np.errstate(all="ignore"):
            values = self._values(left, right, function)
        if values.shape != (left.shape[0], right.shape[0]) or not np.isfinite(values).all():
            raise InputError(f"the kernel must give a {left.shape[0]} × {right.shape[0]} matrix of finite numbers")
        return values

    def _values(self, left: Any, right: Any, function: Callable[..., Any] | None) -> Array:
        if function is not None:
            return np.asarray(function(left.toarray(), right.toarray()), np.float64)
        is_dense = right.nnz > 0.03 * right.shape[0] * right.shape[1]
        products = left @ right.T.toarray() if is_dense else (left @ right.T).toarray()
        if self.name == "rbf":
            distances = left.power(2).sum(axis=1)[:, None] + right.power(2).sum(axis=1) - 2 * products
            return np.exp(-self.gamma * np.maximum(distances, 0))
        shifted = self.gamma * products + self.coef0
        return shifted**self.degree if self.name == "poly" else np.tanh(shifted)
