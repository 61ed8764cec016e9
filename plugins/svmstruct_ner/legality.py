"""Which of some given tags may follow which."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from svmstruct import UsageError
from svmstruct.blocks import Array
from svmstruct_ner.detection import detect
from svmstruct_ner.schemes import LETTERS, SCHEMES
from svmstruct_words import Span

_LONGEST = 4  # from which on an entity has no new pair of tags


def legal_steps(tags: Sequence[str], scheme: str | None = None) -> Array:
    """Booleans [previous tag, tag], with the ends of a sequence last. By default the letters tell the scheme."""
    if scheme not in (None, *SCHEMES):
        raise UsageError(f"there is no scheme {scheme!r}; choose from {', '.join(SCHEMES)}")
    reader = detect([tags], scheme or "bmewo").scheme
    entities = [part for part in map(reader.parts, tags) if part.position != "O"]
    letters = {part.letter for part in entities}
    fitting = (name for name in SCHEMES if letters <= set(LETTERS[name]))
    writer = reader._replace(name=scheme or next(fitting, "bmewo"))
    numbers = {tag: number for number, tag in enumerate([*tags, None])}
    is_legal, types = np.zeros((len(tags) + 1,) * 2, bool), {part.type for part in entities}

    def allow(*neighbours: tuple[str, int]) -> None:
        """Entities of these types and lengths, side by side, with outside tokens around them or without."""
        for margin in (0, 2):
            ends = list(itertools.accumulate((length for _, length in neighbours), initial=margin))
            spans = [Span(kind, *place) for (kind, _), place in zip(neighbours, itertools.pairwise(ends), strict=True)]
            for previous, tag in itertools.pairwise([None, *writer.write(spans, ends[-1] + margin), None]):
                if previous in numbers and tag in numbers:
                    is_legal[numbers[previous], numbers[tag]] = True

    for kind, length in itertools.product(types, range(1, _LONGEST + 1)):
        allow((kind, length))
    for first, second, before, after in itertools.product(types, types, (1, 2), (1, 2)):
        allow((first, before), (first, 1), (second, after))
        allow((first, before), (second, after), (second, 1))
        allow((first, before), (second, after))
    if lost := [tag for tag, number in numbers.items() if tag is not None and not is_legal[:, number].any()]:
        raise UsageError(f"the tag {lost[0]!r} does not fit the scheme {writer.name}")
    return is_legal
