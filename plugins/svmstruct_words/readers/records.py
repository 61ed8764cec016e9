"""JSON Lines, as annotation tools and data sets have them: a text with spans, or tokens with tags."""

from __future__ import annotations

import json
import logging
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from svmstruct import InputError
from svmstruct.blocks import TextFile
from svmstruct_words.columns import Columns, lacking_columns
from svmstruct_words.offsets import Offsets, aligned_offsets, exact_offsets
from svmstruct_words.readers.choices import Choices, Example, Known, listed
from svmstruct_words.readers.record_fields import Fields, Record, find_fields, no_answers
from svmstruct_words.sentences import MAX_LENGTH, Sentence
from svmstruct_words.spans import Aligner, Span, SpanScheme, character_spans, cutter_for_spans

log = logging.getLogger("svmstruct")
OUR_KEY = "svmstruct"
_SAMPLE_LINES = 1000
_NOT_ACCEPTED = ("reject", "ignore")


class RecordSource(NamedTuple):
    """The `source` of a sentence that was read from a record."""

    record: Record
    fields: Fields
    scheme: SpanScheme | None


def is_own(file: TextFile, known: Known | None) -> bool:
    first = next((line.strip() for line in file.head() if line.strip()), "")
    return first.startswith("{") and (file.suffix == ".jsonl" or (first.endswith("}") and '":' in first))


def _records(lines: Iterable[tuple[int, str]], path: str) -> Iterator[tuple[int, Record]]:
    for number, line in lines:
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"this is not valid JSON: {getattr(error, 'msg', 'it nests too deeply')}", path, number
            ) from None
        if not isinstance(record, dict):
            raise InputError("expected a JSON object on each line", path, number)
        yield number, record


def _sample(file: TextFile) -> list[Record]:
    """A damaged line is passed over here, since only the reading proper knows its number."""
    sample = []
    for line in file.head(_SAMPLE_LINES):
        try:
            sample += [record for _, record in _records([(0, line)], file.path)]
        except InputError:
            if not sample:
                next(_records(file.lines(), file.path))
    return sample


class _Reader:
    """`layout.names` are the fields of the inputs and of the answer."""

    def __init__(
        self, path: str, fields: Fields, layout: Columns, cut: Callable[[str], Sentence], choices: Choices
    ) -> None:
        if fields.has_spans and choices.scheme is None:
            raise InputError(f"the field {fields.label} holds spans, which --plugin ner reads", path)
        self._path, self._fields, self._layout = path, fields, layout
        self._cut, self._scheme = cut, choices.scheme
        self._aligner = None if choices.scheme is None else Aligner(choices.scheme)
        self._not_accepted = 0

    def examples(self, records: Iterable[tuple[int, Record]], is_training: bool) -> Iterator[Example]:
        """In prediction every record is answered, and one that was rejected is only not scored."""
        empty = 0
        for number, record in records:
            is_accepted = record.get("answer") not in _NOT_ACCEPTED
            if not is_accepted:
                self._not_accepted += 1
                if is_training:
                    continue
            try:
                sentence = self._sentence(record, number)
                tags = self._tags(record, sentence) if is_accepted and self._fields.is_labelled else None
                if is_training and tags is None:
                    raise InputError(f"the record has no {self._fields.label}")
            except InputError as error:
                raise InputError(error.cause, self._path, number) from None
            if is_training and not sentence.words:
                empty += 1
                continue
            if not is_training:
                sentence.source = RecordSource(record, self._fields, self._scheme)
            yield sentence, tags
        if self._aligner is not None:
            self._aligner.warn(self._path)
        if self._not_accepted:
            outcome = "left out" if is_training else "not scored"
            log.info(f"{self._path}: {self._not_accepted:,} rejected or ignored examples are {outcome}")
        if empty:
            log.info(f"{self._path}: {empty:,} records without a token are left out")

    def _sentence(self, record: Record, number: int) -> Sentence:
        text = record.get(self._fields.text or "")
        tokens = record.get(self._fields.tokens or "")
        if not isinstance(text, str | None) or not isinstance(tokens, list | None) or (text is None and tokens is None):
            raise InputError(f"the record has no {self._fields.tokens or self._fields.text}")
        if tokens is None:
            sentence = self._cut(text or "")
        else:
            words, offsets = _given_tokens(tokens, text)
            sentence = Sentence(list(map(_composed, words)), text=text and _composed(text), offsets=offsets)
        if len(sentence) > MAX_LENGTH:
            raise InputError(f"the record is longer than the limit of {MAX_LENGTH:,} tokens")
        further = [self._layout.names[column] for column in self._layout.inputs[1:]]
        sentence.columns = [_per_token(record, name, tokens, len(sentence)) for name in further]
        sentence.layout, sentence.line = self._layout, number
        return sentence

    def _tags(self, record: Record, sentence: Sentence) -> tuple[Any, ...] | None:
        given = record.get(self._fields.label)
        if not self._fields.has_spans:
            return None if given is None else tuple(_per_token(record, self._fields.label, None, len(sentence)))
        text = record.get(self._fields.text or "")
        if text is None or sentence.offsets is None or self._aligner is None:
            raise InputError("spans count the characters of a text, but the record has none; see --text-field")
        spans = character_spans(given or [], len(text))  # Prodigy leaves the field out where there are none
        return self._aligner.tags(spans, text, sentence)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _given_tokens(tokens: Sequence[Any], text: str | None) -> tuple[list[str], list[Offsets] | None]:
    """Tokens are strings, or objects with their text, their offsets or both."""
    words: list[str] = []
    offsets: list[Offsets] = []
    for token in tokens:
        word = token.get("text") if isinstance(token, Mapping) else token
        if isinstance(token, Mapping) and text is not None and "start" in token:
            start, end = token["start"], token.get("end")
            earliest = offsets[-1][1] if offsets else 0
            if not (isinstance(start, int) and isinstance(end, int) and earliest <= start <= end <= len(text)):
                raise InputError(f"the token {token!r:.60} does not lie in the text, after the one before")
            offsets.append((start, end))
            word = text[start:end] if word is None else word
        if not isinstance(word, str):
            raise InputError(f"a token must be a string, or an object with its text, not {token!r:.60}")
        words.append(word)
    if text is None:
        return words, None
    if len(offsets) < len(words):
        offsets = exact_offsets(words, text) or aligned_offsets(words, text)
    return words, offsets


