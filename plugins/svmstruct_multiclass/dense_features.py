"""An encoder that puts a vector for each input, such as an embedding, beside the features of another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Encoder, MixedRows, SparseRows


@dataclass
class WithDense:
    """The features of `base`, and then the `width` columns of the matrix that `vectors(xs)` gives."""

    base: Encoder
    width: int
    vectors: Callable[[Sequence[Any]], Any]

    @property
    def size(self) -> int:
        return self.base.size + self.width

    def beside(self, rows: SparseRows, matrix: Any) -> MixedRows:
        """From the rows of `base` and the matrix of the same inputs."""
        matrix = np.asarray(matrix)
        if matrix.shape != (len(rows), self.width) or matrix.dtype.kind not in "biuf":
            raise InputError(f"dense_features must give a matrix of numbers with the shape {len(rows), self.width}")
        return MixedRows.of([matrix], rows, self.base.size)

    def encode(self, xs: Sequence[Any]) -> SparseRows:
        return self.beside(self.base.encode(xs), self.vectors(xs))

    def name(self, feature: int) -> str:
        return self.base.name(feature) if feature < self.base.size else f"dense={feature - self.base.size}"

    def save(self) -> dict[str, Any]:
        return {"kind": "with dense", "base": self.base.save(), "width": self.width}
