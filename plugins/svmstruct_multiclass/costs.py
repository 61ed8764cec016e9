"""Cost matrices: Δ for each pair of a gold and a predicted class."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, read_lines

Costs = dict[tuple[str, str], float]


def load_costs(source: Any, labels: Sequence[Any]) -> Costs:
    """From a file, a mapping of (gold, predicted) pairs, or a square array in the order of `labels`."""
    if isinstance(source, str):
        return _read_costs(source)
    if not isinstance(source, Mapping):
        if np.shape(source) != (len(labels), len(labels)):
            raise InputError(f"the cost matrix must be {len(labels)} × {len(labels)}, not {np.shape(source)}")
        source = {(labels[row], labels[column]): cost for (row, column), cost in np.ndenumerate(source)}
    return {(str(gold), str(guess)): _cost(cost, gold == guess) for (gold, guess), cost in source.items()}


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
    lines = [(number, line) for number, line in read_lines(path) if line.strip(" \t,;") and not line.startswith("#")]
    if len(lines) < 2:
        raise InputError("a cost matrix needs a row of class names and a row per class", path)
    separator = next((mark for mark in "\t;," if mark in lines[1][1].strip()), r"\s+")
    rows = [(number, [cell.strip().strip('"') for cell in re.split(separator, line.strip())]) for number, line in lines]
    header, costs = rows[0][1], {}
    header = header[1:] if len(header) == len(rows[1][1]) else header
    for number, (gold, *cells) in rows[1:]:
        if len(cells) != len(header):
            raise InputError(f"expected a class and {len(header)} costs, found {len(cells)} costs", path, number)
        for guess, cell in zip(header, cells, strict=True):
            if (gold, guess) in costs:
                raise InputError(f"the cost of predicting {guess} for {gold} is given twice", path, number)
            try:
                costs[gold, guess] = _cost(cell.replace(",", ".") if separator == ";" else cell, gold == guess)
            except InputError as error:
                raise InputError(error.cause, path, number) from None
    return costs


def cost_matrix(costs: Costs, labels: Sequence[Any], source: Any) -> Array:
    names = [str(label) for label in labels]
    for gold in names:
        for guess in names:
            if gold != guess and (gold, guess) not in costs:
                path = source if isinstance(source, str) else None
                raise InputError(f"the cost matrix has no cost for predicting {guess} when the class is {gold}", path)
    return np.array([[costs.get((gold, guess), 0.0) for guess in names] for gold in names])
