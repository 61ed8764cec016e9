"""Kernels where numba is not installed, which is enough for serving."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

try:
    import numba  # noqa: F401
except ImportError:
    HAS_NUMBA = False
else:
    HAS_NUMBA = True


def as_python(function: Callable[..., Any]) -> Any:
    """It runs as its `numpy_form`, if it gets one."""

    @functools.wraps(function)
    def run(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):  # as in compiled code, where hashes overflow on purpose
            return getattr(run, "svmstruct_numpy", function)(*arguments)

    return run
