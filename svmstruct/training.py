"""The interface between the framework and a learner."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from svmstruct import clock
from svmstruct.batch import Array, Violations
from svmstruct.checkpoints import Checkpoints
from svmstruct.dataset import blaming, stream_examples
from svmstruct.errors import InputError
from svmstruct.hooks import HookFailure, Hooks
from svmstruct.options import Option, Options
from svmstruct.scoring import Tally, headline
from svmstruct.shard import FoundOutput, Shard
from svmstruct.vectors import NamedView, Space, read_only
from svmstruct.workers import Workers

if TYPE_CHECKING:
    from svmstruct.engine.working_sets import WorkingSet

# Below this many operations, waking a thread and moving w to its core costs more than it saves.
_WORTH_A_THREAD = 8e6
_STANDARD_KEYS = (
    *("examples", "primal", "dual", "gap", "converged", "certified"),
    *("iterations", "constraints", "oracle_calls", "qp", "seconds"),
)


def plain_figures(figures: Mapping[str, Any]) -> dict[str, Any]:
    """With numpy's scalars as Python's, so that a model's header can hold them."""
    return {name: value.item() if isinstance(value, np.generic) else value for name, value in figures.items()}


class Summary(dict[str, Any]):
    """How training went, read as `summary.gap` or `summary["gap"]`. Standard keys that do not apply are None."""

    def __init__(self, *figures: Any) -> None:
        super().__init__(dict.fromkeys(_STANDARD_KEYS) | dict(*figures))

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


@dataclass(frozen=True)
class Progress:
    """The state after one pass over the data. `w` and `working_set(i)` are valid only during the callback."""

    iteration: int
    seconds: float
    figures: dict[str, Any]
    w: Array = field(repr=False)
    working_set: Callable[[int], WorkingSet] | None = field(default=None, repr=False)


class Fit(NamedTuple):
    """A learner's result: the weights, and figures for the summary, among them `converged` (None if that has no
    meaning), and `probabilistic` if exp⟨w, Ψ⟩ / Z is a probability.

    `carry` is whatever helps the same learner to start from here with other settings.
    """

    w: Array
    figures: dict[str, Any]
    working_sets: Sequence[WorkingSet] | None = None
    carry: Any = None


@dataclass(frozen=True)
class Learner:
    """A way to find w, chosen with `--learner NAME`.

    `check(hooks, options)` runs before the data is read, and raises for options that conflict or hooks that lack.
    A learner that never looks at Δ sets `uses_loss` to False, and `--loss` is then refused. `grid(training)` gives the
    values that `tune` tries by default.
    """

    name: str
    train: Callable[[Training], Fit]
    options: Sequence[Option] = ()
    check: Callable[[Hooks, Options], Any] = lambda hooks, options: None
    uses_loss: bool = True
    grid: Callable[[Training], Mapping[str, Sequence[Any]]] = lambda training: {}


