"""`multiclass` and `chain` with the originals' conventions: classes 1 to K, and their losses."""

from __future__ import annotations

import functools
import logging
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct import InputError, Options
from svmstruct.blocks import Array, Labels, SparseRows, TextFile, read_svmlight
from svmstruct_chain import Chain, TagLoss, TagSet, read_sequences
from svmstruct_classic.model_text import HMM, MAX_CLASSES
from svmstruct_classic.models import names
from svmstruct_multiclass import ClassLoss, Multiclass

log = logging.getLogger("svmstruct")
_COST = re.compile(r"^([^#\n]*)[ \t]cost:[^\s#]*", re.MULTILINE)
# In training the loss is a matrix over all pairs of classes.
MAX_TRAINED_CLASSES = 20_000


@functools.cache
def _class_name(label: str) -> str | None:
    """A fraction is cut off. None if the label is not a number ≥ 0."""
    try:
        return str(int(float(label))) if 0 <= float(label) < math.inf else None
    except ValueError:
        return None


class WithoutCosts(TextFile):
    """Scripts that were written for the originals must go on running, so their `cost:` fields are no error."""

    def blocks(self) -> Iterator[tuple[int, str]]:
        has_warned = False
        for first, text in super().blocks():
            text, count = _COST.subn(r"\1", text) if "cost:" in text else (text, 0)
            if count and not has_warned:
                has_warned = True
                log.warning("%s: cost: fields have no effect; `svmstruct learn` takes --weights", self.path)
            yield first, text


def _refuse_label(path: str, most: int | None) -> None:
    """Raise for the first label that is not a class number; in training, one from 1 to `most`."""
    file = WithoutCosts(path)
    for block in read_svmlight(file):
        for label, line in zip(block.labels, block.line_numbers.tolist(), strict=True):
            if _is_bad(label, most):
                wanted = "a number" if most is None else f"a number from 1 to {most:,}"
                raise file.error(f"the label must be {wanted}, not {label!r}", line)
    raise file.error("a label is not a class number")


def _is_bad(label: str | None, most: int | None) -> bool:
    name = _class_name(label or "0")
    return name is None or (most is not None and not 1 <= int(name) <= most)


def read_classes(path: str, training: bool) -> Iterator[tuple[SparseRows, str | None]]:
    """Label 0, or none, marks unlabelled test data."""
    most = MAX_TRAINED_CLASSES if training else None
    for block in read_svmlight(WithoutCosts(path)):
        if any(_is_bad(label, most) for label in set(block.labels)):
            _refuse_label(path, most)
        for row, label in enumerate(block.labels):
            name = _class_name(label or "0")
            yield block.rows.slice(row, row + 1), None if name == "0" else name


def read_tags(path: str, training: bool) -> Iterator[tuple[SparseRows, tuple[str | None, ...] | None]]:
    most = MAX_CLASSES[HMM] if training else None
    for x, labels in read_sequences(WithoutCosts(path), None if training else ()):
        if any(_is_bad(label, most) for label in set(labels or ())):
            _refuse_label(path, most)
        tags = tuple(map(_class_name, labels or ()))
        yield x, tags if set(tags) - {"0"} else None


def _one_to_k(labels: Iterable[str]) -> list[str]:
    distinct = set(labels)
    if len(distinct) < 2:
        raise InputError(f"training needs at least two different classes, but found only {sorted(distinct)}")
    return names(max(map(int, distinct)))


@dataclass
class NumberLoss(ClassLoss):
    """`-l 0` is 100 for any wrong class, and `-l 1` the squared difference of the numbers."""

    number: int = 0
    takes_root: bool = False

    def _of(self, gold: Any, guess: Any) -> Any:
        loss = (gold - guess) ** 2.0 if self.number else np.where(gold == guess, 0.0, 100.0)
        return loss**0.5 if self.takes_root else loss

    def __call__(self, y: Any, y_hat: Any) -> float:
        return float(self._of(int(y), int(y_hat)))

    def matrix(self, labels: Sequence[Any]) -> Array:
        return self._of(np.arange(len(labels))[:, None], np.arange(len(labels)))


class SvmMulticlass(Multiclass):
    def __init__(self, loss: NumberLoss) -> None:
        self._loss = loss

    def fit_labels(self, ys: Sequence[Any]) -> Labels:
        return Labels(_one_to_k(ys))

    def new_loss(self, labels: Sequence[Any], options: Options) -> ClassLoss:
        return self._loss


class SvmHmm(Chain):
    def __init__(self, loss: TagLoss) -> None:
        self._loss = loss

    def fit_tags(self, ys: Sequence[Any], options: Options) -> TagSet:
        return TagSet(_one_to_k(tag for y in ys for tag in y))

    def new_loss(self, tags: TagSet, options: Options) -> TagLoss:
        return self._loss
