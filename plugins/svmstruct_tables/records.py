"""What readers yield and featurisers take."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Source:
    """What the rows of one file share. `decimal` and `date_order` are None if the file does not show them."""

    path: str
    separator: str
    decimal: str | None
    date_order: str | None
    label_column: str | None


class Row(dict[str, str]):
    """A table's cells by column name, without the label. They stay text until the model says what they are."""

    __slots__ = ("line", "source")
    line: int
    source: Source


class Document(str):
    """The text of the file `name`, which is relative to the folder that was read."""

    name: str


class LabelledText(str):
    """A text from a format that allows any number of labels. `labels` has them all, in the file's order."""

    labels: tuple[str, ...]
    line: int


class FastTextLine(LabelledText):
    """The words of one of fastText's lines, other than its labels."""

    PREFIX = "__label__"


class JsonRecord(LabelledText):
    """The text of a JSON object. `fields` is the whole object, and `label_field` the key for its labels."""

    fields: dict[str, Any]
    label_field: str


def one_line(label: Any) -> str:
    """A label as files have it: predictions could not hold a tab or a line end."""
    return " ".join(str(label).split())
