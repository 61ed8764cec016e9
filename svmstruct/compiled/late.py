"""Calling a kernel by its address, so that a branch which only some data takes is compiled only for that data.

numba would otherwise compile it always, and once more within each of its callers.
"""

from __future__ import annotations

from typing import Any

import numba
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def call_at(_: Any, address: Any, arguments: Any) -> Any:
    """In a kernel: call what `address_of` gave, with a tuple of the same types. It must neither return nor raise."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds, convention = tuple(signature.args[1]), context.call_conv
        function = builder.inttoptr(values[0], convention.get_function_type(numba.none, kinds).as_pointer())
        convention.call_function(builder, function, numba.none, kinds, cgutils.unpack_tuple(builder, values[1]))
        return context.get_dummy_value()

    return numba.none(numba.int64, arguments), emit


def address_of(dispatcher: Any, *arguments: Any) -> int:
    """Of the kernel's machine code for arguments like these."""
    kinds = tuple(map(numba.typeof, arguments))
    dispatcher.compile(kinds)
    result = dispatcher.overloads[kinds]
    if not (address := result.library.get_pointer_to_function(result.fndesc.llvm_func_name)):
        raise LookupError(f"numba has no code for {dispatcher.py_func.__name__}")
    return int(address)
