"""The columns of a token: a reader finds them in a file, and a featuriser remembers those of training."""

from __future__ import annotations

from typing import NamedTuple

from svmstruct import InputError

CONLLU = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
TAG_JOINER = " "


class Columns(NamedTuple):
    """Which of a file's `width` columns, from 0, are the inputs (the word first) and which make up the tag.

    `names` come from a header. `separator` is that of CSV, and else empty. With a `key`, the tag is that key's value in
    its column. Beside blank lines, a sentence also ends where one of the `ids` changes or the `counter` starts again.
    """

    conllu: bool
    width: int
    inputs: tuple[int, ...]
    tags: tuple[int, ...]
    names: tuple[str, ...] = ()
    separator: str = ""
    key: str = ""
    ids: tuple[int, ...] = ()
    counter: int | None = None

    @classmethod
    def inputs_then_tag(cls, inputs: int) -> Columns:
        return cls(conllu=False, width=inputs + 1, inputs=tuple(range(inputs)), tags=(inputs,))

    @property
    def titles(self) -> tuple[str, ...]:
        """What the user calls each column."""
        return self.names or (CONLLU if self.conllu else tuple(str(column + 1) for column in range(self.width)))

    def is_consistent(self) -> bool:
        if len(self.titles) != self.width or not self.tags or set(self.inputs) & set(self.tags):
            return False
        counters = () if self.counter is None else (self.counter,)
        return all(0 <= column < self.width for column in self.inputs + self.tags + self.ids + counters)


def lacking_columns(trained: Columns, found: object) -> InputError:
    further = [trained.titles[column] for column in trained.inputs[1:]]
    if not further:
        needs = "only the word"
    elif len(further) == 1:
        needs = f"the word and column {further[0]}"
    else:
        needs = f"the word and columns {', '.join(further)}"
    return InputError(
        f"the model needs {needs} of its training file, which had {trained.width} columns with the tag; "
        f"this input has {found}"
    )


def require_words_only(trained: Columns) -> None:
    if len(trained.inputs) > 1:
        raise InputError(f"{lacking_columns(trained, 'only words')}. For plain text, train with --feature-columns none")
