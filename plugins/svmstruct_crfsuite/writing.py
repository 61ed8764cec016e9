"""Writing a model that CRFsuite opens."""

from __future__ import annotations

import os
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from svmstruct import InputError, Model
from svmstruct.blocks import Array, NamedFeatures, atomic_write, offsets
from svmstruct_chain import Chains, ChainWeights
from svmstruct_crfsuite.model_file import HEADER, KIND, MAGIC, WEIGHT
from svmstruct_crfsuite.string_tables import string_table

_VERSION, _CHUNK_BYTES = 100, 12
_LARGEST_FILE = 2**32 - 1


def write_crfsuite(model: Model, path: str | os.PathLike[str]) -> None:
    """For a first-order chain over named features. Anything that CRFsuite's format cannot hold is refused by name."""
    if (obstacle := _obstacle(model)) is not None:
        raise InputError(f"a CRFsuite model cannot hold {obstacle}")
    chain, encoder = ChainWeights.of(model), model.state.observer.encoder
    features, sources = np.unique(chain.emissions.keys[:, 0], return_inverse=True)
    states = _weights(0, sources, chain.emissions.keys[:, 1], chain.emissions.values)
    steps = [_weights(1, table.keys[:, 0], table.keys[:, 1], table.values) for table in chain.runs]
    weights = np.concatenate([states, *steps])

    chunks = [
        struct.pack("<4sII", b"FEAT", _CHUNK_BYTES + weights.nbytes, len(weights)) + weights.tobytes(),
        _aligned(string_table(_spelt(chain.tags, "tag"))),
        _aligned(string_table(_spelt([encoder.name(feature) for feature in features.tolist()], "feature"))),
    ]
    # CRFsuite keeps the places of two more labels, for the ends of a sequence.
    for name, is_transition, count in ((b"LFRF", 1, len(chain.tags) + 2), (b"AFRF", 0, len(features))):
        own = np.flatnonzero(weights["is_transition"] == is_transition)
        chunks.append(_lists(name, own, weights["source"][own], count, HEADER.size + sum(map(len, chunks))))
    *places, size = (HEADER.size + offsets(list(map(len, chunks)))).tolist()
    if size > _LARGEST_FILE:
        raise InputError(f"a CRFsuite model cannot hold {len(weights):,} weights, since it must stay below 4 GiB")
    header = HEADER.pack(MAGIC, size, KIND, _VERSION, 0, len(chain.tags), len(features), *places)
    with atomic_write(path) as file:
        file.writelines([header, *chunks])


def _obstacle(model: Model) -> str | None:
    state, plugins = model.state, model.describe()["plugins"]
    if plugins not in (["chain"], ["crfsuite"]) or not isinstance(state, Chains):
        return f"the features of {' + '.join(plugins)}; train with --plugin crfsuite, on features that you name"
    encoder = getattr(state.observer, "encoder", None)
    if hasattr(encoder, "base"):
        return "a kernel, a bias or standardised features; train without --kernel and --bias, and with --no-standardize"
    if not isinstance(encoder, NamedFeatures):
        return "numbered features; give them names"
    if state.shape.order > 1:
        return f"order {state.shape.order}; train with --order 1"
    if state.shape.edge_features:
        return "features of transitions; train without --edge-features"
    if state.shape.boundary and state.shape.order:
        return "weights for the start and the end of a sequence; train with --no-boundary"
    return None


def _weights(is_transition: int, sources: Array, tags: Array, values: Array) -> Array:
    weights = np.empty(len(values), WEIGHT)
    weights["is_transition"], weights["source"], weights["tag"], weights["value"] = is_transition, sources, tags, values
    return weights


def _spelt(names: Sequence[Any], what: str) -> list[bytes]:
    spelt = [str(name).encode(errors="backslashreplace") for name in names]
    if (unfit := next((name for name in spelt if b"\0" in name), None)) is not None:
        raise InputError(f"a CRFsuite model cannot hold the {what} {unfit.decode()!r:.60}, which has a NUL character")
    if len(set(spelt)) < len(spelt):
        raise InputError(f"a CRFsuite model cannot hold two {what}s that are spelt alike")
    return spelt


def _aligned(chunk: bytes) -> bytes:
    return chunk + bytes(-len(chunk) % 4)


def _lists(name: bytes, numbers: Array, sources: Array, count: int, place: int) -> bytes:
    """A chunk that lies at this `place` in the file: where each source's list is, and the lists, each after its length.

    The `numbers` of the weights come in the order of their `sources`.
    """
    lengths = np.bincount(sources, minlength=count)
    lists = np.insert(numbers, offsets(lengths)[:-1], lengths)
    places = place + _CHUNK_BYTES + 4 * (count + offsets(lengths + 1)[:-1])
    body = np.concatenate([places, lists]).astype("<u4").tobytes()
    return struct.pack("<4sII", name, _CHUNK_BYTES + len(body), count) + body
