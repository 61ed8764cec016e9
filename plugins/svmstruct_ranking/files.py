"""Reading queries from SVMlight files, and writing and reading their scores."""

from __future__ import annotations

import itertools
import logging
import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, SparseRows, TextFile, read_lines, read_svmlight
from svmstruct_ranking.ranker import MAX_DOCUMENTS, Query

log = logging.getLogger("svmstruct")
_SIZE_SUFFIXES = (".query", ".group")  # LightGBM's and XGBoost's
_NAME_AFTER_KEY = re.compile(r"(?:^|[\s,;])(?:doc(?:ument)?[ _-]?(?:id|no|name)|doc|did)\s*[=:]\s*(\S+)", re.IGNORECASE)
_FIRST_WORD = re.compile(r"\s*(?:id\s*[=:]\s*)?(\S+)", re.IGNORECASE)
_QID = re.compile(r"(?:^|\s)qid:(\d+)")
_NO_QID = -1


class _SpeltQid(int):
    """A qid that is shown as its file spells it, since 007 and 7 are different topics to trec_eval."""

    spelling: str

    def __str__(self) -> str:
        return self.spelling


class _CommentedFile(TextFile):
    """Keeps the lines of the block that was read last, for their qids and the names in their comments."""

    def blocks(self) -> Iterator[tuple[int, str]]:
        for self._first_line, text in super().blocks():
            self._lines = text.split("\n")
            yield self._first_line, text

    def name_on(self, line: int) -> str:
        comment = self._lines[line - self._first_line].partition("#")[2]
        found = _NAME_AFTER_KEY.search(comment) or _FIRST_WORD.match(comment)
        return found[1] if found else str(line)

    def as_spelt(self, qid: int, line: int) -> int:
        found = _QID.search(self._lines[line - self._first_line].partition("#")[0])
        if found is None:
            return qid
        spelt = _SpeltQid(qid)
        spelt.spelling = found[1]
        return spelt


class _Piece(NamedTuple):
    """Neighbouring lines of one query. A missing grade is NaN."""

    qid: int
    lines: Array
    rows: SparseRows
    grades: Array
    names: list[str]


def read_queries(path: str, sizes: str | None = None, with_names: bool = False) -> Iterator[tuple[Query, Array | None]]:
    """Each query with its grades, or None. `sizes` is a file with the number of documents of each query."""
    file = _CommentedFile(path) if with_names else TextFile(path)
    earlier: set[int] = set()
    for qid, grouped in itertools.groupby(_pieces(file, sizes), key=lambda piece: piece.qid):
        pieces = list(grouped)
        lines = np.concatenate([piece.lines for piece in pieces])
        if qid in earlier:
            raise file.error(f"qid {qid} comes back after other queries; keep its lines together", int(lines[0]))
        if earlier and _NO_QID in (qid, *itertools.islice(earlier, 1)):
            raise file.error("some lines have a qid, and some have none", int(lines[0]))
        earlier.add(qid)
        if len(lines) > MAX_DOCUMENTS:
            raise file.error(f"the query has more than the limit of {MAX_DOCUMENTS:,} documents", int(lines[0]))
        grades = np.concatenate([piece.grades for piece in pieces])
        is_missing = np.isnan(grades)
        if is_missing.any() and not is_missing.all():
            raise file.error("the line has no grade, but others of its query have", int(lines[is_missing.argmax()]))
        if qid == _NO_QID:
            log.info("%s has no qid and no file of query sizes, so it is one query", path)
        y = None if is_missing.any() else grades
        names = [name for piece in pieces for name in piece.names] if with_names else None
        yield Query(SparseRows.concatenate([piece.rows for piece in pieces]), y, max(qid, 0), names), y


