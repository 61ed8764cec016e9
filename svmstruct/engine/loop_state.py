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
    """`best_w` is packed; `primal` and `best_slacks` are its own."""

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

    def save(self) -> dict[str, Any]:
        return vars(self) | {"w": pack_weights(self.w)}

    @classmethod
    def load(cls, saved: dict[str, Any], size: int, examples: int) -> LoopState:
        """With named Ψ, a stored w may be shorter than `size`."""
        w, best_w = unpack_weights(saved["w"]), saved["best_w"]
        slacks = None if best_w is None else np.asarray(saved["best_slacks"], np.float64).reshape(examples)
        scalars = {name: kind(saved[name]) for name, kind in _SCALARS.items()}
        fits = len(w) <= size and (best_w is None or len(unpack_weights(best_w)) <= size)
        if not (fits and scalars["iteration"] >= 0 and 0 < scalars["tightness"] <= 1):
            raise InputError("its state does not fit this run")
        return cls(np.pad(w, (0, size - len(w))), best_w=best_w, best_slacks=slacks, **scalars)
