"""`Training`: a learner's view of the examples, and its line to the user."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from svmstruct.base import activity, clock
from svmstruct.base.answers import Constraint
from svmstruct.base.arrays import Array, Example, SparseRows
from svmstruct.base.errors import UsageError
from svmstruct.base.options import DEFAULT_PATIENCE, DEVELOPMENT_OPTIONS, Options
from svmstruct.base.scores import headline
from svmstruct.io.archive import reading
from svmstruct.structure.examples import held_out_set
from svmstruct.structure.searches import predictor
from svmstruct.structure.shard import Shard
from svmstruct.structure.tally import Tally
from svmstruct.training.checkpoints import Checkpoints
from svmstruct.training.deadline import Deadline
from svmstruct.training.development import Development
from svmstruct.training.likelihood import Likelihood
from svmstruct.training.oracle import Oracle
from svmstruct.training.results import Fit, Progress, plain_figures
from svmstruct.training.shards import Shards
from svmstruct.training.watched_workers import WatchedWorkers
from svmstruct.workers import Workers, as_asked, available_cores
from svmstruct.workers.shards.dealt import DealtWorkers
from svmstruct.workers.shards.seats import Seat
from svmstruct.workers.shipping import portable_options
from svmstruct.workers.threads import Threads


class Training:
    """What a learner works with. Examples are named by their index, and w is an array of length `size`.

    With named Ψ, `size` grows as new names turn up; `pad(w)` lengthens a shorter w with zeros.
    `previous` is a result to start from, if there is one. `jobs` is how many threads the learner may use itself.
    `shards` is None unless the run has several. Any search may raise `CutShort`.
    """

    def __init__(
        self,
        shard: Shard,
        workers: Workers,
        example_weights: Array,
        options: Options,
        previous: Fit | None = None,
        callback: Callable[[Progress], Any] | None = None,
        catches_cut_short: bool = False,
    ) -> None:
        self._shard, self._space, self._callback = shard, workers.space, callback
        self._structure = shard.structure
        self._predictor = predictor(self._structure.hooks)
        self.examples = shard.examples
        self.example_weights = example_weights
        self.state, self.options, self.previous = self._structure.state, options, previous
        self.jobs = options.jobs or available_cores()
        self._checkpoints = Checkpoints(shard, self._space, example_weights, options)
        self.history = self._checkpoints.history
        self._began = self._pass_began = clock.now()
        self._deadline = Deadline(options.time_limit)
        self._workers = WatchedWorkers(workers, self._deadline, len(self.examples), may_cut=catches_cut_short)
        shard.before_search = self._workers.before_search
        dealt = workers if isinstance(workers, DealtWorkers) else None
        self.oracle = Oracle(shard, self._workers)
        self.likelihood = Likelihood(shard, self._workers, example_weights, dealt)
        self._callback_stopped = self._has_cut_a_pass = False
        self._catches_cut_short = catches_cut_short
        self._fallback_w: Array | None = None
        self._pass_seconds = 0.0
        self.shards = None if dealt is None else self._attach(dealt)

    def _attach(self, workers: DealtWorkers) -> Shards:
        with clock.stopped():
            workers.placement.set_up(_ShardTraining.take_seat, portable_options(self.options))
        workers.placement.hosts.watch = self._watch
        return Shards(workers, self._checkpoints)

    def _watch(self) -> bool:
        self._workers.before_search(0)
        return self.must_cut_pass()

    @property
    def size(self) -> int:
        return self._space.size

    @property
    def inexact(self) -> bool:
        """Whether the plugin declares its searches inexact."""
        return self._structure.inexact

    @property
    def hidden(self) -> str:
        """What the data says of hidden variables: "nothing" is hidden, they are "guessed", or they are "unknown"."""
        return self._structure.hidden

    @property
    def seconds(self) -> float:
        return clock.now() - self._began

    def pad(self, w: Array) -> Array:
        return self._space.pad(w)

    def random(self, iteration: int, *within: int) -> np.random.Generator:
        """The generator for one pass. It depends on nothing but the seed and the pass, so a resumed run repeats it."""
        return np.random.default_rng([self.options.seed, iteration, *within])

    def examples_at(self, indices: Array) -> list[Example]:
        """Quicker than one by one, where the workers hold them."""
        shard, places = self._shard.holding(indices)
        return [shard.examples[place] for place in places.tolist()]

    def psi(self, index: int, y: Any) -> tuple[Array, Array]:
        """The indices and values of Ψ for an example's x with this y. Repeated indices add up."""
        rows = self._space.rows(self._shard.each(np.array([index]), lambda _, x, __: self._structure.psi(x, y)))
        return rows.indices, rows.explicit_values()

    def predictions(self, w: Array, indices: Array) -> list[Any]:
        if len(indices) == 1:  # an online learner's step must not cost the size of w
            shard, places = self._shard.holding(indices)
            return list(shard.predictions(self._space.view(w), places))
        parts = self._workers.split(indices)
        found = [y for part in self._workers.map(Shard.predictions, w, parts, search=self._predictor) for y in part]
        return [found[place] for place in as_asked(indices, parts).tolist()]

    def mean_loss(self, w: Array) -> float:
        """The weighted mean Δ of the predictions on the training set."""
        self._workers.begin("measuring the training loss")
        parts = self._workers.split(np.arange(len(self.examples)))
        losses = np.concatenate(list(self._workers.map(Shard.losses, w, parts, search=self._predictor)))
        return float((losses * self.example_weights[np.concatenate(parts)]).mean())

    def initial_constraints(self) -> tuple[SparseRows, list[Constraint]]:
        """The plugin's constraints, and a row with the `a` of each."""
        hook, hooks = "initial_constraints", self._structure.hooks
        stated = hooks.first(hook, state=self.state, examples=self.examples, options=self.options)
        constraints = [Constraint(*one) for one in hooks.guarded(hook, () if stated is None else stated)]
        return self._space.rows([self._structure.checked(one.a, hook) for one in constraints]), constraints

    def default_c(self) -> float | None:
        """The plugin's default C/n, if it has one. It falls with the squared size of the features."""
        return self._structure.hooks.first("default_c", state=self.state)

    def held_out(self, data: Any) -> Callable[[Array], tuple[str, float]]:
        """A function that scores w on a file or on (x, y) pairs, and returns the metric's name and value."""
        examples = held_out_set(self._structure.hooks, data, self.options, self.state)
        shard = Shard(self._structure, [(x, None) for x, _ in examples])
        shard.before_search = lambda _: self._workers.before_search(0)

        def score(w: Array) -> tuple[str, float]:
            tally = Tally(self._structure)
            tally.add_all(examples, shard.predictions(self._space.view(w), np.arange(len(examples))))
            metrics = tally.finish(warn=False).metrics or {"loss": 0.0}
            name = headline(metrics, self._structure.scorer())
            return name, metrics[name]

        return score

    def development(self) -> Development | None:
        """For a learner that has the `DEVELOPMENT_OPTIONS`. None without --dev, or if that is a plugin's own option."""
        data, patience = (
            self.options.get(option.name) if self._structure.hooks.leaves_to_core(option) else None
            for option in DEVELOPMENT_OPTIONS
        )
        if data is None and patience is not None:
            raise UsageError("--patience needs --dev")
        return None if data is None else Development(self.held_out(data), patience or DEFAULT_PATIENCE)

    def report(self, iteration: int, w: Array, working_set: Any = None, **figures: Any) -> None:
        """Tell the user about a finished pass. The callback may ask for a stop by returning True."""
        self.history.append({"iteration": iteration, "seconds": self.seconds} | plain_figures(figures))
        self._pass_seconds, self._pass_began = clock.now() - self._pass_began, clock.now()
        if not self._catches_cut_short:
            self._fallback_w, self._workers.may_cut = np.array(w), True
        self._workers.begin(f"after pass {iteration}")
        if self._callback is not None:
            with clock.stopped():
                answer = self._callback(Progress(iteration, self.seconds, figures, w, working_set, self.state))
            if answer is True or answer is np.True_:  # and not, say, the count that a `write` returns
                self._callback_stopped = True

    def checkpoint(self, state: Callable[[], Any], now: bool = False) -> None:
        """Between passes: save `state()`, which is plain data, if a checkpoint is due, or `now` before stopping."""
        if not self._has_cut_a_pass:
            next_may_be_cut = self._deadline.seconds_left < self._pass_seconds
            self._checkpoints.save(state, self.history, now or next_may_be_cut)

    @contextlib.contextmanager
    def resuming(self) -> Iterator[Any]:
        """The state that `checkpoint` saved, or None. What goes wrong in the block counts as damage to the file."""
        saved = self._checkpoints.resumed
        with contextlib.nullcontext() if saved is None else reading(self.options.checkpoint, "checkpoint"):
            yield saved

    def must_cut_pass(self) -> bool:
        """Whether to stop in the middle of a pass. With checkpoints it has the grace, so that it can be resumed."""
        if self._checkpoints.path is None:
            return self.stop_reason() is not None
        self._has_cut_a_pass = self._has_cut_a_pass or self._deadline.is_overdue()
        return self._has_cut_a_pass

    def stop_reason(self, passes: int = 0, default_max_passes: int = 1000) -> str | None:
        """Why training must end now, after this many passes, or None."""
        if self._callback_stopped or self._deadline.reason():
            return self._deadline.reason() or "the callback"
        return "the pass limit" if passes >= (self.options.max_passes or default_max_passes) else None

    def _last_fit(self, stopped_by: str) -> Fit:
        """For a learner that was cut short and gave no result: the last w that it reported, or else its start."""
        w = self._fallback_w
        if w is None:
            w = np.zeros(self.size) if self.previous is None else self.previous.w
        return Fit(w, {"converged": False, "stopped_by": stopped_by, "iterations": len(self.history)})


class _ShardTraining(Training):
    """The view of one shard, on its host. It has a random stream of its own, and stops when the host is told to."""

    def __init__(self, seat: Seat, options: Options) -> None:
        self._seat, shown = seat, activity.current
        super().__init__(seat.shard, Threads(seat.shard, seat.space, jobs=1), seat.weights, options)
        seat.shard.before_search, activity.current = seat.host.check, shown

    @classmethod
    def take_seat(cls, seat: Seat, options: Options) -> None:
        seat.training = cls(seat, options.replace(time_limit=None))

    def anew(self) -> Training:
        return _ShardTraining(self._seat, self.options)

    def random(self, iteration: int, *within: int) -> np.random.Generator:
        return super().random(iteration, 1 + self._seat.number, *within)

    def must_cut_pass(self) -> bool:
        return self._seat.host.must_hurry()