def _pieces(file: TextFile, sizes: str | None) -> Iterator[_Piece]:
    ends, done = None, 0
    for block in read_svmlight(file):
        qids = block.qids
        if done == 0 and sizes is None and qids[0] == _NO_QID:
            sizes = _sizes_beside(file.path)
        if sizes is not None:
            ends = np.cumsum(_read_sizes(sizes)) if ends is None else ends
            if (qids != _NO_QID).any():
                raise file.error(f"the lines have qids, so they take no query sizes from {sizes}")
            qids = np.searchsorted(ends, done + np.arange(len(qids)), side="right") + 1
        done += len(qids)
        grades = _grades(block.labels, block.line_numbers, file)
        for first, stop in itertools.pairwise([0, *(np.flatnonzero(np.diff(qids)) + 1).tolist(), len(qids)]):
            lines = block.line_numbers[first:stop]
            qid, names = int(qids[first]), []
            if isinstance(file, _CommentedFile):
                qid, names = file.as_spelt(qid, int(lines[0])), list(map(file.name_on, lines.tolist()))
            yield _Piece(qid, lines, block.rows.slice(first, stop), grades[first:stop], names)
    if ends is not None and ends[-1] != done:
        raise InputError(f"the sizes add up to {ends[-1]:,}, but {file.path} has {done:,} documents", sizes)


def _sizes_beside(path: str) -> str | None:
    found = next((path + suffix for suffix in _SIZE_SUFFIXES if os.path.isfile(path + suffix)), None)
    if found is not None:
        log.info("taking the sizes of the queries from %s", found)
    return found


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


def _number(text: str) -> float:
    try:
        return math.nan if "_" in text else float(text)
    except ValueError:
        return math.nan


def _grades(labels: Sequence[str | None], lines: Array, file: TextFile) -> Array:
    values = {label: math.nan if label is None else _number(label) for label in dict.fromkeys(labels)}
    for label, value in values.items():
        if label is not None and not math.isfinite(value):
            raise file.error(f"the grade must be a finite number, not {label[:40]!r}", int(lines[labels.index(label)]))
    return np.array([values[label] for label in labels])


def as_lines(scores: Array) -> str:
    return "".join(f"{score!r}\n" for score in scores.tolist())


def _distinct_names(query: Query) -> list[str]:
    assert query.names is not None
    name, count = Counter(query.names).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"query {query.qid} has {count} documents named {name!r:.60}, which a TREC run cannot tell apart; "
            "end each line with `# docid = NAME`"
        )
    return query.names


def as_trec_run(query: Query, scores: Array, run_name: str) -> str:
    """Best first: the qid, Q0, the document's name, its rank, its score and the run's name."""
    names = _distinct_names(query)
    order, values = np.argsort(-scores, kind="stable").tolist(), scores.tolist()
    return "".join(
        f"{query.qid} Q0 {names[place]} {rank} {values[place]!r} {run_name}\n" for rank, place in enumerate(order, 1)
    )


def read_scores(path: str, queries: Sequence[Query]) -> Iterable[float]:
    """Those of all documents in their order, from a score on each line or from a TREC run."""
    lines = [(number, line.split()) for number, line in read_lines(path) if line.strip()]
    is_run = bool(lines) and len(lines[0][1]) == 6
    scores = []
    for number, fields in lines:
        scores.append(_number(fields[4 if is_run else 0]) if len(fields) == (6 if is_run else 1) else math.nan)
        if not math.isfinite(scores[-1]):
            wanted = "a line of a TREC run" if is_run else "one score"
            raise InputError(f"expected {wanted}, found {' '.join(fields)[:60]!r}", path, number)
    if not is_run:
        return scores
    by_name: dict[tuple[str, str], float] = {}
    for (number, (topic, _, name, *_)), score in zip(lines, scores, strict=True):
        key = topic.lstrip("0"), name  # in the data, 007 and 7 are one qid
        if key in by_name:
            raise InputError(f"the run repeats the document {name!r} of query {topic}", path, number)
        by_name[key] = score
    found = []
    for query in queries:
        for name in _distinct_names(query):
            if (key := (str(query.qid).lstrip("0"), name)) not in by_name:
                raise InputError(f"the run lacks the document {name!r} of query {query.qid}", path)
            found.append(by_name[key])
    return found
