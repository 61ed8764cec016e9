"""From the originals' models to ours. Memory follows the weights that the file holds, not the sizes that it claims."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from svmstruct import InputError, Model, UsageError
from svmstruct.blocks import Array, Labels, NumberedFeatures, PairTable, SparseRows
from svmstruct_chain.chains import Chains
from svmstruct_chain.inputs import Vectors
from svmstruct_chain.losses import TagLoss
from svmstruct_chain.tables import MAX_HISTORIES, Shape, Tables
from svmstruct_chain.tagset import TagSet
from svmstruct_classic import model_text
from svmstruct_classic.model_text import HMM, Header, Vector
from svmstruct_kernels import Kernel, KernelMap
from svmstruct_multiclass.classes import Classes, ClassLoss

KERNELS = {1: "poly", 2: "rbf", 3: "sigmoid"}
_MOST_KERNEL_FEATURES = 2**24


def read_if_classic(path: str) -> Model | None:
    """For `svmstruct classify` and `load`."""
    return to_model(*model_text.read(path)) if os.path.isfile(path) and model_text.is_classic(path) else None


def names(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]


def to_model(header: Header, vectors: list[Vector], **options: Any) -> Model:
    if header.program == HMM:
        return _chain(header, *_summed(vectors), **options)
    encoder, features, classes, values = (_kernel_terms if header.kernel else _linear_terms)(header, vectors)
    table, w = _table(0, encoder.size, header.classes, features, classes, values)
    labels, paths = names(header.classes), np.arange(header.classes, dtype=np.int32)[:, None]
    return Model.assemble("multiclass", Classes(Labels(labels), labels, paths, encoder, table, ClassLoss()), w)


def _summed(vectors: list[Vector]) -> tuple[Array, Array]:
    indices = np.concatenate([np.empty(0, np.int64), *(vector.indices for vector in vectors)])
    return indices, np.concatenate([np.empty(0), *(vector.coefficient * vector.values for vector in vectors)])


def _table(offset: int, height: int, width: int, rows: Array, columns: Array, values: Array) -> tuple[PairTable, Array]:
    table = PairTable.of_pairs(offset, height, width, rows, columns)
    return table, np.bincount(np.unique(rows * width + columns, return_inverse=True)[1], values).astype(np.float64)


def _linear_terms(header: Header, vectors: list[Vector]) -> tuple[Any, Array, Array, Array]:
    indices, values = _summed(vectors)
    classes, numbers = np.divmod(indices - 1, max(header.features, 1))
    used, features = np.unique(numbers + 1, return_inverse=True)
    return NumberedFeatures(used.astype(np.uint32)), features, classes, values


def _kernel_terms(header: Header, vectors: list[Vector]) -> tuple[Any, Array, Array, Array]:
    """Each distinct vector becomes a feature: its kernel with x. Every feature up to F counts towards ‖x‖."""
    if header.features > _MOST_KERNEL_FEATURES or not vectors:
        raise InputError(f"a kernel model needs vectors, and at most {_MOST_KERNEL_FEATURES:,} features")
    distinct: dict[bytes, tuple[int, SparseRows]] = {}
    features = []
    for _, qid, indices, values in vectors:
        row = SparseRows.from_lengths([len(indices)], indices - 1 - (qid - 1) * header.features, values)
        features.append(distinct.setdefault(row.indices.tobytes() + row.values.tobytes(), (len(distinct), row))[0])
    kernel = Kernel(
        KERNELS[header.kernel], header.gamma if header.kernel == 2 else header.scale, header.degree, header.shift
    )
    landmarks = SparseRows.concatenate([row for _, row in distinct.values()])
    encoder = KernelMap(all_features(header.features), kernel, landmarks, None, {})
    return (
        encoder,
        np.array(features),
        np.array([one.qid - 1 for one in vectors]),
        np.array([one.coefficient for one in vectors]),
    )


def all_features(count: int) -> NumberedFeatures:
    return NumberedFeatures(np.arange(1, count + 1, dtype=np.uint32))


def _chain(header: Header, indices: Array, values: Array, beam: int = 0) -> Model:
    tags = header.classes
    if (tags + 1) ** header.transitions > MAX_HISTORIES:
        raise UsageError(
            f"order {header.transitions} with {tags} tags is above the limit of {MAX_HISTORIES:,} histories"
        )
    codes, numbers = np.divmod(indices - header.last_run - 2, max(header.features, 1))
    on_token = codes >= 1
    used, features = np.unique(numbers[on_token] + 1, return_inverse=True)
    codes, own = codes[on_token], values[on_token]
    observer, alone = Vectors(NumberedFeatures(used.astype(np.uint32)), bool(header.emissions)), codes <= tags
    shape = Shape(tags, header.transitions, False, *observer.sizes)
    emission, first = _table(0, shape.features, tags, features[alone], codes[alone] - 1, own[alone])
    edge, second = _table(
        emission.end, shape.edge_features, shape.edge_width, features[~alone], codes[~alone] - tags - 1, own[~alone]
    )
    is_run = (tags < indices) & (indices <= header.last_run)
    runs, third = _table(
        edge.end, int(shape.histories[-1]), tags + 1, *_histories(shape, indices[is_run]), values[is_run]
    )
    loss = "hamming" if header.loss else "zero-one"
    state = Chains(TagSet(names(tags)), shape, observer, Tables(emission, edge, runs), TagLoss(loss), beam)
    options = {
        "order": shape.order,
        "boundary": False,
        "edge_features": bool(header.emissions),
        "loss": loss,
        "beam": beam,
    }
    return Model.assemble("chain", state, np.concatenate([first, second, third]), **options)


def _histories(shape: Shape, codes: Array) -> tuple[Array, Array]:
    """Our (history, tag) for the codes of runs, whose digits run from 1 to K."""
    codes, columns = np.divmod(codes - 1, shape.tags)
    rows, place = np.zeros(len(codes), np.int64), 1
    for length in range(shape.order):
        more = codes > 0
        codes, digits = np.divmod(np.maximum(codes - 1, 0), shape.tags)
        rows += more * (place * digits + (place if length else 0))  # each longer history starts one power further on
        place *= shape.tags + 1
    return rows, columns
