"""What readers yield and featurisers take."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from svmstruct import InputError
from svmstruct_records import Record


@dataclass(frozen=True)
class Source:
    """What the rows of one file share. `decimal` and `date_order` are None if the file does not show them."""

    separator: str | None
    decimal: str | None
    date_order: str | None


class Row(dict[str, str]):
    """A record's inputs by name. They stay text until the model says what they are.

    `record` is the whole of it, and `label_field` the name for its labels.
    """

    __slots__ = ("label_field", "record", "source")
    label_field: str
    record: Record
    source: Source

    @property
    def line(self) -> int:
        return self.record.line

    @property
    def id(self) -> Any:
        return self.record.id


class Document(str):
    """The text of the file `name`, which is relative to the folder that was read."""

    name: str

    @property
    def id(self) -> str:
        return self.name


class LabelledText(str):
    """A text from a format that allows any number of labels. `labels` has them all, in the file's order."""

    labels: tuple[str, ...]
    line: int


class FastTextLine(LabelledText):
    """The words of one of fastText's lines, other than its labels."""

    PREFIX = "__label__"


class JsonRecord(LabelledText):
    """The one text of a record. `fields` is the whole record, and `label_field` the key for its labels."""

    fields: Record
    label_field: str

    @property
    def record(self) -> Record:
        return self.fields

    @property
    def id(self) -> Any:
        return self.record.id


FromRecord = Row | JsonRecord


def error_at(x: Any, cause: str) -> InputError:
    """It names the place that x was read from, if that is known."""
    return x.record.error(cause) if isinstance(x, FromRecord) else InputError(cause, line=getattr(x, "line", None))


def one_line(label: Any) -> str:
    """A label as files have it: predictions could not hold a tab or a line end."""
    return " ".join(str(label).split())
