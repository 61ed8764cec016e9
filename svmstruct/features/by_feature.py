"""The sparse features of parts, turned round: for each example, the parts that have each of its features.

With only seen pairs, a feature has a few weights, and the processor cannot predict where so short a loop ends. So an
example's features are sorted by the lengths of their loops. benchmarks/recurrences.py measures what that buys.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmstruct.base.arrays import Array, Rows
from svmstruct.compiled.decorators import borrowing_kernel, kernel, signed, unsigned
from svmstruct.features.pairs import Table

# Longer loops than these are not told apart.
_MOST_WEIGHTS, _MOST_PARTS = 31, 7


class ByFeature(NamedTuple):
    """Example i has the distinct `features[starts[i]:starts[i + 1]]`.

    Each is a row (its first weight in the table, its number of weights, its number of parts). From `part_starts[i]`,
    `parts` lists those parts feature by feature, numbered within the example. `values` is empty if all values are 1.
    """

    starts: Array
    features: Array
    part_starts: Array
    parts: Array
    values: Array


@kernel
def by_feature(table: Table, height: int, starts: Array, rows: Rows) -> ByFeature:
    """Example i has the `rows` from `starts[i]` to `starts[i + 1]`."""
    _, width, pair_starts, _ = table
    row_starts, indices, values = rows
    part_starts = np.empty(len(starts), np.int64)
    for i in range(len(starts)):
        part_starts[i] = row_starts[starts[i]]
    size = len(indices)
    features, parts = np.empty((size, 3), np.uint32), np.empty(size, np.uint32)
    out = ByFeature(np.zeros(len(starts), np.int64), features, part_starts, parts, np.empty(len(values)))
    distinct, groups = np.empty(height + 1, np.uint32), np.empty(height, np.uint32)
    counts = np.zeros(height, np.uint32)  # of a feature in this example, and then where its next part goes
    places = np.empty((2, (_MOST_WEIGHTS + 1) * (_MOST_PARTS + 1)), np.int64)
    for i in range(len(starts) - 1):
        count = 0
        for entry in range(unsigned(part_starts[i]), unsigned(part_starts[i + 1])):
            distinct[count] = indices[entry]
            count += 0 if counts[indices[entry]] else 1
            counts[indices[entry]] += 1
        out.starts[i + 1] = out.starts[i] + count

        # A counting sort. The two rows of `places` are for the features and for their parts.
        places.fill(0)
        for k in range(count):
            feature = signed(distinct[k])
            weights = pair_starts[feature + 1] - pair_starts[feature] if len(pair_starts) else width
            groups[k] = min(signed(counts[feature]), _MOST_PARTS) * (_MOST_WEIGHTS + 1) + min(weights, _MOST_WEIGHTS)
            places[0, groups[k]] += 1
            places[1, groups[k]] += counts[feature]
        next_feature, next_part = out.starts[i], 0
        for group in range(places.shape[1]):
            places[0, group], next_feature = next_feature, next_feature + places[0, group]
            places[1, group], next_part = next_part, next_part + places[1, group]
        for k in range(count):
            feature, group = signed(distinct[k]), groups[k]
            place, own_count = places[0, group], counts[feature]
            features[place, 0] = pair_starts[feature] if len(pair_starts) else feature * width
            features[place, 1] = pair_starts[feature + 1] - pair_starts[feature] if len(pair_starts) else width
            features[place, 2], counts[feature] = own_count, places[1, group]
            places[0, group], places[1, group] = place + 1, places[1, group] + own_count

        for part in range(starts[i], starts[i + 1]):
            for entry in range(unsigned(row_starts[part]), unsigned(row_starts[part + 1])):
                at = part_starts[i] + counts[indices[entry]]
                counts[indices[entry]] += 1
                parts[at] = part - starts[i]
                if len(values):
                    out.values[at] = values[entry]
        for k in range(count):
            counts[distinct[k]] = 0
    return ByFeature(out.starts, features[: out.starts[-1]], part_starts, parts, out.values)


@borrowing_kernel
def add_seen_scores(table: Table, w: Array, turned: ByFeature, starts: Array, indices: Array, scores: Array) -> None:
    """Add to the flat scores [part, label] of these examples, end to end, for a table of seen pairs."""
    offset, width, _, columns = table
    done = 0
    for i in indices:
        entry = unsigned(turned.part_starts[i])
        for place in range(unsigned(turned.starts[i]), unsigned(turned.starts[i + 1])):
            first, end = unsigned(turned.features[place, 0]), entry + turned.features[place, 2]
            while entry < end:
                row = unsigned(done) + turned.parts[entry] * unsigned(width)
                value = turned.values[entry] if len(turned.values) else 1.0
                for pair in range(first, first + turned.features[place, 1]):
                    scores[row + columns[pair]] += value * w[unsigned(offset) + pair]
                entry += unsigned(1)
        done += (starts[i + 1] - starts[i]) * width


@borrowing_kernel
def add_seen_counts(
    table: Table, gradient: Array, turned: ByFeature, starts: Array, indices: Array, counts: Array
) -> None:
    """The transpose of `add_seen_scores`."""
    offset, width, _, columns = table
    done = 0
    for i in indices:
        entry = unsigned(turned.part_starts[i])
        for place in range(unsigned(turned.starts[i]), unsigned(turned.starts[i + 1])):
            first, end = unsigned(turned.features[place, 0]), entry + turned.features[place, 2]
            while entry < end:
                row = unsigned(done) + turned.parts[entry] * unsigned(width)
                value = turned.values[entry] if len(turned.values) else 1.0
                for pair in range(first, first + turned.features[place, 1]):
                    gradient[unsigned(offset) + pair] += value * counts[row + columns[pair]]
                entry += unsigned(1)
        done += (starts[i + 1] - starts[i]) * width
