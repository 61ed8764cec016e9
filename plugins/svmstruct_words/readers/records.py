"""A sentence in each record, as labelling tools and data sets have them: a text with spans, or tokens with tags."""

from __future__ import annotations

import contextlib
import itertools
import json
import logging
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from svmstruct import InputError
from svmstruct_records import Record, answer_in, as_list, as_prediction, kept_records, with_answer
from svmstruct_words.columns import Columns, lacking_columns
from svmstruct_words.counting import Counting, Evidence
from svmstruct_words.given_spans import given_spans, written_like
from svmstruct_words.offsets import Offsets, aligned_offsets, exact_offsets
from svmstruct_words.readers.checks import bare
from svmstruct_words.readers.choices import Choices, Example, Known, listed
from svmstruct_words.readers.record_fields import Fields, find_fields, is_plain_list
from svmstruct_words.sentences import MAX_LENGTH, Sentence
from svmstruct_words.spans import Aligner, SpanScheme, cutter_for_spans

log = logging.getLogger("svmstruct")
OUR_KEY = "svmstruct"
_RECORDS_AT_ONCE = 1000
# How a field spells a span, where no record shows it.
_USUAL_SPANS: dict[str, Any] = dict.fromkeys(["label", "labels", "entities"], (0, 0, ""))
_USUAL_SPANS["annotations"] = {"start": 0, "end": 0, "text": "", "labels": []}


class RecordSource(NamedTuple):
    """The `source` of a sentence that was read from a record. `like` is a span or a tag as its file spells them."""

    record: Record
    fields: Fields
    scheme: SpanScheme | None
    counting: Counting
    like: Any
    tag_names: Sequence[str]


@contextlib.contextmanager
def _blaming(record: Record) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise (error if error.path else record.error(error.cause)) from None


class _Reader:
    """`layout.names` are the fields of the inputs and of the answer."""

    def __init__(self, sample: Sequence[Record], further: Sequence[str], choices: Choices, known: Known | None) -> None:
        self.fields = fields = find_fields(sample, choices, known)
        self._container, self._choices, self._known = sample[0].container, choices, known
        if fields.has_spans and choices.scheme is None:
            raise self._container.error(f"the field {fields.label} holds spans, which --plugin ner reads")
        names = (fields.tokens or fields.text or "", *further, fields.label)
        self._layout = Columns.inputs_then_tag(len(further) + 1)._replace(names=names)
        self._cut = cutter_for_spans(known.trained.cutting if known else choices.tokenizer)
        self._aligner = Aligner(choices.scheme) if choices.scheme is not None and fields.has_spans else None
        self.evidence = Evidence(choices.trained_offsets, self._container.kind in ("table", "xlsx"))
        self.counting = Counting.named(choices.offsets or choices.trained_offsets)
        self._like: Any = None
        numbered = {str(number): name for number, name in enumerate(choices.tag_names or ())}
        pairs = [*numbered.items(), *zip(numbered.values(), numbered, strict=True)]
        self._respelt = {theirs: ours for theirs, ours in pairs if known and known.is_tag(ours)}

    def examples(self, batches: Iterable[Sequence[Record]]) -> Iterator[Example]:
        """Every record gives one, so that each gets its prediction. Those without an answer have no tags."""
        for batch in batches:
            kept = {id(record) for record in self._whole_annotations(list(kept_records(batch)))}
            read = []
            for record in batch:
                with _blaming(record):
                    read.append((record, *self._read(record, id(record) in kept)))
            if self._aligner is not None and self._choices.offsets is None:
                before, self.counting = self.counting, self.evidence.settled()
                if self.counting != before:
                    log.info("%s: the spans show that they count as --offsets %s", self._container.path, self.counting)
            for record, sentence, answer in read:
                source = (self.fields, self._choices.scheme, self.counting, self._like, self._choices.tag_names or ())
                sentence.source = RecordSource(record, *source) if self._known else None
                if answer is not None and self._aligner is not None:
                    text = _text(record, self.fields) or ""
                    with _blaming(record):
                        spans = self.counting.spans(answer, text, checks_texts=self._choices.offsets is None)
                    answer = self._aligner.tags(spans, text, sentence)
                yield sentence, answer
        if self._aligner is not None:
            self._aligner.warn(self._container.path)

    def _read(self, record: Record, is_kept: bool) -> tuple[Sentence, Any]:
        """The sentence, with its tags or with its spans as they are given."""
        fields, text = self.fields, _text(record, self.fields)
        answer = fields.answer(record, fields.label) if is_kept else None
        if answer is None and is_kept and fields.has_spans and self._choices.as_written and not self._known:
            answer = []
        sentence = self._sentence(record, text, answer)
        if self._like is None and answer and isinstance(answer, list):
            self._like = answer[0]
        if not fields.has_spans:
            tags = _per_token(answer, fields.label, len(sentence)) if answer else None
            return sentence, tags and tuple(self._respelt.get(tag, tag) for tag in tags)
        if text is None or sentence.offsets is None:
            raise InputError("spans count the characters of a text, but the record has none; see --text-field")
        spans = None if answer is None else given_spans(answer)
        if spans and not self._choices.as_written:
            spans = [span._replace(type=_composed(bare(span.type))) for span in spans]
        if spans and self._choices.offsets is None:
            self.evidence.add(spans, text, sentence.offsets)
        return sentence, spans

    def _sentence(self, record: Record, text: str | None, answer: Any) -> Sentence:
        tokens = self.fields.tokens_in(record)
        if not isinstance(tokens, list | None) or (text is None and tokens is None):
            raise InputError(f"the record has no {self.fields.tokens or self.fields.text}")
        if tokens is None:
            sentence = self._cut(text or "")
            if isinstance(answer, list) and answer and not self.fields.has_spans and len(answer) != len(sentence):
                sentence = cutter_for_spans("whitespace")(text or "")
        else:
            words, offsets = _given_tokens(tokens, text)
            words = words if self._choices.as_written else [word.strip() or word for word in words]
            sentence = Sentence(list(map(_composed, words)), text=text and _composed(text), offsets=offsets)
        if len(sentence) > MAX_LENGTH:
            raise InputError(f"the record is longer than the limit of {MAX_LENGTH:,} tokens")
        sentence.columns = [
            _per_token(self.fields.on_tokens(record, name) or answer_in(record, name), name, len(sentence))
            for name in self._layout.names[1:-1]
        ]
        sentence.layout, sentence.line = self._layout, record.line
        return sentence

    def _whole_annotations(self, records: Sequence[Record]) -> Sequence[Record]:
        """Prodigy also asks about one span at a time, and such an answer says nothing of the other words."""
        whole = [one for one in records if one.get("_is_binary") is not True and one.get("_view_id") != "ner"]
        if all("answer" in one and isinstance(one.get("spans"), list) and len(one["spans"]) == 1 for one in records):
            decisions = {(str(one.get("text")), str(one["spans"])) for one in records}
            whole = whole if len(dict(decisions)) == len(decisions) else []
        if len(whole) == len(records) or self._choices.as_written:
            return records
        cause = f"{len(records) - len(whole):,} records accept or reject single spans, and so are no whole annotations"
        if not whole and self._known is None:
            raise self._container.error(f"{cause}; make those with Prodigy's ner.silver-to-gold")
        log.info("%s: %s", self._container.path, cause)
        return whole


