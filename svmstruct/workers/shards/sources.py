"""Where a shard's examples come from, so that any host can get them, and get them again."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import Array, Example
from svmstruct.base.errors import blaming
from svmstruct.base.options import Options
from svmstruct.io.decoding import reading_as
from svmstruct.structure.examples import labelled, stream_examples
from svmstruct.structure.layers import Hooks
from svmstruct.workers.shards.bags import items_of


class Reading(NamedTuple):
    """The examples of some `origins`, which are paths or partitions of a Dask bag.

    With several `pieces`, each origin is dealt out by the seed, and this shard gets that numbered `piece`.
    """

    origins: Sequence[tuple[int, Any]]  # each with its place among all
    piece: int
    pieces: int
    hooks: Hooks
    options: Options


class Finding(NamedTuple):
    """Of one origin: its number of examples, and what the reader assumed."""

    place: int
    examples: int
    assumed: Mapping[str, Any]


Source = Reading | list[Example]


def dealt(count: int, piece: int, pieces: int, seed: Any) -> Array:
    """Which of so many examples fall to one of so many pieces."""
    return np.sort(np.random.default_rng(seed).permutation(count)[piece::pieces])


def read_sources(sources: Mapping[int, Source]) -> Iterator[tuple[int, list[Example], list[Finding]]]:
    """Each shard's number, examples and findings. An origin that several of them share is read once."""
    readings = {number: source for number, source in sources.items() if isinstance(source, Reading)}
    yield from ((number, source, []) for number, source in sources.items() if isinstance(source, list))
    whole: list[Example] = []
    last = None
    for number, reading in sorted(readings.items(), key=lambda entry: entry[1].origins[0][0]):
        examples: list[Example] = []
        findings = []
        for place, origin in reading.origins:
            if last is None or last.place != place:
                whole.clear()
                options = copy.copy(reading.options)
                whole += _read(reading.hooks, origin, options)
                last = Finding(place, len(whole), options._assumed)
            own = dealt(len(whole), reading.piece, reading.pieces, [reading.options.seed, place])
            examples += map(whole.__getitem__, own.tolist())
            findings.append(last)
        yield number, examples, findings


def _read(hooks: Hooks, origin: Any, options: Options) -> list[Example]:
    if not isinstance(origin, str):
        origin = items_of(origin)
        if not origin:
            return []
    with blaming(origin), reading_as(options.encoding, origin):
        return labelled(stream_examples(hooks, origin, options, None))
