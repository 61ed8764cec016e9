"""Turning python-crfsuite's items, one for each token, into rows over numbered attributes."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, NamedFeatures, SparseRows, known_entries, offsets

_OTHER_VALUE = -3
_NESTED = (Mapping, list, tuple, set, frozenset)


def _text(name: Any) -> str:
    if isinstance(name, bytes):
        return name.decode(errors="backslashreplace")
    if not isinstance(name, str):
        raise InputError(f"an attribute's name must be a string, not {name!r:.60}")
    return name


def _attribute(key: Any, value: Any) -> tuple[str, float]:
    """The name and the value that one plain entry of a dict stands for."""
    if isinstance(value, str | bytes):
        return f"{_text(key)}:{_text(value)}", 1.0
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"the attribute {key!r:.40} must be a string or a finite number, not {value!r:.60}")
    return _text(key), number


def attributes(item: Any) -> Iterator[tuple[str, float]]:
    """The names and values of any item: a dict, in which dicts, lists and sets may nest, or a list of names."""
    if isinstance(item, Mapping):
        for key, value in item.items():
            if isinstance(value, _NESTED):
                for name, number in attributes(value):
                    yield f"{_text(key)}:{name}", number
            else:
                yield _attribute(key, value)
    elif isinstance(item, Iterable):
        names = map(_text, item)
        for name in sorted(names) if isinstance(item, set | frozenset) else names:  # a set's order varies
            yield name, 1.0
    else:
        raise InputError(f"a token must be a dict of attributes or a list of their names, not {item!r:.60}")


def tokens_of(x: Any) -> Sequence[Any]:
    if type(x).__name__ == "ItemSequence":  # python-crfsuite's own
        return list(x.items())
    if isinstance(x, Mapping) or not isinstance(x, Iterable):
        raise InputError(f"a sequence must be a list with one item for each token, not {x!r:.60}")
    return x if isinstance(x, list) else list(x)


class _Codes(dict[tuple[Any, Any], int]):
    """For an entry (key, value) of a dict: twice its attribute's number, plus its value if that is 0 or 1.

    Any other value gives `_OTHER_VALUE`. Only known attributes are remembered, so serving does not fill the memory.
    """

    def __init__(self, number: Callable[[str], int]) -> None:
        self.number = number

    def __missing__(self, entry: tuple[Any, Any]) -> int:
        if type(entry[1]) in (tuple, frozenset):
            raise TypeError("it nests")
        if type(entry[1]) is float and entry[1] not in (0, 1):  # the commonest miss, which should cost little
            return _OTHER_VALUE
        name, value = _attribute(*entry)
        if value not in (0, 1):
            return _OTHER_VALUE
        code = 2 * self.number(name) + int(value)
        if code >= 0:
            self[entry] = code
        return code


class Attributes(NamedFeatures):
    """Most of the time goes to looking up entries, so that is left to the built-in iterators, without making names."""

    def __init__(self, names: Iterable[str | None]) -> None:
        super().__init__(names)
        self._codes = _Codes(self.index.get)

    @classmethod
    def fit(cls, xs: Sequence[Any], by_name: bool = True) -> tuple[Attributes, SparseRows]:
        """The rows keep their zeros, since CRFsuite counts those as seen. Attributes go by name, or else as met."""
        encoder = cls(())
        encoder._codes.number = encoder.index.add
        rows = encoder._rows(xs)
        if not by_name:
            return cls(encoder.index.names), rows
        encoder, numbers = cls.in_order(encoder.index.names)
        return encoder, SparseRows(rows.starts, numbers[rows.indices], rows.values)

    @classmethod
    def in_order(cls, names: Sequence[str]) -> tuple[Attributes, Array]:
        """Sorted, since in the order of their first use they spell out the training texts. Also each one's number."""
        encoder = cls(sorted(names))
        return encoder, encoder.index.numbers(names).astype(np.uint32)

    def spelt_as_known(self, name: str, encoding: str) -> str:
        """CRFsuite compares bytes, so a name from a file that is not UTF-8 is first looked up by those of the file."""
        with contextlib.suppress(UnicodeError):
            if (other := _text(name.encode(encoding))) in self.index:
                return other
        return name

    def encode(self, xs: Sequence[Any]) -> SparseRows:
        return without_zeros(self._rows(xs))

    def _rows(self, xs: Sequence[Any]) -> SparseRows:
        tokens = list(itertools.chain.from_iterable(xs))
        if set(map(type, tokens)) == {dict}:
            with contextlib.suppress(TypeError):  # a value nests
                return self._of_plain_dicts(tokens)
        return self._of_any_items(tokens)

    def _of_any_items(self, tokens: list[Any]) -> SparseRows:
        number = self._codes.number
        if set(map(type, tokens)) == {list} and set(map(type, itertools.chain.from_iterable(tokens))) == {str}:
            numbers = np.fromiter(map(number, itertools.chain.from_iterable(tokens)), np.int32)
            return known_entries(offsets(list(map(len, tokens))), numbers)
        found = [list(attributes(token)) for token in tokens]
        numbers = np.array([number(name) for own in found for name, _ in own], np.int32)
        values = np.array([value for own in found for _, value in own], np.float64)
        return known_entries(offsets(list(map(len, found))), numbers, values)

    def _of_plain_dicts(self, tokens: list[dict[Any, Any]]) -> SparseRows:
        def entries() -> Iterator[tuple[Any, Any]]:
            return itertools.chain.from_iterable(map(dict.items, tokens))

        starts = offsets(list(map(len, tokens)))
        codes = np.fromiter(map(self._codes.__getitem__, entries()), np.int32, starts[-1])
        numbers, values, is_other = codes >> 1, (codes & 1).astype(np.float64), codes == _OTHER_VALUE
        if is_other.any():
            others = list(itertools.starmap(_attribute, itertools.compress(entries(), is_other.tobytes())))
            numbers[is_other] = [self._codes.number(name) for name, _ in others]
            values[is_other] = [value for _, value in others]
        return known_entries(starts, numbers, values)


def without_zeros(rows: SparseRows) -> SparseRows:
    """If all other values are 1, they are left out too, which makes the kernels quicker."""
    if not len(rows.values):
        return rows
    rows = known_entries(rows.starts, np.where(rows.values != 0, rows.indices.view(np.int32), -1), rows.values)
    return SparseRows(rows.starts, rows.indices) if (rows.values == 1).all() else rows
