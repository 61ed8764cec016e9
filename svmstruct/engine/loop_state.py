"""What the cutting-plane loop carries from one pass to the next, besides the working sets."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.base.errors import InputError
from svmstruct.io.archive import pack_weights, unpack_weights

_SCALARS: dict[str, Any] = {"iteration": int, "measure_next": bool, "exact": bool}
_SCALARS |= dict.fromkeys(("dual", "primal", "estimate", "tightness"), float)


@dataclass
class LoopState:
    """`w` is Σ α·a, and `dual` the value of those α. `best_w` is packed; `primal` and `best_slacks` are its own.

    `estimate` is the gap as the last pass saw it. `tightness` scales the tolerances, and falls when progress stalls.
    `exact` is false once the oracle is known to miss outputs, by an amount that it does not bound. If it gives
    bounds, `doubt` is how much of `primal` is due to them.
    """

    w: Array
    iteration: int = 0
    dual: float = 0.0
    primal: float = math.inf
    best_w: dict[str, Any] | None = None
    best_slacks: Array | None = None
    estimate: float = math.inf
    measure_next: bool = False
    tightness: float = 1.0
    exact: bool = True
    doubt: float | None = None

    def begin_round(self) -> None:
        """Forget what was measured, since the objective has changed."""
        self.primal = math.inf
        self.best_w = None
        self.measure_next = False
        self.tightness = 1.0

    def save(self) -> dict[str, Any]:
        return vars(self) | {"w": pack_weights(self.w)}

    def restore(self, saved: dict[str, Any], size: int, examples: int) -> None:
        """The inverse of `save`. With named Ψ, a stored w may be shorter than `size`."""
        for name, kind in _SCALARS.items():
            setattr(self, name, kind(saved[name]))
        self.doubt = None if saved["doubt"] is None else float(saved["doubt"])
        w, self.best_w = unpack_weights(saved["w"]), saved["best_w"]
        longest = len(w)
        if self.best_w is not None:
            longest = max(longest, len(unpack_weights(self.best_w)))
            self.best_slacks = np.asarray(saved["best_slacks"], np.float64).reshape(examples)
        if longest > size or self.iteration < 0 or not 0 < self.tightness <= 1:
            raise InputError("its state does not fit this run")
        self.w = np.pad(w, (0, size - len(w)))
