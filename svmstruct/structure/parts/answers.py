"""Reading what the hooks of parts answer, and refusing it by name before a kernel sees it."""

from __future__ import annotations

import math
import numbers
from collections.abc import Collection, Mapping, Sized
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.answers import Bounded, PartRows, Parts
from svmstruct.base.arrays import Array, SparseRows
from svmstruct.features.parts import PartFeatures
from svmstruct.structure.failures import HookFailure

UNUSED = -1


def fault(hook: str, kind: str, problem: str) -> HookFailure:
    return HookFailure(f"the hook {hook}, for the kind {kind!r}: {problem}", hook)


class Labelling(NamedTuple):
    """How the parts of a kind take labels.

    An output makes one *choice* for each part: a label, or UNUSED. With `many` it makes one for each part and label: 0,
    or UNUSED. Either way, the choice c of the option k is the cell c · options + k of the table [part, label].
    """

    kind: str
    labels: int
    many: bool

    @classmethod
    def of(cls, kind: str, parts: Parts) -> Labelling:
        labels = len(parts.labels) if isinstance(parts.labels, Sized) else parts.labels
        if not isinstance(labels, numbers.Integral) or labels < 1 or isinstance(parts.labels, str):
            raise fault("parts", kind, f"labels must be a number from 1, or a list of names, not {parts.labels!r:.40}")
        return cls(kind, int(labels), bool(parts.many))

    @property
    def options(self) -> int:
        return 1 if self.many else self.labels

    @property
    def choices_per_part(self) -> int:
        return self.labels if self.many else 1

    def choices(self, given: Any, parts: int, hook: str = "chosen") -> Array:
        """This kind's share of an answer of `chosen`. Its range is left to `out_of_range`, which takes many at once."""
        array = self._as_array(given, parts, hook)
        if not parts and not array.size:
            return np.empty(0, np.int64)
        shape = (parts, self.labels) if self.many else (parts,)
        if array.shape != shape:
            raise fault(hook, self.kind, f"the array has the shape {array.shape}, and must have {shape}")
        if array.dtype.kind == "b" and self.options == 1:
            return array.reshape(-1).view(np.int8) + np.int8(UNUSED)
        if array.dtype.kind not in "iu" or self.many:
            wanted = "booleans" if self.many else "whole numbers, or booleans if the kind has one label"
            raise fault(hook, self.kind, f"the array holds {array.dtype}, and must hold {wanted}")
        return array

    def uses(self, given: Any) -> Array:
        """The same for a shared kind, of which an output may use each label any number of times."""
        array = self._as_array(given, 1, "chosen")
        if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
            raise fault("chosen", self.kind, f"a shared kind takes a list of the labels in use, not {given!r:.40}")
        return array

    def _as_array(self, given: Any, parts: int, hook: str) -> Array:
        if given is None and parts:
            raise fault(hook, self.kind, "the kind is missing")
        try:
            return np.asarray(() if given is None else given)
        except ValueError:
            raise fault(hook, self.kind, f"it must give an array, not {given!r:.40}") from None

    def out_of_range(self, choices: Array, hook: str = "chosen") -> tuple[int, HookFailure] | None:
        """The place of the first choice that names no label, with its error."""
        # For the few choices of one example, argmin and argmax are several times as quick as min and max.
        if not len(choices) or (choices[choices.argmin()] >= UNUSED and choices[choices.argmax()] < self.options):
            return None
        place = int(np.argmax((choices < UNUSED) | (choices >= self.options)))
        advice = "; to mark the parts in use, give booleans" if self.options == 1 else ""
        problem = f"the label {choices[place]} is not between -1 (unused) and {self.options - 1}{advice}"
        return place, fault(hook, self.kind, problem)


def checked_table(hook: str, kind: str, given: Any, shape: tuple[int, ...]) -> Array:
    """A kind's probabilities. An axis of length 1 may be left out."""
    try:
        array = np.asarray(() if given is None else given, np.float64, order="C")
    except (TypeError, ValueError):
        raise fault(hook, kind, "it must give an array of probabilities") from None
    if array.shape == shape:
        return array
    if array.shape != (math.prod(shape),) or min(shape) > 1 or len(shape) == 1:
        raise fault(hook, kind, f"the array has the shape {array.shape}, and must have {shape}")
    return array.reshape(shape)


