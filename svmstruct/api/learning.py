"""`learn`: from examples to a model."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from svmstruct.api.configuration import Run
from svmstruct.api.folds import FOLDS, Folds, calibrated
from svmstruct.api.hosting import new_hosts, origins_for_hosts
from svmstruct.api.session import Callback, Session, new_shard, new_structure
from svmstruct.base.errors import PathLike, blaming
from svmstruct.base.haste import always_compiling
from svmstruct.base.options import Options
from svmstruct.io.decoding import reading_as
from svmstruct.loading.plugins import PluginSpec
from svmstruct.model.model import Model
from svmstruct.structure.examples import final_weights, given_weights, training_set
from svmstruct.workers.shards.placement import Placement
from svmstruct.workers.shards.spread import SpreadExamples, SpreadShard, read_by_hosts


def learn(data: PathLike | Iterable[Any], plugin: PluginSpec, *, callback: Callback = None, **options: Any) -> Model:
    """Train a model on a file, a pattern or a list of files, or on (x, y) pairs, which may be in a Dask bag.

    `plugin` is a name, a file, a module or an object, or a list of them with later ones on top. The options are those
    of `svmstruct learn`, such as `C`, `epsilon`, `slack_norm`, `rescaling`, `learner` and the plugin's own.
    `callback(progress)` runs after every pass, and stops training by returning True.
    """
    return learn_with(Run(plugin, options.get("learner")), data, options, callback)


@always_compiling()
def learn_with(run: Run, data: Any, given: Mapping[str, Any], callback: Callback) -> Model:
    options = run.resolve(given)
    run.learner.begin(options)
    with blaming(data), reading_as(options.encoding, data), contextlib.ExitStack() as owned:
        if origins := origins_for_hosts(run, data, options):
            model = _spread_session(run, origins, options, owned).train({}, callback, checks_fit=True)
            return calibrated(model, None)
        examples, weights = training_set(run.hooks, data, options)
        model = Session(run, new_shard(run.hooks, examples, options), weights).train({}, callback, checks_fit=True)
        return calibrated(model, Folds(run, examples, weights, options, min(FOLDS, len(examples))))


def _spread_session(run: Run, origins: Sequence[Any], options: Options, owned: contextlib.ExitStack) -> Session:
    """For data that the hosts read themselves."""
    placement = Placement(owned.enter_context(contextlib.closing(new_hosts(run.hooks, options))))
    examples = SpreadExamples(read_by_hosts(origins, options._shards, run.hooks, options, placement))
    weights = final_weights(given_weights(options.weights, len(examples)), examples.labels, options)
    sample = examples.sample(origins, options.seed)
    structure, _ = new_structure(run.hooks, sample, options)
    return Session(run, SpreadShard(structure.without_examples(), examples, sample), weights, examples.deal)