def _text(record: Record, fields: Fields) -> str | None:
    """As it was typed, since offsets count that. A sheet has no empty texts, and may take one for a number."""
    text = record.value(fields.text) if fields.text else None
    if fields.text and not record.container.is_json and not isinstance(text, str):
        return "" if text is None else str(text)
    return text if isinstance(text, str) else None


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _given_tokens(tokens: Sequence[Any], text: str | None) -> tuple[list[str], list[Offsets] | None]:
    """Tokens are strings, or objects with their text, their offsets or both."""
    words, offsets = [], []
    for token in tokens:
        word = token.get("text") if isinstance(token, Mapping) else token
        if isinstance(token, Mapping) and text and all(isinstance(token.get(key), int) for key in ("start", "end")):
            offsets.append((token["start"], token["end"]))
            word = text[token["start"] : token["end"]] or None if word is None else word
        if not isinstance(word, str):
            raise InputError(f"a token must be a string, or an object with its text, not {token!r:.60}")
        words.append(word)
    if text is None:
        return words, None
    # The tokens' own offsets may be counted in any way.
    edges = list(itertools.chain.from_iterable(offsets))
    are_right = [text[start:end] for start, end in offsets] == words and edges == sorted(edges)
    return words, offsets if are_right else exact_offsets(words, text) or aligned_offsets(words, text)


def _per_token(values: Any, name: str, length: int) -> list[str]:
    if not isinstance(values, list) or not all(
        isinstance(value, str | int) or value in range(-100, 10**4) for value in values
    ):
        raise InputError(f"{name} must have a string or a whole number for each token")
    if len(values) != length:
        raise InputError(f"the record has {length} tokens, but {len(values)} values of {name}")
    return [_composed(value) if isinstance(value, str) else str(value).removesuffix(".0") for value in values]


