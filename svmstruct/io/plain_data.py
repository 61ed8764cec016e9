"""Plain data as JSON and numpy arrays, so that it loads back with the same types and without pickle.

JSON's own types stand for themselves, lists included. Everything else is an object with a single key, its tag.
"""

from __future__ import annotations

import base64
import math
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.base.errors import PluginError

_AS_IS = {str, int, bool, type(None)}
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_MAPPINGS: dict[str, Any] = {"dict": dict, "Counter": Counter, "OrderedDict": OrderedDict}
_DEFAULTS: dict[str, Any] = {kind.__name__: kind for kind in (int, float, str, list, set, dict, Counter)}
_SPARSE = {
    f"{layout}_{kind}" for layout in ("csr", "csc", "coo", "lil", "dok", "dia", "bsr") for kind in ("array", "matrix")
}
ARRAY_KINDS = "biufcSU"


class NotPlain(TypeError):
    """A value that is not plain data; the message says what it is."""


def _all_as_is(items: list[Any]) -> bool:
    """Whether JSON holds the list as it is. For a vocabulary, this is much quicker than a call for each item."""
    return set(map(type, items)) <= _AS_IS


def encode(value: Any, arrays: list[Array]) -> Any:
    """The JSON form of a value. Its arrays are appended to `arrays` and referred to by position."""
    kind, name = type(value), type(value).__name__
    if kind in _AS_IS or (kind is float and math.isfinite(value)):
        return value
    if kind is list:
        return value if _all_as_is(value) else [encode(item, arrays) for item in value]
    if kind is float or kind is complex:
        return {name: repr(value)}
    if kind is bytes:
        return {name: base64.b64encode(value).decode()}
    if _COLLECTIONS.get(name) is kind:
        items = list(value) if kind is tuple else sorted(value, key=repr)
        return {name: encode(items, arrays)}
    if _MAPPINGS.get(name) is kind:
        return {name: [encode(list(value), arrays), encode(list(value.values()), arrays)]}
    if kind is defaultdict and value.default_factory in _DEFAULTS.values():
        return {name: [value.default_factory.__name__, encode(dict(value), arrays)]}
    if isinstance(value, np.generic) and value.dtype.kind in ARRAY_KINDS:
        item = value.item()
        if isinstance(item, np.generic):  # Python has no type for a long double
            item = np.asarray(item)
        return {"scalar": [value.dtype.str, encode(item, arrays)]}
    if kind is np.ndarray and value.dtype.kind in ARRAY_KINDS:
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if kind is np.ndarray and value.dtype == object:
        return {"objects": [list(value.shape), encode(list(value.ravel()), arrays)]}
    if name in _SPARSE and kind.__module__.startswith("scipy."):
        entries = value.tocoo()
        return {"sparse": [name, [int(n) for n in value.shape], encode([entries.data, *entries.coords], arrays)]}
    raise NotPlain(f"an object of type {name}")


def decode(tree: Any, arrays: list[Array]) -> Any:
    """The inverse of `encode`. Damaged input raises ValueError, TypeError or LookupError."""
    if isinstance(tree, list):
        return tree if _all_as_is(tree) else [decode(item, arrays) for item in tree]
    if not isinstance(tree, dict):
        return tree
    ((tag, content),) = tree.items()
    if tag == "array":
        return arrays[content]
    return _DECODERS[tag](decode(content, arrays))


def _mapping(kind: Any) -> Callable[[Any], Any]:
    return lambda content: kind(dict(zip(*content, strict=True)))


def _defaultdict(content: Any) -> Any:
    factory_name, items = content
    return defaultdict(_DEFAULTS[factory_name], items)


def _scalar(content: Any) -> Any:
    dtype, item = content
    return np.dtype(dtype).type(item)


def _objects(content: Any) -> Array:
    shape, items = content
    return np.fromiter(items, object, len(items)).reshape(shape)


def _sparse(content: Any) -> Any:
    import scipy.sparse

    name, shape, (values, *coordinates) = content
    if name not in _SPARSE:
        raise ValueError(f"unknown sparse type {name!r}")
    return getattr(scipy.sparse, name)(scipy.sparse.coo_array((values, tuple(coordinates)), shape=tuple(shape)))


_DECODERS: Mapping[str, Callable[[Any], Any]] = {
    **_COLLECTIONS,
    **{name: _mapping(kind) for name, kind in _MAPPINGS.items()},
    "float": float,
    "complex": complex,
    "bytes": base64.b64decode,
    "defaultdict": _defaultdict,
    "scalar": _scalar,
    "objects": _objects,
    "sparse": _sparse,
}


def is_plain(value: Any) -> bool:
    try:
        encode(value, [])
    except (NotPlain, RecursionError):
        return False
    return True


def check_storable(state: Any) -> None:
    try:
        encode(state, [])
    except (NotPlain, RecursionError) as error:
        found = error if isinstance(error, NotPlain) else "a cycle, or nesting that is too deep"
        raise PluginError(
            f"the state from init_state cannot be saved: it holds {found}. Use numbers, strings, lists, tuples, sets, "
            "dicts, arrays and sparse matrices, or add the hooks save_state and load_state"
        ) from None
