"""Finding out how a corpus spells its tags, and which scheme they follow."""

from __future__ import annotations

import itertools
import numbers
import os
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from svmstruct import InputError
from svmstruct.blocks import counted, read_lines
from svmstruct_ner.schemes import LETTERS, Scheme, Spelling, with_neighbours

# The usual one comes first, and wins a tie.
SPELLINGS = [
    Spelling(joiner, is_suffix, is_lower, inside)
    for is_lower, is_suffix, joiner, inside in itertools.product([False, True], [False, True], "-_", "IM")
]
Tags = Sequence[Any]


class Finding(NamedTuple):
    """`strays` is how many of the `inside` tags change when their entities are written in the scheme.

    `tags` counts all tags as they were given.
    """

    scheme: Scheme
    tags: Counter[Any]
    strays: int
    inside: int
    stray_example: str


def tag_names(value: Any) -> tuple[str, ...]:
    """The option's type: a list, names parted by commas, or a file with a name on each line."""
    if isinstance(value, str | os.PathLike) and os.path.isfile(value):
        value = [line.strip() for _, line in read_lines(value) if line.strip()]
    names = tuple(name.strip() for name in (value.split(",") if isinstance(value, str) else map(str, value)))
    if len(names) < 2 or len(set(names)) < len(names):
        raise ValueError("must be at least two different tags, parted by commas, or a file of them")
    return names


def detect(
    ys: Sequence[Tags],
    name: str | None = None,
    outside: str | None = None,
    names: Tags = (),
    unknown: str | None = None,
) -> Finding:
    """The scheme, of this `name` if there is one, in which the fewest tags are out of place."""
    given = every = counted(itertools.chain.from_iterable, ys)
    unknowns = {tag for tag in given if str(tag) == unknown}
    given = Counter({tag: count for tag, count in given.items() if tag not in unknowns})
    names = _usable_names(given, tuple(names))
    counts = Counter[str]()
    for tag, count in given.items():
        counts[names[int(tag)] if names else str(tag)] += count
    outside = outside or max(["O", "0", "o"], key=counts.__getitem__)
    inside = Counter({tag: count for tag, count in counts.items() if tag not in (outside, "O")})

    def spelt(spelling: Spelling) -> int:
        return sum(count for tag, count in inside.items() if spelling.split(tag))

    spelling = max(SPELLINGS, key=spelt)
    has_numbers = bool(names) and all(isinstance(tag, numbers.Integral) for tag in given)
    base = Scheme("plain", outside, Spelling(), names, has_numbers)
    if name == "plain" or (name is None and spelt(spelling) <= inside.total() / 2):
        return Finding(base, every, 0, inside.total(), "")

    base = base._replace(spelling=spelling)
    reader = base._replace(name="bmewo")  # which reads every letter
    entities = counted(lambda some: _entities(some, reader, unknowns), ys)
    if unknowns and not entities:
        entities = _entities([[reader.outside_tag if tag in unknowns else tag for tag in y] for y in ys], reader, set())
    has_borders = any(set(letters) != {"I"} for letters, *_ in entities)
    candidates = [name] if name else [one for one in LETTERS if one != "plain" and (has_borders or one == "io")]
    findings = (_finding(base._replace(name=one), every, entities) for one in candidates)
    return min(findings, key=lambda found: found.strays)


def _usable_names(given: Counter[Any], names: tuple[str, ...]) -> tuple[str, ...]:
    """None are needed where the tags are no numbers."""
    if not names or not all(str(tag).lstrip("-").isdecimal() for tag in given):
        return ()
    for tag in given:
        if not 0 <= int(tag) < len(names):
            raise InputError(f"the tag {tag} has no name, since --tag-names has only {len(names)}, counted from 0")
    return names


class _Entity(NamedTuple):
    letters: str
    follows_its_like: bool
    precedes_its_like: bool
    tags: tuple[Any, ...]


def _entities(ys: Sequence[Tags], reader: Scheme, unknowns: set[Any]) -> Counter[_Entity]:
    """Without those beside an unknown tag, which may be only a part of one."""
    written = Counter[tuple[Any, bool, bool]]()
    for y in ys:
        known = [reader.outside_tag if tag in unknowns else tag for tag in y] if unknowns else y
        for span, follows, precedes in with_neighbours(reader.spans(known)):
            if unknowns.isdisjoint(y[max(span.start - 1, 0) : span.end + 1]):
                written[tuple(y[span.start : span.end]), follows, precedes] += 1
    entities = Counter[_Entity]()
    for (tags, follows, precedes), count in written.items():
        entities[_Entity("".join(reader.parts(tag).letter for tag in tags), follows, precedes, tags)] = count
    return entities


def _finding(scheme: Scheme, tags: Counter[Any], entities: Counter[_Entity]) -> Finding:
    strays = inside = 0
    example = ""
    for entity, count in entities.most_common():
        proper = scheme.letters(len(entity.letters), entity.follows_its_like, entity.precedes_its_like)
        wrong = sum(letter != own for letter, own in zip(proper, entity.letters, strict=True))
        strays += count * wrong
        inside += count * len(proper)
        if wrong and not example:
            example = " ".join(map(str, entity.tags[:5]))
    return Finding(scheme, tags, strays, inside, example)
