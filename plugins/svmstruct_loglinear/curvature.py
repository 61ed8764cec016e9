"""The memory of L-BFGS.

The two-loop recursion runs on inner products alone (Chen, Wang and Zhou 2014), so that an iteration reads the stored
vectors twice instead of once per pair. They are kept in single precision, which is plenty for a direction.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from svmstruct.blocks import Array, borrowing_kernel, kernel, unsigned
from svmstruct_loglinear.slices import Slices

PAIRS = 10
# So many numbers of each vector stay in the cache while all pairs go by.
_BLOCK = 2048

# The columns of what `_record` returns.
_STEP_CHANGE, _STEP_STEEPEST, _CHANGE_CHANGE, _CHANGE_STEEPEST = range(4)


class _Pairs(NamedTuple):
    """`steps` s and `changes` y are [slot, weight]. `slots` lists the rows in use, oldest first."""

    steps: Array
    changes: Array
    slots: Array


@borrowing_kernel
def _two_products(vector: Array, left: Array, right: Array) -> tuple[float, float]:
    with_left = with_right = 0.0
    for i in range(len(vector)):
        with_left += vector[i] * left[i]
        with_right += vector[i] * right[i]
    return with_left, with_right


@kernel
def _record(first: int, stop: int, pairs: _Pairs, scaling: Array, old: Any, new: Any, steepest: Array) -> Array:
    """Store the changes s and y in (w, gradient) from `old` to `new`, in the newest slot of `pairs`.

    Returns a row for each slot j, with D the `scaling`: ⟨s_j, y⟩, ⟨s_j, steepest⟩, ⟨y_j, D y⟩ and ⟨y_j, D steepest⟩.
    """
    steps, changes, slots = pairs
    old_w, old_gradient = old
    new_w, new_gradient = new
    step, change = steps[slots[-1]], changes[slots[-1]]
    products = np.zeros((PAIRS, 4))
    plain_change, scaled_change, scaled_steepest = np.empty(_BLOCK), np.empty(_BLOCK), np.empty(_BLOCK)
    for start in range(first, stop, _BLOCK):
        end = min(start + _BLOCK, stop)
        for i in range(unsigned(start), unsigned(end)):
            step[i], change[i] = new_w[i] - old_w[i], new_gradient[i] - old_gradient[i]
        for k in range(unsigned(end - start)):
            i = unsigned(start) + k
            plain_change[k] = change[i]
            scaled_change[k] = np.float64(change[i]) * scaling[i]
            scaled_steepest[k] = steepest[i] * scaling[i]
        for j in slots:
            with_step = _two_products(steps[j, start:end], plain_change, steepest[start:end])
            with_change = _two_products(changes[j, start:end], scaled_change, scaled_steepest)
            for column, product in enumerate(with_step + with_change):
                products[j, column] += product
    return products


@borrowing_kernel
def _add(target: Array, factor: float, added: Array) -> None:
    for i in range(len(target)):
        target[i] += factor * added[i]


@borrowing_kernel
def _combine(first: int, stop: int, pairs: _Pairs, scaling: Array, terms: Any, steepest: Array, out: Array) -> int:
    """out = scale · D (steepest − Σ of_changes[j] · y_j) + Σ of_steps[j] · s_j, for these three `terms`."""
    steps, changes, slots = pairs
    scale, of_changes, of_steps = terms
    for start in range(first, stop, _BLOCK):
        end = min(start + _BLOCK, stop)
        for i in range(unsigned(start), unsigned(end)):
            out[i] = steepest[i]
        for j in slots:
            _add(out[start:end], -of_changes[j], changes[j, start:end])
        for i in range(unsigned(start), unsigned(end)):
            out[i] *= scale * scaling[i]
        for j in slots:
            _add(out[start:end], of_steps[j], steps[j, start:end])
    return 0  # `Slices.sum` adds up what its kernels return


class Curvature:
    """The last few steps s and changes y of the gradient, in `slots` that are listed oldest first."""

    def __init__(self, scaling: Array, slices: Slices) -> None:
        self._scaling, self._slices = scaling, slices
        self._steps, self._changes = np.zeros((2, PAIRS, len(scaling)), np.float32)
        self.slots: list[int] = []
        self._step_change, self._change_change = np.zeros((2, PAIRS, PAIRS))  # ⟨s_older, y_newer⟩ and ⟨y, D y⟩
        self._with_steepest = np.zeros((PAIRS, 2))  # ⟨s, steepest⟩ and ⟨y, D steepest⟩

    @property
    def _pairs(self) -> _Pairs:
        return _Pairs(self._steps, self._changes, np.array(self.slots, np.int64))

    def add(self, old: tuple[Array, Array], new: tuple[Array, Array], steepest: Array) -> None:
        """Learn from a step between two (w, gradient), where `steepest` is the next to be turned into a direction."""
        slot = self.slots.pop(0) if len(self.slots) == PAIRS else min(set(range(PAIRS)) - set(self.slots))
        self.slots.append(slot)
        products = self._slices.sum(_record, len(steepest), self._pairs, self._scaling, old, new, steepest)
        self._step_change[:, slot] = products[:, _STEP_CHANGE]
        self._change_change[:, slot] = self._change_change[slot] = products[:, _CHANGE_CHANGE]
        self._with_steepest = products[:, [_STEP_STEEPEST, _CHANGE_STEEPEST]].copy()
        curves_upward = products[slot, _STEP_CHANGE] > 0 and products[slot, _CHANGE_CHANGE] > 0
        if not (curves_upward and np.isfinite(products).all()):
            self.slots = self.slots[:-1]
            if not np.isfinite(self._with_steepest[self.slots]).all():
                self.slots = []

    def clear(self) -> bool:
        """Forget everything, and say whether there was anything."""
        had_pairs, self.slots = bool(self.slots), []
        return had_pairs

    def direction(self, w: Array, steepest: Array, out: Array) -> bool:
        """Put the inverse Hessian times `steepest` into `out`, if anything is known of it."""
        if not self.slots:
            return False
        slots, step_change = self.slots, self._step_change
        step_steepest, change_steepest = self._with_steepest.T
        of_changes, of_steps = np.zeros((2, PAIRS))
        scale = step_change[slots[-1], slots[-1]] / self._change_change[slots[-1], slots[-1]]
        for place, j in reversed(list(enumerate(slots))):
            newer = sum(of_changes[k] * step_change[j, k] for k in slots[place + 1 :])
            of_changes[j] = (step_steepest[j] - newer) / step_change[j, j]
        for place, j in enumerate(slots):
            product = change_steepest[j] - sum(of_changes[k] * self._change_change[j, k] for k in slots)
            product = scale * product + sum(of_steps[k] * step_change[k, j] for k in slots[:place])
            of_steps[j] = of_changes[j] - product / step_change[j, j]
        terms = scale, of_changes, of_steps
        self._slices.sum(_combine, len(out), self._pairs, self._scaling, terms, steepest, out)
        return True

    def _arrays(self) -> list[Array]:
        vectors = [stored[slot] for slot in self.slots for stored in (self._steps, self._changes)]
        return [self._step_change, self._change_change, self._with_steepest, *vectors]

    def save(self) -> dict[str, Any]:
        return {"slots": self.slots, "arrays": self._arrays()}

    def restore(self, saved: dict[str, Any]) -> None:
        self.slots = [range(PAIRS).index(slot) for slot in saved["slots"]]
        for own, array in zip(self._arrays(), saved["arrays"], strict=True):
            own[...] = array.reshape(own.shape)
