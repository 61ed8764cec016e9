"""The kernels that a wheel brings along, which were compiled for a common level of processor."""

from __future__ import annotations

import functools
import os
from pathlib import Path

import llvmlite.binding

FOLDER = Path(__file__).with_name("kernels")
# All that LLVM may use at this level, which Intel and AMD have had since about 2015.
_X86_64_V3 = (
    "avx avx2 bmi bmi2 cmov cx16 cx8 f16c fma fxsr lzcnt mmx movbe popcnt sahf sse sse2 sse3 sse4.1 sse4.2 ssse3 xsave"
)


@functools.cache
def levels() -> list[str]:
    """LLVM's names for the levels whose code runs on this processor, the fastest first."""
    try:
        features = llvmlite.binding.get_host_cpu_features()
    except RuntimeError:  # LLVM cannot tell
        return ["generic"]
    is_held_back = os.environ.get("NUMBA_CPU_NAME") == "generic" or os.environ.get("NUMBA_ENABLE_AVX") == "0"
    has_v3 = all(features.get(name) for name in _X86_64_V3.split()) and not is_held_back
    return ["x86-64-v3", "generic"] if has_v3 else ["generic"]
