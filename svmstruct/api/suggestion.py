"""`suggest`: the examples of a pool that a model is least sure of, to be labelled next."""

from __future__ import annotations

import itertools
import logging
import math
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from svmstruct.api.given import BATCH, in_batches, require_models
from svmstruct.api.near_duplicates import NearDuplicates, words_of
from svmstruct.api.prediction import written
from svmstruct.base.arrays import Example
from svmstruct.base.errors import PathLike, UsageError, blaming
from svmstruct.base.haste import answering_quickly
from svmstruct.io.containers import write_batches
from svmstruct.io.decoding import reading_as
from svmstruct.io.files import atomic_write, check_outputs
from svmstruct.model.model import Model
from svmstruct.structure.places import Place, PlacedStream
from svmstruct.structure.rivals import margins

log = logging.getLogger("svmstruct")
DEFAULT_TOP = 100


class Suggestion(NamedTuple):
    """`score` is the margin between the two best outputs for x."""

    place: Place
    score: float
    x: Any
    prediction: Any


class _Candidate(NamedTuple):
    margin: float
    number: int
    x: Any
    words: list[str]


@answering_quickly()
def suggest(
    model: Model, pool: Any, out: PathLike | None = None, *, top: int = DEFAULT_TOP, encoding: str | None = None
) -> list[Suggestion]:
    """Up to `top` examples, the least certain first, of which none is a near-duplicate of another.

    `pool` is as the test data of `classify`, or (x, None) pairs. `out` gets the examples with their predictions.
    """
    require_models("suggest(model, pool) takes a Model first", model)
    if top < 1:
        raise UsageError(f"--top must be at least 1, not {top}")
    check_outputs([out], [pool])
    model = model._inside
    with blaming(pool), reading_as(encoding, pool):
        stream = PlacedStream(model._structure.hooks, pool, model.options, model.state)
        chosen = _least_certain(model, stream.examples, top)
        places = stream.places({one.number: one.x for one in chosen})
    if len(chosen) < top:
        log.info("the pool has only %s examples that are open to doubt and differ enough", f"{len(chosen):,}")
    xs = [one.x for one in chosen]
    predicted = model.predict(xs)
    if out is not None:
        with atomic_write(out) as file:
            write_batches(file, os.fspath(out), iter([list(written(model, xs, predicted, 0, with_inputs=True))]))
    return [Suggestion(places[one.number], one.margin, one.x, y) for one, y in zip(chosen, predicted, strict=True)]


def _least_certain(model: Model, examples: Iterator[Example], top: int) -> list[_Candidate]:
    """Holds a batch and twice `top` candidates, so that some are in reserve if a later one displaces several."""
    kept: list[_Candidate] = []
    for number, batch in enumerate(in_batches(examples, BATCH)):
        first, xs = number * BATCH, [x for x, _ in batch]
        own = margins(model._structure, model._space, model._vector, xs)
        bar = kept[-1].margin if len(kept) == 2 * top else math.inf
        kept += [
            _Candidate(float(own[k]), first + k, xs[k], words_of(xs[k])) for k in np.flatnonzero(own < bar).tolist()
        ]
        seen = NearDuplicates()
        kept = list(itertools.islice((one for one in sorted(kept) if seen.admits(one.words)), 2 * top))
    return kept[:top]
