"""Kernels for a kind whose scores stay sparse. Each weight of each feature of a part is an *entry* of that part."""

import numpy as np

from svmstruct.base.arrays import Array, Rows, offsets, stretches
from svmstruct.compiled.decorators import borrowing_kernel, kernel, numpy_form, signed, unsigned
from svmstruct.features.pairs import Table, emit_pairs, pair_position
from svmstruct.structure.parts.answers import UNUSED


@borrowing_kernel
def write_scores(table: Table, w: Array, rows: Rows, starts: Array, indices: Array, out: Rows) -> None:
    """A row for each part of these examples, with the label and the score of each entry."""
    offset, _, pair_starts, columns = table
    row_starts, features, values = rows
    out_starts, labels, scores = out
    done = at = 0
    for i in indices:
        for part in range(starts[i], starts[i + 1]):
            out_starts[done] = at
            done += 1
            for place in range(unsigned(row_starts[part]), unsigned(row_starts[part + 1])):
                feature, value = features[place], values[place] if len(values) else 1.0
                for pair in range(unsigned(pair_starts[feature]), unsigned(pair_starts[feature + unsigned(1)])):
                    labels[unsigned(at)], scores[unsigned(at)] = columns[pair], value * w[unsigned(offset) + pair]
                    at += 1
    out_starts[done] = at


@numpy_form(write_scores)
def _write_scores_in_numpy(table: Table, w: Array, rows: Rows, starts: Array, indices: Array, out: Rows) -> None:
    (offset, _, pair_starts, columns), (row_starts, features, values) = table, rows
    parts = stretches(starts[indices], starts[indices + 1])
    places = stretches(row_starts[parts], row_starts[parts + 1])
    firsts, stops = pair_starts[features[places]], pair_starts[features[places] + 1]
    pairs = stretches(firsts, stops)
    out[0][:] = offsets(stops - firsts)[offsets(row_starts[parts + 1] - row_starts[parts])]
    out[1][:] = columns[pairs]
    out[2][:] = w[offset + pairs] * (np.repeat(values[places], stops - firsts) if len(values) else 1.0)


@kernel
def written_counts(table: Table, rows: Rows, starts: Array, indices: Array, counts: Array, is_kept: Array) -> Rows:
    """A row for each example: the position in w of each entry that `is_kept`, with its feature times its count."""
    offset, _, pair_starts, _ = table
    row_starts, features, values = rows
    out_starts = np.zeros(len(indices) + 1, np.int64)
    positions, products = np.empty(len(counts), np.uint32), np.empty(len(counts))
    entry = at = 0
    for k in range(len(indices)):
        for place in range(row_starts[starts[indices[k]]], row_starts[starts[indices[k] + 1]]):
            feature, value = features[place], values[place] if len(values) else 1.0
            for pair in range(unsigned(pair_starts[feature]), unsigned(pair_starts[feature + unsigned(1)])):
                positions[unsigned(at)], products[unsigned(at)] = unsigned(offset) + pair, value * counts[entry]
                at += 1 if is_kept[unsigned(entry)] else 0
                entry += 1
        out_starts[k + 1] = at
    return out_starts, positions[:at], products[:at]


@kernel
def gold_entries(table: Table, rows: Rows, starts: Array, gold: Array) -> tuple[Array, Array]:
    """The starts and the indices of a row for each example, with the numbers of the entries that have a gold label."""
    offset, _, pair_starts, _ = table
    row_starts, features, _ = rows
    out_starts, entries = np.zeros(len(starts), np.int64), np.empty(len(features), np.uint32)
    at = 0
    for i in range(len(starts) - 1):
        before = 0
        for part in range(starts[i], starts[i + 1]):
            for feature in features[row_starts[part] : row_starts[part + 1]]:
                position = pair_position(table, feature, gold[part]) if gold[part] != UNUSED else -1
                if position >= 0:
                    entries[at] = before + position - offset - pair_starts[feature]
                    at += 1
                before += pair_starts[feature + 1] - pair_starts[feature]
        out_starts[i + 1] = at
    return out_starts, entries[:at]


@kernel
def written_differences(table: Table, rows: Rows, starts: Array, indices: Array, gold: Array, found: Array) -> Rows:
    """δΨ of each example, from the label of each part."""
    row_starts, room = rows[0], 0
    for i in indices:
        room += 2 * (row_starts[starts[i + 1]] - row_starts[starts[i]])
    out_starts, out = np.zeros(len(indices) + 1, np.int64), (np.empty(room, np.uint32), np.empty(room))
    done = at = 0
    for k in range(len(indices)):
        for part in range(starts[indices[k]], starts[indices[k] + 1]):
            if gold[part] != found[done]:
                for label, sign in ((gold[part], 1.0), (found[done], -1.0)):
                    if label != UNUSED:
                        at = emit_pairs(table, rows, part, signed(label), sign, out, at)
            done += 1
        out_starts[k + 1] = at
    return out_starts, out[0][:at], out[1][:at]
