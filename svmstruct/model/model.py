"""A trained model, and all that can be asked of it."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from svmstruct.base.arrays import Array, Example
from svmstruct.base.cached import cached_attribute
from svmstruct.base.errors import PathLike, UsageError
from svmstruct.base.haste import answering_quickly
from svmstruct.base.options import PREDICTION_OPTIONS, Options, resolve_options
from svmstruct.base.scores import Evaluation, Table
from svmstruct.features.frames import is_frame, rows_of
from svmstruct.io.archive import write_archive
from svmstruct.io.escaping import printable
from svmstruct.io.html import Html
from svmstruct.loading.plugins import PluginSpec, load_plugins
from svmstruct.model import wording
from svmstruct.model.explanation import Explanation, explanation_of
from svmstruct.model.saving import ModelContents, file_form, from_pickled_form, pickled_form
from svmstruct.structure.examples import converted, stream_examples
from svmstruct.structure.layers import Hooks
from svmstruct.structure.searches import Structure, predictor
from svmstruct.structure.shard import Shard
from svmstruct.structure.tally import Tally
from svmstruct.structure.vectors import Entries, Space, read_only
from svmstruct.training.results import Summary, WorkingSet
from svmstruct.workers import available_cores

_EXAMPLES_PER_THREAD = 200
_WEIGHTS_TO_NAME = 200_000


class Model:
    """Weights with the structure that gives them meaning. It is safe to share between threads and across forks.

    `summary` says how training went. `working_sets` is set by `learn(..., keep_working_sets=True)` and is not saved.
    A pickle or a deep copy holds what a model file does, and also the plugin objects and functions given from Python.
    """

    def __init__(
        self,
        structure: Structure,
        space: Space,
        w: Array,
        summary: Summary,
        working_sets: Sequence[WorkingSet] | None = None,
    ) -> None:
        self._structure, self._space, self._vector = structure, space, w
        self._weights = space.weights(w)
        self.summary, self.working_sets = summary, working_sets
        self._takes_converted = False

    @classmethod
    def assemble(cls, plugin: PluginSpec, state: Any, w: Any, **options: Any) -> Model:
        """A model from weights that were found elsewhere: an array, or a mapping if Ψ has names."""
        hooks = Hooks(load_plugins(plugin))
        resolved = resolve_options([*PREDICTION_OPTIONS, *hooks.declared_options()], options)
        named = isinstance(w, Mapping)
        vector = np.array(list(w.values()) if named else w, np.float64)
        space = Space(None, list(w)) if named else Space(len(vector))
        if vector.ndim != 1 or hooks.psi_size(state) not in (None, len(vector)):
            raise UsageError(f"{len(vector)} weights do not fit this state")
        return cls(Structure(hooks, state, resolved, None if named else len(vector)), space, vector, Summary())

    @property
    def _contents(self) -> ModelContents:
        return ModelContents(self._structure, self._space, self._vector, self.summary)

    def _in_words(self, verb: str) -> list[str]:
        return list(map(printable, wording.sentences(self.summary, self.describe(), len(self._vector), verb)))

    def __repr__(self) -> str:
        return (
            f"<svmstruct.Model: {printable(wording.what_was_learnt(self.summary, self.describe(), len(self._vector)))}>"
        )

    def __str__(self) -> str:
        return "\n".join(self._in_words("This is"))

    def _repr_html_(self) -> str:
        """For notebooks."""
        given = [(name, f"{value!s:.80}") for name, value in self.options.items() if self.options.was_given(name)]
        options = Html.table(Table("", ["option", "value"], given)) if given else ""
        return str(Html.tag("div", *(Html.tag("p", line) for line in self._in_words("This is")), options))

    def __copy__(self) -> Model:
        return Model(*self._contents, self.working_sets)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (pickled_form(*self._contents),)

    @property
    def w(self) -> Any:
        """The weights, read-only: an array, or a mapping if Ψ has names."""
        return read_only(self._weights)

    @property
    def state(self) -> Any:
        return self._structure.state

    @property
    def options(self) -> Options:
        return self._structure.options

    @cached_attribute
    def _inside(self) -> Model:
        """This model for examples that have been read or converted already."""
        inside = object.__new__(Model)
        vars(inside).update(vars(self), _takes_converted=True)
        return inside

    def _converted(self, examples: list[Example]) -> list[Example]:
        """The one door for every x and y from Python."""
        if self._takes_converted or not examples:
            return examples
        return converted(self._structure.hooks, examples, self.options, self.state)

    def _input(self, x: Any) -> Any:
        return self._converted([(x, None)])[0][0]

    def predict(self, xs: Iterable[Any]) -> list[Any]:
        """The best y for each x. A matrix or a data frame is taken row by row."""
        if isinstance(xs, str | Mapping) and not hasattr(xs, "tocsr"):
            raise UsageError("predict takes a list of inputs; for a single one use predict_one")
        examples = self._converted([(x, None) for x in rows_of(xs)])
        jobs = min(self.options.get("jobs") or available_cores(), len(examples) // _EXAMPLES_PER_THREAD)
        if jobs < 2 or not self._structure.hooks.runs_in_threads(predictor(self._structure.hooks)):
            return self._predict(examples)
        step = -(-len(examples) // (4 * jobs))
        # A pool per call leaves no thread behind for a fork to lose.
        with ThreadPoolExecutor(jobs) as pool:
            parts = pool.map(self._predict, [examples[first : first + step] for first in range(0, len(examples), step)])
            return [y for part in parts for y in part]

    @answering_quickly()
    def _predict(self, examples: list[Example]) -> list[Any]:
        if self.options.get("decode") == "marginals":
            return [self._structure.predict_by_marginals(self.w, x) for x, _ in examples]
        return list(Shard(self._structure, examples).predictions(self.w, np.arange(len(examples)))) if examples else []

    def predict_one(self, x: Any, *, fixed: Iterable[Any] = (), forbidden: Iterable[Any] = ()) -> Any:
        """For a plugin of parts, y uses all the (kind, part, label) that are `fixed`, and none that is `forbidden`."""
        x, fixed, forbidden, hooks = self._input(x), list(fixed), list(forbidden), self._structure.hooks
        if not fixed and not forbidden:
            return self._predict([(x, None)])[0]
        if not hooks.is_derived("predict"):
            raise UsageError("fixed and forbidden name cells of parts, so they need a plugin of parts with a decoder")
        return hooks.derived.constrained(self.state, self.w, x, fixed, forbidden)

    def sample(self, x: Any, count: int = 1, *, seed: int | None = None) -> list[Any]:
        """So many independent draws from p(y | x). Without a seed, each call gives others."""
        require_probabilities(self.summary)
        if count < 1:
            raise UsageError(f"count must be at least 1, not {count}")
        seed = int(np.random.default_rng(seed).integers(2**63))
        return self._structure.samples(self.w, self._input(x), count, seed)

    @answering_quickly()
    def k_best(self, x: Any, k: int) -> list[tuple[Any, float]]:
        """Up to k outputs with their scores, best first."""
        if k < 1:
            raise UsageError(f"k must be at least 1, not {k}")
        x = self._input(x)
        return [(y, self._inside.score(x, y)) for y in self._structure.k_best(self.w, x, k)]

    @answering_quickly()
    def score(self, x: Any, y: Any) -> float:
        """⟨w, Ψ(x, y)⟩."""
        return self._structure.score(self.w, *self._converted([(x, y)])[0])

    def probability(self, x: Any, y: Any) -> float:
        """p(y | x), for a model from `learner="crf"`. It is 0 for a y that the model cannot give."""
        ((x, y),) = self._converted([(x, y)])
        probability = self._probability_of_prediction(x, y)
        return probability if self._can_give(x, y) else 0.0

    def _probability_of_prediction(self, x: Any, y: Any) -> float:
        """x and y have been converted, and y is one of the model's outputs."""
        log_z = self._log_partition(x)
        return math.exp(min(self._inside.score(x, y) - log_z, 0.0))

    def most_probable(self, x: Any, k: int = 1) -> list[tuple[Any, float]]:
        """Up to k outputs with their probabilities, best first."""
        x = self._input(x)
        log_z = self._log_partition(x)
        return [(y, math.exp(min(score - log_z, 0.0))) for y, score in self._inside.k_best(x, k)]

    @answering_quickly()
    def marginals(self, x: Any) -> Any:
        """The probabilities of each class, tag or bracket; each plugin's page gives their form."""
        require_probabilities(self.summary)
        return self._structure.marginals(self.w, self._input(x))

    @answering_quickly()
    def _can_give(self, x: Any, y: Any) -> bool:
        hooks = self._structure.hooks
        can_tell = hooks.is_derived("psi") and hooks.is_derived("log_partition") and self._structure.hidden == "nothing"
        return not can_tell or hooks.derived.sums_over(self.state, self.w, x, y)

    @answering_quickly()
    def _log_partition(self, x: Any) -> float:
        require_probabilities(self.summary)
        return self._structure.log_partition(self.w, x)

    @answering_quickly()
    def psi(self, x: Any, y: Any) -> dict[Any, float]:
        """The non-zeros of Ψ(x, y), by name."""
        vector = self._structure.psi(*self._converted([(x, y)])[0])
        if not isinstance(vector, Entries):
            return dict(vector)
        (row,) = self._space.rows([vector]).to_dicts()
        return dict(zip(self.weight_names(row), row.values(), strict=True))

    @answering_quickly()
    def explain(self, x: Any, y: Any = None) -> Explanation:
        """The parts and features that put the prediction above y, or above the runner-up if y is None or is it."""
        ((x, y),) = self._converted([(x, y)])
        return explanation_of(self._contents, x, self._predict([(x, None)])[0], y)

    def weight_names(self, positions: Iterable[int]) -> list[Any]:
        """What these positions of w stand for; their numbers, if the plugin does not say."""
        return self._contents.weight_names(np.fromiter(positions, np.int64))

    def evaluate(self, examples: Iterable[Example], *, warn: bool = True) -> Evaluation:
        """Predict and score (x, y) pairs, or the records of a data frame."""
        if isinstance(examples, str | os.PathLike):
            raise UsageError("this takes (x, y) pairs; for a file use svmstruct.classify(model, path)")
        if is_frame(examples):
            examples = list(stream_examples(self._structure.hooks, examples, self.options, self.state))
        else:
            examples = self._converted(list(examples))
        tally = Tally(self._structure, self.w)
        tally.add_all(examples, self._inside.predict([x for x, _ in examples]))
        return tally.finish(warn)

    def describe(self) -> dict[str, Any]:
        """The plugins, and what they say about the model, such as its `labels`."""
        hooks = self._structure.hooks
        return {
            "plugins": [plugin.name for plugin in hooks.plugins],
            **(hooks.first("describe", state=self.state) or {}),
        }

    def strongest_weights(self, count: int = 10) -> dict[str, list[tuple[str, float]]]:
        """For each label or other group, the (name, weight) pairs that are largest in size."""
        used = np.flatnonzero(self._vector)
        used = used[np.argsort(-np.abs(self._vector[used]), kind="stable")[:_WEIGHTS_TO_NAME]]
        groups: dict[str, list[tuple[str, float]]] = {}
        for name, weight in zip(self.weight_names(used), self._vector[used].tolist(), strict=True):
            group, own = name if isinstance(name, tuple) and not self._space.named else ("", name)
            if len(groups.setdefault(str(group), [])) < count:
                groups[str(group)].append((str(own), weight))
        return dict(sorted(groups.items()))

    def save(self, path: PathLike) -> None:
        write_archive(path, "model", *file_form(*self._contents))


@answering_quickly()
def _rebuild(form: dict[str, Any]) -> Model:
    return Model(*from_pickled_form(form))


def require_probabilities(summary: Summary) -> None:
    if not summary.get("probabilistic"):
        learner = summary.get("learner")
        raise UsageError(
            f"this {learner or 'imported'} model has scores but no probabilities; train with --learner crf"
        )
