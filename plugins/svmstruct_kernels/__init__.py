"""Kernels on any encoder, as a feature map in which the kernel is the inner product."""

from svmstruct_kernels.feature_map import OPTIONS, KernelMap, has_kernel, load_map, with_kernel
from svmstruct_kernels.functions import Kernel

__all__ = ["OPTIONS", "Kernel", "KernelMap", "has_kernel", "load_map", "with_kernel"]
