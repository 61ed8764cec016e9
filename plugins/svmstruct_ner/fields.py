"""Records, such as addresses and references, whose entities are their fields."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from svmstruct import Model, UsageError
from svmstruct.blocks import counted
from svmstruct_chain import unpinned
from svmstruct_ner.entities import Entity, locate_in_input, require_entity_model
from svmstruct_ner.schemes import Scheme

# A type counts as occurring once if it repeats in at most this share of the records that have it.
_RARELY = 0.02
# Data looks like records if this share of its words is in fields, and this many types are in most records just once.
_COVERED, _REGULAR_TYPES = 0.7, 2
_FEWEST_RECORDS = 20


class Fields(dict[str, list[str]]):
    """The texts of each type, in their order.

    Under the CRF, `confidences` has the probability of each of those, and `confidence` that of the whole record.
    """

    confidences: dict[str, list[float]] | None = None
    confidence: float | None = None

    @classmethod
    def of(cls, found: Sequence[Entity], confidence: float | None) -> Fields:
        fields, confidences = cls(), dict[str, list[Any]]()
        for entity in found:
            fields.setdefault(entity.type, []).append(entity.text)
            confidences.setdefault(entity.type, []).append(entity.confidence)
        if confidence is not None:
            fields.confidences, fields.confidence = confidences, confidence
        return fields


def fields(model: Model, x: Any) -> Fields:
    """The fields that a `ner` model finds in one record, which is a string or a list of words."""
    require_entity_model(model, "fields")
    if not len(unpinned(x).strip() if isinstance(unpinned(x), str) else unpinned(x)):
        return Fields.of([], 1.0 if model.summary.get("probabilistic") else None)
    y, found, posterior = locate_in_input(model, x)
    if posterior is None:
        return Fields.of(found, None)
    return Fields.of(found, math.exp(min(model.score(x, y) - posterior.log_z, 0.0)))


def as_json(text: str, found: Sequence[Entity], figures: Mapping[str, float]) -> str:
    """All that is no field has a name that begins with _."""
    record = Fields.of(found, figures.get("probability"))
    more: dict[str, Any] = {f"_{name}": value for name, value in figures.items() if name != "probability"}
    if record.confidence is not None:
        more |= {"_confidence": record.confidence, "_confidences": record.confidences}
    # JSON leaves some control characters and line separators as they are, which a terminal or a reader would act on.
    return json.dumps(record | more, ensure_ascii=not text.isprintable()) + "\n"


class Habits(NamedTuple):
    """Of the training data: the types that hardly ever repeat within an example, and whether those are records."""

    single_types: list[str]
    are_records: bool

    @classmethod
    def of(cls, ys: Sequence[Any], scheme: Scheme, unknown_tag: str | None) -> Habits:
        counts = counted(lambda some: Counter(fact for y in some for fact in _facts(y, scheme, unknown_tag)), ys)
        types = sorted(kind for fact, kind in counts if fact == "has")
        single = [kind for kind in types if counts["repeats", kind] <= _RARELY * counts["has", kind]]
        records = counts["record", ""]
        regular = [kind for kind in single if 2 * counts["has", kind] > records >= _FEWEST_RECORDS]
        is_covered = counts["inside", ""] >= _COVERED * counts["word", ""]
        return cls(single, is_covered and len(regular) >= _REGULAR_TYPES)


def _facts(y: Sequence[Any], scheme: Scheme, unknown_tag: str | None) -> Iterator[tuple[str, str]]:
    if unknown_tag is not None and any(str(tag) == unknown_tag for tag in y):
        return
    spans = scheme.spans(y)
    yield "record", ""
    yield from [("word", "")] * len(y)
    yield from [("inside", "")] * sum(span.end - span.start for span in spans)
    for kind, count in Counter(span.type for span in spans).items():
        yield "has", kind
        if count > 1:
            yield "repeats", kind


def type_list(value: Any) -> str | tuple[str, ...]:
    """The type of the option --once."""
    if value in ("auto", "none"):
        return str(value)
    return tuple(name.strip() for name in (value.split(",") if isinstance(value, str) else map(str, value)))


def once_types(given: str | Sequence[str] | None, types: Sequence[str], single_types: list[str] | None) -> list[str]:
    """`single_types` is None in a model that has not stored them."""
    if given in (None, "none"):
        return []
    if given == "auto" and single_types is None:
        raise UsageError("this model is too old for --once auto; name the types, or train it again")
    named = list((single_types if given == "auto" else given) or ())
    if unknown := [name for name in named if name not in types]:
        raise UsageError(f"--once: there is no type {unknown[0]!r} (there are: {', '.join(types):.300})")
    return list(dict.fromkeys(named))
