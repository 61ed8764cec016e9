"""Recognising the containers that say what they are."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Collection
from typing import Any

import numpy as np

from svmstruct.blocks import FramePath, TextFile
from svmstruct_records.containers.arrow import open_arrow
from svmstruct_records.containers.json_files import open_json
from svmstruct_records.containers.workbooks import open_workbook
from svmstruct_records.record import Container


def open_container(file: TextFile, given: Collection[str] = (), usual: Collection[str] = ()) -> Container | None:
    """A data frame, a workbook, Parquet, Arrow or JSON; or None for other text, which is then still unread.

    The names help to find a sheet's header, as for `open_table`.
    """
    path = file.path
    if isinstance(path, FramePath):
        return _of_frame(path)
    opening = b""
    if os.path.isfile(path) and os.access(path, os.R_OK):
        with open(path, "rb") as stream:
            opening = stream.read(6)
    if opening.startswith(b"PAR1\x15"):
        return open_arrow(path, "parquet", is_stream=False)
    if opening.startswith((b"ARROW1", b"\xff\xff\xff\xff")):
        return open_arrow(path, "arrow", is_stream=opening != b"ARROW1")
    if file.suffix in (".xlsx", ".xlsm") or (opening.startswith(b"PK") and _is_workbook(path)):
        return open_workbook(path, given, usual)
    return open_json(file)


def _is_workbook(path: str) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, "xl/workbook.xml").exists()


def _of_frame(path: FramePath) -> Container:
    frame = path.frame
    if hasattr(frame, "to_dicts"):  # polars
        rows = frame.to_dicts()
    elif hasattr(frame, "to_pylist"):  # pyarrow
        rows = frame.to_pylist()
    else:
        rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    plain = ({str(name): _plain(value) for name, value in row.items()} for row in rows)
    return Container(str(path), "frame", enumerate(plain, 1))


def _plain(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=str)
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
