"""How labelling tools and libraries of data sets name their fields, and wrap their answers."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator
from typing import Any

from svmstruct_records.cells import as_list, as_text
from svmstruct_records.record import Record

log = logging.getLogger("svmstruct")

# The fields that have each role. Of several in one record, that of the earlier row counts.
_TOOLS: dict[str, dict[str, str]] = {
    "Prodigy": {
        "text": "text",
        "tokens": "tokens",
        "classes": "accept",
        "spans": "spans",
        "span start": "start",
        "span end": "end",
        "span type": "label",
        "bookkeeping": "_input_hash _task_hash _session_id _view_id _timestamp _annotator_id options answer",
    },
    "doccano": {
        "text": "data",
        "classes": "label",
        "spans": "entities label",
        "span start": "start_offset",
        "span end": "end_offset",
        "bookkeeping": "Comments relations",
    },
    "Hugging Face": {
        "text": "sentence content",
        "tokens": "words",
        "classes": "labels",
        "spans": "labels",
        "span type": "type entity_group",
        "entity tags": "ner_tags tags labels label ner chunk_tags",
        "tags": "tags labels label pos_tags upos pos ner_tags ner chunk_tags",
        "id": "id idx __index_level_0__",
    },
    "spaCy": {"classes": "cats", "spans": "ents", "span start": "start_char", "span end": "end_char"},
    "Label Studio": {
        "text": "data.text",
        "classes": "annotations completions",
        "spans": "annotations completions",
        "span type": "labels",
        "bookkeeping": "annotation_id annotator created_at updated_at lead_time agreement",
    },
    "Argilla": {
        "text": "inputs.text fields.text",
        "classes": "annotation label.responses responses.label",
        "spans": "annotation spans.responses responses.spans",
        "bookkeeping": "prediction prediction_agent annotation_agent multi_label status event_timestamp metrics",
    },
    "Rasa": {"span type": "entity"},
    "other tools for spans": {
        "span start": "startOffset begin",
        "span end": "endOffset",
        "span type": "entity_type tag",
    },
    "scikit-learn": {"classes": "class target klasse"},
    "LETOR": {"query": "qid query_id query srch_id group topic", "grade": "label relevance grade rel target"},
    "TREC": {"id": "docid doc_id docno document_id"},
    "our own": {"graph": "nodes", "bookkeeping": "svmstruct"},
}


def usual_fields(*roles: str) -> list[str]:
    """The names for these roles: text, tokens, classes, spans, tags, entity tags, query, grade or id."""
    return list(
        dict.fromkeys(name for role in roles for tool in _TOOLS.values() for name in tool.get(role, "").split())
    )


def bookkeeping_fields(record: Record) -> list[str]:
    """Those that a tool adds about its own work. One alone, such as `status`, may as well be the user's."""
    found = []
    for tool in _TOOLS.values():
        names = tool.get("bookkeeping", "").split()
        present = [name for name in names if name in record]
        found += present if len(present) >= min(2, len(names)) else []
    return found


def kept_records(records: Iterable[Record]) -> Iterator[Record]:
    """Without those that were rejected or skipped in Prodigy, or discarded in Argilla."""
    left_out = []
    for record in records:
        if record.get("answer") in ("reject", "ignore") or record.get("status") in ("Discarded", "discarded"):
            left_out.append(record.container.path)
        else:
            yield record
    if left_out:
        log.info(
            "%s: left out the records that were discarded, or whose answer is reject or ignore: %d",
            left_out[0],
            len(left_out),
        )


def _are_annotations(field: str, value: Any) -> bool:
    is_theirs = field in _TOOLS["Label Studio"]["classes"].split()
    return is_theirs and isinstance(value, list) and all(isinstance(one, dict) and "result" in one for one in value)


def answer_in(record: Record, field: str) -> Any:
    """What a field says, without a tool's wrapping and with a cell's list parsed. None if nobody has answered.

    Of several people's answers, the first counts. Numbers have the names that the container gives them.
    """
    value = as_list(record.value(field))
    if _are_annotations(field, value):
        done = [one["result"] for one in value if not one.get("was_cancelled")]
        results = [one["value"] for one in done[0] if one.get("value")] if done else None
        choices = [choice for one in results or () for choice in one.get("choices", ())]
        choices += ["/".join(path) for one in results or () for path in one.get("taxonomy", ())]
        others = [one for one in results or () if "choices" not in one and "taxonomy" not in one]
        return results and ([one for one in others if "start" in one] or choices or others)
    if "responses" in field.split("."):
        value = value[0] if value else None
        value = value["value"] if isinstance(value, dict) and "value" in value else value
    if isinstance(value, dict) and "choices" in value:
        value = value["choices"]
    if names := record.container.names.get(field):

        def named(number: Any) -> Any:
            return names[number] if isinstance(number, int) and 0 <= number < len(names) else number

        return list(map(named, value)) if isinstance(value, list) else named(value)
    return value if isinstance(value, list | dict) or as_text(value) else None


def with_answer(record: Record, field: str, answer: Any) -> Record:
    """The inverse of `answer_in`, as a copy of the record."""
    if _are_annotations(field, record.get(field, [])):
        are_spans = isinstance(answer, list) and all(isinstance(one, dict) for one in answer)
        values = answer if are_spans else [{"choices": answer if isinstance(answer, list) else [answer]}]
        earlier = [result for one in record.get(field, []) for result in one["result"]]
        control = {"from_name": "label", "to_name": "text", "type": "labels" if are_spans else "choices"}
        control |= {key: result[key] for result in earlier[:1] for key in ("from_name", "to_name") if key in result}
        answer = [{"result": [control | {"value": one} for one in values]}]
    elif "responses" in field.split("."):
        answer = [{"value": answer}] if field.startswith("responses") else [answer]
    elif names := record.container.names.get(field):
        numbers = {name: number for number, name in enumerate(names)}
        answer = [numbers.get(one, one) for one in answer] if isinstance(answer, list) else numbers.get(answer, answer)
    return record.with_value(field, answer)
