"""Cross-validation: models that have each not seen some of the training examples."""

from __future__ import annotations

import contextlib
import logging
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from svmstruct.api.configuration import Run
from svmstruct.api.session import Session, new_shard
from svmstruct.base import interruption
from svmstruct.base.arrays import Array, Example
from svmstruct.base.errors import UsageError
from svmstruct.base.options import Options
from svmstruct.model.model import Model
from svmstruct.structure.searches import Structure

log = logging.getLogger("svmstruct")
FOLDS = 5


class Folds:
    def __init__(self, run: Run, examples: Sequence[Example], weights: Array, options: Options, count: int) -> None:
        self.examples, self._run, self._weights, self._count = examples, run, weights, count
        self._options = options.replace(checkpoint=None, resume=None)

    def sessions(self) -> Iterator[tuple[Session, list[int]]]:
        """For each fold, a session on all the other examples, and the fold's indices."""
        examples, count = self.examples, self._count
        if not 2 <= count <= len(examples):
            raise UsageError(f"--folds must be from 2 to the number of examples, {len(examples)}")
        order = np.random.default_rng(self._options.seed).permutation(len(examples))
        if all(isinstance(y, str | int) for _, y in examples):  # spread each class over the folds
            order = np.array(sorted(order, key=lambda index: str(examples[index][1])))
        said: set[str] = set()
        for fold in range(count):
            log.info("fold %d of %d", fold + 1, count)
            held, kept = order[fold::count], np.setdiff1d(order, order[fold::count])
            with _only_new_warnings(said):
                shard = new_shard(self._run.hooks, [examples[index] for index in kept], self._options)
            yield Session(self._run, shard, self._weights[kept]), held.tolist()

    def models(self, setting: Mapping[str, Any] | None = None) -> Iterator[tuple[Model, list[int]]]:
        """The same, trained. The models take the examples as they are here."""
        said: set[str] = set()
        for session, held in self.sessions():
            with _only_new_warnings(said):
                model = session.train(setting or {})
            if interruption.received():
                raise KeyboardInterrupt
            yield model._inside, held
            del model, session  # or two folds' weights would be held at once


@contextlib.contextmanager
def _only_new_warnings(said: set[str]) -> Iterator[None]:
    """Every fold would repeat the same notices."""
    thread = threading.get_ident()

    def is_news(record: logging.LogRecord) -> bool:
        is_new = record.levelno >= logging.WARNING and record.getMessage() not in said
        said.add(record.getMessage())
        return is_new or record.thread != thread

    log.addFilter(is_news)
    try:
        yield
    finally:
        log.removeFilter(is_news)


def calibrated(model: Model, folds: Folds | None, setting: Mapping[str, Any] | None = None) -> Model:
    """With what the hook `calibrate` chooses. There are no folds if the examples lie with the workers."""

    def held_out() -> Iterator[tuple[Model, list[Example]]]:
        if folds is None:
            raise UsageError("cross-validation needs the examples in this process; train from one file")
        if interruption.received():
            raise KeyboardInterrupt
        yield from ((other, [folds.examples[index] for index in held]) for other, held in folds.models(setting))

    old = model._structure
    try:
        state = old.hooks.first("calibrate", state=old.state, w=model.w, options=old.options, folds=held_out())
    except KeyboardInterrupt:
        if not interruption.received():
            raise
        log.warning("%s ended the cross-validation, so the model has nothing from it", interruption.received())
        return model
    if state is None:
        return model
    structure = Structure(old.hooks, state, old.options, old.size)
    return Model(structure, model._space, model._vector, model.summary, model.working_sets)
