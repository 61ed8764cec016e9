"""The sparse features of parts, turned round: for each example, the parts that have each of its features."""

from typing import NamedTuple

import numpy as np

from svmstruct.blocks import Array, PartStore, kernel


class ByFeature(NamedTuple):
    """A kind in example i has the distinct `features[starts[kind, i]:starts[kind, i + 1]]`, each in `counts` parts.

    `parts` lists those feature by feature, numbered within the example, and `values` is empty if all values are 1.
    An example's entries take the same stretch of these two arrays as they do of the store's rows.
    """

    starts: Array
    features: Array
    counts: Array
    parts: Array
    values: Array


@kernel
def by_feature(store: PartStore, feature_count: int) -> ByFeature:
    row_starts, indices, values = store.rows
    starts, place_of = np.zeros(store.starts.shape, np.int64), np.full(feature_count, -1)
    features, counts = np.empty(len(indices), np.uint32), np.zeros(len(indices), np.uint32)
    parts, turned_values = np.empty(len(indices), np.uint32), np.empty(len(values))
    next_entry = np.empty(feature_count, np.int64)
    stop = 0
    for number in range(len(store.kinds)):
        first_row = store.kinds[number]["first_row"]
        for i in range(store.starts.shape[1] - 1):
            first = starts[number, i] = starts[number, i + 1] = stop
            if first_row < 0:
                continue
            own = row_starts[first_row + store.starts[number, i] : first_row + store.starts[number, i + 1] + 1]
            for feature in indices[own[0] : own[-1]]:
                if place_of[feature] < first:
                    place_of[feature], features[stop] = stop, feature
                    stop += 1
                counts[place_of[feature]] += 1
            starts[number, i + 1] = stop

            at = own[0]
            for place in range(first, stop):
                next_entry[features[place]] = at
                at += counts[place]
            for part in range(len(own) - 1):
                for entry in range(own[part], own[part + 1]):
                    at = next_entry[indices[entry]]
                    next_entry[indices[entry]], parts[at] = at + 1, part
                    if len(values):
                        turned_values[at] = values[entry]
    return ByFeature(starts, features[:stop], counts[:stop], parts, turned_values)
