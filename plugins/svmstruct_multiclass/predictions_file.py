"""Predictions as text: a line per example, with the label first, or the example's own JSON record."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct import InputError, Options
from svmstruct.blocks import Array, TextFile, spelling_of
from svmstruct_multiclass.classes import Classes
from svmstruct_multiclass.search import normalise
from svmstruct_tables import Document, FastTextLine, holds_records, one_line, read_records, with_prediction

_LABEL_THEN_NUMBER = re.compile(r"\S+\s+[-+]?(\.?\d|inf\b|nan\b)")


def lines(
    state: Classes, w: Array | None, xs: Sequence[Any], predictions: Sequence[Any], options: Options
) -> Iterator[str]:
    names = [one_line(name) for name in state.labels.names]
    all_scores = "\t%.6g" * len(names)
    for x, prediction, scores in zip(xs, predictions, _scores(state, w, xs, options), strict=True):
        label = one_line(prediction)
        prefix = x.PREFIX if isinstance(x, FastTextLine) else ""
        end = f"\t{one_line(x.name)}\n" if isinstance(x, Document) else "\n"
        if scores is None:
            line = prefix + label + end
        elif options.k_best:
            line = "\t".join(f"{prefix}{names[c]}\t{scores[c]:.6g}" for c in _best(scores, options.k_best)) + end
        else:
            line = prefix + label + all_scores % tuple(scores.tolist()) + end
        has_fields = hasattr(x, "label_field") and scores is not None
        yield with_prediction(x, label, names, line, options, _extras(names, scores, options) if has_fields else None)


def _scores(state: Classes, w: Array | None, xs: Sequence[Any], options: Options) -> Iterator[Array | None]:
    """For each x, the scores or probabilities of all classes, or None if none are to be written."""
    if w is None or not (options.scores or options.probabilities or options.k_best):
        yield from [None] * len(xs)
        return
    for scores in state.scores(w, xs):
        yield from normalise(scores)[1] if options.probabilities else scores


def _best(scores: Array, k: int) -> list[int]:
    return np.argsort(-scores, kind="stable")[:k].tolist()


def _extras(names: list[str], scores: Any, options: Options) -> dict[str, Any]:
    rounded = [float(f"{score:.6g}") for score in scores.tolist()]
    if not options.k_best:
        return {"probabilities" if options.probabilities else "scores": dict(zip(names, rounded, strict=True))}
    key = "probability" if options.probabilities else "score"
    ranks = enumerate(_best(scores, options.k_best), 1)
    return {"k_best": [{"rank": rank, "label": names[c], key: rounded[c]} for rank, c in ranks]}


def read_labels(path: str, known: set[str], options: Options) -> Iterator[str]:
    """The predicted labels, spelt as the `known` ones."""
    spell = spelling_of(known)
    if not holds_records(path, options):
        for label in _first_fields(TextFile(path), known):
            yield spell(label if label in known else label.removeprefix(FastTextLine.PREFIX))
        return
    for number, (_, label) in enumerate(read_records(path, options.replace(format=None), gold=True), 1):
        if label is None:
            raise InputError(f"record {number} has no prediction", path)
        yield spell(label)


def _first_fields(file: TextFile, known: set[str]) -> Iterator[str]:
    """Ours end the label with a tab, since it may hold spaces; other programs put a space before their scores."""
    written = [line.strip() for _, line in file.lines() if line.strip()]
    labels_have_spaces = any(" " in line and line in known for line in written)
    for line in written:
        field, tab, _ = line.partition("\t")
        if not tab and not labels_have_spaces and _LABEL_THEN_NUMBER.match(field):
            field = field.split()[0]
        yield field.strip()
