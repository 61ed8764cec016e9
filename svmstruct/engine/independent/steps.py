"""What the solvers for independent parts have in common."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmstruct.base.arrays import Array, Rows, SparseRows
from svmstruct.base.errors import InputError
from svmstruct.engine.problem import Problem
from svmstruct.structure.parts.kinds import TableParts
from svmstruct.training.context import Training

# What is measured. SLACK is the sum of the slacks, and LOSS is that of the predictions' losses, each times its cost.
PRIMAL, DUAL, SLACK, LOSS = FIGURES = range(4)


class Steps:
    """`alphas` has the α that are not 0, in a matrix of this `shape`. `costs` is each part's C/n, `margins` its Δ."""

    shape: tuple[int, int]
    alphas: SparseRows

    def __init__(self, training: Training, problem: Problem, kind: TableParts) -> None:
        self._training, self._problem, self._table = training, problem, kind.table
        self.costs, self.margins = (np.repeat(own, np.diff(kind.starts)) for own in (problem.costs, kind.costs.scales))
        sparse, self._dense = kind.features.sparse, kind.features.dense
        sparse = sparse if len(sparse) else SparseRows.from_lengths(np.zeros(len(self.costs)), [])
        self._matrix = sparse.to_scipy(kind.table.height - self._dense.shape[1])  # which adds up repeated features

    def start_from(self, alphas: SparseRows) -> None:
        fits = alphas.is_sound() and len(alphas) == self.shape[0] and len(alphas.values) == len(alphas.indices)
        if not fits or (alphas.indices >= self.shape[1]).any() or not (alphas.values >= 0).all():
            raise InputError("its state does not fit this run")
        self.alphas = alphas

    def run_pass(self, w: Array, iteration: int) -> Array:
        """Improve α, fill w to match, and return the `FIGURES` of both, which hold even if the pass is cut short."""
        raise NotImplementedError


def kernel_rows(matrix: Any) -> Rows:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data
