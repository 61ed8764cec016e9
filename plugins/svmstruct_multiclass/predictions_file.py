"""Predictions as text: a line per example, with the label first, or the example's own JSON record."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct import Options
from svmstruct.blocks import Array, TextFile, spelling_of
from svmstruct_multiclass.classes import Classes
from svmstruct_multiclass.searches import softmax
from svmstruct_tables import Document, FastTextLine, JsonRecord, is_json_lines, one_line, read_json_lines

_JSON_LITERAL = re.compile(r"true|false|-?(0|[1-9][0-9]{0,17})(\.[0-9])?")
_LABEL_THEN_NUMBER = re.compile(r"\S+\s+[-+]?(\.?\d|inf\b|nan\b)")


def lines(
    state: Classes, w: Array | None, xs: Sequence[Any], predictions: Sequence[Any], options: Options
) -> Iterator[str]:
    names = [one_line(name) for name in state.labels.names]
    all_scores = "\t%.6g" * len(names)
    for x, prediction, scores in zip(xs, predictions, _scores(state, w, xs, options), strict=True):
        label = one_line(prediction)
        if isinstance(x, JsonRecord):
            yield _json_line(x, label, names, scores, options)
            continue
        prefix = x.PREFIX if isinstance(x, FastTextLine) else ""
        end = f"\t{one_line(x.name)}\n" if isinstance(x, Document) else "\n"
        if scores is None:
            yield prefix + label + end
        elif options.k_best:
            yield "\t".join(f"{prefix}{names[c]}\t{scores[c]:.6g}" for c in _best(scores, options.k_best)) + end
        else:
            yield prefix + label + all_scores % tuple(scores.tolist()) + end


def _scores(state: Classes, w: Array | None, xs: Sequence[Any], options: Options) -> Iterator[Array | None]:
    """For each x, the scores or probabilities of all classes, or None if none are to be written."""
    if w is None or not (options.scores or options.probabilities or options.k_best):
        yield from [None] * len(xs)
        return
    data = state.pack([(x, None) for x in xs])
    for part in state.in_steps(np.arange(len(xs))):
        scores = state.scores(w, data, part)
        if options.probabilities:
            _, scores = softmax.normalise(scores)
        yield from scores


def _best(scores: Array, k: int) -> list[int]:
    return np.argsort(-scores, kind="stable")[:k].tolist()


def _json_line(record: JsonRecord, label: str, names: list[str], scores: Array | None, options: Options) -> str:
    fields = record.fields | {record.label_field: _label_value(record, label, names)}
    fields.pop("svmstruct", None)  # that of an earlier prediction
    if scores is not None:
        rounded = [float(f"{score:.6g}") for score in scores.tolist()]
        if options.k_best:
            key = "probability" if options.probabilities else "score"
            ranks = enumerate(_best(scores, options.k_best), 1)
            fields["svmstruct"] = {"k_best": [{"rank": rank, "label": names[c], key: rounded[c]} for rank, c in ranks]}
        else:
            key = "probabilities" if options.probabilities else "scores"
            fields["svmstruct"] = {key: dict(zip(names, rounded, strict=True))}
    return json.dumps(fields, ensure_ascii=False) + "\n"


def _label_value(record: JsonRecord, label: str, names: list[str]) -> Any:
    """The label in the shape and type of the one that it replaces."""
    given = record.fields.get(record.label_field)
    if isinstance(given, dict):
        return {name: float(name == label) for name in [*given, *names]}
    given_labels = given if isinstance(given, list) else [given]
    is_text = any(isinstance(one, str) for one in given_labels) or not all(map(_JSON_LITERAL.fullmatch, names))
    value = label if is_text else json.loads(label)
    return [value] if isinstance(given, list) else value


def read_labels(path: str, known: set[str], options: Options) -> Iterator[str]:
    """The predicted labels, spelt as the `known` ones."""
    file = TextFile(path)
    spell = spelling_of(known)
    if is_json_lines(file):
        for record in read_json_lines(file, options):
            if not record.labels:
                raise file.error(f"the record has no prediction in the field {record.label_field!r}", record.line)
            yield spell(one_line(",".join(sorted(set(record.labels)))))
    else:
        for label in _first_fields(file, known):
            yield spell(label if label in known else label.removeprefix(FastTextLine.PREFIX))


def _first_fields(file: TextFile, known: set[str]) -> Iterator[str]:
    """Ours end the label with a tab, since it may hold spaces; other programs put a space before their scores."""
    written = [line.strip() for _, line in file.lines() if line.strip()]
    labels_have_spaces = any(" " in line and line in known for line in written)
    for line in written:
        field, tab, _ = line.partition("\t")
        if not tab and not labels_have_spaces and _LABEL_THEN_NUMBER.match(field):
            field = field.split()[0]
        yield field.strip()
