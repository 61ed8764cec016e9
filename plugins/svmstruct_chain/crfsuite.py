"""Reading CRFsuite's lines of named features: `tag<TAB>name[:value]<TAB>...`, with a blank line after each sequence."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from svmstruct.blocks import TextFile, guess_format, spelling_of
from svmstruct_chain.inputs import MAX_LENGTH, SUSPICIOUS_LENGTH

log = logging.getLogger("svmstruct")
_NAMED_FEATURE = re.compile(r"\t(?!\d+:|qid:|sid:|cost:|#)[^\s=:]+[=:]")
_NO_TAG = re.compile(r" |^```|[,;][^,;=]+=")
_ESCAPE = re.compile(r"\\([:\\])")
_ESCAPED_FIELD = re.compile(r"(?P<name>(?:\\[:\\]|[^:])*)(?P<colon>:?)(?P<value>.*)")
_COLON_ADVICE = r"a colon in a name is written \:"

Features = list[str] | dict[str, float]


class NamedTokens(list[Features]):
    """A sequence from such a file. Each token is its features' values by name, or just the names if all are 1."""


def is_crfsuite(head: Sequence[str]) -> bool:
    """Whether most lines have a tab and then `name=text` or `name:value`, which columns of words do not."""
    lines = [line for line in head if line.strip()]
    named = [line for line in lines if _NAMED_FEATURE.search(line)]
    return len(named) > len(lines) / 2 and guess_format(head) not in ("svmlight", "svmlight-qid", "conllu")


def read_crfsuite(
    file: TextFile, tags: Sequence[Any] | None, as_typed: bool = False
) -> Iterator[tuple[NamedTokens, tuple[str, ...] | None]]:
    """The file's sequences, each as soon as it ends. `tags` are the model's, or None in training.

    Names are in NFC, and lines lose the white space at their end, unless they are read `as_typed`, as CRFsuite does.
    """
    is_training = tags is None
    spell = spelling_of(tags or ())
    has_tag_column = tags is None or not _starts_with_feature(file.head(), tags)
    if not has_tag_column:
        log.info("%s starts with a feature, so its lines are read as having no tags", file.path)
    # Training keeps all tokens, so equal names share one string.
    names: dict[str, str] = {}
    count = length = 0
    for lines in _sequences(file, as_typed):
        x, y = NamedTokens(), list[str]()
        for number, line in lines:
            try:
                tag, fields = _split_tag(line) if has_tag_column else ("", line)
                x.append(_features(fields, names.setdefault if is_training else None))
            except ValueError as error:
                raise file.error(str(error), number) from None
            y.append(spell(tag))
        if "" in y and (is_training or any(y)):
            raise file.error("the token has no tag", lines[y.index("")][0])
        count, length = count + 1, len(x)
        yield x, tuple(y) if y[0] else None
    if count == 1 and length > SUSPICIOUS_LENGTH:
        log.warning(f"{file.path} reads as one sequence of {length:,} tokens; separate sequences with blank lines")


def as_crfsuite(x: NamedTokens, tags: Sequence[Any]) -> str:
    """The inverse of reading one sequence."""
    lines = []
    for features, tag in zip(x, tags, strict=True):
        values = features if isinstance(features, dict) else dict.fromkeys(features, 1.0)
        fields = [_escaped(name) + ("" if value == 1 else f":{value!r}") for name, value in values.items()]
        lines.append("\t".join([_escaped(str(tag)), *fields]) + "\n")
    return "".join(lines) + "\n"


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace(":", "\\:")


def _starts_with_feature(head: Sequence[str], tags: Sequence[Any]) -> bool:
    """Whether the lines' first fields look like features, and none of them is one of the model's tags."""
    firsts = [_unescaped(line.partition("\t")[0].strip()) for line in head if line.strip()]
    return any(_NAMED_FEATURE.match("\t" + first) for first in firsts) and {"", *map(str, tags)}.isdisjoint(firsts)


def _sequences(file: TextFile, as_typed: bool) -> Iterator[list[tuple[int, str]]]:
    lines: list[tuple[int, str]] = []
    for number, line in file.lines(normalise=not as_typed):
        if trimmed := line.rstrip():
            lines.append((number, line if as_typed else trimmed))
            if len(lines) > MAX_LENGTH:
                raise file.error(f"the sequence is longer than the limit of {MAX_LENGTH:,} tokens", lines[0][0])
        elif lines:
            yield lines
            lines = []
    if lines:
        yield lines


def _split_tag(line: str) -> tuple[str, str]:
    tag, tab, fields = line.partition("\t")
    tag = tag.strip()
    if not tab and _NO_TAG.search(tag):
        raise ValueError(f"expected a tag and its features with tabs between them, found {line[:40]!r}")
    if not tab and tag.startswith("@weight:"):
        raise ValueError("@weight lines are not read; to weight sequences, use --weights")
    return _unescaped(tag), fields


def _features(text: str, share: Callable[[str, str], str] | None) -> Features:
    """The features in the fields of one line. The values of a name that is repeated add up."""
    fields = text.split("\t")
    if ":" not in text and "\\" not in text:
        distinct = set(fields)
        if len(distinct) == len(fields) and "" not in distinct:
            return list(map(share, fields, fields)) if share else fields
    values: dict[str, float] = {}
    for field in filter(None, fields):
        name, value = _name_and_value(field) if ":" in field or "\\" in field else (field, 1.0)
        values[share(name, name) if share else name] = values.get(name, 0.0) + value
    return values


def _name_and_value(field: str) -> tuple[str, float]:
    if "\\" in field:
        name, colon, text = _ESCAPED_FIELD.findall(field)[0]
        name = _unescaped(name)
    else:
        name, colon, text = field.partition(":")
    if not colon:
        return name, 1.0
    try:
        value = math.nan if "_" in text else float(text)
    except ValueError:
        value = math.nan
    if not name or not math.isfinite(value):
        raise ValueError(f"expected a name, or name:value with a finite number, found '{field[:40]}'; {_COLON_ADVICE}")
    return name, value


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text
