"""Structured losses and decoding on scores from a PyTorch network. The searches run on the CPU."""

from svmstruct.base.imports import import_extra
from svmstruct.loading.plugins import contributed_attributes, installed

import_extra("torch", "torch")

from svmstruct.torch.losses import crf_loss, decode, hinge_loss  # noqa: E402
from svmstruct.torch.tasks import Task  # noqa: E402

# Plugins contribute modules, such as `CRF`.
__getattr__ = contributed_attributes(__name__, "svmstruct.torch")
__all__ = ["Task", "crf_loss", "decode", "hinge_loss", *installed("svmstruct.torch")]
