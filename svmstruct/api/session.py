"""One training set, prepared once, and a learner's runs on it."""

from __future__ import annotations

import contextlib
import functools
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from svmstruct.api.configuration import Run
from svmstruct.api.hosting import new_hosts
from svmstruct.api.warm_start import starting_weights
from svmstruct.base import activity, interruption
from svmstruct.base.arrays import Array, Example
from svmstruct.base.errors import CutShort, Error, TrainingError, UsageError
from svmstruct.base.options import Options, began_before, for_other_files
from svmstruct.features.pairs import PAIRS_OPTION, keeps_all_pairs
from svmstruct.features.surveys import Sample
from svmstruct.features.upgrade import numbering_for
from svmstruct.io.plain_data import check_storable
from svmstruct.model.model import Model
from svmstruct.model.wording import NOT_NEAR, proven_share
from svmstruct.structure.layers import Hooks
from svmstruct.structure.searches import Structure, derive_state, searches_in_threads
from svmstruct.structure.shard import Shard
from svmstruct.structure.vectors import Entries, Space, as_vector
from svmstruct.training.context import Training
from svmstruct.training.development import EARLY_STOPPING
from svmstruct.training.results import Fit, Progress, Summary, plain_figures
from svmstruct.training.underfitting import underfitting
from svmstruct.workers import Workers, available_cores
from svmstruct.workers.shards.dealt import Deal, DealtWorkers
from svmstruct.workers.shards.placement import Placement
from svmstruct.workers.threads import Threads

log = logging.getLogger("svmstruct")
_STOPS_ON_REQUEST = ("the callback", EARLY_STOPPING)
Callback = Callable[[Progress], Any] | None


def new_shard(hooks: Hooks, examples: Sequence[Example], options: Options) -> Shard:
    """Derive the state from the examples, and pack them."""
    structure, prepared = new_structure(hooks, examples, options)
    shard = Shard(structure, examples)
    if structure.hooks.is_derived("psi"):
        shard.pack(prepared)
    return shard


def new_structure(hooks: Hooks, examples: Sequence[Example], options: Options) -> tuple[Structure, Any]:
    """With the data that `init_state` has prepared."""
    activity.begin(f"preparing {examples.total if isinstance(examples, Sample) else len(examples):,} examples")
    with numbering_for(options):
        state, prepared = derive_state(hooks, examples, options)
        if hooks.derived.is_fitted:
            hooks = Hooks(hooks.plugins)  # each training set has a layout of its own
            hooks.derived.fit(state, examples, functools.partial(_keeps_all_pairs, hooks, options))
    size = hooks.psi_size(state)
    if size is None:
        first = as_vector(hooks.answer("psi", state=state, x=examples[0][0], y=examples[0][1]))
        size = first.size if isinstance(first, Entries) else None
    structure = Structure(hooks, state, options, size)
    check_storable(structure.saved_state())
    return structure, prepared


def _keeps_all_pairs(hooks: Hooks, options: Options, weights: int) -> bool:
    return (
        not hooks.leaves_to_core(PAIRS_OPTION)
        or began_before(options, "0.2")
        or keeps_all_pairs(options.pairs, weights)
    )


