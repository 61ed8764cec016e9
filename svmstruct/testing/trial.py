"""One example under test: the outputs known for it, against which each search is measured."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from svmstruct.structure.failures import HookFailure
from svmstruct.structure.parts.answers import output_and_excess
from svmstruct.structure.searches import Structure, same, violation
from svmstruct.structure.vectors import Entries, Vector, dot
from svmstruct.testing.report import Failure, shown

MOST_OUTPUTS = 3000
_K = 4
_MOST_COMPARED = 30
_POWERS: dict[str, list[Any]] = {"most_violated": [None], "most_violated_slack": [1.0, 0.5, 0.0]}


class Search(NamedTuple):
    hook: str
    power: float | None = None


def searches(structure: Structure) -> list[Search]:
    hooks = ["predict", *_POWERS, "best_per_loss", "k_best"]
    if structure.hidden != "nothing":  # which allows only margin rescaling
        hooks.remove("most_violated_slack")
        hooks.append("impute")
    return [Search(hook, power) for hook in hooks if structure.hooks.has(hook) for power in _POWERS.get(hook, [None])]


def close(left: float, right: float) -> bool:
    return math.isclose(left, right, rel_tol=1e-6, abs_tol=1e-7)


def beats(left: float, right: float) -> bool:
    return left > right and not close(left, right)


class Candidate(NamedTuple):
    output: Any
    psi: Vector
    loss: float


class Trial:
    """`known` starts with the gold output. It is `complete` if the plugin lists all its outputs."""

    def __init__(self, structure: Structure, number: int, x: Any, y: Any) -> None:
        self.structure, self.number, self.x, self.y = structure, number, x, y
        self.known: list[Candidate] = []
        self.complete = False

    def failure(self, hook: str, problem: str, **details: str) -> Failure:
        return Failure(hook, problem, self.number, {"x": shown(self.x), "y": shown(self.y), **details})

    def begin(self) -> Iterator[Failure]:
        self.known = [self._measure(self.y)]
        if self.known[0].loss != 0:
            yield self.failure("loss", f"Δ(y, y) is {self.known[0].loss:g}, and must be 0")
        if self.structure.hooks.has("outputs"):
            listed = self.structure.hooks.each("outputs", state=self.structure.state, x=self.x)
            outputs = list(itertools.islice(listed, MOST_OUTPUTS + 1))
            self.known += [self._measure(output) for output in outputs if not same(self.y, output)]
            self.complete = len(outputs) <= MOST_OUTPUTS
            if self.complete and len(self.known) != len(outputs):
                yield self.failure("outputs", "it must list the gold output exactly once")

    def _measure(self, output: Any) -> Candidate:
        psi = self.structure.psi(self.x, output)
        try:
            values = psi.values if isinstance(psi, Entries) else np.fromiter(psi.values(), float)
        except (TypeError, ValueError):
            raise HookFailure("it must map its names to numbers", "psi") from None
        if not np.isfinite(values).all():
            raise HookFailure(f"it has NaN or infinity for the output {shown(output)}", "psi")
        return Candidate(output, psi, self.structure.loss(self.y, output, self.x))

    def candidate(self, output: Any) -> Candidate:
        found = next((one for one in self.known if same(one.output, output)), None)
        if found is None:
            self.known.append(found := self._measure(output))
        return found

    def returned(self, output: Any, hook: str) -> Candidate:
        count = len(self.known)
        try:
            candidate = self.candidate(output)
        except HookFailure as error:
            if isinstance(output, tuple) and len(output) == 2 and sum(isinstance(one, float) for one in output) == 1:
                problem = f"it returns {shown(output)}, but must return the output alone, without its score"
                raise HookFailure(problem, hook) from error
            raise
        if self.complete and len(self.known) > count:
            raise HookFailure(f"it returns {shown(output)}, which `outputs` does not list", hook)
        return candidate

    def ask(self, search: Search, w: Any) -> list[Candidate]:
        arguments = {"state": self.structure.state, "w": w, "x": self.x, "y": self.y, "power": search.power, "k": _K}
        answer, _ = output_and_excess(self.structure.hooks.answer(search.hook, **arguments))
        outputs = answer if search.hook in ("k_best", "best_per_loss") else [answer]
        return [self.returned(output, search.hook) for output in outputs]

    def worth(self, search: Search, w: Any, candidate: Candidate) -> float:
        """What the search maximises: the score, or for an oracle the violation."""
        if search.hook not in _POWERS:
            return dot(w, candidate.psi)
        margin = dot(w, self.known[0].psi) - dot(w, candidate.psi)
        return 0.0 if candidate is self.known[0] else violation(candidate.loss, margin, search.power)

    def judge(self, search: Search, w: Any, answers: list[Candidate]) -> Failure | None:
        """The failure, if a known output is better than what the search gave."""
        worths = {id(one): self.worth(search, w, one) for one in self.known}
        given = [worths[id(one)] for one in answers]
        is_ranking = 0 < len({id(one) for one in answers}) == len(answers) <= _K and not any(
            map(beats, given[1:], given)
        )
        if search.hook == "k_best" and not is_ranking:
            listed = "; ".join(f"{shown(one.output)} ({worth:.6g})" for one, worth in zip(answers, given, strict=True))
            return self.failure("k_best", f"it must give up to k = {_K} distinct outputs, best first", returned=listed)
        rivals = self.known if search.hook != "impute" else [one for one in self.known if one.loss == 0]
        if search.hook == "k_best" and self.structure.hidden == "unknown":  # y only stands for one of the outputs
            rivals = rivals[1:]
        for rival in sorted(rivals, key=lambda one: -worths[id(one)]):
            peers = [one for one in answers if search.hook != "best_per_loss" or close(one.loss, rival.loss)]
            if any(one is rival for one in answers) or (search.hook in _POWERS and worths[id(rival)] <= 1e-7):
                continue
            is_short = not peers or (search.hook == "k_best" and len(answers) < _K)
            if is_short or beats(worths[id(rival)], worths[id(peers[-1])]):
                returned = self._describe(search, w, peers[-1]) if peers else "nothing with this loss"
                power = "" if search.power is None else f" at power {search.power:g}"
                details = {"returned": returned, "missed": self._describe(search, w, rival)}
                return self.failure(search.hook, f"it misses a better output{power}", **details)
        return None

    def judge_hiding(self, imputed: Candidate) -> Iterator[Failure]:
        """An imputed output must do for y in Δ."""
        if imputed.loss != 0:
            problem = (
                f"its output has the loss {imputed.loss:g}; keep what is observed, and let Δ ignore what is hidden"
            )
            yield self.failure("impute", problem, returned=shown(imputed.output))
        elif self.structure.hidden == "guessed":  # where it is unknown, only y itself says which part is hidden
            for other in self.known[:_MOST_COMPARED]:
                loss = self.structure.loss(imputed.output, other.output, self.x)
                if not close(loss, other.loss):
                    problem = f"it depends on what is hidden: {other.loss:g} from y, but {loss:g} once y is imputed"
                    yield self.failure("loss", problem, imputed=shown(imputed.output), output=shown(other.output))

    def _describe(self, search: Search, w: Any, candidate: Candidate) -> str:
        figures = f"score {dot(w, candidate.psi):.6g}, loss {candidate.loss:.6g}"
        figures += f", violation {self.worth(search, w, candidate):.6g}" if search.hook in _POWERS else ""
        return f"{shown(candidate.output)}  [{figures}]"
