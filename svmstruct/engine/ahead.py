"""Having the kernels of the working sets compiled while the data is read, and its searches are compiled."""

from __future__ import annotations

import numpy as np

from svmstruct.base.arrays import SparseRows
from svmstruct.compiled.ahead import compile_ahead
from svmstruct.engine import offers, row_store, set_qp
from svmstruct.engine.offers import Offered
from svmstruct.engine.working_sets import WorkingSets


def begin_compiling() -> None:
    compile_ahead([offers.offer, set_qp.sweep, row_store.combine], use_kernels)


def use_kernels() -> None:
    """Their types are the same for all data."""
    sets, first, w = WorkingSets(np.ones(1), np.zeros(1)), np.zeros(1, np.int64), np.zeros(1)
    sets.offer(first, Offered.single(SparseRows.from_lengths([1], [0], [1.0]), 1.0), w, 0.0, solve=True)
    sets.sweep(first, w, sets.patience)
    sets.add_rows(w)
