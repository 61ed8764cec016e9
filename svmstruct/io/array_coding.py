"""Making arrays of whole numbers compress well."""

from __future__ import annotations

import zlib

import numpy as np

from svmstruct.base.arrays import Array

_SAMPLES, _SAMPLE_BYTES = 16, 2**13


def as_planes(array: Array, as_steps: bool) -> Array:
    """Bytes [column, byte, row], of the numbers or of their differences from the row before."""
    columns = array.reshape(len(array), -1).T
    columns = np.diff(columns, prepend=array.dtype.type(0)) if as_steps else columns
    little = np.ascontiguousarray(columns, array.dtype.newbyteorder("<"))
    return np.ascontiguousarray(little.view(np.uint8).reshape(*columns.shape, -1).transpose(0, 2, 1))


def from_planes(planes: Array, dtype: np.dtype, shape: tuple[int, ...], as_steps: bool) -> Array:
    columns = np.ascontiguousarray(planes.transpose(0, 2, 1)).view(dtype.newbyteorder("<"))[..., 0]
    native = dtype.newbyteorder("=")
    columns = np.cumsum(columns, axis=1, dtype=native) if as_steps else columns
    return np.ascontiguousarray(columns.T, native).reshape(shape)


def compressed_share(array: Array) -> float:
    """About how much of its size is left after compression, from some stretches of it."""
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    step = max(len(data) // _SAMPLES, _SAMPLE_BYTES)
    sample = b"".join(data[first : first + _SAMPLE_BYTES].tobytes() for first in range(0, len(data), step))
    return len(zlib.compress(sample, 1)) / max(len(sample), 1)
