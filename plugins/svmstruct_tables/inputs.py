"""The steps from a file to a matrix, which join the readers to the featurisers."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from svmstruct import Options, UsageError
from svmstruct.blocks import Encoder, Example, SparseRows, blaming, fit_vectors, load_vectors
from svmstruct_pretrained import OPTIONS as PRETRAINED_OPTIONS
from svmstruct_tables.features import kinds, words
from svmstruct_tables.features.encoder import ColumnEncoder
from svmstruct_tables.readers import formats
from svmstruct_tables.readers.labels import annotated, as_classes, as_sets, check_sets, check_that_labels_recur
from svmstruct_tables.readers.model_input import ModelInput
from svmstruct_tables.records import FromRecord, Row, one_line

log = logging.getLogger("svmstruct")

OPTIONS = [*formats.OPTIONS, *kinds.OPTIONS, *words.OPTIONS, *PRETRAINED_OPTIONS]
# The option with which users say where the labels are. Once they have, the labels are not doubted.
_LABEL_OPTIONS = {"records": "--label-column", "text": "--format", "text-label": "--format"}


def read_records(
    path: str,
    options: Options,
    encoder: Encoder | None = None,
    labels: Sequence[Any] = (),
    *,
    gold: bool = False,
    sets: bool = False,
) -> Iterator[Example]:
    """Each record of a file or folder, with its label or None.

    `encoder` and `labels` are those of a trained model. Without an encoder the file is read as training data, or
    with `gold` as the right answers of a test, whose labels need not recur. With `sets`, each label is a frozen
    set of any number of them.
    """
    model = None if encoder is None else _model_input(encoder, [one_line(label) for label in labels])
    is_trusted = gold or options.label_column or options.label_field or options.was_given("format")
    with blaming(path):
        found, written = formats.open_examples(path, options, model, sets)
        if sets and found == "folder":
            written = ((x, y and [y]) for x, y in written)
        examples = (as_sets if sets else as_classes)(written, path, options, None if model is None else model.labels)
        if model is None and not gold:
            kept = annotated(examples, path)
            if kept and not (sets or is_trusted) and found in _LABEL_OPTIONS:
                is_json = isinstance(kept[0][0], FromRecord) and kept[0][0].record.container.is_json
                check_that_labels_recur(kept, "--label-field" if is_json else _LABEL_OPTIONS[found])
            if sets and not is_trusted:
                check_sets(kept)
            examples = iter(kept)
        yield from examples


def _model_input(encoder: Encoder, labels: list[str]) -> ModelInput:
    if not isinstance(encoder, ColumnEncoder):
        return ModelInput(labels, takes_vectors=True)
    return ModelInput(labels, takes_text=encoder.takes_text, columns=encoder.names, label_column=encoder.label_column)


def fit_encoder(xs: Sequence[Any], options: Options) -> tuple[Encoder, SparseRows]:
    """An encoder that suits these training records, and their rows of features."""
    if isinstance(xs[0], str | Row):
        if False in (options.get("bias"), options.get("standardize")):
            log.warning("--no-bias and --no-standardize are for vectors; tables and texts always get both")
        return ColumnEncoder.fit(xs, options)
    if options.get("encoder") or options.get("vectors"):
        raise UsageError("--encoder and --vectors need texts, but this data is vectors already")
    return fit_vectors(xs)


def load_encoder(saved: Mapping[str, Any], options: Options | None = None) -> Encoder:
    """The inverse of the encoder's `save`. The options may say where a pretrained transformer is now."""
    if saved["kind"] == "columns":
        return ColumnEncoder.load(saved, None if options is None else options.get("encoder"))
    return load_vectors(saved)