class Training:
    """What a learner works with. Examples are named by their index, and w is an array of length `size`.

    With named Ψ, `size` grows as new names turn up; `fit(w)` pads a shorter w with zeros.
    `previous` is a result to start from, if there is one, and `resumed` the state that `checkpoint` saved, or None.
    """

    def __init__(
        self,
        shard: Shard,
        space: Space,
        workers: Workers,
        example_weights: Array,
        options: Options,
        previous: Fit | None = None,
        callback: Callable[[Progress], Any] | None = None,
    ) -> None:
        self._shard, self._space, self._workers, self._callback = shard, space, workers, callback
        self._structure = shard.structure
        self.examples = shard.examples
        self.example_weights = example_weights
        self.state, self.options, self.previous = self._structure.state, options, previous
        self._checkpoints = Checkpoints(shard, space, example_weights, options)
        self.resumed, self.history = self._checkpoints.resumed, self._checkpoints.history
        self._began = clock.now()
        self._stop_request: str | None = None
        self._supports: dict[int, Array] = {}
        self._arbitrary: Array | None = None
        self._effort_per_example = 0.0

    @property
    def size(self) -> int:
        return self._space.size

    @property
    def inexact(self) -> bool:
        """Whether the plugin declares its searches inexact."""
        return self._structure.inexact

    @property
    def seconds(self) -> float:
        return clock.now() - self._began

    def fit(self, w: Array) -> Array:
        return self._space.fit(w)

    def random(self, iteration: int) -> np.random.Generator:
        """The generator for one pass. It depends on nothing but the seed and the pass, so a resumed run repeats it."""
        return np.random.default_rng([self.options.seed, iteration])

    def psi(self, index: int, y: Any) -> tuple[Array, Array]:
        """The indices and values of Ψ for an example's x with this y. Repeated indices add up."""
        rows = self._space.rows(self._shard.each(np.array([index]), lambda _, x, __: self._structure.psi(x, y)))
        return rows.indices, rows.explicit_values()

    def predictions(self, w: Array, indices: Array) -> list[Any]:
        if len(indices) == 1:  # an online learner's step must not cost the size of w
            return list(self._shard.predictions(self._view(w), indices))
        parts = self._workers.split(indices)
        return [y for part in self._workers.map(Shard.predictions, w, parts, batch_hook="predict_batch") for y in part]

    def mean_loss(self, w: Array) -> float:
        """The weighted mean Δ of the predictions on the training set."""
        parts = self._workers.split(np.arange(len(self.examples)))
        losses = np.concatenate(list(self._workers.map(Shard.losses, w, parts, batch_hook="predict_batch")))
        return float((losses * self.example_weights).mean())

    def violations(self, w: Array, indices: Array, power: float | None) -> Iterator[tuple[Array, Violations]]:
        """The oracle's answers at w, in parts, each with the indices that it covers. All are found before the first."""
        is_light = self._effort_per_example * len(indices) < _WORTH_A_THREAD
        parts = self._workers.split(indices, 1 if is_light else None)
        answers = list(self._workers.map(Shard.violations, w, parts, power, batch_hook="most_violated_batch"))
        self._effort_per_example = sum(getattr(answer, "effort", math.inf) for answer in answers) / len(indices)
        for part, answer in zip(parts, answers, strict=True):
            yield part, self._numbered(answer) if isinstance(answer, list) else self._checked(answer, len(part))

    def _numbered(self, found: list[FoundOutput]) -> Violations:
        differences = self._space.rows([one.difference for one in found])
        return Violations(differences, np.array([one.loss for one in found]), [one.output for one in found].__getitem__)

    def _checked(self, answer: Violations, count: int) -> Violations:
        starts, indices, values = answer.differences.arrays
        sound = len(starts) == count + 1 and len(answer.losses) == count and starts[-1] <= len(indices)
        if not sound or len(values) not in (0, len(indices)) or (len(indices) and indices.max() >= self.size):
            raise HookFailure(
                f"most_violated_batch must give {count} rows and losses, with indices below {self.size}",
                "most_violated_batch",
            )
        return answer

    def likelihood(self, w: Array) -> tuple[float, Array]:
        """The weighted negative log-likelihood of all examples, and its gradient."""
        # The parts depend on the problem alone, so that the sums do not depend on the jobs. Each takes a gradient.
        count = 8 if self.size <= 2**18 or self._space.named else 4 if self.size <= 2**23 else 2
        parts = self._workers.split(np.arange(len(self.examples)), count)
        answers = self._workers.map(Shard.likelihood, w, parts, self.example_weights, batch_hook="likelihood_batch")
        value, gradient = 0.0, None
        for own_value, own in answers:
            value += own_value
            if isinstance(own, np.ndarray):
                gradient = (
                    own
                    if gradient is None
                    else np.add(gradient, own, out=gradient if gradient.flags.writeable else None)
                )
            else:
                rows = self._space.rows([own])
                gradient = self.fit(np.zeros(self.size) if gradient is None else gradient)
                gradient[rows.indices] += rows.values
        assert gradient is not None
        return value, gradient

    def support(self, indices: Array) -> Array:
        """The distinct positions of w that the likelihood of these examples depends on."""
        hooks = self._structure.hooks
        if hooks.has("likelihood_batch"):
            found = hooks.first("support_batch", state=self.state, data=self._shard.data, indices=indices)
            return np.arange(self.size) if found is None else np.ascontiguousarray(found, np.int64)
        for index in set(indices.tolist()) - self._supports.keys():
            # Where no output is favoured, signed values can cancel; at arbitrary weights they do not.
            if self._arbitrary is None:
                self._arbitrary = self.random(0).normal(0, 1e-3, self.size)
            vector = self._shard.likelihood(self._view(self._arbitrary), np.array([index]), np.ones(index + 1))[1]
            self._supports[index] = self._space.rows([vector]).indices.astype(np.int64)
        return np.unique(np.concatenate([self._supports[index] for index in indices.tolist()]))

    def add_gradient(self, w: Array, indices: Array, gradient: Array) -> None:
        """Add the gradient of a few examples' negative log-likelihood, in time that does not depend on `size`."""
        own = self._shard.likelihood(self._view(w), indices, self.example_weights, gradient)[1]
        if own is not gradient:
            rows = self._space.rows([own])
            gradient[rows.indices] += rows.values

    def _view(self, w: Array) -> Any:
        return NamedView(self._space.index, w) if self._space.named else read_only(w)

    def suitable_cost(self) -> float | None:
        """The plugin's default C/n, if it has one. It falls with the squared size of the features."""
        return self._structure.hooks.first("default_c", state=self.state)

    def held_out(self, data: Any) -> Callable[[Array], tuple[str, float]]:
        """A function that scores w on a file or on (x, y) pairs, and returns the metric's name and value."""
        structure = self._structure
        with blaming(data):
            examples = list(stream_examples(structure.hooks, data, self.options.replace(format=None), self.state))
            if all(y is None for _, y in examples):
                raise InputError("the development data has no labels")
        shard = Shard(structure, [(x, None) for x, _ in examples])

        def score(w: Array) -> tuple[str, float]:
            tally = Tally(structure)
            for (x, y), y_hat in zip(examples, shard.predictions(self._view(w), np.arange(len(examples))), strict=True):
                tally.add(x, y, y_hat)
            metrics = tally.finish(warn=False).metrics or {"loss": 0.0}
            return headline(metrics), metrics[headline(metrics)]

        return score

    def report(self, iteration: int, w: Array, working_set: Any = None, **figures: Any) -> None:
        """Tell the user about a finished pass. The callback may ask for a stop by returning True."""
        self.history.append({"iteration": iteration, "seconds": self.seconds} | plain_figures(figures))
        if self._callback is not None:
            with clock.stopped():
                if self._callback(Progress(iteration, self.seconds, figures, w, working_set)) is True:
                    self.request_stop("the callback")

    def checkpoint(self, state: Callable[[], Any], now: bool = False) -> None:
        """Between passes: save `state()`, which is plain data, if a checkpoint is due, or `now` before stopping."""
        self._checkpoints.save(state, self.history, now)

    def must_cut_pass(self) -> bool:
        """Whether to stop in the middle of a pass. With checkpoints a pass is finished, so that it can be resumed."""
        return self._checkpoints.path is None and self.stop_reason() is not None

    def request_stop(self, reason: str) -> None:
        self._stop_request = reason

    def stop_reason(self, passes: int = 0, default_max_passes: int = 1000) -> str | None:
        """Why training must end now, after this many passes, or None."""
        if self._stop_request:
            return self._stop_request
        if self.options.time_limit is not None and self.seconds >= self.options.time_limit:
            return "the time limit"
        return "the pass limit" if passes >= (self.options.max_passes or default_max_passes) else None