def checked_cost(hook: str, kind: str, cost: Any, labels: int, many: bool) -> Any:
    """A float, or a matrix of floats with a row for each gold label, and perhaps further rows."""
    if isinstance(cost, float | numbers.Real) and 0 <= float(cost) < math.inf:
        return float(cost)
    try:
        matrix = np.require(cost, np.float64, ["C", "W"])
    except (TypeError, ValueError):
        matrix = np.empty(())
    if matrix.ndim != 2:
        raise fault(hook, kind, f"the cost must be a finite number ≥ 0, not {cost!r:.40}")
    has_shape = len(matrix) >= labels == matrix.shape[1] and not many
    if not has_shape or not 0 <= matrix.min() <= matrix.max() < math.inf or matrix.diagonal().any():
        wanted = f"be {labels} × {labels}, finite and ≥ 0, with 0 on its diagonal, and does not go with `many`"
        raise fault(hook, kind, f"a matrix of costs must {wanted}")
    return matrix


def check_part_rows(kind: str, rows: PartRows, features: PartFeatures, cost: Any, examples: int) -> None:
    """`features` are those of the `rows`, as kernels will read them."""
    starts, table, sparse, dense, *_ = features
    problem = None
    if starts.shape != (examples + 1,) or starts[0] != 0 or (starts[1:] < starts[:-1]).any():
        problem = f"it must have {examples + 1} starts that rise from 0"
    elif not _has_rows_below(sparse, starts[-1], table.height) or (dense.size and len(dense) != starts[-1]):
        problem = f"it must have a row for each of its {starts[-1]} parts, with features below {table.height}"
    elif rows.allowed is not None and not _has_rows_below(rows.allowed, starts[-1], table.width):
        problem = f"`allowed` must have a row for each of its {starts[-1]} parts, with labels below {table.width}"
    elif rows.cost_rows is not None and not _holds(rows.cost_rows, starts[-1], len(cost) if np.ndim(cost) else 0):
        problem = "`cost_rows` must give each part a row of its matrix of costs"
    elif rows.cost_scales is not None and not _holds(rows.cost_scales, examples, math.inf):
        problem = "`cost_scales` must give each example a finite number ≥ 0"
    if problem is not None:
        raise fault("parts_batch", kind, problem)


def _has_rows_below(rows: SparseRows, count: int, limit: int) -> bool:
    return len(rows) in (0, count) and rows.is_sound() and (not len(rows.indices) or rows.indices.max() < limit)


def _holds(values: Array, count: int, limit: float) -> bool:
    return np.shape(values) == (count,) and (not count or 0 <= np.min(values) <= np.max(values) < limit)


def kinds_of(answer: Any) -> Mapping[str, Parts]:
    """An answer of `parts`."""
    if not isinstance(answer, dict | Mapping) or not all(isinstance(kind, str) for kind in answer):
        raise HookFailure(f"the hook parts must give a dict of names and svmstruct.Parts, not {answer!r:.60}", "parts")
    for kind, parts in answer.items():
        if not isinstance(parts, Parts):
            raise fault("parts", kind, f"it must give svmstruct.Parts(features), not {type(parts).__name__}")
    return answer


def part_count(kind: str, features: Any) -> int:
    if isinstance(features, SparseRows):
        return len(features)
    shape = getattr(features, "shape", None)
    if shape is not None and len(shape) != 2 and shape != (0,):
        raise fault("parts", kind, f"the features have the shape {shape}, and must have a row for each part")
    if shape is None and (not isinstance(features, Sized) or isinstance(features, str | Mapping)):
        raise fault("parts", kind, f"the features must have a row for each part, but are {features!r:.40}")
    return len(features) if shape is None else int(shape[0])


def by_kind(hook: str, answer: Any, kinds: Collection[str]) -> Mapping[str, Any]:
    """An answer that has an array for each kind."""
    if not isinstance(answer, dict) and not isinstance(answer, Mapping):  # the first test is much the quicker
        raise HookFailure(f"the hook {hook} must give a dict with an array for each kind, not {answer!r:.60}", hook)
    for kind in answer:
        if kind not in kinds:
            raise fault(hook, kind, f"there is no such kind; parts gives {', '.join(map(repr, kinds))}")
    return answer


def output_and_excess(answer: Any) -> tuple[Any, float]:
    """An answer of `decode`. The excess is NaN if the search is exact."""
    if not isinstance(answer, Bounded):
        return answer, math.nan
    if not isinstance(answer.excess, numbers.Real) or not 0 <= answer.excess < math.inf:
        raise HookFailure(f"the hook decode gave the excess {answer.excess!r:.40}, not a finite number ≥ 0", "decode")
    return answer.output, float(answer.excess)


def log_z_and_marginals(answer: Any, kinds: Collection[str]) -> tuple[float, Mapping[str, Any]]:
    hook = "part_marginals"
    if not isinstance(answer, tuple) or len(answer) != 2 or not isinstance(answer[0], numbers.Real):
        raise HookFailure(f"the hook {hook} must give log Z and a dict of probabilities, not {answer!r:.60}", hook)
    return float(answer[0]), by_kind(hook, answer[1], kinds)
