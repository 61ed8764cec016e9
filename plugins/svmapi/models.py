"""`sm`, `sm.svm_model` and `sparm`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmapi.vectors import Document, Sparse


class KernelParm(NamedTuple):
    """Always the linear kernel."""

    kernel_type: int = 0
    poly_degree: int = 3
    rbf_gamma: float = 1.0
    coef_lin: float = 1.0
    coef_const: float = 1.0
    custom: str = "empty"


class Model:
    """A linear model, seen as a single support vector, w, with α = 1."""

    b, alpha, sv_num, totdoc, at_upper_bound, kernel_parm = 0.0, (1.0,), 1, 1, 0, KernelParm()

    def __init__(self, w: ArrayLike) -> None:
        self.w: NDArray[np.float64] = np.asarray(w, np.float64).view()
        self.w.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.w,)  # a pickled array forgets that it is read-only

    @property
    def totwords(self) -> int:
        return len(self.w)

    @property
    def supvec(self) -> tuple[Document]:
        return (Document(Sparse(self.w.tolist())),)

    def classify(self, vector: Sparse | Iterable[Sparse]) -> float:
        """⟨w, vector⟩. A feature beyond w has no weight."""
        weight, size, score = self.w.item, len(self.w), 0.0
        for part in (vector,) if isinstance(vector, Sparse) else vector:
            score += part.factor * sum(weight(index) * value for index, value in part if index < size)
        return score


class StructModel:
    """`sm`: the weights, and any attribute that the module sets. A `read_model` may build one from its weights."""

    def __init__(self, w: ArrayLike | None = None) -> None:
        self.svm_model = None if w is None else Model(w)
        self.size_psi = 0 if self.svm_model is None else self.svm_model.totwords
        self.lin_reduce = True

    @property
    def w(self) -> NDArray[np.float64] | None:
        return None if self.svm_model is None else self.svm_model.w


class Sparm:
    """`sparm`: the settings of training, and any attribute that the module sets. In prediction, all are 0."""

    def __init__(self, argv: Iterable[str] = (), **settings: float) -> None:
        self._argv = tuple(argv)
        self.c = self.epsilon = 0.0
        self.slack_norm = self.loss_type = self.loss_function = self.newconstretrain = self.ccache_size = 0
        vars(self).update(settings)

    @property
    def argv(self) -> list[str]:
        return list(self._argv)
