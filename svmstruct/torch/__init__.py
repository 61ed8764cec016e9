"""Structured losses and decoding on scores from a PyTorch network. The searches run on the CPU."""

from typing import Any

from svmstruct.base.imports import import_extra
from svmstruct.loading.plugins import installed

import_extra("torch", "torch")

from svmstruct.torch.losses import crf_loss, decode, hinge_loss  # noqa: E402
from svmstruct.torch.tasks import Task  # noqa: E402

_CONTRIBUTED = installed("svmstruct.torch")
__all__ = ["Task", "crf_loss", "decode", "hinge_loss", *_CONTRIBUTED]


def __getattr__(name: str) -> Any:
    """A module that a plugin contributes, such as `CRF`."""
    if name not in _CONTRIBUTED:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _CONTRIBUTED[name].load()
