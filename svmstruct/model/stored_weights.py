"""The weights in a model file, where each distinct value stands once.

Features that occur in the same few places get the very same weights, and those of a shrunk model are rounded.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.base.errors import InputError
from svmstruct.features.tuples import TupleIndex
from svmstruct.io.archive import pack_weights, unpack_weights

# Numbering more would make saving take a noticeable share of the training time.
_MOST_TO_NUMBER = 2**22


def stored_weights(w: Array) -> dict[str, Any]:
    packed = pack_weights(w)
    values = packed["values"]
    if not 0 < len(values) <= _MOST_TO_NUMBER:
        return packed
    distinct = TupleIndex(np.empty((0, 2), np.int32))
    codes = distinct.add(values.view(np.int32).reshape(-1, 2))
    if 2 * len(distinct) > len(values):
        return packed
    return packed | {"values": distinct.keys.view(np.float64).ravel(), "codes": codes}


def weights_of(stored: dict[str, Any]) -> Array:
    if "codes" not in stored:
        return unpack_weights(stored)
    codes = stored["codes"]
    if codes.dtype != np.int32 or codes.min(initial=0) < 0:
        raise InputError("its weights are not numbered as they should be")
    return unpack_weights(stored | {"values": stored["values"][codes]})
