"""Predictions as text: a line per example, with the label first."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct import Options
from svmstruct.blocks import Array, read_lines, spelling_of
from svmstruct_multiclass.classes import Classes
from svmstruct_multiclass.searches import softmax
from svmstruct_tables import Document, one_line

_LABEL_THEN_NUMBER = re.compile(r"\S+\s+[-+]?(\.?\d|inf\b|nan\b)")


def lines(
    state: Classes, w: Array | None, xs: Sequence[Any], predictions: Sequence[Any], options: Options
) -> Iterator[str]:
    labels = list(map(one_line, predictions))
    ends = [f"\t{one_line(x.name)}\n" if isinstance(x, Document) else "\n" for x in xs]
    if w is None or not (options.scores or options.probabilities or options.k_best):
        for label, end in zip(labels, ends, strict=True):
            yield label + end
        return
    data = state.pack([(x, None) for x in xs])
    template = "%s" + "\t%.6g" * len(state.labels) + "%s"
    for part in state.in_steps(np.arange(len(xs))):
        scores = state.scores(w, data, part)
        if options.probabilities:
            _, scores = softmax.normalise(scores)
        for index, row in zip(part.tolist(), scores, strict=True):
            if options.k_best:
                best = np.argsort(-row, kind="stable")[: options.k_best]
                yield "\t".join(f"{one_line(state.labels.names[c])}\t{row[c]:.6g}" for c in best) + ends[index]
            else:
                yield template % (labels[index], *row.tolist(), ends[index])


def read_labels(path: str, known: set[str]) -> Iterator[str]:
    """Ours end the label with a tab, since it may hold spaces; other programs put a space before their scores."""
    spell = spelling_of(known)
    written = [line.strip() for _, line in read_lines(path) if line.strip()]
    labels_have_spaces = any(" " in line and line in known for line in written)
    for line in written:
        field, tab, _ = line.partition("\t")
        if not tab and not labels_have_spaces and _LABEL_THEN_NUMBER.match(field):
            field = field.split()[0]
        yield spell(field.strip())
