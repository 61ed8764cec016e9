"""Reading queries from SVMlight files, and telling those from tables."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct import Options
from svmstruct.blocks import Array, FeatureIndex, ScaledFeatures, TextFile, guess_format, read_svmlight
from svmstruct_kernels import KernelMap
from svmstruct_ranking.queries import Piece, ReadQuery, are_scattered, as_number, gather, runs_of, sizes_beside
from svmstruct_ranking.ranker import Query
from svmstruct_ranking.tables import Table
from svmstruct_records import (
    Container,
    as_text,
    find_separator,
    leading_rows,
    number_readings,
    open_container,
    open_table,
    usual_fields,
)

_NAME_AFTER_KEY = re.compile(r"(?:^|[\s,;])(?:doc(?:ument)?[ _-]?(?:id|no|name)|doc|did)\s*[=:]\s*(\S+)", re.IGNORECASE)
_FIRST_WORD = re.compile(r"\s*(?:id\s*[=:]\s*)?(\S+)", re.IGNORECASE)
_QID = re.compile(r"qid:([^\s#]+)")
_NAMED_QID = re.compile(r"qid:(?![0-9]{1,18}[\s#])([^\s#]+)")
_FIRST_NAMED = 2 * 10**18  # above all qids that are numbers


class _SpeltQid(int):
    """A qid that is shown as its file spells it, since 007 and 7 are different topics to trec_eval."""

    spelling: str

    def __str__(self) -> str:
        return self.spelling


class _NumberedFile(TextFile):
    """Gives the scanner a number for each named qid, and keeps the last block's lines as they were."""

    def __init__(self, file: TextFile) -> None:
        self._file, self.path, self._qids = file, file.path, FeatureIndex()

    def head(self, count: int = 200) -> list[str]:
        return self._file.head(count)

    def blocks(self) -> Iterator[tuple[int, str]]:
        for first, text in self._file.blocks():
            self._first_line, self._lines = first, text.split("\n")
            yield first, _NAMED_QID.sub(lambda found: f"qid:{_FIRST_NAMED + self._qids.add(found[1])}", text)

    def name_on(self, line: int) -> str:
        comment = self._lines[line - self._first_line].partition("#")[2]
        found = _NAME_AFTER_KEY.search(comment) or _FIRST_WORD.match(comment)
        return found[1] if found else str(line)

    def as_spelt(self, qid: int, line: int) -> int | str | None:
        if qid < 0:
            return None
        spelt = _SpeltQid(qid)
        spelt.spelling = _QID.findall(self._lines[line - self._first_line])[0]
        return spelt.spelling if qid >= _FIRST_NAMED else spelt


def read_queries(
    path: str | TextFile, sizes: str | None = None, with_names: bool = False
) -> Iterator[tuple[Query, Array | None]]:
    """Each query of an SVMlight file with its grades, or None. `sizes` is a file with each query's size."""
    file = path if isinstance(path, TextFile) else TextFile(path)
    return ((query, query.grades) for query in gather(_pieces(file, with_names), file, sizes, all_at_once=False))


def read_rankings(path: str, options: Options, encoder: Any, *, is_gold: bool = False) -> Iterator[ReadQuery]:
    """The queries of any file or data frame. `encoder` is the model's, or None for training and gold data."""
    file, is_training = TextFile(path), encoder is None and not is_gold
    # The sizes that were given for the training data say nothing of another file.
    sizes = options.query_sizes if options.was_given("query_sizes") else None
    with_names = is_gold or options.get("output") == "trec"
    while isinstance(encoder, KernelMap | ScaledFeatures):
        encoder = encoder.base
    columns = [] if is_gold else getattr(encoder, "columns", None)
    container = _open_records(file, options)
    if container is None:
        if columns:
            raise file.error(f"the model learnt from named columns, so it needs a table with {', '.join(columns):.200}")
        pieces = _pieces(file, with_names, checks_costs=is_training)
        return gather(pieces, file, sizes, all_at_once=encoder is None or are_scattered(_qids_ahead(path)))
    if encoder is not None and not columns:
        raise container.error("the model did not learn from named columns, so it needs an SVMlight file")
    table = Table(container, options, columns, has_sizes=bool(sizes or sizes_beside(path)))
    pieces = table.pieces(with_names, with_records=encoder is not None)
    all_at_once = encoder is None or container.kind in ("json", "xlsx", "frame")
    if not all_at_once and not container.is_pipe and table.roles.query:
        again = _open_records(TextFile(path), options) or ()
        all_at_once = are_scattered(as_text(record.value(table.roles.query)) for record in again)
    return gather(pieces, container, sizes, all_at_once)


def _qids_ahead(path: str) -> Iterator[str]:
    """A first pass, so that a file whose queries are together can be answered in constant memory."""
    for _, text in TextFile(path).blocks() if os.path.isfile(path) else ():
        yield from (qid.lstrip("0") for qid in _QID.findall(text))


def _open_records(file: TextFile, options: Options) -> Container | None:
    named = [options[name] for name in ("query_column", "label_column") if options.was_given(name) and options[name]]
    given, usual = [name for name in named if not name.isdecimal()], usual_fields("query", "grade")
    if (container := open_container(file, given, usual)) is not None:
        return container
    head = file.head()
    if guess_format(head) not in (None, "table", "labelled-text", "columns") or _QID.search("\n".join(head)):
        return None
    lines = [(number, line) for number, line in enumerate(head) if line.strip()]
    if (separator := find_separator(lines)) is None:
        return None
    if all(map(number_readings, filter(None, leading_rows(lines, separator)[0].cells))):
        given = ["column 1"]  # a first row of numbers is no header, even if none of them recurs
    return open_table(file, given, usual, may_lack_header=True)


def _pieces(source: TextFile, with_names: bool, checks_costs: bool = True) -> Iterator[Piece]:
    file, done = _NumberedFile(source), 0
    for block in read_svmlight(file, checks_costs=checks_costs):
        lines = block.line_numbers
        names = list(map(file.name_on, lines.tolist())) if with_names else []
        whole = Piece(None, done + np.arange(len(lines)), lines, block.rows, _grades(block.labels, lines, file), names)
        for first, stop in runs_of(block.qids):
            yield whole.part(first, stop, file.as_spelt(int(block.qids[first]), int(lines[first])))
        done += len(lines)


def _grades(labels: Sequence[str | None], lines: Array, file: TextFile) -> Array:
    values = {label: math.nan if label is None else as_number(label) for label in dict.fromkeys(labels)}
    for label, value in values.items():
        if label is not None and not math.isfinite(value):
            raise file.error(f"the grade must be a finite number, not {label[:40]!r}", int(lines[labels.index(label)]))
    return np.array([values[label] for label in labels])
