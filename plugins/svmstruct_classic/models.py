"""From the originals' models to ours. Memory follows the weights that the file holds, not the sizes that it claims."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from svmstruct import InputError, Model
from svmstruct.blocks import Array, Labels, NumberedFeatures, PairTable, SparseRows
from svmstruct_chain import ChainWeights, WeightTable
from svmstruct_classic import model_text
from svmstruct_classic.model_text import HMM, RANK, Header, Vector
from svmstruct_kernels import Kernel, KernelMap
from svmstruct_multiclass import Classes, ClassLoss
from svmstruct_ranking import Ranker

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
    terms = _kernel_terms if header.kernel else _linear_terms
    encoder, features, classes, values = terms(header, vectors)
    if header.program == RANK:
        return Model.assemble("ranking", Ranker(encoder), np.bincount(features, values, encoder.size))
    table = PairTable.of_pairs(0, encoder.size, header.classes, features, classes)
    _, entries = np.unique(features * header.classes + classes, return_inverse=True)
    w = np.bincount(entries, values).astype(np.float64)
    labels, paths = names(header.classes), np.arange(header.classes, dtype=np.int32)[:, None]
    return Model.assemble("multiclass", Classes(Labels(labels), labels, paths, encoder, table, ClassLoss()), w)


def _summed(vectors: list[Vector]) -> tuple[Array, Array]:
    indices = np.concatenate([np.empty(0, np.int64), *(vector.indices for vector in vectors)])
    return indices, np.concatenate([np.empty(0), *(vector.coefficient * vector.values for vector in vectors)])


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
        key = row.indices.tobytes() + row.values.tobytes()
        number, _ = distinct.setdefault(key, (len(distinct), row))
        features.append(number)
    kernel = Kernel(
        KERNELS[header.kernel], header.gamma if header.kernel == 2 else header.scale, header.degree, header.shift
    )
    landmarks = SparseRows.concatenate([row for _, row in distinct.values()])
    all_features = NumberedFeatures(np.arange(1, header.features + 1, dtype=np.uint32))
    classes, coefficients = np.array([one.qid - 1 for one in vectors]), np.array([one.coefficient for one in vectors])
    return KernelMap(all_features, kernel, landmarks, None, {}), np.array(features), classes, coefficients


def _chain(header: Header, indices: Array, values: Array, beam: int = 0) -> Model:
    """After the runs comes a block of features for each tag, and then one for each pair of tags."""
    blocks, numbers = np.divmod(indices - header.last_run - 2, max(header.features, 1))
    on_token = blocks >= 1
    used, features = np.unique(numbers[on_token] + 1, return_inverse=True)

    def with_features(length: int) -> WeightTable:
        own, tags = _runs_of_length(header, blocks[on_token], length)
        return WeightTable(np.column_stack([features[own], tags]), values[on_token][own])

    def without_features(length: int) -> WeightTable:
        own, tags = _runs_of_length(header, indices, length)
        return WeightTable(tags, values[own])

    weights = ChainWeights(
        tags=names(header.classes),
        encoder=NumberedFeatures(used.astype(np.uint32)),
        emissions=with_features(1),
        edges=with_features(2) if header.emissions else None,
        runs=[without_features(length) for length in range(2, header.transitions + 2)],
        boundary=False,
    )
    return weights.to_model("hamming" if header.loss else "zero-one", beam)


def _runs_of_length(header: Header, codes: Array, length: int) -> tuple[Array, Array]:
    """Which `codes` are the `run_code` of so many tags, and the tags [run, place] of those, from 0 and oldest first."""
    first, last = header.run_code([1] * length), header.run_code([header.classes] * length)
    own = (first <= codes) & (codes <= last)
    return own, np.column_stack(np.unravel_index(codes[own] - first, [header.classes] * length))
