"""Excel's workbooks, through openpyxl."""

from __future__ import annotations

import contextlib
import logging
import warnings
from collections.abc import Collection, Iterable
from typing import Any, BinaryIO

from svmstruct import InputError
from svmstruct.blocks import blaming, import_extra
from svmstruct_records.cells import CellRow, as_text
from svmstruct_records.containers.delimited import as_cell
from svmstruct_records.containers.headers import SAMPLE_LINES, find_header, named_rows
from svmstruct_records.record import Container, Record, aligned_rows

log = logging.getLogger("svmstruct")


def open_workbook(path: str, given: Collection[str], usual: Collection[str]) -> Container:
    """The first visible sheet with several rows and columns, or else with anything."""
    cells = _read_cells(path)
    columns = sorted({column for row in cells.values() for column in row})
    rows = [(number, [row.get(column) for column in columns]) for number, row in cells.items()]
    if not rows:
        return Container(path, "xlsx", ())
    sample = [CellRow(number, list(map(as_text, values))) for number, values in rows[:SAMPLE_LINES]]
    with blaming(path):
        place = find_header(sample, given, usual, prose=())
    return Container(path, "xlsx", named_rows(sample[place], iter(rows[place + 1 :]), path), _write)


def _read_cells(path: str) -> dict[int, dict[int, Any]]:
    """The filled ones, by the numbers of their row and column."""
    load_workbook = import_extra("openpyxl", "excel").load_workbook
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # they are about styles and other parts that we do not read
            open(path, "rb") as file,
            contextlib.closing(load_workbook(file, read_only=True, data_only=True)) as values,
            contextlib.closing(load_workbook(file, read_only=True)) as formulas,
        ):
            visible = [sheet.title for sheet in values.worksheets if sheet.sheet_state == "visible"]
            notes: dict[int, dict[int, Any]] = {}
            for title in visible:
                rows = _filled_cells(values[title], formulas[title], path)
                if sum(len(row) > 1 for row in rows.values()) > 1:
                    if len(visible) > 1:
                        log.info("%s: reading only the sheet %r of %.200s", path, title, ", ".join(visible))
                    return rows
                notes = notes or rows
            return notes
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        cause = getattr(error, "strerror", None) or f"this is no .xlsx workbook, or it is damaged or locked ({error})"
        raise InputError(cause, path) from None


def _filled_cells(values: Any, formulas: Any, path: str) -> dict[int, dict[int, Any]]:
    from openpyxl.utils.escape import unescape

    # Some programs write a wrong size for the sheet, which would cut it short.
    values.reset_dimensions()
    formulas.reset_dimensions()
    rows: dict[int, dict[int, Any]] = {}
    for cells, typed_cells in zip(values.iter_rows(), formulas.iter_rows(), strict=True):
        for cell, typed in zip(cells, typed_cells, strict=True):
            if typed.data_type == "f" and cell.data_type == "n" and cell.value is None:
                cause = f"the formula in {typed.coordinate} has no result yet; save the file from a spreadsheet program"
                raise InputError(cause, path, typed.row)
            value = unescape(cell.value) if isinstance(cell.value, str) else cell.value
            if as_text(value):
                rows.setdefault(cell.row, {})[cell.column] = value
    return rows


def _write(file: BinaryIO, records: Iterable[Record]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils.escape import escape

    rows = list(aligned_rows(records))  # since a sheet that an error leaves half written prints a traceback
    sheet = (book := Workbook(write_only=True)).create_sheet()

    def stored(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, "\n".join(map(escape, value.split("\n"))))
        cell.data_type = "s"  # or a text that begins with = would become a formula
        return cell

    for row in rows:
        sheet.append([stored(as_cell(value)) for value in row])
    book.save(file)
