"""The models and the data that the functions of the API are given."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from svmstruct.base.arrays import Example
from svmstruct.base.errors import UsageError
from svmstruct.features.frames import is_frame
from svmstruct.io.patterns import files_of
from svmstruct.model.model import Model

BATCH = 1024


def require_models(usage: str, *models: Any) -> None:
    if not all(isinstance(model, Model) for model in models):
        raise UsageError(f"{usage}; open a model file with svmstruct.load")


def rereadable(data: Any, why: str) -> Any:
    """The data in a form that can be read several times. `why` explains that standard input will not do."""
    paths = files_of(data) or []
    if "-" in paths:
        raise UsageError(f"{why}; give a file, not standard input")
    return data if data is None or paths or is_frame(data) else list(data)


def in_batches(examples: Iterator[Example], size: int = BATCH) -> Iterator[list[Example]]:
    while batch := list(itertools.islice(examples, size)):
        yield batch
