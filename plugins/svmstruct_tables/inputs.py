"""The steps from a file to a matrix, which join the readers to the featurisers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from svmstruct import Options, UsageError
from svmstruct.blocks import Encoder, Example, SparseRows, fit_vectors, load_vectors
from svmstruct_pretrained import OPTIONS as PRETRAINED_OPTIONS
from svmstruct_tables.features import kinds, words
from svmstruct_tables.features.encoder import ColumnEncoder
from svmstruct_tables.readers import formats
from svmstruct_tables.readers.detection import ModelInput
from svmstruct_tables.records import Row, one_line

OPTIONS = [*formats.OPTIONS, *kinds.OPTIONS, *words.OPTIONS, *PRETRAINED_OPTIONS]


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
    if encoder is None:
        return formats.read_label_sets(path, options, None) if sets else formats.read(path, options, None, gold)
    names = [one_line(label) for label in labels]
    if isinstance(encoder, ColumnEncoder):
        model = ModelInput(
            names,
            takes_text=encoder.takes_text,
            columns=encoder.names,
            label_column=encoder.label_column,
        )
    else:
        model = ModelInput(names, takes_vectors=True)
    return formats.read_label_sets(path, options, model) if sets else formats.read(path, options, model)


def fit_encoder(xs: Sequence[Any], options: Options) -> tuple[Encoder, SparseRows]:
    """An encoder that suits these training records, and their rows of features."""
    if isinstance(xs[0], str | Row):
        return ColumnEncoder.fit(xs, options)
    if options.get("encoder") or options.get("vectors"):
        raise UsageError("--encoder and --vectors need texts, but this data is vectors already")
    return fit_vectors(xs)


def load_encoder(saved: Mapping[str, Any], options: Options | None = None) -> Encoder:
    """The inverse of the encoder's `save`. The options may say where a pretrained transformer is now."""
    if saved["kind"] == "columns":
        return ColumnEncoder.load(saved, None if options is None else options.get("encoder"))
    return load_vectors(saved)
