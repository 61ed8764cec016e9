"""Cost matrices: Δ for each pair of a gold and a predicted class."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, is_frame, read_lines
from svmstruct_records import SEPARATORS, column_named, number_readings, split_cells

Costs = dict[tuple[str, str], float]


def load_costs(source: Any, labels: Sequence[Any]) -> Costs:
    """From a file, a mapping of (gold, predicted) pairs, or a square array or data frame."""
    if isinstance(source, str):
        return _read_costs(source)
    if not isinstance(source, Mapping):
        source = _by_pair(source, labels)
    for key in source:
        if not isinstance(key, tuple) or len(key) != 2:
            raise InputError(f"the keys of costs must be (gold, predicted) pairs, not {key!r:.40}")
    return {(gold, guess): _cost(cost, gold == guess) for (gold, guess), cost in source.items()}


def _by_pair(matrix: Any, labels: Sequence[Any]) -> dict[tuple[Any, Any], Any]:
    cells = np.array(matrix, object)
    if cells.shape != (len(labels), len(labels)):
        raise InputError(f"the cost matrix must be {len(labels)} × {len(labels)}, not {cells.shape}")
    golds = guesses = labels
    if is_frame(matrix):
        golds, guesses = _in_order_of(getattr(matrix, "index", ()), labels), _in_order_of(matrix.columns, labels)
    return {(golds[row], guesses[column]): cost for (row, column), cost in np.ndenumerate(cells)}


def _in_order_of(names: Iterable[Any], labels: Sequence[Any]) -> Sequence[Any]:
    """The labels as a data frame's axis has them. If its names are not the labels, their order stays."""
    by_spelling, spellings = {str(label): label for label in labels}, list(map(str, names))
    return [by_spelling[name] for name in spellings] if set(spellings) == set(by_spelling) else labels


def _cost(value: Any, on_diagonal: bool) -> float:
    try:
        cost = float(value)
    except (TypeError, ValueError):
        cost = math.nan
    if not 0 <= cost < math.inf:
        raise InputError(f"a cost must be a finite number ≥ 0, not {value!r}")
    if on_diagonal and cost:
        raise InputError(f"predicting the right class must cost 0, not {value}")
    return cost


def _read_costs(path: str) -> Costs:
    """The first row names the predicted classes. Every other row has a gold class and then its costs."""
    separator, rows = _read_rows(path)
    if len(rows) < 2:
        raise InputError("a cost matrix needs a row of class names and a row per class", path)
    (_, header), *body = rows
    # In a reversed matrix the gold classes stand in the last column.
    is_reversed = all(
        cells[-1] in header and not number_readings(cells[-1]) and number_readings(cells[0]) for _, cells in body
    )
    if header[0] and any(len(cells) > len(header) for _, cells in body):  # the corner has no cell
        header = [*header, ""] if is_reversed else ["", *header]
    gold_column = len(header) - 1 if is_reversed else 0
    columns = itertools.zip_longest(header, *(cells for _, cells in body), fillvalue="")
    guesses = _guesses(header, [column[1:] for column in columns], gold_column)
    costs: Costs = {}
    last_needed = max([gold_column, *guesses])
    for number, cells in body:
        if not last_needed < len(cells) <= len(header):
            raise InputError(f"expected a class and {len(guesses)} costs, found {len(cells) - 1} costs", path, number)
        gold = cells[gold_column]
        for column, guess in guesses.items():
            if (gold, guess) in costs:
                raise InputError(f"the cost of predicting {guess} for {gold} is given twice", path, number)
            try:
                costs[gold, guess] = _cost(_reading(cells[column], separator), gold == guess)
            except InputError as error:
                raise InputError(error.cause, path, number) from None
    return costs


def _read_rows(path: str) -> tuple[str, Sequence[tuple[int, list[str]]]]:
    """The separator, and the numbered rows of cells below any title."""
    lines = [(number, line) for number, line in read_lines(path) if line.strip(" \t,;") and not line.startswith("#")]
    if not lines:
        return " ", []
    _, last_line = lines[-1]
    separator = next((mark for mark in SEPARATORS if mark in last_line.strip()), " ")
    if separator == " ":
        lines = [(number, " ".join(line.split())) for number, line in lines]
    rows = list(split_cells(lines, separator, path))
    for row in rows:
        while not row.cells[-1]:
            row.cells.pop()
    # A lone cell above a matrix of several classes is a title.
    while len(rows) > 2 and len(rows[0].cells) == 1 and len(rows[-1].cells) > 2:
        del rows[0]
    return separator, rows


def _guesses(header: Sequence[str], columns: Sequence[Sequence[str]], gold: int) -> dict[int, str]:
    """The class of each column of costs, spelt as in the rows. A column of remarks has none."""
    guesses = {}
    for place, name in enumerate(header):
        row = column_named(name, columns[gold])
        if place != gold and (row is not None or any(map(number_readings, columns[place]))):
            guesses[place] = name if row is None else columns[gold][row]
    return guesses


def _reading(cell: str, separator: str) -> float | str:
    """A number with either decimal mark. 1,234 is decimal only between semicolons, and else left to be refused."""
    values = number_readings(cell)
    if len(values) == 1:
        return next(iter(values.values()))
    return cell.replace(",", ".") if separator == ";" else cell


def cost_matrix(costs: Costs, labels: Sequence[Any]) -> Array:
    names = [str(label) for label in labels]
    for gold in names:
        for guess in names:
            if gold != guess and (gold, guess) not in costs:
                raise InputError(f"the cost matrix has no cost for predicting {guess} when the class is {gold}")
    return np.array([[costs.get((gold, guess), 0.0) for guess in names] for gold in names])
