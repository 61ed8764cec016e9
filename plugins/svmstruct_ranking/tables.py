"""Rankings as records, one for each document. Training gives the columns their roles, and the model keeps them."""

from __future__ import annotations

import contextlib
import itertools
import logging
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct import Option, Options
from svmstruct_ranking.queries import NamedMatrix, Piece
from svmstruct_records import (
    MISSING,
    Container,
    Record,
    as_list,
    as_text,
    column_named,
    decimal_mark,
    is_placeholder,
    listed_names,
    number_readings,
    usual_fields,
)

log = logging.getLogger("svmstruct")
_SAMPLE = 1000
_TOTALS = ("total", "totals", "grand total", "sum")
_TRUTHS = {"true": 1.0, "false": 0.0}
_IDENTIFIER = re.compile(r"|(?i:(.*[ _.-])?id|(doc|document|item|[pdu])[ _]?(id|no)|index)|.*[a-z]I[Dd]|Unnamed: 0")


OPTIONS = [
    Option("query_column", stage="both", metavar="NAME", help="a table's column of queries", scope="file"),
    Option("label_column", stage="both", metavar="NAME", help="a table's column of grades", scope="file"),
    Option("id_column", stage="both", metavar="NAME", help="a table's column that names the documents", scope="file"),
    Option("feature_columns", listed_names, metavar="A,B", help="a table's features (default: its other numbers)"),
    Option("decimal", choices=(".", ","), stage="both", help="a table's decimal mark", scope="file"),
]


class Roles(NamedTuple):
    """`features` maps the model's name for each to the file's."""

    query: str | None
    grade: str | None
    name: str | None
    features: Mapping[str, str]


