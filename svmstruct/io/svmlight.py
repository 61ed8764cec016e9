"""Reading SVMlight files: `label [qid:N] index:value ... [# comment]`."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from svmstruct.base.arrays import MAX_INDEX, NO_VALUES, Array, SparseRows, stretches
from svmstruct.base.errors import InputError
from svmstruct.io import svmlight_scan as scanner
from svmstruct.io.formats import wrong_format_hint
from svmstruct.io.spelling import spelling_of
from svmstruct.io.text import TextFile

# Data sets of extreme classification begin with their numbers of examples, features and labels.
_SIZES = re.compile(r"\A\d+ \d+ \d+ *(?=\n)")
_COST = re.compile(r"^[^#\n]*[ \t]cost:([^\s#]*)", re.MULTILINE)
_CAUSES = {
    scanner.BAD_FIELD: "expected index:value, found {field!r}",
    scanner.BAD_INDEX: f"the feature number in {{field!r}} is above the limit of {MAX_INDEX:,}",
    scanner.BAD_QID: "a line takes one qid, a whole number of at most 18 digits, not {field!r}",
}


class SvmlightBlock(NamedTuple):
    """Consecutive data lines. A label is None, and a qid is -1, where the line has none."""

    labels: list[str | None]
    qids: Array
    line_numbers: Array
    rows: SparseRows


def read_svmlight(
    file: TextFile, known_labels: Iterable[object] = (), *, blank_rows: bool = False, checks_costs: bool = True
) -> Iterator[SvmlightBlock]:
    """Yield the lines `label [qid:N] index:value ... [# comment]` of a `TextFile`, in blocks of consecutive lines.

    A block has an entry for each line in `labels`, `qids`, `line_numbers` and `rows`. A label is a string, or None if
    the line has none, and a missing qid is -1. The `rows` are `SparseRows` with the file's own feature numbers, sorted.
    A block may end within a qid. Blank lines, comments and a first line of three sizes are passed over, and a bad line
    raises an `InputError` that names it.

    Give a model's labels as `known_labels`, so that `+1`, `1` and `1.0` are spelt as there. Without them the file
    counts as training data, whose `cost:` fields must be equal since they have no effect, unless `checks_costs` is off.

    With `blank_rows`, a line of just one space is an example without labels or features, as scikit-learn writes one.
    It gets the label ",". Where other lines end in a space too, such a line stays blank.
    """
    known_labels = list(known_labels)
    spellings, costs = _Spellings(known_labels), set[float]()
    hint = wrong_format_hint(file.head(), "svmlight")
    for first_line, text in file.blocks():
        if first_line == 1:
            text = _SIZES.sub("", text)
        if blank_rows and not re.search(r"\S $", text, re.MULTILINE):
            text = re.sub(r"^ $", ",", text, flags=re.MULTILINE)
        try:
            block = _scan_block(text, first_line, spellings)
        except InputError as error:
            raise file.error(error.cause + hint, error.line) from None
        if checks_costs and not known_labels:
            given = _COST.findall(text) if "cost:" in text else []
            costs |= {_number(cost.encode()) for cost in given} | ({1.0} if len(given) < len(block.labels) else set())
            if len(costs) > 1:
                remedy = "remove them, and give a weight for each example, query or sequence with --weights FILE"
                raise file.error(f"the cost: fields differ, but are not read; {remedy}")
        if block.labels:
            yield block


def svmlight_features(rows: SparseRows) -> list[str]:
    """What follows the label on each row's line."""
    return [
        "".join(f" {index}:{repr(value).removesuffix('.0')}" for index, value in row.items()) for row in rows.to_dicts()
    ]


class _Spellings(dict[bytes, str | None]):
    def __init__(self, known: Iterable[object]) -> None:
        super().__init__({b"": None})
        self._spell = spelling_of(known)

    def __missing__(self, raw: bytes) -> str:
        label = self[raw] = self._spell(raw.decode())
        return label


def _scan_block(text: str, first_line: int, spellings: _Spellings) -> SvmlightBlock:
    if not text.isascii():
        text = text.replace("\xa0", " ")
    data = text.encode()
    # An entry takes at least three bytes, and a line two.
    most_entries = len(data) // 3 + 1
    lines = np.empty((len(data) // 2 + 1, scanner.LINE_COLUMNS), np.int64)
    indices, values = np.empty(most_entries, np.uint32), np.empty(most_entries)
    hard = np.empty((most_entries, 3), np.int64)
    status, count, hard_count, fault = scanner.scan(np.frombuffer(data, np.uint8), lines, indices, values, hard)

    def error_at(position: int, cause: str) -> InputError:
        return InputError(cause, line=first_line + data.count(b"\n", 0, position))

    for entry, begin, end in hard[:hard_count].tolist():
        value = _number(data[begin:end])
        if not math.isfinite(value):
            shown = data[begin:end][:40].decode(errors="replace")
            raise error_at(begin, f"the value {shown!r} is not a finite number")
        values[entry] = value
    if status != scanner.OK:
        field = data[fault : fault + 40].split()[0].decode(errors="replace")
        raise error_at(fault, _CAUSES[status].format(field=field))

    lines = lines[:count]
    starts = np.concatenate([[0], lines[:, scanner.ENTRY_END]])
    values = values[: starts[-1]]
    rows = SparseRows(starts, indices[: starts[-1]].copy(), NO_VALUES if (values == 1).all() else values.copy())
    line_numbers = lines[:, scanner.NUMBER] + first_line
    if lines[:, scanner.UNSORTED].any():
        rows = _sorted(rows, line_numbers)
    return SvmlightBlock(_labels(data, lines, spellings), lines[:, scanner.QID].copy(), line_numbers, rows)


def _labels(data: bytes, lines: Array, spellings: _Spellings) -> list[str | None]:
    """Labels recur, so all are cut out and split at once."""
    begins = lines[:, scanner.LABEL_BEGIN]
    stops = lines[:, scanner.LABEL_END] + 1  # with the byte after each label, which becomes a space
    joined = np.frombuffer(data, np.uint8)[stretches(begins, stops)]
    joined[np.cumsum(stops - begins) - 1] = ord(" ")
    raw_labels = joined.tobytes().split(b" ")[:-1]
    return [spellings[raw] for raw in raw_labels]


def _number(field: bytes) -> float:
    try:
        return math.nan if b"_" in field else float(field)
    except ValueError:
        return math.nan


def _sorted(rows: SparseRows, line_numbers: Array) -> SparseRows:
    """The rows with their entries in the order of their features, of which none may repeat."""
    keys = (rows.row_numbers() << 32) | rows.indices
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    repeats = keys[1:][keys[1:] == keys[:-1]]
    if len(repeats):
        row, feature = divmod(int(repeats[0]), 2**32)
        raise InputError(f"feature {feature} appears twice on the line", line=int(line_numbers[row]))
    return SparseRows(rows.starts, rows.indices[order], rows.values[order] if len(rows.values) else NO_VALUES)
