"""Gathering the documents of a file into queries, whatever its format."""

from __future__ import annotations

import itertools
import logging
import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from svmstruct import InputError, Options
from svmstruct.blocks import Array, SparseRows, read_lines, read_weights
from svmstruct_ranking.ranker import MAX_DOCUMENTS, Query
from svmstruct_records import Record

log = logging.getLogger("svmstruct")
_SIZE_SUFFIXES = (".query", ".group")  # LightGBM's and XGBoost's


@dataclass
class Turns:
    """Holds back the predictions of scattered queries until those of all earlier documents are written."""

    written: int = 0
    waiting: dict[int, str] = field(default_factory=dict)

    def release(self, places: Array, texts: Iterable[str]) -> Iterator[str]:
        self.waiting.update(zip(places.tolist(), texts, strict=True))
        while self.written in self.waiting:
            self.written += 1
            yield self.waiting.pop(self.written - 1)


@dataclass
class ReadQuery(Query):
    """`places` number its documents within the file. It has `records` if predictions may go back into them."""

    places: Any = field(default=None, compare=False)
    records: Sequence[Record] = field(default=(), compare=False)
    grade_field: str = field(default="", compare=False)
    turns: Turns | None = field(default=None, compare=False)


@dataclass(eq=False)
class NamedMatrix:
    """As much of a data frame as an encoder needs to store the names of its columns."""

    columns: list[str]
    matrix: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrix.shape

    def __len__(self) -> int:
        return len(self.matrix)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.array(self.matrix, dtype)


class Piece(NamedTuple):
    """Neighbouring documents of one query, or of any if there is no `qid`. A missing grade is NaN."""

    qid: int | str | None
    places: Array
    lines: Array
    rows: SparseRows | NamedMatrix
    grades: Array
    names: list[str]
    records: Sequence[Record] = ()
    grade_field: str = ""

    def part(self, first: int, stop: int, qid: int | str | None) -> Piece:
        rows, cut = self.rows, slice(first, stop)
        rows = rows.slice(first, stop) if isinstance(rows, SparseRows) else NamedMatrix(rows.columns, rows.matrix[cut])
        parts = self.places[cut], self.lines[cut], rows, self.grades[cut], self.names[cut], self.records[cut]
        return Piece(qid, *parts, self.grade_field)


def runs_of(keys: Array) -> Iterator[tuple[int, int]]:
    return itertools.pairwise([0, *(np.flatnonzero(np.diff(keys)) + 1).tolist(), len(keys)])


def are_scattered(keys: Iterable[Any]) -> bool:
    runs = [key for key, _ in itertools.groupby(keys)]
    return len(set(runs)) < len(runs)


def gather(pieces: Iterable[Piece], source: Any, sizes: str | None, all_at_once: bool) -> Iterator[ReadQuery]:
    """The queries of a `TextFile` or a `Container`. Only `all_at_once` may their documents be scattered."""
    pieces, turns = _with_sizes(iter(pieces), source, sizes), None
    if all_at_once:
        pieces, firsts = list(pieces), dict[Any, int]()
        turns = Turns() if are_scattered(piece.qid for piece in pieces) else None
        pieces.sort(key=lambda piece: firsts.setdefault(piece.qid, len(firsts)))
    earlier: set[Any] = set()
    usual_grades: set[float] = set()
    for qid, grouped in itertools.groupby(pieces, key=lambda piece: piece.qid):
        own = list(grouped)
        if qid in earlier:
            raise source.error(
                f"qid {qid} comes back after other queries; keep its lines together", int(own[0].lines[0])
            )
        if earlier and (qid is None or None in earlier):
            raise source.error("some lines have a qid, and some have none", int(own[0].lines[0]))
        earlier.add(qid)
        query = _joined(own, source)
        query.turns = turns
        if query.grades is not None:
            usual_grades.update(query.grades[query.grades <= 0].tolist())
        yield query
    if None in earlier:
        log.info("%s has no qid and no file of query sizes, so it is one query", source.path)
    if {-1, 0} <= usual_grades:
        log.info("%s: -1 counts as a grade below 0; if it marks unjudged documents, leave those out", source.path)


