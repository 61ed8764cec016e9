"""From our models to the originals' form, where it can express them."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from svmstruct import InputError, Model
from svmstruct.blocks import Array, NumberedFeatures
from svmstruct_chain.chains import Chains
from svmstruct_chain.inputs import Vectors
from svmstruct_classic.model_text import HMM, MAX_CLASSES, MULTICLASS, Header, Vector
from svmstruct_classic.models import KERNELS
from svmstruct_kernels import KernelMap
from svmstruct_multiclass.classes import Classes


def _cannot(reason: str) -> InputError:
    return InputError(f"the originals' format cannot express this model: {reason}")


def _label_numbers(labels: Sequence[Any], program: str) -> int:
    """K. A class that training lacked would score 0 there, and could win where here it does not exist."""
    if (
        list(map(str, labels)) != [str(number) for number in range(1, len(labels) + 1)]
        or len(labels) > MAX_CLASSES[program]
    ):
        raise _cannot("its labels must be the numbers 1 to K, without gaps")
    return len(labels)


def _feature_numbers(encoder: Any) -> Array:
    if not isinstance(encoder, NumberedFeatures) or (encoder.numbers == 0).any():
        raise _cannot("its features must be SVMlight feature numbers from 1")
    return encoder.numbers.astype(np.int64)


def from_model(model: Model) -> tuple[Header, list[Vector]]:
    state = model.state
    if isinstance(state, Classes) and state.paths.shape[1] == 1:
        header, vectors = _multiclass(state, model.w)
    elif isinstance(state, Chains):
        header, vectors = _hmm(state, model.w)
    else:
        raise _cannot("it holds multiclass and chain models only")
    return dataclasses.replace(header, bound=header.size + 1, constraints=model.summary.get("rows") or 0), vectors


def _multiclass(state: Classes, w: Array) -> tuple[Header, list[Vector]]:
    encoder, used = state.encoder, np.flatnonzero(w)
    numbers = _feature_numbers(encoder.base if isinstance(encoder, KernelMap) else encoder)
    header = Header(MULTICLASS, _label_numbers(state.labels.names, MULTICLASS), int(numbers.max(initial=0)))
    features, classes = state.table.pairs(used)
    if not isinstance(encoder, KernelMap):
        return header, [Vector(1.0, 0, classes * header.features + numbers[features], w[used])]

    name, gamma, header.degree, header.shift = encoder.kernel
    if name not in KERNELS.values():
        raise _cannot("it has no room for your own kernel function")
    header.kernel = next(number for number, known in KERNELS.items() if known == name)
    header.gamma, header.scale = (gamma, 1.0) if name == "rbf" else (1.0, gamma)
    weights = np.zeros((encoder.size, header.classes))
    weights[features, classes] = w[used]
    coefficients = weights if encoder.projection is None else encoder.projection @ weights
    vectors, negligible = [], 1e-9 * np.abs(coefficients).max()
    for landmark, label in np.argwhere(np.abs(coefficients) > negligible).tolist():
        row = encoder.landmarks.slice(landmark, landmark + 1)
        indices = label * header.features + numbers[row.indices]
        vectors.append(Vector(float(coefficients[landmark, label]), label + 1, indices, row.explicit_values()))
    return header, vectors


def _hmm(state: Chains, w: Array) -> tuple[Header, list[Vector]]:
    shape, observer = state.shape, state.observer
    numbers = _feature_numbers(observer.encoder if isinstance(observer, Vectors) else None)
    if (shape.boundary and shape.order) or shape.order > 3:
        raise _cannot("it has no start and stop weights (train with --no-boundary), and no order above 3")
    tags, loss = _label_numbers(state.tags.names, HMM), int(state.loss.name != "zero-one")
    header = Header(
        HMM, tags, int(numbers.max(initial=0)), loss, transitions=shape.order, emissions=int(shape.edge_features > 0)
    )
    used, indices = np.flatnonzero(w), []
    for table, first_code in zip(state.tables, (1, tags + 1, None), strict=True):
        rows, columns = table.pairs(used[(table.offset <= used) & (used < table.end)])
        if first_code is None:
            runs = ([*shape.history(row), column] for row, column in zip(rows.tolist(), columns.tolist(), strict=True))
            indices.append(np.array([header.run_code(tag + 1 for tag in run) for run in runs], np.int64))
        else:
            indices.append(header.last_run + 1 + header.features * (first_code + columns) + numbers[rows])
    return header, [Vector(1.0, 0, np.concatenate(indices), w[used])]
