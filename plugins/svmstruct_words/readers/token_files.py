"""A file with a token in each row as lines, whether it is text or a container of records."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple

from svmstruct.blocks import InContainer, TextFile
from svmstruct_records import Record, answer_in, as_prediction, as_text
from svmstruct_words.readers.cells import Table, as_line, separator_of, table_of

log = logging.getLogger("svmstruct")
SAMPLE_LINES = 1000
Line = tuple[int, str]


class RecordLine(str):
    """The cells of a `record`, as CSV."""

    record: Record


class TokenFile(NamedTuple):
    """`lines` can be read once, and `head` has the first of them. Only records have `names` that are sure."""

    path: str
    head: list[str]
    lines: Iterator[Line]
    separator: str = ""
    names: tuple[str, ...] = ()

    def table(self, lines: Sequence[str] | None = None) -> Table:
        return table_of(self.head if lines is None else lines, self.separator, self.names)

    @classmethod
    def of_text(cls, file: TextFile, sample: int = SAMPLE_LINES, may_be_quoted: bool = True) -> TokenFile:
        head, lines = file.head(sample), file.lines()
        if not any(head[1::2]) and "\n\n\n\n" in "\n".join([*head, ""]):
            log.info("%s: every line is followed by a blank one, as CR CR LF makes it; passing over those", file.path)
            head, lines = head[::2], _single_spaced(lines)
        return cls(file.path, head, lines, separator_of(head[:SAMPLE_LINES], file.suffix, may_be_quoted))

    @classmethod
    def of_records(cls, records: Iterator[Record]) -> TokenFile:
        sample = list(itertools.islice(records, SAMPLE_LINES))
        first, names = sample[0], tuple(dict.fromkeys(name for record in sample for name in record))
        if first.container.kind == "xlsx" and any(as_text(one[name]) == name for one in sample for name in names[1:]):
            raise first.container.error(
                "the first row looks like a token, but a sheet needs a header, such as word, tag"
            )
        head = [line for _, line in _as_lines(sample, names)]
        return cls(first.container.path, head, _as_lines(itertools.chain(sample, records), names), ",", names)


def _single_spaced(lines: Iterable[Line]) -> Iterator[Line]:
    is_echo = False
    for number, line in lines:
        is_echo = not line and not is_echo
        if not is_echo:
            yield number, line


def _as_lines(records: Iterable[Record], names: Sequence[str]) -> Iterator[Line]:
    yield 0, as_line(names, ",")
    last = None
    for record in records:
        if last is not None and record.container.kind == "xlsx" and record.line > last + 1:
            yield record.line - 1, ""
        named = [answer_in(record, name) if name in record.container.names else record.get(name) for name in names]
        line = RecordLine(as_line([" ".join(as_text(value).splitlines()) for value in named], ","))
        line.record, last = record, record.line
        yield record.line, line


class _Rows(InContainer):
    """The predictions for the records of one sentence."""

    rows: list[Any]

    def suits(self, path: str) -> bool:
        return bool(self.rows[0].suits(path))

    def write_all(self, file: BinaryIO, predictions: Iterable[str]) -> None:
        rows = (one.rows if isinstance(one, _Rows) else [one] for one in predictions)
        self.rows[0].write_all(file, itertools.chain.from_iterable(rows))


def as_rows(lines: Sequence[str], added: dict[int, dict[str, Any]]) -> str:
    """The records of these lines, with the fields that are `added` to the tokens among them."""
    rows, nothing = [], dict.fromkeys(next(iter(added.values())))
    token = next(line.record for line in lines if isinstance(line, RecordLine))
    for place, line in enumerate(lines):
        if isinstance(line, RecordLine) or not line:
            record = line.record if isinstance(line, RecordLine) else token
            fields = added.get(place, nothing) if line else dict.fromkeys(token) | nothing
            for name, value in fields.items():
                record = record.with_value(name, value)
            rows.append(as_prediction(record))
    prediction = _Rows("".join(rows))
    prediction.rows = rows
    return prediction