def _joined(pieces: Sequence[Piece], source: Any) -> ReadQuery:
    first = pieces[0]
    places, lines, grades = map(
        np.concatenate, zip(*((one.places, one.lines, one.grades) for one in pieces), strict=True)
    )
    if len(lines) > MAX_DOCUMENTS:
        raise source.error(f"the query has more than the limit of {MAX_DOCUMENTS:,} documents", int(lines[0]))
    is_missing = np.isnan(grades)
    if is_missing.any() and not is_missing.all():
        raise source.error("the document has no grade, but others of its query have", int(lines[is_missing.argmax()]))
    rows: Any = [piece.rows for piece in pieces]
    if isinstance(first.rows, SparseRows):
        rows = SparseRows.concatenate(rows)
    else:
        rows = NamedMatrix(first.rows.columns, np.concatenate([one.matrix for one in rows]))
    names = [name for piece in pieces for name in piece.names] or None
    records = [record for piece in pieces for record in piece.records]
    qid = 0 if first.qid is None else first.qid
    return ReadQuery(rows, None if is_missing.any() else grades, qid, names, places, records, first.grade_field)


def sizes_beside(path: str) -> str | None:
    return next((path + suffix for suffix in _SIZE_SUFFIXES if os.path.isfile(path + suffix)), None)


def _with_sizes(pieces: Iterator[Piece], source: Any, sizes: str | None) -> Iterable[Piece]:
    first = list(itertools.islice(pieces, 1))
    if sizes is None and first and first[0].qid is None and (sizes := sizes_beside(source.path)):
        log.info("taking the sizes of the queries from %s", sizes)
    if sizes is None or not first:
        yield from itertools.chain(first, pieces)
        return
    ends, done = np.cumsum(_read_sizes(sizes)), 0
    for piece in itertools.chain(first, pieces):
        if piece.qid is not None:
            raise source.error(f"the lines have qids, so they take no query sizes from {sizes}")
        qids, done = np.searchsorted(ends, piece.places, side="right") + 1, done + len(piece.places)
        yield from (piece.part(start, stop, int(qids[start])) for start, stop in runs_of(qids))
    if ends[-1] != done:
        raise InputError(f"the sizes add up to {ends[-1]:,}, but {source.path} has {done:,} documents", sizes)


def _read_sizes(path: str) -> list[int]:
    sizes = []
    for number, line in read_lines(path):
        if text := line.strip():
            if not re.fullmatch(r"[1-9][0-9]{0,11}", text):
                raise InputError(f"expected a query's number of documents, found {text[:40]!r}", path, number)
            sizes.append(int(text))
    if not sizes:
        raise InputError("there are no query sizes", path)
    return sizes


def as_number(text: str) -> float:
    try:
        return math.nan if "_" in text else float(text)
    except ValueError:
        return math.nan


def weighted(queries: list[ReadQuery], path: str, options: Options) -> list[ReadQuery]:
    """Turn LightGBM's weights, one for each document, into those of the run. Queries of weight 0 are left out."""
    is_given = options.was_given("weights")
    source = options.weights if is_given else f"{path}.weight"
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):
        return queries
    lines, documents = read_weights(source), sum(map(len, queries))
    if is_given and (len(lines) == len(queries) or len(lines) != documents):
        return queries  # the core takes one for each query, and knows those of the other training files too
    if len(lines) not in (len(queries), documents):
        raise InputError(f"there are {len(lines)} weights for {len(queries)} queries of {documents} documents", source)
    weights = np.array([weight for _, weight in lines])
    if len(lines) != len(queries):
        for query in queries:
            for place in query.places[weights[query.places] != weights[query.places[0]]]:
                cause = f"the documents of query {query.qid} differ in weight, but only whole queries can be weighted"
                raise InputError(f"{cause}; give a weight for each query with --weights FILE", source, lines[place][0])
        weights = weights[[query.places[0] for query in queries]]
    if not weights.any():
        raise InputError("every weight is 0", source)
    log.info("taking the weights of the queries from %s", source)
    of_earlier_files = [] if is_given else options.weights or []
    options.assume(weights=of_earlier_files + weights[weights > 0].tolist())
    return list(itertools.compress(queries, weights > 0))
