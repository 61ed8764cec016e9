"""Records, written into every container."""

import csv
import json

import openpyxl
import pandas as pd
import pyarrow
import pyarrow.parquet


def _table(separator, spell):
    def write(path, records):
        with open(path, "w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, delimiter=separator)
            writer.writerow(records[0])
            for record in records:
                writer.writerow(spell(value) if isinstance(value, list | dict) else value for value in record.values())

    return write


def _workbook(path, records):
    book = openpyxl.Workbook()
    book.active.append(list(records[0]))
    for record in records:
        book.active.append(
            [json.dumps(value) if isinstance(value, list | dict) else value for value in record.values()]
        )
    book.save(path)


def _arrow(new_writer):
    def write(path, records):
        table = pyarrow.Table.from_pylist(records)
        with new_writer(str(path), table.schema) as writer:
            writer.write_table(table)

    return write


WRITERS = {
    "lines.jsonl": lambda path, records: path.write_text("".join(json.dumps(one) + "\n" for one in records)),
    "array.json": lambda path, records: path.write_text(json.dumps(records, indent=1)),
    "wrapped.json": lambda path, records: path.write_text(json.dumps({"version": 2, "examples": records})),
    "json-cells.csv": _table(",", json.dumps),
    "python-cells.csv": _table(";", repr),
    "python-cells.tsv": _table("\t", repr),
    "book.xlsx": _workbook,
    "table.parquet": _arrow(pyarrow.parquet.ParquetWriter),
    "stream.arrow": _arrow(pyarrow.ipc.new_stream),
    "table.feather": _arrow(pyarrow.ipc.new_file),
}
CONTAINERS = [*WRITERS, "frame"]


def in_container(name, folder, records):
    """What `learn` and `classify` take: a path, or a data frame."""
    if name == "frame":
        return pd.DataFrame(records)
    WRITERS[name](folder / name, records)
    return folder / name


def records_of(path):
    """Read by the libraries alone. Cells of text stay text."""
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    if path.suffix == ".json":
        document = json.loads(path.read_text(encoding="utf-8"))
        return document["examples"] if isinstance(document, dict) else document
    if path.suffix == ".xlsx":
        header, *rows = openpyxl.load_workbook(path).active.values
        return [dict(zip(header, row, strict=True)) for row in rows]
    if path.suffix == ".parquet":
        return pyarrow.parquet.read_table(path).to_pylist()
    if path.suffix in (".arrow", ".feather"):
        opened = pyarrow.ipc.open_stream(path) if path.suffix == ".arrow" else pyarrow.ipc.open_file(path)
        return opened.read_all().to_pylist()
    with open(path, newline="", encoding="utf-8") as file:
        separator = max("\t;,", key=file.readline().count)
        file.seek(0)
        return list(csv.DictReader(file, delimiter=separator))
