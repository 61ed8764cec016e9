"""Reading a sheet of an Excel workbook as the lines of a table."""

from __future__ import annotations

import contextlib
import logging
import unicodedata
import warnings
from collections.abc import Iterator
from datetime import datetime, time
from typing import Any

from svmstruct import InputError
from svmstruct.blocks import TextFile, import_extra
from svmstruct_tables.cells import number_readings
from svmstruct_tables.records import one_line

log = logging.getLogger("svmstruct")


def is_workbook(file: TextFile) -> bool:
    return file.suffix in (".xlsx", ".xlsm")


class Sheet(TextFile):
    """A workbook's first visible sheet that holds anything, as a line of quoted cells for each row."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        rows = _read_rows(path)
        filled = sorted({place for cells in rows.values() for place in cells})
        self._rows = []
        for number, cells in rows.items():
            quoted = ['"' + cells.get(place, "").replace('"', '""') + '"' for place in filled]
            self._rows.append((number, "\t".join(quoted)))

    def head(self, count: int = 200) -> list[str]:
        return [line for _, line in self._rows[:count]]

    def lines(self, *, normalise: bool = True) -> Iterator[tuple[int, str]]:
        return iter(self._rows)


def _read_rows(path: str) -> dict[int, dict[int, str]]:
    """The filled cells, by the numbers of their row and column."""
    load_workbook = import_extra("openpyxl", "excel").load_workbook
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # they are about styles and other parts that we do not read
            contextlib.closing(load_workbook(path, read_only=True, data_only=True)) as values,
            contextlib.closing(load_workbook(path, read_only=True)) as formulas,
        ):
            visible = [sheet.title for sheet in values.worksheets if sheet.sheet_state == "visible"]
            for title in visible:
                if rows := _filled_cells(values[title], formulas[title], path):
                    if len(visible) > 1:
                        log.warning("%s: reading only the sheet %r of %.200s", path, title, ", ".join(visible))
                    return rows
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        cause = getattr(error, "strerror", None) or f"this is no .xlsx workbook, or it is damaged or locked ({error})"
        raise InputError(cause, path) from None
    return {}


def _filled_cells(values: Any, formulas: Any, path: str) -> dict[int, dict[int, str]]:
    # Some programs write a wrong size for the sheet, which would cut it short.
    values.reset_dimensions()
    formulas.reset_dimensions()
    rows: dict[int, dict[int, str]] = {}
    for cells, typed_cells in zip(values.iter_rows(), formulas.iter_rows(), strict=True):
        for cell, typed in zip(cells, typed_cells, strict=True):
            if typed.data_type == "f" and cell.data_type == "n" and cell.value is None:
                cause = f"the formula in {typed.coordinate} has no result yet; save the file from a spreadsheet program"
                raise InputError(cause, path, typed.row)
            if text := _as_text(cell.value):
                rows.setdefault(cell.row, {})[cell.column] = text
    return rows


def _as_text(value: Any) -> str:
    """Numbers and dates are spelt so that they have one reading, whatever the decimal mark and the order of dates."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        could_be_thousands = len(set(number_readings(text).values())) > 1
        return text + "0" if could_be_thousands else text
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return unicodedata.normalize("NFC", one_line(value))
