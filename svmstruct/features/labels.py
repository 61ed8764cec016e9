"""Sets of labels."""

from __future__ import annotations

import logging
import math
import numbers
import re
import unicodedata
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from svmstruct.base.cached import cached_attribute
from svmstruct.base.errors import InputError
from svmstruct.features.numbering import FeatureIndex

log = logging.getLogger("svmstruct")
MAX_LABELS = 1_000_000


def plain_label(label: Any) -> Any:
    """A label as a Python string or number."""
    label = label.item() if isinstance(label, np.generic) else label
    is_nan = isinstance(label, float) and math.isnan(label)
    if is_nan or not isinstance(label, str | int | float):
        raise InputError(f"a label must be a string or a number, not {label!r:.60}")
    return label


def warn_of_lookalikes(names: Iterable[Any], what: str) -> None:
    """Names such as `red` and `Red.` are mostly slips. Single letters are not, as in recognising characters."""
    first_spelling: dict[str, str] = {}
    for name in map(str, names):
        key = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        first = first_spelling.setdefault(key, name)
        if len(key) > 1 and first != name:
            log.warning("%.60r and %.60r are two %s; if they are one, spell them alike", first, name, what)
            return


class Labels(FeatureIndex):
    """Labels numbered in their natural order (2 before 10), which also breaks ties between equal scores."""

    @classmethod
    def load(cls, names: Iterable[Any]) -> Self:
        """From the `names` that a model file holds."""
        return cls(map(plain_label, names))

    @classmethod
    def fit(cls, labels: Iterable[Any], what: str = "label", limit: int = MAX_LABELS) -> Labels:
        try:
            found = set(labels)
            cls.check_count(len(found), what, limit)
            distinct = sorted(map(plain_label, found), key=natural_order)
        except TypeError as error:
            raise InputError(f"a {what} must be a string or a number ({error})") from None
        if len(distinct) < 2:
            raise InputError(f"training needs at least two different {what}s, but found only {distinct}")
        return cls(distinct)

    @cached_attribute
    def _by_spelling(self) -> dict[Any, Any]:
        return {_spelling(label): label for label in reversed(self.names)}

    def as_known(self, label: Any) -> Any:
        """The label that this one stands for, such as 1 for the "1" of a file; or itself, if there is none."""
        if not isinstance(label, str | numbers.Real | np.bool_) or label in self._numbers:
            return label
        return self._by_spelling.get(_spelling(label), label)

    @staticmethod
    def check_count(count: int, what: str = "label", limit: int = MAX_LABELS) -> None:
        if count > limit:
            raise InputError(f"there are at least {count:,} different {what}s, above the limit of {limit:,}")


def _spelling(label: Any) -> Any:
    """What a label from a file and the same one from Python have in common."""
    text = " ".join(unicodedata.normalize("NFC", str(label)).split())
    is_number = re.fullmatch(r"[-+]?(0|[1-9]\d{0,14})(\.\d*)?", text)
    return float(text) if is_number else text


def natural_order(label: Any) -> tuple[float, str]:
    """A sort key that puts numbers first, by value, and then other labels, by spelling."""
    is_number = not isinstance(label, str) or re.fullmatch(r"[-+]?\d+(\.\d*)?", label)
    value = float(label) if is_number else math.inf
    return value, str(label)
