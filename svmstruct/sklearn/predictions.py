"""The list that `predict` returns where outputs are structures."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np


class Predictions(list[Any]):
    """A list that `cross_val_predict` can join with those of other folds, even if the outputs differ in length."""

    def __array_function__(self, function: Callable[..., Any], types: Any, arguments: Any, keywords: Any) -> Any:
        try:
            return np.empty(0).__array_function__(function, (), arguments, keywords)  # as for a plain list
        except ValueError:
            if function is not np.concatenate or len(arguments) != 1:
                raise
            return np.fromiter(itertools.chain.from_iterable(arguments[0]), object)
