"""The roles of a record's fields: training settles them, and prediction looks for those."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from svmstruct import InputError
from svmstruct_records import Record, answer_in, as_list, as_text, is_placeholder, usual_fields
from svmstruct_words.readers.cells import WORD_NAMES
from svmstruct_words.readers.choices import Choices, Known
from svmstruct_words.spans import are_spans
from svmstruct_words.tokenizer import cjk_tokenizer

_LONGEST_CJK_WORD = 4
_OPENS_LIST = re.compile(r"""\s*\[['"{[]\S""")


class Fields(NamedTuple):
    """`label` holds spans if `has_spans`, and else a tag for each token. It `is_filled` in some record."""

    text: str | None
    tokens: str | None
    label: str = ""
    has_spans: bool = False
    is_filled: bool = False

    def __str__(self) -> str:
        roles = {self.text: "text", self.tokens: "tokens", self.label: "spans" if self.has_spans else "tags"}
        return ", ".join(f"{name} ({role})" for name, role in roles.items() if name is not None)

    def tokens_in(self, record: Record) -> Any:
        tokens = as_list(record.value(self.tokens)) if self.tokens else None
        return _split(record, self.tokens, tokens) or None if isinstance(tokens, str) else tokens

    def on_tokens(self, record: Record, name: str) -> list[Any] | None:
        """That key of each token, as spaCy writes them."""
        tokens = None if record.has(name) else self.tokens_in(record)
        has_key = isinstance(tokens, list) and tokens and all(isinstance(one, dict) and name in one for one in tokens)
        return [token[name] for token in tokens] if tokens and has_key else None

    def answer(self, record: Record, name: str) -> Any:
        """None if nobody has annotated the record."""
        answer = [] if is_plain_list(record, name) else answer_in(record, name)
        if isinstance(answer, list) and not are_spans(answer) and are_spans(record.value(name)):
            return []  # the annotator chose a class, and marked nothing
        if isinstance(answer, str):
            return (
                None
                if is_placeholder(answer)
                else _split(record, name, answer if " " in answer else answer.replace(",", " "))
            )
        # Prodigy and Label Studio leave the field out where an annotator has found nothing.
        is_annotated = record.value("answer") == "accept" or (self.is_filled and as_text(record.value("annotator")))
        if answer is None and self.has_spans and is_annotated:
            return []
        return self.on_tokens(record, name) if answer is None else answer


def _split(record: Record, name: str | None, cell: str) -> list[str]:
    if _OPENS_LIST.match(cell):
        raise record.error(f"{name} looks like a list, but is cut off or misspelt: {cell!r:.60}")
    return cell.split()


def is_plain_list(record: Record, name: str) -> bool:
    """Whether this is an empty list of spans, and not one of people's answers."""
    return as_list(record.get(name)) == [] and not isinstance(record.get("data"), dict) and "responses" not in name


def input_names(choices: Choices) -> list[str]:
    return [*filter(None, [choices.text_field, choices.tokens_field]), *usual_fields("text", "tokens")]


def are_sentences(columns: Mapping[str, Sequence[Any]], choices: Choices, is_json: bool) -> bool:
    """Whether rows with these cells are sentences, and not tokens."""

    def mostly(test: Callable[[Any], bool], names: Iterable[str]) -> bool:
        wanted = {name.lower() for name in names}
        filled = [list(filter(as_text, cells)) for name, cells in columns.items() if name.lower() in wanted]
        return any(2 * sum(map(test, cells)) > len(cells) for cells in filled)

    def is_word(cell: Any) -> bool:
        text = as_text(cell)
        is_short = " " not in text and (text.isascii() or sum(map(len, cjk_tokenizer(text))) <= _LONGEST_CJK_WORD)
        return is_short and not isinstance(as_list(cell), list | dict)

    has_lists = mostly(lambda cell: isinstance(as_list(cell), list), columns)
    word_names = [name for name in WORD_NAMES if name != "text" or not (is_json or has_lists)]
    if not (is_json and has_lists) and mostly(is_word, [*word_names, str(choices.word_column)]):
        return False
    return is_json or has_lists or mostly(lambda cell: not is_word(cell), input_names(choices))


def _first_with(sample: Sequence[Record], names: Iterable[str | None], kind: type) -> str | None:
    for name in filter(None, names):
        for record in sample:
            if isinstance(as_list(record.value(name)) if kind is list else record.value(name), kind):
                return record.first_of([name])
    return None


def _inputs(sample: Sequence[Record], choices: Choices) -> Fields:
    text = _first_with(sample, [choices.text_field, *usual_fields("text")], str)
    names = [choices.tokens_field, *usual_fields("tokens")]
    # Beside a text, `words` that are no list may be a count or a few keywords.
    tokens = _first_with(sample, names, list) or _first_with(sample, names if text is None else names[:1], str)
    if text is None and tokens is None:
        raise _asking(sample, "name the text with --text-field, or the tokens with --tokens-field")
    return Fields(text, tokens)


def _asking(sample: Sequence[Record], advice: str) -> InputError:
    return sample[0].container.error(f"the records have the fields {sample[0].listing}; {advice}")


def find_fields(sample: Sequence[Record], choices: Choices, known: Known | None) -> Fields:
    for name in filter(None, [] if known else [choices.text_field, choices.tokens_field]):
        if not any(record.has(name) for record in sample):
            raise _asking(sample, f"no record has the field {name}")
    fields, given = _inputs(sample, choices), choices.label_field or (None if known else choices.tag_column)
    takes_spans = choices.scheme is not None and fields.text is not None
    # A model of columns has no roles for fields, but may have had a header.
    layout = known.trained.layout if known else None
    stored = [layout.names[layout.tags[0]]] if layout and layout.names else []
    for_spans, for_tags = usual_fields("spans"), usual_fields("tags" if choices.scheme is None else "entity tags")
    names = [given] if given else stored + for_spans + for_tags
    answers = {name: list(filter(None, (fields.answer(record, name) for record in sample))) for name in names}
    with_spans = [name for name in names if answers[name] and are_spans(answers[name][0])]
    with_tags = [name for name in ([given] if given else stored + for_tags) if answers[name] and name not in with_spans]
    if not given:
        with_spans = with_spans if choices.scheme is not None or known is None else []
        with_tags = [name for name in with_tags if _are_our_tags(answers[name], name, sample, choices, known)]
    filled = with_spans + with_tags if takes_spans else with_tags + with_spans
    if filled:
        name = next(filter(filled.count, stored), filled[0])
        return fields._replace(label=sample[0].first_of([name]) or name, has_spans=name in with_spans, is_filled=True)

    learnt_tags = given is not None and choices.tokens_field is not None and choices.trained_offsets is None
    has_spans = takes_spans and not learnt_tags
    empty = [name for name in names if not answers[name] and name in (for_spans if has_spans else stored + for_tags)]
    fitting = [name for name in empty if any(record.has(name) for record in sample)] or [*filter(empty.count, stored)]
    label = given or next(iter(fitting), "spans" if has_spans else "tags")
    fields = fields._replace(label=label, has_spans=has_spans)
    if known is None and all(fields.answer(record, label) is None for record in sample):
        raise _asking(sample, "name the spans or tags with --label-field, or use --plugin multiclass for classes")
    return fields


def _are_our_tags(
    answers: list[Any], name: str, sample: Sequence[Record], choices: Choices, known: Known | None
) -> bool:
    """A field with a usual name may also hold a class, or a layer of tags that the model did not learn."""
    if not all(isinstance(answer, list) for answer in answers):
        return False
    if max(map(len, answers)) == 1 and _first_with(sample, [name], list) is None:
        return False
    tags = {as_text(tag) for answer in answers for tag in answer if tag != "O" and not is_placeholder(tag)}
    return known is None or not tags or any(map(known.is_tag, tags)) or bool(choices.tag_names and name == "ner_tags")
