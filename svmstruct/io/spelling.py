"""Labels that files spell in several ways."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

_WHOLE_NUMBER = re.compile(r"(?P<whole>[+-]?(0|[1-9][0-9]{0,17}))(\.0*)?")


def spelling_of(known: Iterable[object]) -> Callable[[str], str]:
    """A function under which `+1`, `1` and `1.0` are one label, spelt as in `known` or else as first met."""
    exact = {str(label) for label in known}
    by_value: dict[int, str] = {}

    def first_spelling(label: str) -> str:
        number = _WHOLE_NUMBER.fullmatch(label)
        if number is None:
            return label
        return by_value.setdefault(int(number["whole"]), label)

    def spell(label: str) -> str:
        return label if label in exact else first_spelling(label)

    for label in sorted(exact):
        first_spelling(label)
    return spell
