"""Checks on what was read, whatever its format."""

from __future__ import annotations

import dataclasses
import functools
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from svmstruct import InputError
from svmstruct_records import as_list, is_placeholder
from svmstruct_words.readers.choices import Choices, Example
from svmstruct_words.sentences import Sentence
from svmstruct_words.spans import SpanTags

log = logging.getLogger("svmstruct")
DROPPED = "-100"  # the tag of what PyTorch is to ignore, such as [CLS]
_QUOTED = re.compile(r"""(["'])(.+)\1""")
_NO_ENTITY_TAGS = {
    r".+[|+;^][BIESLU][-_].+|[BIESLU][-_].+\|O": "is stacked, as nested entities are; keep only one layer of each tag",
    r"\([^()]+|[*\d]+\)+": "is a bracket, as in CoNLL-2012; write (X* and (X) as B-X, the rest of X as I-X, and * as O",
    r"[^-]+\[\d+\]": "is numbered, as in WebAnno's TSV; export the file as CoNLL 2002",
}
_MANY_TOKENS = 20
NEEDS_HEADER = "if each row is a sentence and its tags, put the header tokens, tags above them"


class Shortened(NamedTuple):
    """The `source` of a sentence that has only the `kept` tokens of the `whole` one."""

    whole: Sentence
    kept: list[int]

    def filled(self, values: Sequence[Any], filler: Any) -> list[Any]:
        own = dict(zip(self.kept, values, strict=True))
        return [own.get(token, filler) for token in range(len(self.whole))]


@functools.lru_cache(maxsize=100_000)
def bare(label: str) -> str:
    """Without padding and quotes."""
    quoted = _QUOTED.fullmatch(label.strip())
    return (quoted[2] if quoted else label).strip() or label


def is_withheld(tags: Sequence[Any], is_tag: Callable[[str], bool]) -> bool:
    """Whether there are only placeholders, such as -1 or _. Joined tags have one for each column."""
    return bool(tags) and all(not is_tag(str(tag)) and all(map(is_placeholder, str(tag).split())) for tag in tags)


def checked(examples: Iterable[Example], choices: Choices, is_tag: Callable[[str], bool]) -> Iterator[Example]:
    """Without padding, quotes and dropped tokens. What `is_tag` of a model stays as it is."""
    for sentence, tags in examples:
        if not choices.as_written and not isinstance(tags, SpanTags):
            if len(sentence) > 1 and all(map(_QUOTED.fullmatch, sentence.words)):
                sentence.words = tuple(map(bare, sentence.words))
            tags = tags and tuple(tag if is_tag(tag) or not isinstance(tag, str) else bare(tag) for tag in tags)
            for tag in dict.fromkeys(tags or ()) if choices.scheme is not None else ():
                if not is_tag(tag) and (fault := _fault_of(str(tag))):
                    raise InputError(f"the tag {tag!r:.60} {fault}", line=sentence.line)
            if tags and DROPPED in tags and not is_tag(DROPPED):
                sentence, tags = _shortened(sentence, tags)
        yield sentence, tags


@functools.lru_cache(maxsize=100_000)
def _fault_of(tag: str) -> str | None:
    return next((fault for pattern, fault in _NO_ENTITY_TAGS.items() if re.fullmatch(pattern, tag)), None)


def _shortened(sentence: Sentence, tags: tuple[Any, ...]) -> Example:
    kept = [token for token, tag in enumerate(tags) if tag != DROPPED]
    if not kept:
        return sentence, None
    words, tags, *columns = (tuple(one[token] for token in kept) for one in (sentence.words, tags, *sentence.columns))
    offsets = sentence.offsets and [sentence.offsets[token] for token in kept]
    source = Shortened(sentence, kept)
    return dataclasses.replace(sentence, words=words, columns=columns, offsets=offsets, breaks=(), source=source), tags


def for_training(examples: Sequence[Example], choices: Choices, path: str, is_columns: bool) -> list[Example]:
    """The labelled ones, unless the file as a whole was misread."""
    kept = [(sentence, tags) for sentence, tags in examples if tags]
    if examples and not kept:
        raise InputError("no record has an answer to learn from")
    if is_columns and kept and choices.format is None and not choices.as_written:
        first = [(word, tag) for sentence, tags in kept[:100] for word, tag in zip(sentence.words, tags, strict=True)]
        wordy = sum(len(word.split()) > 2 or isinstance(as_list(word), list) for word, _ in first[:1000])
        is_flat = all(len(sentence) == 1 for sentence, _ in kept)
        if 2 * wordy > len(first[:1000]) and (is_flat or len(kept) == 1):
            raise InputError(
                f"the word {first[0][0]!r:.40} looks like a whole sentence; {NEEDS_HEADER}, "
                "and if it is a token, give --format columns",
                line=kept[0][0].line,
            )
        if is_flat and len(kept) >= _MANY_TOKENS:
            raise InputError(
                "every token is followed by a blank line, as when lines end in CR CR LF; remove those lines, "
                "or give --format columns if each token is a sentence"
            )
    if choices.keep_unlabelled:
        return list(examples)
    if len(kept) < len(examples):
        log.info(f"{path}: left out {len(examples) - len(kept):,} records without an answer or without a token")
    return list(kept)
