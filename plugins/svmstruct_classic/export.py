"""From our models to the originals' form, where it can express them."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from svmstruct import InputError, Model
from svmstruct.blocks import Array, NumberedFeatures, PairTable, ScaledFeatures
from svmstruct_chain import Chains, ChainWeights
from svmstruct_classic.model_text import HMM, MAX_CLASSES, MULTICLASS, RANK, Header, Vector
from svmstruct_classic.models import KERNELS
from svmstruct_kernels import KernelMap
from svmstruct_multiclass import Classes
from svmstruct_ranking import Ranker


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
    if isinstance(encoder, ScaledFeatures):
        raise _cannot("it has no room for --bias or --standardize, the default for measurements; train with -c instead")
    if not isinstance(encoder, NumberedFeatures) or (encoder.numbers == 0).any():
        raise _cannot("its features must be SVMlight feature numbers from 1")
    return encoder.numbers.astype(np.int64)


def from_model(model: Model) -> tuple[Header, list[Vector]]:
    state = model.state
    if isinstance(state, Classes) and state.paths.shape[1] == 1:
        if state.two.threshold:
            raise _cannot("it has no room for a threshold; train without --threshold")
        header = Header(MULTICLASS, _label_numbers(state.labels.names, MULTICLASS))
        header, vectors = _by_class(header, state.encoder, state.table, model.w)
    elif isinstance(state, Chains):
        header, vectors = _hmm(ChainWeights.of(model), state.loss.name)
    elif isinstance(state, Ranker):
        encoder, w = _in_raw_units(state.encoder, model.w)
        header, vectors = _by_class(Header(RANK, classes=1), encoder, PairTable.full(0, len(w), 1), w)
    else:
        raise _cannot("it holds multiclass, chain and ranking models only")
    return dataclasses.replace(header, bound=header.size + 1, constraints=model.summary.get("rows") or 0), vectors


def _in_raw_units(encoder: Any, w: Array) -> tuple[Any, Array]:
    """For a ranking, where centres and a bias add the same to every score, and so change no order."""
    if not isinstance(encoder, ScaledFeatures):
        return encoder, w
    scales = 1.0 if encoder.standardization is None else encoder.standardization.scales
    return encoder.base, w[: encoder.base.size] / scales


def _by_class(header: Header, encoder: Any, table: PairTable, w: Array) -> tuple[Header, list[Vector]]:
    used = np.flatnonzero(w)
    numbers = _feature_numbers(encoder.base if isinstance(encoder, KernelMap) else encoder)
    header.features = int(numbers.max(initial=0))
    features, classes = table.pairs(used)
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
    effects = np.abs(coefficients)
    if name == "poly":  # the tiny coefficient of a long vector counts
        squared_lengths = encoder.landmarks.to_scipy().power(2).sum(axis=1)
        effects *= np.sqrt((abs(gamma) * squared_lengths + abs(header.shift)) ** header.degree)[:, None]
    vectors = []
    for landmark, label in np.argwhere(effects > 1e-9 * effects.max()).tolist():
        row = encoder.landmarks.slice(landmark, landmark + 1)
        indices = label * header.features + numbers[row.indices]
        vectors.append(Vector(float(coefficients[landmark, label]), label + 1, indices, row.explicit_values()))
    return header, vectors


def _hmm(weights: ChainWeights, loss: str) -> tuple[Header, list[Vector]]:
    """After the runs comes a block of features for each tag, and then one for each pair of tags."""
    order = len(weights.runs)
    if (weights.boundary and order > 0) or order > 3:
        flags = "--no-boundary and -c" if isinstance(weights.encoder, ScaledFeatures) else "--no-boundary"
        raise _cannot(f"it has no start and stop weights (train with {flags}), and no order above 3")
    numbers = _feature_numbers(weights.encoder)
    header = Header(
        HMM,
        classes=_label_numbers(weights.tags, HMM),
        features=int(numbers.max(initial=0)),
        loss=0 if loss == "zero-one" else 1,
        transitions=order,
        emissions=0 if weights.edges is None else 1,
    )
    on_tokens = [weights.emissions] if weights.edges is None else [weights.emissions, weights.edges]
    indices = []
    for table in on_tokens:
        features, *tags = table.keys.T
        block = header.run_code(tag + 1 for tag in tags)
        indices.append(header.last_run + 1 + header.features * block + numbers[features])
    for table in weights.runs:
        indices.append(header.run_code(tag + 1 for tag in table.keys.T))
    values = [table.values for table in (*on_tokens, *weights.runs)]
    return header, [Vector(1.0, 0, np.concatenate(indices), np.concatenate(values))]
