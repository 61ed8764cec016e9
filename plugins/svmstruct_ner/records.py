"""Entities as JSON Lines: writing them, and reading them back for `evaluate`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from svmstruct import InputError
from svmstruct.blocks import TextFile
from svmstruct_ner.entities import Entity
from svmstruct_words import Sentence, Source, Span

# Every record repeats its context, so that of a longer sentence is cut to this margin on each side of the entity.
LONGEST_WHOLE_CONTEXT = 1000
CONTEXT_MARGIN = 200


def as_json_lines(
    sentence: Sentence, text: str, found: Sequence[Entity], number: int, figures: dict[str, float]
) -> str:
    # JSON leaves some control characters and line separators as they are, which a terminal or a reader would act on.
    escape_all = not text.isprintable()
    lines = []
    for entity in found:
        first, stop = 0, len(text)
        if len(text) > LONGEST_WHOLE_CONTEXT:
            first, stop = max(entity.start - CONTEXT_MARGIN, 0), entity.end + CONTEXT_MARGIN
        record: dict[str, Any] = {
            "type": entity.type,
            "text": entity.text,
            "sentence": number,
            "start": entity.start - first,
            "end": entity.end - first,
            "context": text[first:stop],
            **_place_in_file(sentence, entity.tokens),
            "token_start": entity.tokens.start,
            "token_end": entity.tokens.stop,
        }
        if entity.confidence is not None:
            record["confidence"] = entity.confidence
        lines.append(json.dumps(record | figures, ensure_ascii=escape_all) + "\n")
    return "".join(lines)


def _place_in_file(sentence: Sentence, tokens: range) -> dict[str, int | None]:
    """With a token on each line, an entity has a first line, but no offsets in it."""
    line, start, end = sentence.line, None, None
    if line is not None and isinstance(sentence.source, Source):
        line += sentence.source.token_lines[tokens[0]] - sentence.source.token_lines[0]
    if sentence.offsets is not None:
        start, end = sentence.offsets[tokens[0]][0], sentence.offsets[tokens[-1]][1]
    return {"line": line, "line_start": start, "line_end": end}


def are_entity_records(first_line: str) -> bool:
    """As opposed to the input's own records, with the predictions in them."""
    return first_line.startswith('{"type":') and '"token_start":' in first_line and '"context":' in first_line


def read_spans(file: TextFile, sentences: Sequence[Sentence]) -> list[list[Span]]:
    """The entities of each sentence, from the best tagging if there are several."""
    spans: list[list[Span]] = [[] for _ in sentences]
    for line_number, line in file.lines():
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            if record.get("rank", 1) == 1:
                _add(record, sentences, spans)
        except InputError as error:
            raise file.error(error.cause, line_number) from None
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            cause = "expected an entity as JSON, with type, text, sentence, token_start and token_end"
            raise file.error(cause, line_number) from None
    return spans


def _add(record: dict[str, Any], sentences: Sequence[Sentence], spans: list[list[Span]]) -> None:
    number, start, end = record["sentence"], record["token_start"], record["token_end"]
    if not (0 <= number < len(sentences) and 0 <= start < end <= len(sentences[number])):
        raise InputError(f"the gold file has no tokens {start} to {end} in sentence {number}, counting from 0")
    expected = " ".join(sentences[number].words[start:end])
    if "".join(record["text"].split()) != "".join(expected.split()):
        raise InputError(f"the entity is {record['text']!r:.60}, but the gold file has {expected!r:.60} there")
    if spans[number] and start < spans[number][-1].end:
        raise InputError("the entities of a sentence must come in order, and must not overlap")
    spans[number].append(Span(str(record["type"]), start, end))