def _per_token(record: Record, name: str, tokens: Sequence[Any] | None, length: int) -> list[str]:
    """A field with a value for each token, or else that key of each of the `tokens`."""
    values = record.get(name)
    if values is None and tokens is not None:
        values = [token.get(name) if isinstance(token, Mapping) else None for token in tokens]
    if not isinstance(values, list) or not all(isinstance(value, str | int) for value in values):
        raise InputError(f"{name} must have a string or a whole number for each token")
    if len(values) != length:
        raise InputError(f"the record has {length} tokens, but {len(values)} values of {name}")
    return [_composed(str(value)) for value in values]


def _layout(fields: Fields, further: Sequence[str]) -> Columns:
    names = (fields.tokens or fields.text or "", *further, fields.label)
    return Columns.inputs_then_tag(len(further) + 1)._replace(names=names)


def for_training(file: TextFile, choices: Choices) -> Iterator[Example]:
    records = [
        (number, record) for number, record in _records(file.lines(normalise=False), file.path) if _is_best(record)
    ]
    sample = [record for _, record in records]
    if not sample:
        return iter(())
    for given in (choices.text_field, choices.tokens_field):
        if given is not None and not any(given in record for record in sample):
            raise InputError(f"no record has the field {given}")
    fields = find_fields(sample, choices._replace(label_field=choices.label_field or choices.tag_column))
    if not fields.is_labelled:
        raise no_answers(sample)
    further = [] if choices.feature_columns is None else listed(choices.feature_columns)
    log.info("%s: reading the fields %s", file.path, fields)
    reader = _Reader(file.path, fields, _layout(fields, further), cutter_for_spans(choices.tokenizer), choices)
    return reader.examples(records, is_training=True)


def _is_best(record: Record) -> bool:
    """Of the taggings that --k-best writes, only the first counts."""
    figures = record.get(OUR_KEY)
    return not isinstance(figures, dict) or figures.get("rank", 1) == 1


def for_model(file: TextFile, known: Known, choices: Choices) -> Iterator[Example]:
    trained, sample = known.trained.layout, _sample(file)
    if len(trained.inputs) > 1 and not trained.names:
        raise lacking_columns(trained, "records")
    fields = find_fields(sample, choices, trained.names[trained.tags[0]] if trained.names else "")
    layout = _layout(fields, [trained.names[column] for column in trained.inputs[1:]])
    reader = _Reader(file.path, fields, layout, known.trained.cutting.as_one, choices)
    return reader.examples(_records(file.lines(normalise=False), file.path), is_training=False)


def write(sentence: Sentence, source: RecordSource, tags: Sequence[Any], figures: Mapping[str, Any]) -> str:
    """The record, with the prediction in the place of any answer."""
    record, fields, scheme = dict(source.record), source.fields, source.scheme
    if fields.has_spans and scheme is not None:
        record[fields.label] = [_written_span(span, sentence, record, fields) for span in scheme.spans(tags)]
    else:
        are_numbers = (fields.has_numbers or not fields.is_labelled) and all(str(tag).isdecimal() for tag in tags)
        record[fields.label] = [int(tag) if are_numbers else str(tag) for tag in tags]
        if record.get(fields.tokens or "") is None:  # tags say nothing without them
            record["tokens"] = list(sentence.words)
    record.pop(OUR_KEY, None)
    if figures:
        record[OUR_KEY] = dict(figures)
    text = json.dumps(record, ensure_ascii=False)
    # JSON leaves some control characters and line separators as they are, which a terminal or a reader would act on.
    return text if text.isprintable() else json.dumps(record)


def _written_span(span: Span, sentence: Sentence, record: Record, fields: Fields) -> Any:
    if sentence.offsets is None:
        raise InputError(f"spans count the characters of a text, but the record in line {sentence.line} has none")
    start, end = sentence.offsets[span.start][0], sentence.offsets[span.end - 1][1]
    if fields.keys is None:
        return [start, end, span.type]
    written = {fields.keys.start: start, fields.keys.end: end, fields.keys.type: span.type}
    tokens = record.get(fields.tokens or "")
    if (
        fields.label == "spans" and tokens and isinstance(tokens[0], Mapping)
    ):  # Prodigy needs these, with the last token
        written |= {"token_start": span.start, "token_end": span.end - 1}
    return written
