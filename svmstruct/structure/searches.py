"""A structure: the hooks bound to their state, with every search that can be derived from those given."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from svmstruct.base.answers import Prepared
from svmstruct.base.arrays import Example
from svmstruct.base.cached import is_cached
from svmstruct.base.errors import InputError
from svmstruct.base.options import Options
from svmstruct.base.scores import Scorer
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.layers import Hooks
from svmstruct.structure.parts.fitted import Fitted
from svmstruct.structure.vectors import Entries, Vector, as_vector, dot, weighted_sum

MAX_OUTPUTS = 1_000_000


def same(left: Any, right: Any) -> bool:
    """Equality that also serves arrays, sparse matrices and containers of them."""
    if left is right:
        return True
    if hasattr(left, "tocsr") and hasattr(right, "tocsr"):
        return bool(left.shape == right.shape and not (left.tocsr() != right.tocsr()).nnz)
    if isinstance(left, list | tuple | np.ndarray) and isinstance(right, list | tuple | np.ndarray):
        if isinstance(left, np.ndarray) and isinstance(right, np.ndarray) and left.dtype != object:
            return np.array_equal(left, right)
        return len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, Mapping) and isinstance(right, Mapping):
        return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
    if type(left) is type(right) and hasattr(left, "__dict__") and not callable(left):
        compares_by_identity = type(left).__eq__ is object.__eq__
        if compares_by_identity or dataclasses.is_dataclass(left):
            return same(_uncached(left), _uncached(right))
    return bool(np.all(left == right))


def _uncached(value: Any) -> dict[str, Any]:
    return {name: attribute for name, attribute in vars(value).items() if not is_cached(type(value), name)}


def violation(loss: float, margin: float, power: float | None) -> float:
    """H of a wrong output: by margin rescaling if `power` is None, else by slack rescaling."""
    return loss - margin if power is None else loss**power * (1 - margin)


class Structure:
    """Ψ, Δ and the searches for one example at a time. `size` is the length of Ψ, or None if it has names."""

    def __init__(self, hooks: Hooks, state: Any, options: Options, size: int | None) -> None:
        self.hooks, self.state, self.options, self.size = hooks, state, options, size

    @classmethod
    def of_saved(cls, hooks: Hooks, saved: Any, options: Options, size: int | None) -> Structure:
        """From what `saved_state` gave."""
        if hooks.derived.is_fitted:
            try:
                hooks, saved = Hooks(hooks.plugins, Fitted.load(saved["parts"])), saved["state"]
            except (KeyError, IndexError, TypeError, ValueError):
                raise InputError("it has no layout of parts") from None
        state = hooks.first("load_state", saved=saved, options=options)
        return cls(hooks, saved if state is None else state, options, size)

    @property
    def inexact(self) -> bool:
        return bool(self.hooks.first("inexact", state=self.state))

    @property
    def hidden(self) -> str:
        """One of "nothing", "guessed" and "unknown"; see the hook."""
        has_impute = self.hooks.has("impute") and not self.hooks.is_derived("impute")
        answer = self.hooks.first("hidden", state=self.state) or ("guessed" if has_impute else "nothing")
        if answer not in ("nothing", "guessed", "unknown"):
            raise HookFailure(f"the hook hidden must give nothing, guessed or unknown, not {answer!r:.40}", "hidden")
        return str(answer)

    def impute(self, w: Any, x: Any, y: Any) -> Any:
        return self.hooks.answer("impute", state=self.state, w=w, x=x, y=y)

    def scorer(self, w: Any = None) -> Scorer:
        scorer = self.hooks.first("scorer", state=self.state, options=self.options, w=w) or Scorer()
        if not isinstance(scorer, Scorer):
            raise HookFailure(f"{self.hooks.owner('scorer')}: scorer must return a svmstruct.Scorer", "scorer")
        return scorer

    def saved_state(self, w: Any = None) -> Any:
        saved = self.hooks.first("save_state", state=self.state, w=w)
        saved = self.state if saved is None else saved
        fitted = self.hooks.derived.fitted
        return saved if fitted is None else {"state": saved, "parts": fitted.save()}

    def without_examples(self) -> Structure:
        """A copy for a model, which must not keep the parts of the training examples."""
        fitted = self.hooks.derived.fitted
        hooks = self.hooks if fitted is None else Hooks(self.hooks.plugins, fitted)
        return Structure(hooks, self.state, self.options, self.size)

    def psi(self, x: Any, y: Any) -> Vector:
        return self.checked(self.hooks.answer("psi", state=self.state, x=x, y=y), "psi")

    def checked(self, psi: Any, hook: str) -> Vector:
        vector = as_vector(psi, hook)
        size = vector.size if isinstance(vector, Entries) else None
        if size != self.size:
            found, wanted = ("names" if count is None else f"length {count}" for count in (size, self.size))
            raise HookFailure(f"{self.hooks.owner(hook)}: {hook} has {found} here but {wanted} at first", hook)
        return vector

    def score(self, w: Any, x: Any, y: Any) -> float:
        return dot(w, self.psi(x, y))

    def loss(self, y: Any, y_hat: Any, x: Any = None) -> float:
        value = self.hooks.first("loss", state=self.state, y=y, y_hat=y_hat, x=x)
        if value is None:
            return 0.0 if same(y, y_hat) else 1.0
        try:
            if 0 <= float(value) < math.inf:
                return float(value)
        except (TypeError, ValueError):
            pass
        raise HookFailure(f"{self.hooks.owner('loss')}: loss must be a finite number ≥ 0, not {value!r:.60}", "loss")

    def outputs(self, x: Any) -> list[Any]:
        outputs = list(itertools.islice(self.hooks.each("outputs", state=self.state, x=x), MAX_OUTPUTS + 1))
        if not 0 < len(outputs) <= MAX_OUTPUTS:
            found = f"more than the limit of {MAX_OUTPUTS:,}; write searches instead" if outputs else "nothing"
            raise HookFailure(f"{self.hooks.owner('outputs')}: outputs gave {found}", "outputs")
        return outputs

    def predict(self, w: Any, x: Any) -> Any:
        if predictor(self.hooks) == "predict":
            return self.hooks.answer("predict", state=self.state, w=w, x=x)
        return self.k_best(w, x, 1)[0]

    def k_best(self, w: Any, x: Any, k: int) -> list[Any]:
        if self._source("k_best", "listing the k best outputs") == "k_best":
            return list(self.hooks.each("k_best", state=self.state, w=w, x=x, k=k))
        return sorted(self.outputs(x), key=lambda y: -self.score(w, x, y))[:k]

    def _distribution(self, w: Any, x: Any, y: Any = None) -> tuple[float, list[Any], list[Vector], list[float]]:
        """log Z, and every output with its Ψ and its probability. With y, only those whose Δ is 0."""
        outputs = [output for output in self.outputs(x) if y is None or self.loss(y, output, x) == 0]
        if not outputs:
            raise HookFailure(f"{self.hooks.owner('outputs')}: outputs leaves out the gold output", "outputs")
        vectors = [self.psi(x, y) for y in outputs]
        scores = np.array([dot(w, vector) for vector in vectors])
        masses = np.exp(scores - scores.max())
        return float(scores.max() + np.log(masses.sum())), outputs, vectors, (masses / masses.sum()).tolist()

    def expectation(self, w: Any, x: Any) -> tuple[float, Vector]:
        source = self._source("expectation", "a probability")
        if source == "outputs":
            log_z, _, vectors, probabilities = self._distribution(w, x)
            return log_z, weighted_sum(vectors, probabilities)
        answer = self.hooks.answer(source, state=self.state, w=w, x=x)
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise HookFailure(f"{self.hooks.owner(source)}: expectation must return (log Z, expected Ψ)", source)
        return float(answer[0]), self.checked(answer[1], source)

    def agreeing(self, w: Any, x: Any, y: Any) -> tuple[float, Vector]:
        """`expectation` over the listed outputs that agree with what is observed of y."""
        log_z, _, vectors, probabilities = self._distribution(w, x, y)
        return log_z, weighted_sum(vectors, probabilities)

    def samples(self, w: Any, x: Any, count: int, seed: int) -> list[Any]:
        if self.hooks.is_derived("psi") and self.hooks.topmost("arcs", "outputs") == "arcs":
            return self.hooks.derived.samples(self.state, w, x, count, seed)
        if not self.hooks.has("outputs"):
            raise self.hooks.missing("sampling", "arcs", "outputs")
        _, outputs, _, probabilities = self._distribution(w, x)
        return [outputs[k] for k in np.random.default_rng(seed).choice(len(outputs), count, p=probabilities)]

    def log_partition(self, w: Any, x: Any) -> float:
        quick = self.hooks.first("log_partition", state=self.state, w=w, x=x)
        return self.expectation(w, x)[0] if quick is None else float(quick)

    def marginals(self, w: Any, x: Any) -> Any:
        if self._source("marginals", "a marginal probability") == "marginals":
            return self.hooks.answer("marginals", state=self.state, w=w, x=x)
        _, outputs, _, probabilities = self._distribution(w, x)
        return list(zip(outputs, probabilities, strict=True))

    def predict_by_marginals(self, w: Any, x: Any) -> Any:
        if self._source("predict_by_marginals", "decoding by marginals") != "outputs":
            return self.hooks.answer("predict_by_marginals", state=self.state, w=w, x=x)
        _, outputs, _, probabilities = self._distribution(w, x)
        likely = [(y, probability) for y, probability in zip(outputs, probabilities, strict=True) if probability > 1e-9]
        return min(outputs, key=lambda guess: sum(probability * self.loss(y, guess, x) for y, probability in likely))

    def _source(self, hook: str, purpose: str) -> str:
        source = self.hooks.topmost(hook, "outputs")
        if source is None:
            raise self.hooks.missing(purpose, hook, "outputs")
        return source

    def most_violated(self, w: Any, x: Any, y: Any, power: float | None) -> Any:
        source = oracle(self.hooks, power)
        if source in ("most_violated", "most_violated_slack"):
            return self.hooks.answer(source, state=self.state, w=w, x=x, y=y, power=power)
        candidates: Iterable[Any]
        if source == "best_per_loss":
            candidates = self.hooks.each(source, state=self.state, w=w, x=x, y=y)
        else:
            candidates = self.outputs(x) if source == "outputs" else self.k_best(w, x, 2)
        return self.most_violated_among(candidates, w, x, y, power)

    def most_violated_among(self, candidates: Iterable[Any], w: Any, x: Any, y: Any, power: float | None) -> Any:
        """The candidate with the largest H, or y if none is violated."""
        gold_score = self.score(w, x, y)
        worst, largest = y, 0.0
        for candidate in candidates:
            if not same(y, candidate):
                found = violation(self.loss(y, candidate, x), gold_score - self.score(w, x, candidate), power)
                if not found <= largest:  # lets NaN through, to be reported with its row
                    worst, largest = candidate, found
        return worst


def derive_state(hooks: Hooks, examples: Sequence[Example], options: Options) -> Prepared:
    answer = hooks.first("init_state", examples=examples, options=options)
    return answer if isinstance(answer, Prepared) else Prepared(answer, None)


def predictor(hooks: Hooks) -> str:
    """The hook that predictions come from."""
    source = hooks.topmost("predict", "k_best", "outputs")
    if source is None:
        raise hooks.missing("prediction", "predict", "outputs")
    return source


def searches_in_threads(hooks: Hooks) -> bool:
    """Whether both prediction and the oracle stand on batch searches."""
    of_oracle = hooks.topmost("most_violated", "most_violated_slack", "best_per_loss", "outputs")
    return hooks.runs_in_threads(predictor(hooks)) and hooks.runs_in_threads(of_oracle)


def oracle(hooks: Hooks, power: float | None) -> str:
    """The hook that most violated outputs come from."""
    sources = oracle_sources(hooks, power)
    source = hooks.topmost(*sources)
    if source is None:
        purpose = "margin rescaling" if power is None else "slack rescaling" if power else "the hard margin"
        raise hooks.missing(purpose, *sources)
    return source


def oracle_sources(hooks: Hooks, power: float | None) -> list[str]:
    sources = ["most_violated" if power is None else "most_violated_slack", "best_per_loss", "outputs"]
    # When all wrong outputs count the same, the most violated one is the best or the second best.
    return [*sources, "k_best"] if power == 0 or not hooks.has("loss") else sources