class Table:
    """`columns` are the model's, or None in training. `has_sizes` says that another file marks the queries."""

    def __init__(self, container: Container, options: Options, columns: Sequence[str] | None, has_sizes: bool) -> None:
        self._container, self._options, self._is_training = container, options, columns is None
        records = iter(container)
        # JSON may leave out the fields that are 0, so training sees all of it.
        ahead = None if columns is None and container.is_json else 1 if columns and container.is_pipe else _SAMPLE
        self._sample = list(itertools.islice(records, ahead))
        if not self._sample:
            raise container.error("there are no examples")
        self._records = itertools.chain(self._sample, records)
        self._cells: dict[str, list[Any]] = {}
        for name, value in (cell for record in self._sample for cell in _flattened(record)):
            self._cells.setdefault(name, []).append(value)
        self._lacks_header = container.kind == "table" and container.write is None
        if self._lacks_header and not any(self._cells[last := list(self._cells)[-1]]):
            del self._cells[last]  # each row ends in a separator
        self.roles = self._new_roles(has_sizes) if columns is None else self._stored_roles(columns, has_sizes)
        numbers = [self._cells.get(name or "", []) for name in (self.roles.grade, *self.roles.features.values())]
        texts = (one.strip() for cells in numbers for one in cells[:200] if isinstance(one, str))
        self._decimal = (options.decimal if options.was_given("decimal") else None) or decimal_mark(texts)

    def _column(self, name: str) -> str | None:
        names = list(self._cells)
        place = column_named(name, names)
        if place is None and name.isdecimal() and 1 <= int(name) <= len(names):
            place = int(name) - 1
        return None if place is None else names[place]

    def _lack(self, what: str, flag: str) -> Exception:
        return self._container.error(f"there is no {what}; name one of {', '.join(self._cells):.200} with {flag}")

    def _candidates(self, option: str, role: str) -> list[str]:
        """The column that the user or the model names, or else those with usual names."""
        wanted = self._options[option]
        if wanted and (found := self._column(wanted)) is not None:
            return [found]
        if wanted and self._options.was_given(option):
            raise self._lack(f"column {wanted!r}", "--" + option.replace("_", "-"))
        return [found for found in map(self._column, usual_fields(role)) if found]

    def _new_roles(self, has_sizes: bool) -> Roles:
        query, grade = self._query_and_grade(has_sizes, ())
        if grade is None:
            raise self._lack("column with a usual name for grades", "--label-column")
        others = [name for name in self._cells if name not in (query, grade)]
        identifiers = [name for name in others if _IDENTIFIER.fullmatch(name) or name in usual_fields("id")]
        document = self._document_column([name for name in others if name in identifiers or self._is_text(name)], query)
        features = [name for name in others if name not in (*identifiers, document) and not self._is_text(name)]
        if self._options.feature_columns:
            features = [name for wanted in self._options.feature_columns for name in self._chosen(wanted, others)]
        if not features:
            raise self._lack("column of numbers to learn from", "--feature-columns")
        self._options.assume(query_column=query, label_column=grade, id_column=document)
        roles = {"the grades": grade, "the queries": query, "the documents' names": document}
        taken = ", ".join(f"{role} from {name!r}" for role, name in roles.items() if name)
        unused = ", ".join(repr(name) for name in others if name not in (*features, document))
        leaving = f"; leaving out the texts and identifiers in {unused:.200}" if unused else ""
        log.info("taking %s, and %d features from the other columns%s", taken, len(features), leaving)
        return Roles(query, grade, document, {name: name for name in features})

    def _stored_roles(self, columns: Sequence[str], has_sizes: bool) -> Roles:
        numbered = [f"column {number}" for number in range(2, len(self._cells) + 2)]
        if self._lacks_header and list(columns) == numbered:  # as in LightGBM, new data may lack its grades
            log.info(
                "%s has a column fewer than the training data, so it is taken to lack grades", self._container.path
            )
            return Roles(None, None, None, dict(zip(columns, self._cells, strict=True)))
        is_wider = self._lacks_header and list(columns) == numbered[: len(columns)] and len(numbered) > len(columns) + 1
        if columns and is_wider and not (self._options.query_column or self._options.feature_columns):
            raise self._container.error(f"there are {len(numbered) - 1} features, not the model's {len(columns)}")
        features = {name: name if name in self._cells else self._column(name) or "" for name in columns}
        if lacking := [name for name, found in features.items() if not found]:
            raise self._container.error(
                f"the model needs columns that this lacks: {', '.join(map(repr, lacking)):.300}"
            )
        query, grade = self._query_and_grade(has_sizes, list(features.values()))
        others = [name for name in self._cells if name not in (query, grade, *features.values())]
        texts = [name for name in others if _IDENTIFIER.fullmatch(name) or self._is_text(name)]
        return Roles(query, grade, self._document_column(texts, query), features)

    def _query_and_grade(self, has_sizes: bool, features: Sequence[str]) -> tuple[str | None, str | None]:
        queries = [name for name in self._candidates("query_column", "query") if name not in features]
        grades = [name for name in self._candidates("label_column", "grade") if name not in features]
        if len(grades) > 1:
            cause = f"any of {', '.join(grades)} may hold the grades; name one with --label-column"
            raise self._container.error(f"{cause}, and the features with --feature-columns")
        if self._lacks_header and not grades and "column 1" not in (*queries, *features):
            grades = ["column 1"]
        if not queries and not has_sizes and (grades or self._is_training):
            raise self._lack("column of queries, nor a file for --query-sizes", "--query-column")
        return next(iter(queries), None), next(iter(grades), None)

    def _is_text(self, name: str) -> bool:
        """A stray word among numbers is reported later, and does not change what the column is taken for."""
        filled = [text for text in map(as_text, self._cells[name][:_SAMPLE]) if text.lower() not in MISSING]
        return sum(not number_readings(text) and text.lower() not in _TRUTHS for text in filled) > len(filled) / 2

    def _document_column(self, candidates: Sequence[str], query: str | None) -> str | None:
        if named := self._candidates("id_column", "id"):
            return min(named, key=lambda name: "doc" not in name.lower())
        for name in sorted(filter(None, candidates), key=lambda name: not _IDENTIFIER.fullmatch(name)):
            keys = {(as_text(one.value(query or "")), as_text(one.value(name))) for one in self._sample}
            if len(keys) == len(self._sample) and all(len(text.split()) == 1 for _, text in keys):
                return name
        return None

    def _chosen(self, wanted: str, others: Sequence[str]) -> list[str]:
        found = [
            name for name in others if name == self._column(wanted) or name.startswith((f"{wanted}[", f"{wanted}."))
        ]
        if not found:
            raise self._lack(f"feature column {wanted!r}", "--feature-columns")
        return found

    def pieces(self, with_names: bool, with_records: bool) -> Iterator[Piece]:
        roles, columns, done, gaps = self.roles, list(self.roles.features), 0, 0
        totals: list[int] = []
        for qid, grouped in itertools.groupby(self._records, self._qid):
            while records := list(itertools.islice(grouped, _SAMPLE)):
                totals += range(done, done + len(records)) if str(qid).lower() in _TOTALS else ()
                last = records[-1]
                matrix = np.array([self._features(record) for record in records])
                gaps += int(np.isnan(matrix).sum())
                yield Piece(
                    qid,
                    np.arange(done, done + len(records)),
                    np.array([record.line for record in records]),
                    NamedMatrix(columns, np.nan_to_num(matrix)),
                    np.array([self._grade(record) for record in records]),
                    [
                        _word(one.value(roles.name) if roles.name else "") or str(one.line)
                        for one in records
                        if with_names
                    ],
                    records if with_records else (),
                    roles.grade or self._options.label_column or "label",
                )
                done += len(records)
        if done > 1 and totals == [done - 1]:
            raise last.error("this last row seems to hold totals, and no document; remove it")
        if gaps:
            log.info("%s: missing values count as 0, as in an SVMlight file: %d", self._container.path, gaps)

    def _qid(self, record: Record) -> str | None:
        if self.roles.query is not None and not as_text(record.value(self.roles.query)):
            raise record.error(f"the document has no query in {self.roles.query!r}")
        return self.roles.query and as_text(record.value(self.roles.query))

    def _grade(self, record: Record) -> float:
        value = record.value(self.roles.grade) if self.roles.grade else None
        is_withheld = is_placeholder(value) and not number_readings(as_text(value))
        return math.nan if is_withheld else self._number(value, "the grade", record)

    def _features(self, record: Record) -> list[float]:
        """NaN for those that are missing."""
        names = self.roles.features.values()
        if self._decimal != ",":
            with contextlib.suppress(KeyError, TypeError, ValueError, OverflowError):
                numbers = [float(record[name]) for name in names]
                if math.isfinite(sum(numbers)):
                    return numbers
        cells = dict(_flattened(record))
        if self._is_training and (new := [name for name in cells if name not in self._cells and cells[name] != ""]):
            raise record.error(f"{new[0]!r} has a value here, but not in any of the first {_SAMPLE:,} records")
        return [self._number(cells.get(name), f"the feature {name!r}", record) for name in names]

    def _number(self, value: Any, what: str, record: Record) -> float:
        text = as_text(value)
        if text.lower() in MISSING or text.lower() in _TRUTHS:
            return _TRUTHS.get(text.lower(), math.nan)
        readings, mark = number_readings(text), self._decimal if isinstance(value, str) else "."
        if mark is None and "," in text and len(readings) > 1:
            raise record.error(f"{what} is {text}, which may be {readings[',']:g}; give --decimal , or --decimal .")
        if (mark := mark or next(iter(readings), ".")) not in readings:
            raise record.error(f"{what} must be a finite number, not {text!r:.40}")
        return readings[mark]


def _flattened(fields: Mapping[Any, Any], prefix: str = "") -> Iterable[tuple[str, Any]]:
    """A list of numbers is so many columns, and so is an object."""
    for key, cell in fields.items():
        value = as_list(cell)
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, list) and all(isinstance(one, int | float | None) for one in value):
            yield from ((f"{prefix}{key}[{place}]", one) for place, one in enumerate(value))
        else:
            yield f"{prefix}{key}", cell


def _word(value: Any) -> str:
    """The fields of a TREC run are parted by spaces."""
    return "_".join(as_text(value).split())
