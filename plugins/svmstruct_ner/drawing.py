"""A sentence's hits, misses and false alarms, in a report."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from svmstruct import Html, Model
from svmstruct_chain import Posterior, unpinned
from svmstruct_ner.entities import locate
from svmstruct_words import Sentence

_MOST_CHARACTERS, _CONTEXT = 2000, 100
_TITLES = {"hit": "hit", "miss": "miss", "false": "false alarm"}


def entity_legend(model: Model) -> Html:
    marks = {kind: Html.tag("mark", title, kind=kind) for kind, title in _TITLES.items()}
    confidence = "The percentage is the model's probability for the entity."
    if not model.summary.get("probabilistic"):
        confidence = "A model from --learner crf also shows its confidence."
    meanings = ["A ", marks["hit"], " was found, a ", marks["miss"], " was not, and a ", marks["false"]]
    return Html.join([*meanings, " is no entity, or has the wrong type or edges. ", confidence])


def draw_entities(model: Model, x: Any, y: Sequence[Any] | None, y_hat: Sequence[Any]) -> Html:
    """One line, unless a miss overlaps a false alarm, and each needs its own."""
    sentence = unpinned(x)
    if not isinstance(sentence, Sentence):
        sentence = Sentence([str(number) for number in range(1, len(y_hat) + 1)])
    posterior = Posterior(model.state, model.w, x) if model.summary.get("probabilistic") else None
    text, found = locate(model.state, sentence, y_hat, posterior)
    _, right = locate(model.state, sentence, y_hat if y is None else y, posterior)
    misses = [(entity, "miss") for entity in right if entity not in found]
    predicted = [(entity, "hit" if entity in right else "false") for entity in found]
    first_mistake = min((entity.start for entity, kind in misses + predicted if kind != "hit"), default=0)
    begin = max(first_mistake - _CONTEXT, 0) if len(text) > _MOST_CHARACTERS else 0

    covered = {token for entity in found for token in entity.tokens}
    if all(covered.isdisjoint(entity.tokens) for entity, _ in misses):
        return Html.tag("p", _marked(text, begin, misses + predicted))
    hits = [(entity, kind) for entity, kind in predicted if kind == "hit"]
    lines = {"Right: ": hits + misses, "Predicted: ": predicted}
    return Html.join(
        Html.tag("p", Html.tag("span", name, kind="note"), _marked(text, begin, own)) for name, own in lines.items()
    )


def _marked(text: str, begin: int, marks: list[Any]) -> Html:
    pieces, done, end = ["… " if begin else ""], begin, begin + _MOST_CHARACTERS
    for entity, kind in sorted(marks, key=lambda mark: mark[0].start):
        if begin <= entity.start and entity.end <= end:
            label = entity.type if entity.confidence is None else f"{entity.type} {entity.confidence:.0%}"
            mark = Html.tag("mark", entity.text, Html.tag("small", label), kind=kind, title=_TITLES[kind])
            pieces += [text[done : entity.start], mark]
            done = entity.end
    return Html.join([*pieces, text[done:end], " …" if end < len(text) else ""])
