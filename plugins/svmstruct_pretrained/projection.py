"""Bringing vectors to a size and a scale that suit the sparse features beside them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array

_SAMPLED_ROWS = 50_000


class Projection(NamedTuple):
    """A vector becomes (vector − centre) @ matrix. One that is all zeros stands for no vector, and stays so."""

    centre: Array
    matrix: Array

    @classmethod
    def fit(cls, matrices: Sequence[Array], most_columns: int, length: float) -> Projection:
        """Standardise, keep the strongest principal components, and scale to this mean length."""
        step = sum(map(len, matrices)) // _SAMPLED_ROWS + 1
        sample = np.concatenate(matrices[::step], dtype=np.float64)
        sample = sample[sample.any(axis=1)] if sample.any() else sample
        centre, spread = sample.mean(axis=0), sample.std(axis=0)
        spread[spread == 0] = 1
        sample -= centre
        sample /= spread
        axes = np.eye(len(centre))
        if len(centre) > most_columns:
            axes = np.linalg.eigh(sample.T @ sample).eigenvectors[:, ::-1][:, :most_columns]
        mean_length = np.linalg.norm(sample @ axes, axis=1).mean() or 1.0
        return cls(centre.astype(np.float32), (axes / spread[:, None] * length / mean_length).astype(np.float32))

    @classmethod
    def load(cls, saved: Any) -> Projection:
        centre, matrix = saved
        is_sound = centre.dtype == matrix.dtype == np.float32 and matrix.ndim == 2 and centre.shape == matrix.shape[:1]
        if not is_sound:
            raise InputError("its projection of pretrained vectors is damaged")
        return cls(centre, matrix)

    def apply(self, vectors: Array) -> Array:
        if vectors.shape[1] != len(self.centre):
            raise InputError("the model's projection does not fit its pretrained vectors")
        return (vectors.astype(np.float32) - self.centre) @ self.matrix * vectors.any(axis=1, keepdims=True)
