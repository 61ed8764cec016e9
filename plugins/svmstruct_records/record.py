"""A record, and the container that it came in."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from svmstruct import InputError
from svmstruct_records.cells import column_named


@dataclass(eq=False)
class Container:
    """A file or a data frame, whose records can be read once.

    `kind` is table, xlsx, jsonl, json, parquet, arrow or frame. Only a table has a `separator`, and cells that are all
    text. `names` has the names that the file gives to the numbers in a field. `write` stores records as it holds them.
    """

    path: str
    kind: str
    rows: Iterable[tuple[int, dict[str, Any]]]
    write: Callable[[BinaryIO, Iterable[Record]], None] | None = None
    separator: str | None = None
    names: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Record]:
        for line, fields in self.rows:
            record = Record(fields)
            record.container, record.line = self, line
            yield record

    def __reduce__(self) -> tuple[Any, ...]:
        """Examples that go to other processes take no open file along."""
        return Container, (self.path, self.kind, (), None, self.separator, self.names)

    @property
    def is_json(self) -> bool:
        return self.kind in ("json", "jsonl")

    @property
    def is_pipe(self) -> bool:
        """Whether asking for a record ahead may have to wait."""
        return self.kind != "frame" and not os.path.isfile(self.path)

    def error(self, cause: str, line: int | None = None) -> InputError:
        if line is None or self.kind in ("table", "xlsx", "jsonl"):
            return InputError(cause, self.path, line)
        return InputError(f"record {line}: {cause}", self.path)


class Record(dict[str, Any]):
    """The fields as the file has them. `line` is a line or a sheet's row, or else the record's number from 1.

    A field's name may be a path into nested objects, such as `data.text`.
    """

    container: Container
    line: int

    def error(self, cause: str) -> InputError:
        return self.container.error(cause, self.line)

    @property
    def id(self) -> Any:
        """What the record is called, or None."""
        return self.value(self.first_of(["id", "_id", "uid", "uuid"]) or "id")

    def _keys(self, name: str) -> list[str] | None:
        if name in self:
            return [name]
        if not self.container.is_json and (place := column_named(name, list(self))) is not None:
            return [list(self)[place]]
        value: Any = self
        for key in name.split("."):
            if not isinstance(value, dict) or key not in value:
                return None
            value = value[key]
        return name.split(".")

    def has(self, name: str) -> bool:
        return self._keys(name) is not None

    def first_of(self, names: Iterable[str]) -> str | None:
        """The first of these names that the record has, spelt as it does."""
        return next((".".join(keys) for keys in map(self._keys, names) if keys), None)

    def value(self, name: str) -> Any:
        """None if there is no such field."""
        keys = self._keys(name)
        value: Any = self if keys else None
        for key in keys or ():
            value = value[key]
        return value

    def with_value(self, name: str, value: Any) -> Record:
        """A copy that differs in this one field."""
        changed = copy.copy(self)
        *outer, last = self._keys(name) or [name]
        inner: dict[str, Any] = changed
        for key in outer:
            inner[key] = dict(inner[key])
            inner = inner[key]
        inner[last] = value
        return changed

    @property
    def listing(self) -> str:
        """The names of the fields, for a message."""
        names = [f"{name}.{key}" for name in self if isinstance(self[name], dict) for key in self[name]]
        return f"{', '.join([*filter(None, self), *names]) or 'none':.200}"


def aligned_rows(records: Iterable[Record]) -> Iterator[list[Any]]:
    """The first record's names, and then each record's values under them. They may come from several files."""
    header = None
    for record in records:
        if header is None:
            header = list(record)
            yield header
        for name in sorted(record.keys() - header):
            if column_named(name, header) is None:
                cause = f"the output has the columns of the first input, which lacks {name!r}"
                raise record.container.error(f"{cause}; give this file an output of its own")
        yield [record.value(name) for name in header]