class Session:
    """One training set, on which a learner runs once, or several times with each run starting from the last.

    There is a `deal` if the examples lie with their hosts already.
    """

    def __init__(self, run: Run, shard: Shard, weights: Array, deal: Deal | None = None) -> None:
        if shard.structure.hidden != "nothing" and not run.learner.imputes:
            raise UsageError(
                f"the outputs have hidden variables, which --learner {run.learner.name} cannot impute; "
                "use --learner svm"
            )
        self._learner, self._shard, self._weights, self._deal = run.learner, shard, weights, deal
        self._space = Space(shard.structure.size)
        source = shard.structure.options.warm_start
        self._last = None if source is None else Fit(starting_weights(source, shard.structure, self._space), {})
        self.state = shard.structure.state

    def _workers(self, options: Options, owned: contextlib.ExitStack) -> Workers:
        hooks = self._shard.structure.hooks
        if options._shards > 1:
            deal = self._deal
            if deal is None:
                hosts = owned.enter_context(contextlib.closing(new_hosts(hooks, options)))
                deal = Deal.by_seed(self._shard, options._shards, Placement(hosts))
            return DealtWorkers(deal, self._shard.structure, self._weights, self._space)
        if options.cluster is not None:
            log.info("with one shard there is nothing to share, so the cluster is not used")
        if (options.jobs or 1) > 1 and not searches_in_threads(hooks):
            from svmstruct.workers.processes import Processes

            return Processes(self._shard, self._space, options.jobs)
        return Threads(self._shard, self._space, options.jobs or available_cores())

    @contextlib.contextmanager
    def _training(
        self, options: Options, callback: Callback = None, catches_cut_short: bool = False
    ) -> Iterator[tuple[Training, Workers]]:
        with contextlib.ExitStack() as owned:
            workers = owned.enter_context(contextlib.closing(self._workers(options, owned)))
            training = Training(self._shard, workers, self._weights, options, self._last, callback, catches_cut_short)
            yield training, workers

    def default_grid(self) -> Mapping[str, Iterable[Any]]:
        with self._training(self._shard.structure.options) as (training, _):
            try:
                return self._learner.grid(training)
            except CutShort as cut:
                raise TrainingError(f"tuning was ended by {cut.reason}, before any model was trained") from None

    def train(self, setting: Mapping[str, Any], callback: Callback = None, checks_fit: bool = False) -> Model:
        """`setting` overrides options of the learner. `checks_fit` warns of a model that plainly underfits."""
        structure, space = self._shard.structure.without_examples(), self._space
        structure.options = structure.options.replace(**setting)
        with self._training(structure.options, callback, self._learner.catches_cut_short) as (training, workers):
            interruption.begin_training()
            fit = self._last = self._fit(training)
            summary = Summary({"examples": len(training.examples), "certified": False, "seconds": training.seconds})
            summary.update(workers.figures())
            summary.update(plain_figures(structure.hooks.first("summarise", state=self.state) or {}))
            summary.update(
                plain_figures(fit.figures), learner=self._learner.name, weights=space.size, history=training.history
            )
            amended = structure.hooks.first("amend_summary", state=self.state, summary=summary)
            summary.update(plain_figures(amended or {}))
            w = np.ascontiguousarray(space.pad(fit.w), np.float64)
            if w.shape != (space.size,) or not np.isfinite([w.min(initial=0), w.max(initial=0)]).all():
                raise TrainingError(f"--learner {self._learner.name} did not give {space.size} finite weights")
            if summary.converged is not None and not summary.converged:
                if summary.get("stopped_by") in _STOPS_ON_REQUEST:
                    log.info("training was ended by %s, as asked", summary["stopped_by"])
                else:
                    log.warning("%s", _unfinished(summary, w))
            elif training._deadline.cut_by is not None:
                log.warning("training had finished, but its last measurements were ended by %s", training.stop_reason())
            elif checks_fit and training.stop_reason() is None and summary.get("training_loss") != 0:
                self._check_fit(training, w)
        structure.options = for_other_files(structure.options)
        return Model(structure, Space(structure.size, space.index.names), w, summary, fit.working_sets)

    def _fit(self, training: Training) -> Fit:
        try:
            return self._learner.train(training)
        except CutShort as cut:
            return training._last_fit(cut.reason)

    def _check_fit(self, training: Training, w: Array) -> None:
        with contextlib.suppress(CutShort, Error):  # advice is not worth losing the model for
            if (warning := underfitting(training, self._shard.structure, self._learner, w)) is not None:
                log.warning("%s", warning)


def _unfinished(summary: Summary, w: Array) -> str:
    message = f"training did not converge: it was ended by {summary.get('stopped_by') or 'a limit'}"
    if not w.any():
        message += ", and every weight is still 0"
    if summary.gap is None:
        return f"{message}; the distance to the optimum is unknown"
    if summary.gap == 0:
        return f"{message}; the gap is lost in rounding, so the distance to the optimum is unknown"
    if proven_share(summary) is None:
        return f"{message}; {NOT_NEAR}"
    return f"{message}; the objective {summary.primal:.6g} is at most {summary.gap:.3g} above the optimum"
