"""Labels that files spell in several ways."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

_WHOLE_NUMBER = re.compile(r"([+-]?)(0|[1-9][0-9]{0,17})(\.0*)?")


def spelling_of(known: Iterable[object]) -> Callable[[str], str]:
    """A function under which `+1`, `1` and `1.0` are one label, spelt as in `known` or else as first met."""
    exact, by_value = set(map(str, known)), dict[int, str]()

    def spell(label: str) -> str:
        number = _WHOLE_NUMBER.fullmatch(label)
        return by_value.setdefault(int(number[1] + number[2]), label) if number else label

    for label in sorted(exact):
        spell(label)
    return lambda label: label if label in exact else spell(label)
