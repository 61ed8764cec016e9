"""Checking that stored data has the types that its reader takes on trust."""

from __future__ import annotations

import types
from collections.abc import Mapping
from typing import Any, Union, get_args, get_origin

from svmstruct.base.errors import InputError


def check_types(saved: Mapping[str, Any], **expected: Any) -> None:
    """For `load_state`: refuse the file unless these fields have these types, such as `names=dict[str, list[int]]`."""
    for name, kind in expected.items():
        if not _has_type(saved[name], kind):
            raise InputError(f"its {name!r} has a value of the wrong type")


def _has_type(value: Any, kind: Any) -> bool:
    container, parts = get_origin(kind), get_args(kind)
    if container is None:
        return isinstance(value, kind)
    if container is types.UnionType or container is Union:
        return any(_has_type(value, part) for part in parts)
    if not isinstance(value, container):
        return False
    if container is dict:
        key_type, value_type = parts
        return _all_have(value.keys(), key_type) and _all_have(value.values(), value_type)
    if container is tuple and parts[-1] is not ...:
        return len(value) == len(parts) and all(map(_has_type, value, parts))
    return _all_have(value, parts[0])


def _all_have(values: Any, kind: Any) -> bool:
    # The first test is much quicker for a vocabulary.
    return set(map(type, values)) <= {kind} or all(_has_type(value, kind) for value in values)
