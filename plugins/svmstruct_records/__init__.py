"""Files and data frames as records with named fields, for any plugin. See docs/records.md."""

from svmstruct_records.cells import (
    MISSING,
    SEPARATORS,
    CellRow,
    as_list,
    as_text,
    column_named,
    decimal_mark,
    is_placeholder,
    leading_rows,
    listed_names,
    names_any,
    number_readings,
    split_cells,
)
from svmstruct_records.containers.delimited import find_separator, open_table
from svmstruct_records.containers.headers import looks_like_data, stands_above_numbers
from svmstruct_records.containers.opening import open_container
from svmstruct_records.record import Container, Record
from svmstruct_records.tools import answer_in, bookkeeping_fields, kept_records, usual_fields, with_answer
from svmstruct_records.writing import as_prediction

__all__ = [
    "MISSING",
    "SEPARATORS",
    "CellRow",
    "Container",
    "Record",
    "answer_in",
    "as_list",
    "as_prediction",
    "as_text",
    "bookkeeping_fields",
    "column_named",
    "decimal_mark",
    "find_separator",
    "is_placeholder",
    "kept_records",
    "leading_rows",
    "listed_names",
    "looks_like_data",
    "names_any",
    "number_readings",
    "open_container",
    "open_table",
    "split_cells",
    "stands_above_numbers",
    "usual_fields",
    "with_answer",
]
