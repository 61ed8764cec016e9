"""The map x ↦ k(x, landmarks) · K^(−1/2), where K is the landmarks' own kernel matrix.

With every training vector as a landmark, a linear model on these features is exactly the kernel model. With a sample of
them it is the Nyström approximation.
"""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from svmstruct import InputError, Option, Options, UsageError
from svmstruct.blocks import (
    Array,
    Encoder,
    ScaledFeatures,
    SparseRows,
    bounded,
    known_entries,
    path_or_value,
    positive,
    user_function,
)
from svmstruct_kernels.factorisation import factorise
from svmstruct_kernels.functions import NAMES, Kernel, usual_gamma
from svmstruct_kernels.upgrade import as_begun, upgraded_map

log = logging.getLogger("svmstruct")
MAX_EXACT = 3000
MAX_LANDMARKS = 10_000
MAX_VALUES = 2**28
_ROWS_AT_ONCE = 2048
_LARGEST_VALUE = 1e150
# By what share of the objective rounding may move the optimum of a kernel that is called exact.
_HARMLESS_SHARE = 1e-3
_KERNELS_OF_OPTION = {
    "gamma": ("poly", "rbf", "sigmoid"),
    "degree": ("poly",),
    "coef0": ("poly", "sigmoid"),
    "nystroem": ("poly", "rbf", "sigmoid", "custom"),
    "kernel_function": ("custom",),
}

OPTIONS = [
    Option("kernel", choices=NAMES, help=f"a kernel on the features, exact for up to {MAX_EXACT:,} training vectors"),
    Option(
        "gamma",
        positive,
        help="the kernel's scale (default: 1 over the mean ‖x‖², for rbf 2 over the mean ‖a − b‖²)",
        has_units=True,
    ),
    Option("degree", bounded(int, 1, 100), 3, "the power of the polynomial kernel"),
    Option("coef0", bounded(float, -1e300), 1.0, "the constant in the polynomial and sigmoid kernels"),
    Option(
        "kernel_function",
        path_or_value,
        help="your own kernel: f(A, B) gives the matrix for the rows of two arrays",
        stage="both",
        metavar="FILE.py:FUNCTION",
        is_code=True,
        has_units=True,
    ),
    Option(
        "nystroem", bounded(int, 1, MAX_LANDMARKS), metavar="M", help="approximate the kernel with M training vectors"
    ),
]


class KernelMap:
    """An encoder on top of `base`. Without a `projection` [landmark, feature], the features are the kernel values.

    With `has_bias`, a constant feature follows them.
    """

    def __init__(
        self,
        base: Encoder,
        kernel: Kernel,
        landmarks: SparseRows,
        projection: Array | None,
        options: Mapping[str, Any],
        has_bias: bool = False,
    ) -> None:
        self.base = base
        self.kernel = kernel
        self.landmarks = landmarks
        self.projection = projection
        self.has_bias = has_bias
        self.typical_squared_length = 1.0  # of a training vector's features, known only in training
        self._lost = 0.0
        self._matrix = landmarks.to_scipy(max(base.size, 1))
        self._is_exact = not options.get("nystroem")
        self._function = user_function(options["kernel_function"], "kernel") if kernel.name == "custom" else None

    @property
    def size(self) -> int:
        return self._kernel_features + 1 if self.has_bias else self._kernel_features

    @property
    def _kernel_features(self) -> int:
        return len(self.landmarks) if self.projection is None else self.projection.shape[1]

    @property
    def description(self) -> str:
        method = "exact" if self._is_exact else "Nyström approximation"
        return f"{self.kernel.name}, {method} on {len(self.landmarks):,} vectors"

    def orthonormalise(self, outlying: float) -> None:
        matrix = self.kernel.matrix(self._matrix, self._matrix, self._function)
        self.projection, self._lost = factorise(matrix, self.kernel.name, outlying)
        self.typical_squared_length = float(np.median(matrix.diagonal())) + (1.0 if self.has_bias else 0.0)

    def allow_for_approximation(self, mapped: SparseRows) -> None:
        """Nyström features are shorter than k(x, x) says, by what the landmarks miss, and so need a larger C."""
        values = mapped.values.reshape(len(mapped), self.size)
        median = float(np.median(np.einsum("ij,ij->i", values, values)))
        # The median is nearly 0 where a narrow kernel misses most vectors, but the landmarks keep their length.
        of_landmarks = self.typical_squared_length * len(self.landmarks) / len(mapped)
        self.typical_squared_length = max(median, of_landmarks)

    def corrections(self, summary: Mapping[str, Any]) -> dict[str, Any]:
        """For `amend_summary`: withdraws the run's claims if the directions lost to rounding may matter to its optimum.

        The dual weights α sum to at most twice the objective P, so those directions lower the dual by at most
        lost · (2P)², which is 4 · lost · P of the objective.
        """
        objective = (summary.get("primal") or 0.0) / (summary.get("l2") or 1.0)  # scaled to the penalty ½‖w‖²
        if not self._is_exact or 4 * self._lost * objective <= _HARMLESS_SHARE:
            return {}
        log.warning(
            f"rounding hides directions of the {self.kernel.name} kernel that may matter at this penalty, so the model "
            "is an approximation without a certificate; try --standardize, the default --gamma or a stronger penalty"
        )
        kernel = f"{self.kernel.name}, approximation (by rounding) on {len(self.landmarks):,} vectors"
        stopped_by = summary.get("stopped_by") or "the limit of numerical precision"
        return {"kernel": kernel, "converged": False, "certified": False, "gap": None, "stopped_by": stopped_by}

    def map(self, rows: SparseRows) -> SparseRows:
        values = np.ones((len(rows), self.size))
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            part = rows.slice(first, first + _ROWS_AT_ONCE).to_scipy(self._matrix.shape[1])
            own = self.kernel.matrix(part, self._matrix, self._function)
            features = own if self.projection is None else own @ self.projection
            values[first : first + _ROWS_AT_ONCE, : self._kernel_features] = features
        columns = np.tile(np.arange(self.size, dtype=np.uint32), len(rows))
        return SparseRows(np.arange(len(rows) + 1) * self.size, columns, values.ravel())

    def encode(self, xs: Sequence[Any]) -> SparseRows:
        return self.map(self.base.encode(xs))

    def name(self, feature: int) -> str:
        return "<bias>" if feature == self._kernel_features else f"kernel feature {feature + 1}"

    def save(self) -> dict[str, Any]:
        # By feature, since the order in which a text's words were met would spell it out.
        ordered = self._matrix.sorted_indices()
        landmarks = SparseRows.from_lengths(np.diff(ordered.indptr), ordered.indices, ordered.data)
        parts = {"kernel": tuple(self.kernel), "landmarks": landmarks.arrays, "projection": self.projection}
        return {"kind": "kernel", "base": self.base.save(), **parts, "bias": self.has_bias}


