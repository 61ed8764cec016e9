"""Why a model prefers one output to another: the terms of ⟨w, Ψ(x, y)⟩ in which the two differ."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.base.scores import Table
from svmstruct.model.saving import ModelContents
from svmstruct.structure.rivals import runners_up
from svmstruct.structure.searches import same
from svmstruct.structure.vectors import Entries

# A kind and the number of a part. The number is None where the kind has one part, and both are without parts.
_Part = tuple[str | None, int | None]
_ROUNDING = 1e-12


class Contribution(NamedTuple):
    """What one weight adds, in one part, to the prediction's lead. `part` and `label` are "" where there are none."""

    part: str
    label: str
    feature: Any
    value: float


class Explanation(NamedTuple):
    """The `contributions`, largest first, add up to the `margin` by which the prediction outscores the rival.

    `rival` is None if there is no other output.
    """

    prediction: Any
    rival: Any
    margin: float
    contributions: list[Contribution]

    def table(self, parts: int = 8, features: int = 5) -> Table:
        """The parts that count most, each with its sum and its strongest features."""
        by_part = defaultdict[str, list[Contribution]](list)
        for contribution in self.contributions:
            by_part[contribution.part].append(contribution)
        sums = {part: sum(one.value for one in own) for part, own in by_part.items()}
        rows = []
        for part in sorted(sums, key=lambda part: -abs(sums[part]))[:parts]:
            for place, one in enumerate(by_part[part][: features * (2 if len(sums) == 1 else 1)]):
                rows.append([*((part, sums[part]) if place == 0 else ("", "")), one.label, str(one.feature), one.value])
        title = f"The prediction leads by {self.margin:.4g}"
        title += f", of which these are {parts} parts out of {len(sums):,}" if len(sums) > parts else ""
        return Table(title, ["part", "adds", "label", "feature", "adds"], rows)


def explanation_of(model: ModelContents, x: Any, prediction: Any, y: Any, most_parts: int | None = None) -> Explanation:
    """x and y have been converted. Beyond the `most_parts` that count most, the others make one contribution."""
    if y is None or same(y, prediction):
        (y,) = runners_up(model.structure, model.space, model.w, [(x, prediction)])
    if y is None:
        return Explanation(prediction, None, 0.0, [])
    of_prediction, of_rival = dict(_terms(model, x, prediction)), dict(_terms(model, x, y))
    nothing, parts = (np.empty(0, np.int64), np.empty(0)), []
    for part in of_prediction | of_rival:
        positions, values = _difference(of_prediction.get(part, nothing), of_rival.get(part, nothing))
        if (values := values * model.w[positions]).any():
            parts.append((part, positions[values != 0].astype(np.int64), values[values != 0]))
    parts.sort(key=lambda one: -abs(one[2].sum()))
    contributions = []
    for part, positions, values in parts[:most_parts]:
        name = _part_name(model, x, *part)
        for weight, value in zip(model.weight_names(positions), values.tolist(), strict=True):
            label, feature = weight if isinstance(weight, tuple) and not model.space.named else ("", weight)
            contributions.append(Contribution(name, str(label), feature, value))
    if others := parts[len(parts) if most_parts is None else most_parts :]:
        rest = float(sum(values.sum() for _, _, values in others))
        contributions.append(Contribution(f"{len(others):,} other parts", "", "", rest))
    contributions.sort(key=lambda one: -abs(one.value))
    return Explanation(prediction, y, sum(one.value for one in contributions), contributions)


def _terms(model: ModelContents, x: Any, y: Any) -> Iterator[tuple[_Part, tuple[Array, Array]]]:
    """For each part that y uses, its positions in w and their values in Ψ."""
    structure = model.structure
    if not structure.hooks.is_derived("psi"):
        yield (None, None), _numbered(model, structure.psi(x, y))
        return
    packed = structure.hooks.derived.pack(structure.state, [(x, y)])
    for name, kind in packed.kinds.items():
        parts, rows = packed.gold_by_part(name)
        order = np.argsort(parts, kind="stable")
        rows, (distinct, firsts) = rows.take(order), np.unique(parts[order], return_index=True)
        split = functools.partial(np.split, indices_or_sections=rows.starts[firsts[1:]])
        for part, positions, values in zip(
            distinct.tolist(), split(rows.indices), split(rows.explicit_values()), strict=False
        ):
            yield (name, part if kind.starts[-1] > 1 else None), (positions, values)


def _numbered(model: ModelContents, psi: Any) -> tuple[Array, Array]:
    if isinstance(psi, Entries):
        return psi.indices, psi.values
    positions = np.array([model.space.index.get(name) for name in psi], np.int64)
    return positions[positions >= 0], np.array(list(psi.values()), np.float64)[positions >= 0]


def _difference(ours: tuple[Array, Array], theirs: tuple[Array, Array]) -> tuple[Array, Array]:
    if all(map(np.array_equal, ours, theirs)):
        return np.empty(0, np.int64), np.empty(0)
    positions, places = np.unique(np.concatenate([ours[0], theirs[0]]), return_inverse=True)
    signed = np.concatenate([ours[1], -theirs[1]])
    values = np.bincount(places, signed, len(positions))
    return positions, np.where(np.abs(values) > _ROUNDING * np.bincount(places, np.abs(signed)), values, 0.0)


def _part_name(model: ModelContents, x: Any, kind: str | None, part: int | None) -> str:
    if kind is None:
        return ""
    name = model.structure.hooks.first("part_name", state=model.structure.state, x=x, kind=kind, part=part or 0)
    return str(name or (kind if part is None else f"{kind} {part}"))
