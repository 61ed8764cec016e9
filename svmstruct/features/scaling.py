"""`--standardize` and `--bias`, as an encoder on top of one for vectors."""

from __future__ import annotations

import functools
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from svmstruct.base.arrays import Array, SparseRows
from svmstruct.base.errors import InputError
from svmstruct.base.options import Option, Options, began_before
from svmstruct.features.mixed import MixedRows
from svmstruct.features.numbering import Encoder, known_entries
from svmstruct.features.surveys import Sample, pooled_moments

log = logging.getLogger("svmstruct")

_BY_DEFAULT = "(default: for measurements, unless C or a penalty is given)"
SCALING_OPTIONS = (
    Option("bias", bool, help=f"for vectors: add a constant feature {_BY_DEFAULT}"),
    Option("standardize", bool, help=f"for vectors: scale each feature, and centre the dense ones {_BY_DEFAULT}"),
    Option("skip_strays", bool, help="standardise by the usual values alone (default: if --standardize is assumed)"),
)

# Centring fills in a feature's zeros. These shares of non-zeros keep the data within four times its size.
_DENSE_MATRIX = 1 / 4
_DENSE_FEATURE = 1 / 2
_COLUMNS_AT_ONCE = 16
# An embedding has at least this many columns, whose spreads lie within this factor of the typical one.
_EMBEDDING_WIDTH, _EVEN = 64, 4
_SAMPLED_ROWS = 2000
# A stray value lies this many times the range of the middle nine tenths from the median.
_STRAY = 10
_TOO_FAR = "a value is too far from those of the training data to be standardised"


def _is_all_dense(rows: SparseRows) -> TypeGuard[MixedRows]:
    return isinstance(rows, MixedRows) and rows.first_dense == 0


def _are_dense(counts: Array, rows: int) -> Array:
    """From each feature's number of non-zeros."""
    return (counts >= _DENSE_FEATURE * rows) | (counts.sum() >= _DENSE_MATRIX * rows * len(counts))


