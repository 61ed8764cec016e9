"""Opening a model that CRFsuite wrote."""

from __future__ import annotations

import dataclasses
import struct
from pathlib import Path

import numpy as np

from svmstruct import InputError, Model
from svmstruct.blocks import Array
from svmstruct_chain import ChainWeights, WeightTable
from svmstruct_crfsuite.items import Attributes
from svmstruct_crfsuite.plugin import Items
from svmstruct_crfsuite.string_tables import names_in

MAGIC, KIND = b"lCRF", b"FOMC"  # a first-order Markov chain
# The magic, the file's size, the kind, a version, a count that is unused, those of tags and of attributes, and where
# five chunks begin: the weights, the tags, the attributes, and the lists of each tag's and each attribute's weights.
HEADER = struct.Struct("<4sI4s9I")
WEIGHT = np.dtype([("is_transition", "<u4"), ("source", "<u4"), ("tag", "<u4"), ("value", "<f8")])


def _damaged(cause: str) -> InputError:
    return InputError(f"this CRFsuite model is damaged: {cause}")


def read_if_crfsuite(path: str) -> Model | None:
    """For `svmstruct convert`, `classify` and `load`."""
    with open(path, "rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            return None
    content = Path(path).read_bytes()
    if len(content) < HEADER.size:
        raise _damaged("it ends within its header")
    _, size, kind, _, _, tag_count, name_count, weights_at, tags_at, names_at, _, _ = HEADER.unpack_from(content)
    if kind != KIND:
        raise InputError("this CRFsuite model is not a first-order chain")
    if size != len(content):
        raise _damaged(f"it should have {size:,} bytes, but has {len(content):,}")
    weights = _weights(content, weights_at)
    try:
        tags, names = names_in(content[tags_at:], tag_count), names_in(content[names_at:], name_count)
    except (ValueError, struct.error):
        raise _damaged("some of its labels or attributes are missing") from None
    try:
        spelt = [tag.decode() for tag in tags]
    except UnicodeDecodeError as error:
        raise InputError(f"this CRFsuite model has a tag that is not UTF-8: {error.object!r:.40}") from None
    return _model(spelt, [name.decode(errors="backslashreplace") for name in names], weights)


def _weights(content: bytes, first: int) -> Array:
    """They follow a name, a size and a count."""
    count = int.from_bytes(content[first + 8 : first + 12], "little")
    if content[first : first + 4] != b"FEAT" or first + 12 + count * WEIGHT.itemsize > len(content):
        raise _damaged("its weights are missing")
    return np.frombuffer(content, WEIGHT, count, first + 12)


def _model(tags: list[str], names: list[str], weights: Array) -> Model:
    if len(tags) < 2:
        raise InputError(f"a model needs at least two tags, but this one has {len(tags)}")
    if len(set(names)) < len(names) or len(set(tags)) < len(tags):
        raise _damaged("some of its labels or attributes are repeated")
    sources = np.where(weights["is_transition"], len(tags), len(names))
    is_sound = (weights["is_transition"] <= 1) & (weights["source"] < sources) & (weights["tag"] < len(tags))
    if not (is_sound & np.isfinite(weights["value"])).all():
        raise _damaged("a weight is out of range")

    def table(sources: Array, own: Array) -> WeightTable:
        return WeightTable(np.column_stack([sources, own["tag"]]).astype(np.int64), own["value"])

    encoder, numbers = Attributes.in_order(names)
    of_states, of_steps = (weights[weights["is_transition"] == kind] for kind in (0, 1))
    states, transitions = table(numbers[of_states["source"]], of_states), table(of_steps["source"], of_steps)
    chain = ChainWeights(tags, encoder, states, None, [transitions], boundary=False).to_model()
    model = Model.assemble("crfsuite", dataclasses.replace(chain.state, observer=Items(encoder)), chain.w, beam=0)
    model.summary["probabilistic"] = True  # CRFsuite gives probabilities whichever way it was trained
    return model