def _kernel_name(options: Options) -> str:
    return options.get("kernel") or ("custom" if options.get("kernel_function") else "linear")


def has_kernel(options: Options) -> bool:
    return _kernel_name(options) != "linear"


def with_kernel(base: Encoder, rows: SparseRows, options: Options) -> tuple[Encoder, SparseRows]:
    """The encoder and the training rows under the kernel that the options ask for, if any."""
    name = _kernel_name(options)
    for option, kernels in _KERNELS_OF_OPTION.items():
        if options.was_given(option) and name not in kernels:
            raise UsageError(f"--{option.replace('_', '-')} has no effect on the {name} kernel")
    if name == "linear":
        return base, rows
    if name == "custom" and not options.kernel_function:
        raise UsageError("--kernel custom needs --kernel-function")
    if options.nystroem is None and len(rows) > MAX_EXACT:
        raise InputError(
            f"an exact kernel takes at most {MAX_EXACT:,} training vectors, and there are {len(rows):,}; "
            "ask for an approximation with `svmstruct learn --nystroem 500`, or more"
        )
    chosen = np.sort(np.random.default_rng(options.seed).permutation(len(rows))[: options.nystroem])
    if len(rows) * len(chosen) > MAX_VALUES:
        raise InputError(f"{len(rows):,} vectors times --nystroem {len(chosen):,} is above the limit of {MAX_VALUES:,}")
    if (largest := np.abs(rows.explicit_values()).max(initial=0)) > _LARGEST_VALUE:
        raise InputError(f"a feature has the value {largest:.3g}, which is too large for a kernel to square")
    has_bias = False
    if isinstance(base, ScaledFeatures) and base.has_bias:
        # The constant belongs beside the kernel's features. Among its inputs, rbf would not even see it.
        base, has_bias = dataclasses.replace(base, has_bias=False), True
        features = rows.indices.astype(np.int64)
        rows = known_entries(rows.starts, np.where(features < base.size, features, -1), rows.values)
    kernel = Kernel(name, options.gamma or usual_gamma(name, rows), options.degree, options.coef0)
    kernel, outlying = as_begun(kernel, rows, options)
    mapped = KernelMap(base, kernel, rows.take(chosen), None, options, has_bias)
    mapped.orthonormalise(outlying)
    mapped_rows = mapped.map(rows)
    if len(chosen) < len(rows):
        mapped.allow_for_approximation(mapped_rows)
    return mapped, mapped_rows


def load_map(saved: Mapping[str, Any], load_base: Callable[[Mapping[str, Any]], Encoder], options: Options) -> Encoder:
    """The inverse of `save`, for an encoder with or without a kernel."""
    if saved["kind"] != "kernel":
        return load_base(saved)
    saved = upgraded_map(saved)
    base = load_base(saved["base"])
    landmarks = SparseRows(*saved["landmarks"])
    projection = saved["projection"]
    for array in (landmarks.values, projection):
        if array is not None and (array.dtype != np.float64 or not np.isfinite(array).all()):
            raise InputError("its kernel's vectors are not finite numbers")
    is_consistent = (
        landmarks.is_sound()
        and saved["kernel"][0] in NAMES
        and landmarks.indices.dtype == np.uint32
        and (landmarks.indices < base.size).all()
        and (projection is None or (projection.ndim == 2 and len(projection) == len(landmarks)))
    )
    if not is_consistent:
        raise InputError("its kernel's vectors are inconsistent")
    name, gamma, degree, coef0 = saved["kernel"]
    kernel = Kernel(name, float(gamma), int(degree), float(coef0))
    return KernelMap(base, kernel, landmarks, projection, options, bool(saved["bias"]))
