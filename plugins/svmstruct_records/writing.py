"""Predictions in the container that their records came in."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import BinaryIO

from svmstruct import InputError
from svmstruct.blocks import InContainer
from svmstruct_records.containers.json_files import as_json
from svmstruct_records.record import Record

_SUFFIXES = {"table": (".csv", ".tsv"), "xlsx": (".xlsx",), "parquet": (".parquet",), "arrow": (".arrow", ".feather")}


class _Prediction(InContainer):
    record: Record
    has_own_line: bool

    def suits(self, path: str) -> bool:
        container, suffix = self.record.container, os.path.splitext(path)[1].lower()
        if container.write is None:
            return False
        if container.kind in ("json", "table") and not self.has_own_line:
            return suffix not in (".jsonl", ".ndjson")
        return suffix in _SUFFIXES.get(container.kind, ())

    def write_all(self, file: BinaryIO, predictions: Iterable[str]) -> None:
        assert self.record.container.write is not None
        self.record.container.write(file, map(_record_of, predictions))


def _record_of(prediction: str) -> Record:
    if not isinstance(prediction, _Prediction):
        raise InputError("the first input holds records, but a later one is of another kind; give each its own output")
    return prediction.record


def as_prediction(record: Record, line: str | None = None) -> str:
    """What `write_predictions` gives for a record that holds its prediction.

    It goes into a container like its own if the name of the output says so. Otherwise it is written as `line`; or, if
    there is none or it came as JSON, in its own form where that is text, and else as a line of JSON.
    """
    has_own_line = line is not None and not record.container.is_json
    prediction = _Prediction(line if has_own_line else f"{as_json(record)}\n")
    prediction.record, prediction.has_own_line = record, has_own_line
    return prediction
