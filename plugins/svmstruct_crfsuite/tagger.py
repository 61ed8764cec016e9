"""What `CRF.tagger_` offers: the questions that python-crfsuite's `Tagger` answers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from svmstruct import Model, UsageError
from svmstruct_chain import ChainWeights, Posterior


class Info(NamedTuple):
    """The weights that are not 0, and the names that they use, each with its number as a string."""

    labels: dict[Any, str]
    attributes: dict[str, str]
    state_features: dict[tuple[str, Any], float]
    transitions: dict[tuple[Any, Any], float]


def info_of(model: Model) -> Info:
    weights = ChainWeights.of(model)
    tags, names = weights.tags, model.state.observer.encoder.index.names
    emissions = zip(weights.emissions.keys.tolist(), weights.emissions.values.tolist(), strict=True)
    steps = zip(weights.runs[0].keys.tolist(), weights.runs[0].values.tolist(), strict=True)
    states = {(names[feature], tags[tag]): value for (feature, tag), value in emissions}
    used = dict.fromkeys(name for name, _ in states)
    return Info(
        labels={tag: str(number) for number, tag in enumerate(tags)},
        attributes={name: str(number) for number, name in enumerate(used)},
        state_features=states,
        transitions={(tags[previous], tags[tag]): value for (previous, tag), value in steps},
    )


class Tagger:
    """It remembers the sequence that was last set or tagged, so each thread needs its own."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._sequence: Any = None
        self._posterior: Posterior | None = None

    def labels(self) -> list[Any]:
        return list(self._model.state.tags.names)

    def info(self) -> Info:
        return info_of(self._model)

    def set(self, xseq: Any) -> None:
        self._sequence, self._posterior = self._model.state.observer.tokens(xseq), None

    def tag(self, xseq: Any = None) -> list[Any]:
        if xseq is not None:
            self.set(xseq)
        return list(self._model.predict_one(self._sequence)) if self._current() else []

    def marginal(self, y: Any, pos: int) -> float:
        self._check_tags([y])
        return float(self._distribution().tags[pos, self._model.state.tags.get(y)])

    def probability(self, yseq: Sequence[Any]) -> float:
        self._check_tags(yseq)
        log_z = self._distribution().log_z
        return math.exp(min(self._model.score(self._sequence, yseq) - log_z, 0.0))

    def _check_tags(self, tags: Sequence[Any]) -> None:
        for tag in tags:
            if tag not in self._model.state.tags:
                raise UsageError(f"the model has no tag {tag!r}")

    def _current(self) -> Any:
        if self._sequence is None:
            raise UsageError("give a sequence first, with set or tag")
        return self._sequence

    def _distribution(self) -> Posterior:
        if self._posterior is None:
            self._posterior = Posterior(self._model.state, self._model.w, self._current())
        return self._posterior
