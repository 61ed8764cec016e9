"""`svmstruct.sklearn.CRF`, which stands in for sklearn-crfsuite's class of that name."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

import svmstruct
from svmstruct import InputError, Model, Progress, UsageError
from svmstruct.blocks import Array, Example, bounded
from svmstruct_chain import Posterior
from svmstruct_crfsuite.items import tokens_of
from svmstruct_crfsuite.tagger import Info, Tagger, info_of
from svmstruct_crfsuite.training_log import TrainingLog
from svmstruct_crfsuite.writing import write_crfsuite

_ALGORITHMS = {"lbfgs": "crf", "l2sgd": "crf", "ap": "svm", "pa": "svm", "arow": "svm"}
_LONG_NAMES = {"averaged-perceptron": "ap", "passive-aggressive": "pa"}
# CRFsuite's own rule for stopping ends about this near the optimum.
_TOLERANCE = 1e-4


class ModelFile:
    def __init__(self, model: Model | None) -> None:
        self.name: str | None = None
        if model is not None:
            folder = tempfile.mkdtemp()
            weakref.finalize(self, _remove, folder, os.getpid())
            self.name = os.path.join(folder, "model.crfsuite")
            write_crfsuite(model, self.name)


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # and not a child that was forked from it
        shutil.rmtree(folder, ignore_errors=True)


class CRF(BaseEstimator):
    """A linear-chain CRF with the arguments, the objective and the attributes of `sklearn_crfsuite.CRF`.

    docs/crfsuite.md says which arguments have no effect.
    """

    def __init__(
        self,
        algorithm: str | None = None,
        min_freq: float | None = None,
        all_possible_states: bool | None = None,
        all_possible_transitions: bool | None = None,
        c1: float | None = None,
        c2: float | None = None,
        max_iterations: int | None = None,
        num_memories: int | None = None,
        epsilon: float | None = None,
        period: int | None = None,
        delta: float | None = None,
        linesearch: str | None = None,
        max_linesearch: int | None = None,
        calibration_eta: float | None = None,
        calibration_rate: float | None = None,
        calibration_samples: int | None = None,
        calibration_candidates: int | None = None,
        calibration_max_trials: int | None = None,
        pa_type: int | None = None,
        c: float | None = None,
        error_sensitive: bool | None = None,
        averaging: bool | None = None,
        variance: float | None = None,
        gamma: float | None = None,
        verbose: bool = False,
        model_filename: Any = None,
        keep_tempfiles: bool = False,
        trainer_cls: Any = None,
    ) -> None:
        self.algorithm = algorithm
        self.min_freq = min_freq
        self.all_possible_states = all_possible_states
        self.all_possible_transitions = all_possible_transitions
        self.c1 = c1
        self.c2 = c2
        self.max_iterations = max_iterations
        self.num_memories = num_memories
        self.epsilon = epsilon
        self.period = period
        self.delta = delta
        self.linesearch = linesearch
        self.max_linesearch = max_linesearch
        self.calibration_eta = calibration_eta
        self.calibration_rate = calibration_rate
        self.calibration_samples = calibration_samples
        self.calibration_candidates = calibration_candidates
        self.calibration_max_trials = calibration_max_trials
        self.pa_type = pa_type
        self.c = c
        self.error_sensitive = error_sensitive
        self.averaging = averaging
        self.variance = variance
        self.gamma = gamma
        self.verbose = verbose
        self.model_filename = model_filename
        self.keep_tempfiles = keep_tempfiles
        self.trainer_cls = trainer_cls

    def _number(self, name: str) -> float | None:
        """CRFsuite reads each argument from its text, so it takes a number of numpy, or a string, as well."""
        value = getattr(self, name)
        try:
            return None if value is None else bounded(float, 0)(value if isinstance(value, str) else float(value))
        except (TypeError, ValueError):
            raise UsageError(f"{name} must be at least 0, not {value!r}") from None

    def _most_passes(self) -> int:
        """0 for no limit."""
        return int(self._number("max_iterations") or 0)

    def _options(self) -> dict[str, Any]:
        """Those of `svmstruct.learn`."""
        algorithm = self.algorithm or "lbfgs"
        algorithm = _LONG_NAMES.get(algorithm, algorithm)
        if algorithm not in _ALGORITHMS:
            raise UsageError(f"algorithm must be one of {', '.join(_ALGORITHMS)}, not {self.algorithm!r}")
        for name, takers in {"c1": ["lbfgs"], "c2": ["lbfgs", "l2sgd"]}.items():
            if getattr(self, name) is not None and algorithm not in takers:
                raise UsageError(f"{name} is no parameter of the algorithm {algorithm!r}")
        options = {
            "learner": _ALGORITHMS[algorithm],
            "min_freq": self.min_freq,
            "all_possible_states": self.all_possible_states,
            "all_possible_transitions": self.all_possible_transitions,
        }
        if options["learner"] == "crf":
            c2 = self._number("c2")
            options |= {"l1": self._number("c1"), "l2": 2 * (1.0 if c2 is None else c2), "tolerance": _TOLERANCE}
            if self._most_passes():  # early on, the dual ascent's objective is the higher
                options["optimizer"] = "lbfgs"
        return options

    def fit(self, X: Iterable[Any], y: Iterable[Any], X_dev: Any = None, y_dev: Any = None) -> Self:
        """The development data is scored after every pass, in `training_log_`, and has no effect on the model."""
        if (X_dev is None) != (y_dev is None):
            raise UsageError("X_dev and y_dev go together")
        log, development = TrainingLog(), [] if X_dev is None else _examples(X_dev, y_dev)
        most_passes = self._most_passes()

        def after_pass(progress: Progress) -> bool:
            line = log.add(progress, development)
            if self.verbose:
                print(line, flush=True)
            return bool(0 < most_passes <= progress.iteration)

        model = svmstruct.learn(_examples(X, y), "crfsuite", callback=after_pass, **self._options())
        self.model_, self._log = model, log
        self._cached: dict[str, Any] = {}
        if self.model_filename is not None:
            model.save(self.model_filename)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        """As with sklearn-crfsuite, a model that is in `model_filename` already needs no `fit`."""
        if not hasattr(self, "model_") and self.model_filename is not None and os.path.exists(self.model_filename):
            model = svmstruct.load(self.model_filename)
            if model.describe()["plugins"] != ["crfsuite"]:
                raise InputError("this is not a model of CRFsuite or of CRF; use svmstruct.load", self.model_filename)
            self.model_, self._cached = model, {}
        return hasattr(self, "model_")

    def __getstate__(self) -> dict[str, Any]:
        self.__sklearn_is_fitted__()  # a pickle holds the model, not just its file's name
        return super().__getstate__() | {"_cached": {}}

    def _model(self) -> Model:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("this CRF has no model yet; call fit first")
        return self.model_

    def _predict(self, X: Iterable[Any]) -> list[list[Any]]:
        xs = [tokens_of(x) for x in X]
        found = iter(self._model().predict([x for x in xs if x]))
        return [list(next(found)) if x else [] for x in xs]

    def predict(self, X: Iterable[Any]) -> Array:
        return np.array(self._predict(X), object)

    def predict_single(self, xseq: Any) -> list[Any]:
        return self._predict([xseq])[0]

    def predict_marginals(self, X: Iterable[Any]) -> Array:
        """For each token of each sequence, the probability of every tag."""
        return np.array(self._marginals(X), object)

    def predict_marginals_single(self, xseq: Any) -> list[dict[Any, float]]:
        return self._marginals([xseq])[0]

    def _marginals(self, X: Iterable[Any]) -> list[list[dict[Any, float]]]:
        model, xs = self._model(), [tokens_of(x) for x in X]
        tags, found = model.state.tags.names, Posterior.of_each(model.state, model.w, [x for x in xs if x])
        return [[dict(zip(tags, row, strict=True)) for row in next(found).tags.tolist()] if x else [] for x in xs]

    def score(self, X: Iterable[Any], y: Iterable[Sequence[Any]]) -> float:
        """The share of tokens that get the right tag."""
        return self._model().evaluate(_examples(X, y), warn=False).metrics["accuracy"]  # type: ignore[index]

    # Each of these attributes is None until there is a model.

    def _kept(self, name: str, make: Any) -> Any:
        if not self.__sklearn_is_fitted__():
            return None
        if name not in self._cached:
            self._cached[name] = make(self.model_)
        return self._cached[name]

    @property
    def _info(self) -> Info | None:
        return self._kept("info", info_of)

    @property
    def tagger_(self) -> Tagger | None:
        return self._kept("tagger", Tagger)

    @property
    def modelfile(self) -> ModelFile:
        """Its `name` is that of a file in CRFsuite's format, which lasts as long as this model does."""
        return self._kept("modelfile", ModelFile) or ModelFile(None)

    @property
    def training_log_(self) -> TrainingLog | None:
        return getattr(self, "_log", None)

    @property
    def classes_(self) -> list[Any] | None:
        return None if self.tagger_ is None else self.tagger_.labels()

    @property
    def size_(self) -> int | None:
        """Of the model's file, in bytes."""
        return self._kept("size", _file_size)

    @property
    def attributes_(self) -> list[str] | None:
        return None if self._info is None else list(self._info.attributes)

    @property
    def num_attributes_(self) -> int | None:
        return None if self._info is None else len(self._info.attributes)

    @property
    def state_features_(self) -> dict[tuple[str, Any], float] | None:
        return None if self._info is None else self._info.state_features

    @property
    def transition_features_(self) -> dict[tuple[Any, Any], float] | None:
        return None if self._info is None else self._info.transitions


def _examples(X: Iterable[Any], y: Iterable[Any]) -> list[Example]:
    """Without the empty sequences."""
    xs, ys = [tokens_of(x) for x in X], [tuple(tags) for tags in y]
    if len(xs) != len(ys):
        raise InputError(f"X has {len(xs)} sequences, but y has {len(ys)}")
    for number, (x, tags) in enumerate(zip(xs, ys, strict=True), 1):
        if len(x) != len(tags):
            raise InputError(f"sequence {number} has {len(x)} tokens, but {len(tags)} tags")
    return [(x, tags) for x, tags in zip(xs, ys, strict=True) if x]


def _file_size(model: Model) -> int:
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := os.path.join(folder, "model"))
        return os.path.getsize(path)
