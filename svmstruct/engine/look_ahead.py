"""Asking for memory before it is needed.

In a random order, all that a visit to a set reads is a cache miss: the set, its rows, their entries, the features of
its parts and their weights. Each of these says where the next lies, so each is asked for a few visits before the next.
"""

from svmstruct.base.arrays import Array
from svmstruct.compiled.decorators import inlined_kernel, unsigned
from svmstruct.compiled.lanes import FITS_IN_CACHE, prefetch, prefetch_stretch
from svmstruct.engine.row_products import LISTED
from svmstruct.engine.row_store import Store, visit_set
from svmstruct.features.cells import PartStore, locate, sparse_entries

# More would push out of the cache what was asked for first.
_MOST_ROWS, _MOST_ENTRIES, _MOST_FEATURES, _MOST_CELLS = 16, 2048, 512, 64


@inlined_kernel
def look_ahead(store: Store, order: Array, k: int, w: Array) -> None:
    sets, rows, parts = store.sets, store.rows, store.parts
    if k + 6 >= len(order):
        return
    prefetch(sets, order[k + 6])

    later = sets[order[k + 4]]
    prefetch(store.gram, later["gram"])
    for j in range(later["count"] + 1):
        prefetch(rows, later["first"] + j)

    soon = sets[order[k + 2]]
    for j in range(min(soon["count"], _MOST_ROWS)):
        row = rows[soon["first"] + j]
        end = min(row["end"], row["start"] + _MOST_ENTRIES)
        prefetch_stretch(store.indices, row["start"], end)
        prefetch_stretch(store.values, row["start"], end)

    # The sets of initial constraints come after the examples', and have no parts.
    if len(parts.kinds) and max(order[k + 2], order[k + 4]) + 1 < parts.starts.shape[1]:
        prefetch(parts.starts, order[k + 6])
        _ask_for_features(parts, order[k + 4], order[k + 2])

    if len(w) > FITS_IN_CACHE:
        if len(parts.kinds):
            _ask_for_cells_weights(store, order[k + 1], w)
        else:
            _ask_for_written_weights(store, order[k + 1], w)


@inlined_kernel
def _ask_for_written_weights(store: Store, i: int, w: Array) -> None:
    one = store.sets[i]
    for j in range(min(one["count"], _MOST_ROWS)):
        row = store.rows[one["first"] + j]
        for entry in range(unsigned(row["start"]), unsigned(min(row["end"], row["start"] + _MOST_ENTRIES))):
            prefetch(w, store.indices[entry])


@inlined_kernel
def _ask_for_cells_weights(store: Store, i: int, w: Array) -> None:
    """This ends any visit."""
    parts, visit, features = store.parts, store.visit, store.parts.rows[1]
    visit_set(store, i)
    for cell in visit.cells[: min(visit.counts[LISTED], _MOST_CELLS)]:
        number, part, label = locate(parts, i, cell)
        kind = parts.kinds[number]
        if kind["first_start"] == kind["stop_start"]:
            begin, end = sparse_entries(parts, kind, part)
            first, stride = unsigned(kind["offset"] + label), unsigned(kind["labels"])
            for at in range(unsigned(begin), unsigned(end)):
                prefetch(w, first + features[at] * stride)


@inlined_kernel
def _ask_for_features(parts: PartStore, later: int, soon: int) -> None:
    """The sparse features of the first kind: where they lie for one example, and they themselves for another."""
    if parts.kinds[0]["first_row"] == 0:
        row_starts, features, values = parts.rows
        prefetch_stretch(row_starts, parts.starts[0, later], parts.starts[0, later + 1])
        begin = row_starts[parts.starts[0, soon]]
        end = min(row_starts[parts.starts[0, soon + 1]], begin + _MOST_FEATURES)
        prefetch_stretch(features, begin, end)
        if len(values):
            prefetch_stretch(values, begin, end)
