"""What only two classes have: a positive one, and a threshold for it."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct import InputError, Option, Options, UsageError
from svmstruct.blocks import Labels, check_types, counted
from svmstruct_multiclass.thresholds import threshold_in_use

POSITIVE_OPTION = Option(
    "positive",
    lambda label: label.item() if isinstance(label, np.generic) else label,
    stage="both",
    metavar="LABEL",
    help="of two classes, the one that f1, auc and --threshold are about (default: the rarer one in training)",
)
# Below this share of the examples, accuracy says little about a class.
_RARE = 0.2
_FEWEST_FOR_FOLDS = 2


@dataclass(frozen=True)
class TwoClasses:
    """The class with the number `positive` is predicted where it leads by more than the `threshold`.

    `shares` are those of the classes in training, and `chosen` is the threshold from cross-validation, for the lead of
    class 1. Each is None if it is unknown.
    """

    shares: list[float] | None = None
    chosen: float | None = None
    positive: int | None = None
    threshold: float = 0.0

    @classmethod
    def fit(cls, labels: Labels, ys: Sequence[Any], options: Options) -> TwoClasses:
        if len(labels) != 2:
            return cls().under(labels, options)
        counts = counted(iter, ys)
        sizes, is_wanted = [counts[label] for label in labels.names], options.get("threshold") == "f1"
        if is_wanted and min(sizes) < _FEWEST_FOR_FOLDS:
            raise InputError("--threshold f1 needs at least two examples of each class")
        return cls([size / sum(sizes) for size in sizes], 0.0 if is_wanted else None).under(labels, options)

    def save(self) -> dict[str, Any]:
        return {"shares": self.shares, "chosen": self.chosen}

    @classmethod
    def load(cls, saved: Mapping[str, Any] | None, labels: Labels, options: Options) -> TwoClasses:
        if saved is not None:
            check_types(saved, shares=list[float] | None, chosen=float | None)
        return cls(**saved or {}).under(labels, options)

    def under(self, labels: Labels, options: Options) -> TwoClasses:
        """With the positive class and the threshold that the options ask for."""
        named = options.get("positive")
        if len(labels) != 2:
            if named is not None or options.get("threshold") is not None:
                raise UsageError(f"--positive and --threshold need two classes, but there are {len(labels):,}")
            return self
        positive = None if self.shares is None else int(self.shares[1] <= self.shares[0])
        if named is not None and (positive := labels.get(labels.as_known(named))) < 0:
            raise UsageError(f"--positive: the classes are {labels.names[0]!r} and {labels.names[1]!r}, not {named!r}")
        chosen = self.chosen and self.chosen * (1 if positive else -1)
        threshold = threshold_in_use(options, chosen)
        if threshold and positive is None:
            raise UsageError("this model does not know its rarer class; name the class with --positive")
        return dataclasses.replace(self, positive=positive, threshold=threshold)

    def with_chosen(self, threshold: float) -> TwoClasses:
        return dataclasses.replace(self, chosen=threshold if self.positive else -threshold, threshold=threshold)

    @property
    def is_rare(self) -> bool:
        return self.shares is not None and self.positive is not None and self.shares[self.positive] < _RARE
