"""Choosing the encoder for inputs that are vectors or named features, and loading it again."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from svmstruct.base.arrays import SparseRows
from svmstruct.features.numbering import Encoder, NamedFeatures, NumberedFeatures
from svmstruct.features.scaling import ScaledFeatures


def fit_vectors(xs: Sequence[Any]) -> tuple[Encoder, SparseRows]:
    """Fit the encoder that suits these inputs, and return it with their rows."""
    if any(_has_names(x) for x in xs[:100]):
        return NamedFeatures.fit(xs)
    return NumberedFeatures.fit(xs)


def _has_names(x: Any) -> bool:
    if isinstance(x, list | tuple):
        filled = (item for item in x if not isinstance(item, list | tuple) or item)
        return any(map(_has_names, itertools.islice(filled, 3)))
    return isinstance(x, Mapping | str | bytes | set | frozenset)


def load_vectors(saved: Mapping[str, Any]) -> Encoder:
    """The inverse of `save` for the encoders of `fit_vectors`, with or without `with_scaling`."""
    if saved["kind"] == "scaled":
        return ScaledFeatures.load(saved, load_vectors(saved["base"]))
    return NamedFeatures(saved["names"]) if saved["kind"] == "named" else NumberedFeatures.load(saved)
