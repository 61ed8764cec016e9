"""Predictions as text: a line of labels for each example, or the example's own record."""

from __future__ import annotations

import csv
import io
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct import Options
from svmstruct.blocks import Array, read_lines, spelling_of
from svmstruct_multilabel.label_sets import LabelSets
from svmstruct_tables import Document, as_example, holds_records, one_line, read_records, with_prediction


def lines(
    state: LabelSets,
    w: Array | None,
    xs: Sequence[Any],
    predictions: Sequence[Any],
    options: Options,
    marginals: Callable[[Any], Any],
) -> Iterator[str]:
    names = list(map(one_line, state.labels.names))
    all_scores = state.label_scores(w, xs) if options.top and w is not None else itertools.repeat(np.empty(0))
    for x, y, scores in zip(xs, predictions, all_scores, strict=False):
        labels = [one_line(label) for label in sorted(y, key=state.labels.get)]
        top = np.argsort(-scores, kind="stable")[: options.top].tolist()
        extras = {"scores": _rounded(names, scores, top)} if options.top else {}
        if options.probabilities:
            extras = {"probabilities": _rounded(names, marginals(x)["label"][0], top or range(len(names)))}
        cells = [_joined(labels), *(f"{name}:{value:.6g}" for own in extras.values() for name, value in own.items())]
        if isinstance(x, Document):
            cells.append(one_line(x.name))
        yield with_prediction(x, labels, names, "\t".join(cells) + "\n", options, extras or None)


def examples(state: LabelSets, xs: Sequence[Any], predictions: Sequence[Any], options: Options) -> Iterator[str]:
    names = list(map(one_line, state.labels.names))
    for x, y in zip(xs, predictions, strict=True):
        yield as_example(x, [one_line(label) for label in sorted(y, key=state.labels.get)], names, options)


def _rounded(names: Sequence[str], values: Array, labels: Iterable[int]) -> dict[str, float]:
    return {names[label]: float(f"{values[label]:.6g}") for label in labels}


def _joined(labels: list[Any]) -> str:
    """With commas, and in quotes where a label has one itself."""
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(labels)
    return text.getvalue()


def read_sets(path: str, known: set[str], options: Options) -> list[frozenset[str]]:
    """The predicted sets, spelt as the `known` labels."""
    rows: Iterable[Iterable[str]]
    if holds_records(path, options):
        rows = (y or () for _, y in read_records(path, options.replace(format=None), gold=True, sets=True))
    else:
        rows = csv.reader(line.partition("\t")[0] for _, line in read_lines(path))
    spell = spelling_of(known)
    return [frozenset(spell(one_line(cell)) for cell in row if cell.strip()) for row in rows]