def has_measurements(rows: SparseRows, size: int) -> bool:
    """Whether a dense feature has a unit of its own, as neither an indicator nor a part of an embedding does."""
    if _is_all_dense(rows):
        matrix = rows.dense
    else:
        if not len(rows.values):
            return False
        dense = np.flatnonzero(_are_dense(np.bincount(rows.indices, minlength=size), len(rows)))
        dense = dense[np.isin(dense, rows.indices[rows.values != 1], kind="table")]
        if not len(dense):
            return False
        matrix = rows.to_scipy(size)[:, dense].toarray()
    lowest, highest = matrix.min(axis=0), matrix.max(axis=0)
    may_be_indicators = (lowest == 0) & (highest == 1)
    varies = (lowest < highest) & ~may_be_indicators
    if not varies.any() and not any(np.any(matrix[:, column] % 1) for column in np.flatnonzero(may_be_indicators)):
        return False
    return not _is_embedding(matrix[:: len(matrix) // _SAMPLED_ROWS + 1].astype(np.float64))


def _is_embedding(sample: Array) -> bool:
    """Many columns of small values around 0, either with like spreads or in rows of one length."""
    if sample.shape[1] < _EMBEDDING_WIDTH or (sample < 0).mean() < 1 / 4 or np.abs(sample).max() > 100:
        return False
    lengths, spreads = np.linalg.norm(sample, axis=1), sample.std(axis=0)
    typical = np.median(spreads)
    if not 1 / _EVEN <= np.median(lengths) <= _EVEN * np.sqrt(sample.shape[1]):
        return False
    are_even = typical / _EVEN <= spreads.min() and np.abs(sample).mean(axis=0).max() <= _EVEN * typical
    return bool(are_even or lengths.max() <= 1.01 * lengths.min())


class _Moments(NamedTuple):
    """Of each feature in so many `rows`. `counts` and `mean_squares` are of its non-zeros.

    In `units` of its largest value, no feature overflows when squared, and a constant has a variance of exactly 0.
    """

    rows: int
    counts: Array
    units: Array
    means: Array
    variances: Array
    mean_squares: Array

    @classmethod
    def of(cls, rows: SparseRows, size: int) -> _Moments:
        matrix = rows.to_scipy(max(size, 1))
        matrix.eliminate_zeros()
        features = matrix.indices
        counts = np.bincount(features, minlength=size)
        units = np.where(counts > 0, 0.0, 1.0)
        np.maximum.at(units, features, np.abs(matrix.data))
        values = matrix.data / units[features]

        means = np.bincount(features, values, size) / len(rows)
        deviations = np.bincount(features, (values - means[features]) ** 2, size)
        variances = (deviations + (len(rows) - counts) * means**2) / len(rows)
        mean_squares = np.where(counts > 0, np.bincount(features, values**2, size) / np.maximum(counts, 1), 1.0)
        return cls(len(rows), counts, units, means, variances, mean_squares)

    def united(self, other: _Moments) -> _Moments:
        rows, counts, units, means, variances, mean_squares = map(np.array, zip(self, other, strict=True))
        units[counts == 0] = 0
        common = np.where(counts.any(axis=0), units.max(axis=0), 1.0)
        shares, total = units / common, counts.sum(axis=0)
        mean, deviation = pooled_moments(rows[:, None], means * shares, np.sqrt(variances) * shares)
        mean_square = np.where(total > 0, (counts * mean_squares * shares**2).sum(axis=0) / np.maximum(total, 1), 1.0)
        return _Moments(int(rows.sum()), total, common, mean, deviation**2, mean_square)


class Standardization(NamedTuple):
    """A feature's value becomes (value − centre) / scale. Sparse features have the centre 0."""

    centres: Array
    scales: Array

    @classmethod
    def fit(cls, rows: SparseRows, size: int) -> Standardization:
        if _is_all_dense(rows):
            firsts = range(0, size, _COLUMNS_AT_ONCE)
            fitted = [cls._of_dense(rows.dense[:, first : first + _COLUMNS_AT_ONCE]) for first in firsts]
            return cls(*np.concatenate(fitted, axis=1))
        return cls._of_moments(_Moments.of(rows, size))

    @classmethod
    def _of_moments(cls, moments: _Moments) -> Standardization:
        rows, counts, units, means, variances, mean_squares = moments
        # A constant is the user's own bias, which centring would erase.
        is_centred = _are_dense(counts, rows) & (variances > 0)
        centres = np.where(is_centred, means, 0.0)
        scales = np.sqrt(np.where(is_centred, variances, mean_squares))
        return cls(centres * units, scales * units)

    @classmethod
    def _of_dense(cls, matrix: Array) -> Standardization:
        """The same sums as in `fit`, in the same order, so that the form of the input does not change the model."""
        values = matrix.astype(np.float64)
        is_set, units = values != 0, np.abs(values).max(axis=0)
        units[units == 0] = 1.0
        values /= units
        means = values.cumsum(axis=0)[-1] / len(values)
        deviations = np.where(is_set, (values - means) ** 2, 0.0).cumsum(axis=0)[-1]
        variances = (deviations + (len(values) - is_set.sum(axis=0)) * means**2) / len(values)
        return cls(
            np.where(variances > 0, means, 0.0) * units, np.sqrt(np.where(variances > 0, variances, 1.0)) * units
        )

    def without_strays(self, rows: SparseRows, peaks: Array | None = None) -> Standardization:
        """One stray value, such as −9999 for a missing one, would shrink all others of its feature to nothing.

        If the rows are a sample, `peaks` has each feature's largest size in all the data.
        """
        centres, scales, centred = self.centres.copy(), self.scales.copy(), np.flatnonzero(self.centres)
        matrix: Any = rows.dense if _is_all_dense(rows) else rows.to_scipy(max(len(centres), 1)).tocsc()
        for feature in centred:
            values = (matrix[:, feature] if _is_all_dense(rows) else matrix[:, [feature]].toarray()[:, 0]).astype(float)
            low, median, high = np.quantile(values[:: len(values) // _SAMPLED_ROWS + 1], [0.05, 0.5, 0.95])
            with np.errstate(over="ignore"):
                usual = values[np.abs(values - median) / _STRAY <= high - low]
            has_stray_elsewhere = peaks is not None and (peaks[feature] - abs(median)) / _STRAY > high - low
            if high > low and (len(usual) < len(values) or has_stray_elsewhere):
                (centres[feature],), (scales[feature],) = self._of_dense(usual[:, None])
        return Standardization(centres, scales)

    def apply(self, rows: SparseRows) -> SparseRows:
        if _is_all_dense(rows):
            with np.errstate(over="ignore"):
                matrix = rows.dense - self.centres
                matrix /= self.scales
            if not np.isfinite(matrix).all():
                raise InputError(_TOO_FAR)
            return MixedRows(rows.sparse, matrix, 0)
        centred = np.flatnonzero(self.centres)
        is_centred = self.centres[rows.indices] != 0
        values = rows.explicit_values()
        cells = rows.row_numbers()[is_centred] * len(centred) + np.searchsorted(centred, rows.indices[is_centred])
        raw = np.bincount(cells, values[is_centred], len(rows) * len(centred)).reshape(len(rows), len(centred))
        with np.errstate(over="ignore"):
            block = (raw - self.centres[centred]) / self.scales[centred]
            scaled = values / self.scales[rows.indices]
        dense = SparseRows.from_lengths(np.full(len(rows), len(centred)), np.tile(centred, len(rows)), block.ravel())
        sparse = known_entries(rows.starts, np.where(is_centred, -1, rows.indices.astype(np.int64)), scaled)
        result = dense.beside(sparse, 0)
        if not np.isfinite(result.values).all():
            raise InputError(_TOO_FAR)
        return result


@dataclass
class ScaledFeatures:
    """The features of `base`, standardised unless `standardization` is None, and then a 1 if `has_bias`."""

    base: Encoder
    standardization: Standardization | None
    has_bias: bool

    @property
    def size(self) -> int:
        return self.base.size + 1 if self.has_bias else self.base.size

    def map(self, rows: SparseRows) -> SparseRows:
        """From rows of `base` to ours."""
        if self.standardization is not None:
            rows = self.standardization.apply(rows)
        if self.has_bias and _is_all_dense(rows):
            return MixedRows(rows.sparse, np.pad(rows.dense, ((0, 0), (0, 1)), constant_values=1), 0)
        if self.has_bias:
            ones = SparseRows.from_lengths(np.ones(len(rows)), np.zeros(len(rows)))
            rows = rows.beside(ones, self.base.size)
        return rows

    def encode(self, xs: Sequence[Any]) -> SparseRows:
        return self.map(self.base.encode(xs))

    def name(self, feature: int) -> str:
        if feature == self.base.size:
            return "<bias>"
        # A weight per deviation is no weight per unit, so a warm start must not take the one for the other.
        name = self.base.name(feature)
        return name if self.standardization is None else f"{name} (standardised)"

    def save(self) -> dict[str, Any]:
        standardization = None if self.standardization is None else tuple(self.standardization)
        return {"kind": "scaled", "base": self.base.save(), "standardization": standardization, "bias": self.has_bias}

    @classmethod
    def load(cls, saved: Mapping[str, Any], base: Encoder) -> ScaledFeatures:
        if saved["standardization"] is None:
            return cls(base, None, bool(saved["bias"]))
        centres, scales = saved["standardization"]
        for array in (centres, scales):
            if array.dtype != np.float64 or array.shape != (base.size,) or not np.isfinite(array).all():
                raise InputError("its centres and scales do not fit its features")
        if (scales <= 0).any():
            raise InputError("the scales of its features are not all above 0")
        return cls(base, Standardization(centres, scales), bool(saved["bias"]))


def settle_scaling(options: Options, inputs: Iterable[tuple[Encoder, SparseRows]], needs_bias: bool = True) -> None:
    """Turn `SCALING_OPTIONS` on if the user left them open, and any of these encoded inputs has measurements."""
    if options.get("standardize", False) is not None or options.keeps_units or began_before(options, "0.2"):
        return
    if any(has_measurements(rows, encoder.size) for encoder, rows in inputs):
        names = ["standardize", "bias"] if needs_bias and options.get("bias") is None else ["standardize"]
        options.assume(**dict.fromkeys(names, True))
        flags = " ".join(f"--{name}" for name in names)
        log.info(f"using {flags}, so that the features' units do not matter; --no-standardize leaves them as they are")


def with_scaling(
    base: Encoder, rows: SparseRows, options: Options, needs_bias: bool = True, xs: Sequence[Any] = ()
) -> tuple[Encoder, SparseRows]:
    """The encoder and the training rows under `SCALING_OPTIONS`.

    A structure whose Ψ has a bias of its own, or would cancel one, says so with `needs_bias`. The rows'
    inputs `xs` are needed only if they may be a `Sample`.
    """
    settle_scaling(options, [(base, rows)], needs_bias)
    if not options.get("standardize") and not options.get("bias"):
        return base, rows
    standardization = _standardization(base, rows, xs, options) if options.get("standardize") else None
    encoder = ScaledFeatures(base, standardization, bool(options.get("bias")))
    return encoder, encoder.map(rows)


def _standardization(base: Encoder, rows: SparseRows, xs: Sequence[Any], options: Options) -> Standardization:
    """Stray values are skipped on request, and by default where standardising itself was assumed."""
    if isinstance(xs, Sample):
        moments = functools.reduce(_Moments.united, xs.survey(lambda own: _Moments.of(base.encode(own), base.size)))
        of_all, peaks = Standardization._of_moments(moments), moments.units
    else:
        of_all, peaks = Standardization.fit(rows, base.size), None
    if options.get("skip_strays"):
        return of_all.without_strays(rows, peaks)
    if options.get("skip_strays") is not None or "standardize" not in options._assumed:
        return of_all
    of_usual = of_all.without_strays(rows, peaks)
    if not np.array_equal(of_all.scales, of_usual.scales):
        log.info("using --skip-strays, since a few values lie far from all others of their feature")
        options.assume(skip_strays=True)
    return of_usual
