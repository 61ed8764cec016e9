"""Bringing the checkpoints of earlier releases to today's form."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from svmstruct.base.arrays import SparseRows, offsets
from svmstruct.structure.searches import Structure
from svmstruct.structure.vectors import Entries, Vector, as_vector


def checkpoint_header(header: dict[str, Any]) -> dict[str, Any]:
    if header["version"] >= 3:
        return header
    # Version 1 has no digest of the examples, and that of version 2 covers the classes that held them then.
    # Such a checkpoint is known by its gold Ψ alone.
    # Version 1 is also from before some defaults were tuned, and so counts as a release of its own.
    upgraded = header | {"began_in": "0.0.0" if header["version"] == 1 else "0.1.0", "examples": None}
    # These switches were off by default, and are now left open.
    were_off = [name for name in ("bias", "standardize") if header["options"].get(name) == "False"]
    return upgraded | {"options": header["options"] | dict.fromkeys(were_off, "None")}


def earlier_forms_of_psi(structure: Structure) -> Iterator[Callable[[Any, Any], Vector]]:
    """A checkpoint knows each gold Ψ to the last bit, and so by the order in which its terms were added up.

    Parts gave their terms as they came. Other structures summed theirs, most of them without dense features of 0.
    """
    if structure.hooks.is_derived("psi"):
        for form in ("terms", "sums", "sums with zeros"):
            yield functools.partial(_earlier_psi, structure, form)


def _earlier_psi(structure: Structure, form: str, x: Any, y: Any) -> Vector:
    packed = structure.hooks.derived.pack(structure.state, [(x, y)])
    kinds = list(map(packed.gold_entries, packed.kinds))
    if len(kinds) == 3 and [kind.is_shared for kind in packed.kinds.values()] == [False, False, True]:
        kinds[1:] = _step_by_step(kinds[1], kinds[2], with_ends=len(kinds[1]) == len(kinds[0]))
    terms = SparseRows.concatenate(kinds)
    positions, values = terms.indices, terms.explicit_values()
    if form == "terms":
        return Entries(positions.astype(np.int64), values, packed.size)
    is_kept = np.full(len(values), True)
    for features in (kind.features for kind in packed.tables if kind.features.dense.size and form == "sums"):
        is_kept &= (values != 0) | (positions < features.dense_offset) | (positions >= features.table.end)
    summed = as_vector(
        SparseRows.from_lengths([is_kept.sum()], positions[is_kept], values[is_kept]).to_scipy(packed.size)
    )
    assert isinstance(summed, Entries)
    return summed._replace(size=packed.size)


def _step_by_step(of_steps: SparseRows, shared: SparseRows, with_ends: bool) -> list[SparseRows]:
    """The terms of each step of a sequence were followed by the shared ones that end there, one for each length."""
    steps = np.arange(1, len(of_steps) + 1)
    for longest in range(1, len(shared.indices) + 1):
        counts = np.full(len(steps) + 1, longest) if with_ends else np.minimum(steps, longest)
        if counts.sum() == len(shared.indices):
            by_step = SparseRows(offsets(counts), shared.indices)
            pairs = ((of_steps.slice(step, step + 1), by_step.slice(step, step + 1)) for step in range(len(counts)))
            return list(itertools.chain.from_iterable(pairs))
    return [of_steps, shared]
