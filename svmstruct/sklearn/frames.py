"""Data frames, whose columns count by name and not by position."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from svmstruct.base.errors import InputError

Names = list[Any] | None


def _is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "shape")


def column_names(value: Any) -> Names:
    """None for anything but a data frame."""
    return list(value.columns) if _is_frame(value) else None


def shared_column_names(values: Iterable[Any]) -> Names:
    """The columns of the data frames among `values`, if they all have the same ones in some order."""
    frames = [list(value.columns) for value in values if _is_frame(value)]
    return frames[0] if frames and all(set(names) == set(frames[0]) for names in frames) else None


def in_order(value: Any, names: Names) -> Any:
    """A data frame with its columns in the order of `names`. Anything else stays as it is."""
    own = column_names(value)
    if names is None or own is None or own == names:
        return value
    if set(own) != set(names):
        missing = [name for name in names if name not in own]
        unseen = [name for name in own if name not in names]
        raise InputError(f"the columns are not those given to fit; missing: {missing!s:.200}, new: {unseen!s:.200}")
    if len(set(own)) < max(len(own), len(names)):
        raise InputError("the columns are in another order than in fit, and several have the same name")
    return value[names]
