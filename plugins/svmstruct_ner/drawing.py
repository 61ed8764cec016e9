"""A sentence's hits, misses and false alarms, in a report."""

from __future__ import annotations

from collections.abc import Sequence, Set
from typing import Any

from svmstruct import Html, Model
from svmstruct_chain import unpinned
from svmstruct_ner.entities import Entity, locate, posterior_of
from svmstruct_words import Mention, Sentence, SpanTags

_MOST_CHARACTERS, _CONTEXT, _MOST_LISTED = 2000, 100, 20
_TITLES = {"hit": "hit", "miss": "miss", "false": "false alarm"}


def entity_legend(model: Model) -> Html:
    marks = {kind: Html.tag("mark", title, kind=kind) for kind, title in _TITLES.items()}
    confidence = "The percentage is the model's probability for the entity."
    if not model.summary.get("probabilistic"):
        confidence = "A model from --learner crf also shows its confidence."
    meanings = ["A ", marks["hit"], " was found, a ", marks["miss"], " was not, and a ", marks["false"]]
    return Html.join([*meanings, " is no entity, or has the wrong type or edges. ", confidence])


def draw_entities(model: Model, x: Any, y: Sequence[Any] | None, y_hat: Sequence[Any]) -> Html:
    sentence = unpinned(x)
    if not isinstance(sentence, Sentence):
        sentence = Sentence([str(number) for number in range(1, len(y_hat) + 1)])
    posterior = posterior_of(model, x)
    text, found = locate(model.state, sentence, y_hat, posterior)
    _, tagged = locate(model.state, sentence, y_hat if y is None else y, posterior)
    if not isinstance(y, SpanTags):
        return _lines(text, found, tagged, set(map(_mention, tagged)))
    right = [entity for entity in tagged if _mention(entity) in y.mentions]
    others = y.mentions - set(map(_mention, right)) - set(map(_mention, found))
    return Html.join([_lines(text, found, right, y.mentions), _beyond_tags(sentence, others)])


def _mention(entity: Entity) -> Mention:
    return Mention(entity.type, entity.tokens.start, entity.tokens.stop)


def _beyond_tags(sentence: Sentence, missed: Set[Mention]) -> Html | str:
    """The misses that are nested, overlap or cut a token."""
    pieces: list[Html | str] = []
    for kind, start, end, characters in sorted(missed, key=lambda one: (one.start, one.end, one.type))[:_MOST_LISTED]:
        words = " ".join(sentence.words[start:end])[:_CONTEXT]
        label = Html.tag("small", kind if characters is None else f"{kind}, in part")
        pieces += [Html.tag("mark", words, label, kind="miss", title=_TITLES["miss"]), " "]
    return Html.tag("p", Html.tag("span", "Beyond what tags can mark: ", kind="note"), *pieces) if pieces else ""


def _lines(text: str, found: Sequence[Entity], right: Sequence[Entity], gold: Set[Mention]) -> Html:
    """One line, unless a miss overlaps a prediction, and each needs its own."""
    found_mentions = set(map(_mention, found))
    misses = [(entity, "miss") for entity in right if _mention(entity) not in found_mentions]
    predicted = [(entity, "hit" if _mention(entity) in gold else "false") for entity in found]
    first_mistake = min((entity.start for entity, kind in misses + predicted if kind != "hit"), default=0)
    begin = max(first_mistake - _CONTEXT, 0) if len(text) > _MOST_CHARACTERS else 0

    covered = {token for entity in found for token in entity.tokens}
    if all(covered.isdisjoint(entity.tokens) for entity, _ in misses):
        return Html.tag("p", _marked(text, begin, misses + predicted))
    hits = [(entity, "hit") for entity in right if _mention(entity) in found_mentions]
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
