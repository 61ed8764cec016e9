"""Reading what the hooks of parts answer, and refusing it by name before a kernel sees it."""

from __future__ import annotations

import math
import numbers
from collections.abc import Collection, Mapping, Sized
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.answers import Bounded, Parts
from svmstruct.base.arrays import Array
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

    def choices(self, chosen: Mapping[str, Any], parts: int) -> Array:
        """This kind's share of an answer of `chosen`. Its range is left to `out_of_range`, which takes many at once."""
        given = chosen.get(self.kind)
        if given is None and parts:
            raise fault("chosen", self.kind, "the kind is missing")
        try:
            array = np.asarray(() if given is None else given)
        except ValueError:
            raise fault("chosen", self.kind, f"it must give an array, not {given!r:.40}") from None
        if not parts and not array.size:
            return np.empty(0, np.int64)
        shape = (parts, self.labels) if self.many else (parts,)
        if array.shape != shape:
            raise fault("chosen", self.kind, f"the array has the shape {array.shape}, and must have {shape}")
        if array.dtype.kind == "b" and self.options == 1:
            return array.reshape(-1).view(np.int8) + np.int8(UNUSED)
        if array.dtype.kind not in "iu" or self.many:
            wanted = "booleans" if self.many else "whole numbers, or booleans if the kind has one label"
            raise fault("chosen", self.kind, f"the array holds {array.dtype}, and must hold {wanted}")
        return array

    def out_of_range(self, choices: Array) -> tuple[int, HookFailure] | None:
        """The place of the first choice that names no label, with its error."""
        # For the few choices of one example, argmin and argmax are several times as quick as min and max.
        if not len(choices) or (choices[choices.argmin()] >= UNUSED and choices[choices.argmax()] < self.options):
            return None
        place = int(np.argmax((choices < UNUSED) | (choices >= self.options)))
        advice = "; to mark the parts in use, give booleans" if self.options == 1 else ""
        problem = f"the label {choices[place]} is not between -1 (unused) and {self.options - 1}{advice}"
        return place, fault("chosen", self.kind, problem)

    def probabilities(self, marginals: Mapping[str, Any], parts: int) -> Array:
        """This kind's share of an answer of `part_marginals`, as [part, label]."""
        try:
            array = np.asarray(marginals.get(self.kind, ()), np.float64)
        except (TypeError, ValueError):
            raise fault("part_marginals", self.kind, "it must give an array of probabilities") from None
        shape = (parts, self.labels)
        if array.shape != shape and not (array.shape == (parts * self.labels,) and (self.labels == 1 or not parts)):
            raise fault("part_marginals", self.kind, f"the array has the shape {array.shape}, and must have {shape}")
        return array.reshape(shape)


def kinds_of(answer: Any) -> Mapping[str, Parts]:
    """An answer of `parts`."""
    if not isinstance(answer, Mapping) or not all(isinstance(kind, str) for kind in answer):
        raise HookFailure(f"the hook parts must give a dict of names and svmstruct.Parts, not {answer!r:.60}", "parts")
    for kind, parts in answer.items():
        if not isinstance(parts, Parts):
            raise fault("parts", kind, f"it must give svmstruct.Parts(features), not {type(parts).__name__}")
        if not isinstance(parts.cost, numbers.Real) or not 0 <= parts.cost < math.inf:
            raise fault("parts", kind, f"the cost must be a finite number ≥ 0, not {parts.cost!r:.40}")
    return answer


def part_count(kind: str, features: Any) -> int:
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
