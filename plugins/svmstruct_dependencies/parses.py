"""The parser's inputs and outputs."""

from __future__ import annotations

import dataclasses
import operator
from typing import Any, NamedTuple

from svmstruct import InputError
from svmstruct_pretrained import Pretrained
from svmstruct_words import Sentence

# The search takes time with the cube of the length, and memory with its square.
LONGEST = 500
BLANK = "_"


class Parse(NamedTuple):
    """For each word: its head, counted from 1 with 0 for the root; its relation to that; and its UPOS.

    A prediction also has the `words`.
    """

    heads: tuple[int, ...]
    labels: tuple[str, ...]
    tags: tuple[str, ...]
    words: tuple[str, ...] = ()

    @classmethod
    def of(cls, y: Any, length: int) -> Parse:
        try:
            heads, labels, tags = y[:3]
            parse = cls(tuple(map(operator.index, heads)), tuple(map(str, labels)), tuple(map(str, tags)))
        except (TypeError, ValueError, KeyError):
            raise InputError(f"y must be (heads, labels, tags), with whole numbers as heads, not {y!r:.60}") from None
        if any(len(own) != length for own in parse[:3]) or not all(0 <= head <= length for head in parse.heads):
            raise InputError(f"y needs a head from 0 to {length}, a label and a tag for each of {length} words")
        return parse

    def __str__(self) -> str:
        return " ".join(f"{head}:{label}" for head, label in zip(self.heads, self.labels, strict=False))


@dataclasses.dataclass
class Tagged(Sentence):
    """A sentence as it is parsed. Its columns are the tags and the fine tags, and `extra` has any vectors.

    In training, `given` has the fine tags of the treebank, and the vectors come from `pretrained`.
    """

    given: tuple[str, ...] = ()
    pretrained: Pretrained | None = dataclasses.field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, sentence: Sentence, fine: tuple[str, ...], **more: Any) -> Tagged:
        columns = [tuple(tag.partition(" ")[0] for tag in fine), fine]
        kept = {name: getattr(sentence, name) for name in ("text", "source", "line")}
        return cls(sentence.words, columns, cut_by="default", **kept, **more)


def given_tags(sentence: Sentence) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """UPOS and XPOS, from the four columns of CoNLL-U or from up to two that were given from Python."""
    columns = sentence.columns[1:3] if len(sentence.columns) > 2 else sentence.columns
    upos, xpos, *_ = *map(tuple, columns), *[(BLANK,) * len(sentence)] * 2
    return upos, xpos


def fine_tags(upos: tuple[str, ...], xpos: tuple[str, ...] | None) -> tuple[str, ...]:
    return upos if xpos is None else tuple(map(" ".join, zip(upos, xpos, strict=True)))
