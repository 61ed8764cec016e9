"""Data frames, whose columns count by name and not by position."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from svmstruct.base.errors import InputError

Names = list[Any] | None


class FrameRow(np.ndarray):
    """A row of a data frame, which remembers the frame's columns."""

    names: Names = None


def is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and len(getattr(value, "shape", ())) == 2


def rows_of(values: Any) -> Iterable[Any]:
    """The rows of a data frame or a sparse matrix. Anything else is taken to be a list of inputs already."""
    if hasattr(values, "tocsr"):
        return values.tocsr()
    if not is_frame(values):
        return values
    names, rows = list(values.columns), list(np.asarray(values).view(FrameRow))
    for row in rows:
        row.names = names
    return rows


def column_names(value: Any) -> Names:
    """Of a data frame or one of its rows, and None for anything else."""
    if isinstance(value, np.ndarray):
        return getattr(value, "names", None)
    if is_frame(value):
        return list(value.columns)
    is_series = hasattr(value, "iloc") and all(isinstance(name, str) for name in value.index)
    return list(value.index) if is_series else None


def named_cells(value: Any) -> Any:
    """A row of a data frame as a mapping. Anything else stays as it is."""
    if isinstance(value, str | Mapping) or is_frame(value) or (names := column_names(value)) is None:
        return value
    return dict(zip(map(str, names), value, strict=True))


def first_column_names(values: Iterable[Any]) -> Names:
    return next((names for names in map(column_names, values) if names is not None), None)


def storable(names: Names) -> list[str] | None:
    """Names are stored and compared as text, since a column's may be any object."""
    return None if names is None else list(map(str, names))


def in_order(value: Any, names: Names) -> Any:
    """A data frame, or a row of one, with its columns in the order of `names`. Anything else stays as it is."""
    own = None if names is None else column_names(value)
    if own is None or names is None or own == names:
        return value
    found, wanted = list(map(str, own)), list(map(str, names))
    if found == wanted:
        return value
    place_of = {name: place for place, name in enumerate(found)}
    if place_of.keys() != set(wanted):
        missing, new = [name for name in wanted if name not in place_of], sorted(place_of.keys() - set(wanted))
        raise InputError(f"the columns are not those of training; missing: {missing!s:.200}, new: {new!s:.200}")
    if len(place_of) < max(len(found), len(wanted)):
        raise InputError("the columns are in another order than in training, and several have the same name")
    places = [place_of[name] for name in wanted]
    return np.asarray(value)[places] if isinstance(value, FrameRow) else value[[own[place] for place in places]]