def is_best(record: Record) -> bool:
    """Of the taggings that --k-best writes, only the first counts."""
    figures = as_list(record.get(OUR_KEY))
    return not isinstance(figures, dict) or figures.get("rank", 1) == 1


def for_training(records: Iterator[Record], choices: Choices) -> Iterator[Example]:
    sample = list(filter(is_best, records if choices.keep_unlabelled else kept_records(records)))
    if not sample:
        return
    further = [] if choices.feature_columns is None else listed(choices.feature_columns)
    reader = _Reader(sample, further, choices, None)
    fields, container = reader.fields, sample[0].container
    log.info("%s: reading the fields %s", container.path, fields)
    yield from reader.examples([sample])
    choices.assume(text_field=fields.text, tokens_field=fields.tokens, label_field=fields.label)
    if fields.has_spans:
        choices.assume(offsets=choices.offsets or reader.evidence.name(reader.counting))
    elif fields.label in container.names:
        choices.assume(tag_names=tuple(container.names[fields.label]))


def for_model(records: Iterator[Record], known: Known, choices: Choices) -> Iterator[Example]:
    trained, first = known.trained.layout, next(records, None)
    if first is None:
        return iter(())
    if len(trained.inputs) > 1 and not trained.names:
        raise lacking_columns(trained, "records")
    records, size = itertools.chain([first], records), 1 if first.container.is_pipe else _RECORDS_AT_ONCE
    batches = iter(lambda: list(itertools.islice(records, size)), [])
    sample = next(batches)
    reader = _Reader(sample, [trained.names[column] for column in trained.inputs[1:]], choices, known)
    return reader.examples(itertools.chain([sample], batches))


def write(sentence: Sentence, source: RecordSource, tags: Sequence[Any], figures: Mapping[str, Any]) -> str:
    """The record, with the prediction in the place of any answer."""
    record, fields = source.record, source.fields
    answer: Any = _spans(sentence, source, tags) if fields.has_spans else [_tag(str(tag), source) for tag in tags]
    if fields.on_tokens(record, fields.label):
        tokens = [token | {fields.label: tag} for token, tag in zip(fields.tokens_in(record), answer, strict=True)]
        record = record.with_value(fields.tokens or "", tokens)
    elif is_plain_list(record, fields.label):
        record = record.with_value(fields.label, answer)
    else:
        record = with_answer(record, fields.label, answer)
    is_cut_here = not fields.has_spans and fields.tokens_in(record) is None
    if is_cut_here and not record.has("tokens"):  # tags say nothing without them
        record["tokens"] = list(sentence.words)
    record.pop(OUR_KEY, None)
    if figures:
        record[OUR_KEY] = dict(figures)
    prediction = as_prediction(record)
    if record.container.kind == "jsonl" or (record.container.kind == "json" and "rank" in figures):
        # JSON leaves some control characters and line separators as they are, which a terminal would act on.
        return f"{prediction[:-1] if prediction[:-1].isprintable() else json.dumps(record)}\n"
    return prediction


def _tag(tag: str, source: RecordSource) -> str | int:
    """As a name or a number, whichever the file has. A container with names of its own numbers them itself."""
    names, has_numbers = source.tag_names, isinstance(source.like, int | float)
    has_names = source.fields.label in source.record.container.names
    if tag in names and has_numbers and not has_names:
        return names.index(tag)
    if tag.isdecimal() and int(tag) < len(names) and (has_names or source.like in names):
        return names[int(tag)]
    return int(tag) if tag.lstrip("-").isdecimal() and (has_numbers or has_names or source.like is None) else tag


def _spans(sentence: Sentence, source: RecordSource, tags: Sequence[Any]) -> list[Any]:
    record, fields, offsets = source.record, source.fields, sentence.offsets
    assert source.scheme is not None and offsets is not None
    takes_triples = record.container.kind not in ("parquet", "arrow") or fields.label == "annotations"
    usual = _USUAL_SPANS.get(fields.label) if takes_triples else None
    like = source.like or usual or {"start": 0, "end": 0, "label": ""}
    spans, text, tokens = source.scheme.spans(tags), _text(record, fields) or "", fields.tokens_in(record)
    places = [(offsets[span.start][0], offsets[span.end - 1][1]) for span in spans]
    written = []
    for span, place, edges in zip(spans, places, source.counting.write(places, text), strict=True):
        written.append(written_like(like, *edges, span.type, text[slice(*place)]))
        if fields.label == "spans" and isinstance(like, Mapping) and tokens and isinstance(tokens[0], Mapping):
            written[-1] |= {"token_start": span.start, "token_end": span.end - 1}  # as Prodigy needs them
    return written
