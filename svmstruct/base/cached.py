"""Attributes that are worked out on first use."""

import functools
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class cached_attribute(Generic[Value]):
    """Like `functools.cached_property`, without the lock that it has on Python 3.11, and that a fork can inherit held.

    Threads that ask at once may each work the value out, but all get the same one.
    """

    def __init__(self, method: Callable[[Any], Value]) -> None:
        self._method, self.__doc__ = method, method.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self._name, self._method(instance))


def is_cached(owner: type, name: str) -> bool:
    """Whether this attribute only remembers a value, by our decorator or by the standard library's."""
    return isinstance(getattr(owner, name, None), cached_attribute | functools.cached_property)
