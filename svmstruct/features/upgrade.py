"""Bringing the encoders of earlier releases to today's form, and numbering features as their checkpoints need."""

from __future__ import annotations

import contextlib
import contextvars
from collections.abc import Iterator, Mapping
from typing import Any

from svmstruct.base.options import Options, began_before

keeps_reading_order = contextvars.ContextVar("svmstruct_reading_order", default=False)


@contextlib.contextmanager
def numbering_for(options: Options) -> Iterator[None]:
    """Before 0.2, features were numbered as they were met."""
    token = keeps_reading_order.set(began_before(options, "0.2"))
    try:
        yield
    finally:
        keeps_reading_order.reset(token)


def with_columns(saved: Mapping[str, Any]) -> Mapping[str, Any]:
    """Before 0.2, an encoder of matrices knew neither their width nor the names of their columns."""
    return {"width": None, "columns": None, **saved}
