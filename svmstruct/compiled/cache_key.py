"""A digest of everything that numba builds into a kernel: its code, and each value and function that the code names.

It holds no path or line number, so moving a checkout or editing a kernel's neighbour compiles nothing again.
"""

from __future__ import annotations

import dis
import enum
import functools
import hashlib
import sys
import weakref
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numba
import numpy as np

# numba has its own code for what these packages offer, so the name says it all.
_KNOWN_TO_NUMBA = {"numba", "numpy", *sys.stdlib_module_names}
_first_digests: weakref.WeakKeyDictionary[FunctionType, str] = weakref.WeakKeyDictionary()


class Uncacheable(Exception):
    """The kernel depends on something whose changes a key would miss."""


def digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def kernel_key(dispatcher: Any) -> str:
    return digest(_Describer().value(dispatcher))


def give_own_name(dispatcher: Any) -> str:
    """Lambdas, and kernels from one factory, share a name. They must not replace each other's files. Nor may they share
    a symbol in the machine code, which numba names after `__qualname__`."""
    function = dispatcher.py_func
    if "<" not in function.__code__.co_qualname:
        return function.__code__.co_qualname
    function.__qualname__ = f"{function.__code__.co_qualname}_{kernel_key(dispatcher)}"
    return function.__qualname__


def describe_type(kind: Any) -> Any:
    """A numba type, or a tuple of them. Its text alone would leave out the fields of named tuples."""
    if isinstance(kind, tuple | list):
        return [describe_type(member) for member in kind]
    if isinstance(kind, numba.types.BaseNamedTuple):
        return _named_tuple_class(kind.instance_class), describe_type(kind.types)
    if isinstance(kind, numba.types.BaseTuple):
        return describe_type(kind.types)
    if isinstance(kind, numba.types.EnumMember):
        return str(kind), _Describer().value(kind.instance_class)
    if "jitclass" in str(kind):
        raise Uncacheable("an argument is an instance of a jitclass")
    return str(kind)


class _Describer:
    """Turns values into plain data whose `repr` is the same in every process."""

    def __init__(self) -> None:
        self._digests: dict[FunctionType, str] = {}

    def value(self, value: Any, attributes: tuple[str, ...] = ()) -> Any:
        """`attributes` are the names that the code may look up in the value, if that is a module."""
        if isinstance(value, enum.Enum):
            return self.value(type(value)), value.name
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            content = hashlib.sha256(value.tobytes()).hexdigest()
            return type(value).__name__, repr(value.dtype), value.shape, value.strides, content
        if value is None or value is ... or isinstance(value, int | float | complex | str | bytes | slice | np.dtype):
            return repr(value)
        if isinstance(value, tuple):
            return self.value(type(value)), [self.value(item, attributes) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(repr(self.value(item)) for item in value)
        if isinstance(value, CodeType):
            return self._code(value)
        if isinstance(value, ModuleType):
            return self._module(value, attributes)
        if isinstance(value, numba.types.Type):
            return describe_type(value)
        return self._callable(value)

    def _callable(self, value: Any) -> Any:
        if hasattr(value, "svmstruct_options"):
            options = {name: self.value(option) for name, option in value.svmstruct_options.items()}
            return self._function(value.py_func), options
        if isinstance(value, enum.EnumType):
            return value.__name__, [(member.name, self.value(member.value)) for member in value]  # type: ignore[var-annotated]
        if isinstance(value, type) and hasattr(value, "_field_defaults"):
            return _named_tuple_class(value), self.value(tuple(value._field_defaults.values()))
        if isinstance(value, type) and issubclass(value, Exception):  # compiled code only names it
            return value.__module__, value.__qualname__
        if isinstance(value, np.ufunc):
            return value.__name__
        function = getattr(value, "py_func", value)
        if hasattr(function, "__qualname__") and _is_known_to_numba(getattr(function, "__module__", "")):
            return function.__module__, function.__qualname__
        if isinstance(function, FunctionType):
            # How it is compiled is not in its code, but in decorators and overloads, which mostly lie in its file.
            return self._function(function), _file_digest(function.__code__.co_filename)
        if hasattr(value, "__wrapped__"):
            return self._callable(value.__wrapped__)
        raise Uncacheable(f"it uses an object of type {type(value).__name__}")

    def _module(self, module: ModuleType, attributes: tuple[str, ...]) -> Any:
        if _is_known_to_numba(module.__name__):
            return module.__name__
        used = {}
        for name in attributes:
            if hasattr(module, name):
                # Leaving the name out ends the search among modules that import each other.
                others = tuple(other for other in attributes if other != name)
                used[name] = self.value(getattr(module, name), others)
        return used

    def _code(self, code: CodeType) -> Any:
        names = code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
        arguments = code.co_argcount, code.co_kwonlyargcount, code.co_flags
        return code.co_code, code.co_exceptiontable, names, arguments, self.value(code.co_consts)

    def _function(self, function: FunctionType) -> str:
        if function in self._digests:
            return self._digests[function]
        self._digests[function] = function.__code__.co_qualname  # what a recursive call finds
        names = _names_in(function.__code__)
        used = [function.__globals__[name] for name in names.globals if name in function.__globals__]
        used += [cell.cell_contents for cell in function.__closure__ or ()]
        used += [function.__defaults__, tuple((function.__kwdefaults__ or {}).items())]
        result = digest(self._code(function.__code__), [self.value(value, names.attributes) for value in used])
        if _first_digests.setdefault(function, result) != result:
            raise Uncacheable(f"{function.__name__} may have been compiled with a constant that has changed since")
        self._digests[function] = result
        return result


class _Names(NamedTuple):
    globals: tuple[str, ...]
    attributes: tuple[str, ...]


@functools.cache
def _names_in(code: CodeType) -> _Names:
    """The names that this code, with the functions inside it, looks up."""
    global_names, attributes = set(), set()
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            global_names.add(instruction.argval)
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            attributes.add(instruction.argval)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner = _names_in(constant)
            global_names.update(inner.globals)
            attributes.update(inner.attributes)
    return _Names(tuple(sorted(global_names)), tuple(sorted(attributes)))


def _is_known_to_numba(module_name: str | None) -> bool:
    return (module_name or "").partition(".")[0] in _KNOWN_TO_NUMBA


def _named_tuple_class(kind: Any) -> Any:
    return kind.__module__, kind.__qualname__, kind._fields


@functools.cache
def _file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
