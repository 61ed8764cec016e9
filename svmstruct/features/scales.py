"""How large features typically are, which says how strongly to regularise their weights."""

import numpy as np

from svmstruct.base.arrays import Array, SparseRows

# A spread says something only if it is taken over this many different values.
_ENOUGH_VALUES = 8
# Features up to this many times the size of the median one count in full.
_EVEN = 4


def evened_squared_lengths(rows: SparseRows) -> Array:
    """‖row‖² of each row, as if no feature had an offset, or a far larger scale than most.

    Plain lengths are those of the largest feature alone, and a penalty that suits it leaves all others unused. Rows
    whose features are alike in size, such as words, keep their lengths.
    """
    row_numbers, features, values = _merged(rows)
    if not len(values):
        return np.zeros(len(rows))
    with np.errstate(over="ignore", invalid="ignore"):  # such rows are infinitely long, and the caller's to refuse
        sizes, spreads = _sizes_and_spreads(features, np.abs(values))
        usable_sizes = np.minimum(sizes, spreads)
        typical = np.median(usable_sizes[features])
        usable_sizes[usable_sizes > _EVEN * typical] = typical
        return np.bincount(row_numbers, (values * (usable_sizes / sizes)[features]) ** 2, len(rows))


def _merged(rows: SparseRows) -> tuple[Array, Array, Array]:
    """The row, the feature (numbered from 0) and the value of each non-zero, with repeated indices added up."""
    keys, places = np.unique((rows.row_numbers() << 32) + rows.indices, return_inverse=True)
    values = np.bincount(places, rows.explicit_values(), len(keys))
    keys, values = keys[values != 0], values[values != 0]
    return keys >> 32, np.unique(keys & 0xFFFFFFFF, return_inverse=True)[1], values


def _sizes_and_spreads(features: Array, magnitudes: Array) -> tuple[Array, Array]:
    """Each feature's root mean square and standard deviation where it is not 0. A spread is ∞ if it is not known."""
    counts = np.bincount(features)
    means = np.bincount(features, magnitudes) / counts
    variances = np.bincount(features, (magnitudes - means[features]) ** 2) / counts
    order = np.lexsort((magnitudes, features))
    is_new_value = np.diff(magnitudes[order], prepend=0) != 0
    different_values = np.bincount(features[order], is_new_value)
    return np.sqrt(means**2 + variances), np.where(different_values >= _ENOUGH_VALUES, np.sqrt(variances), np.inf)
