"""Tables, documents and vectors, for every plugin that classifies records. See docs/records.md."""

from svmstruct_records import SEPARATORS, column_named, number_readings, split_cells
from svmstruct_tables.features.encoder import ColumnEncoder
from svmstruct_tables.features.unseen import UnseenCategories
from svmstruct_tables.inputs import OPTIONS, fit_encoder, load_encoder, read_records
from svmstruct_tables.predictions import as_example, holds_records, with_prediction
from svmstruct_tables.readers.labels import SET_OPTIONS as LABEL_SET_OPTIONS
from svmstruct_tables.records import Document, FastTextLine, JsonRecord, one_line

__all__ = [
    "LABEL_SET_OPTIONS",
    "OPTIONS",
    "SEPARATORS",
    "ColumnEncoder",
    "Document",
    "FastTextLine",
    "JsonRecord",
    "UnseenCategories",
    "as_example",
    "column_named",
    "fit_encoder",
    "holds_records",
    "load_encoder",
    "number_readings",
    "one_line",
    "read_records",
    "split_cells",
    "with_prediction",
]
