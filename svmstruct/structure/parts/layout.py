"""Where each kind of part has its weights. The layout is fitted on the training examples, and saved with the model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.base.errors import InputError
from svmstruct.features.pairs import MAX_WEIGHTS, PairTable
from svmstruct.structure.parts.answers import Labelling
from svmstruct.structure.parts.encoders import PartEncoder, load_encoder


class Kind(NamedTuple):
    labelling: Labelling
    label_names: tuple[str, ...]
    encoder: PartEncoder


class Layout:
    """w holds a row-major table [feature, label] for each kind in turn."""

    def __init__(self, kinds: Sequence[Kind]) -> None:
        self.kinds = {kind.labelling.kind: kind for kind in kinds}
        self.tables: dict[str, PairTable] = {}
        self.size = 0
        for name, kind in self.kinds.items():
            self.tables[name] = PairTable.full(self.size, kind.encoder.size, kind.labelling.labels)
            self.size = self.tables[name].end
        if self.size > MAX_WEIGHTS:
            raise InputError(f"the parts need {self.size:,} weights, above the limit of {MAX_WEIGHTS:,}")

    def __reduce__(self) -> tuple[Any, ...]:
        return Layout.load, (self.save(),)

    def weight_names(self, positions: Array, column_name: Callable[[str, int], str]) -> list[tuple[str, str]]:
        """For each position, its kind with any label, and its feature."""
        kinds, tables = list(self.kinds.values()), list(self.tables.values())
        numbers = np.searchsorted([table.end for table in tables], positions, side="right")
        names = []
        for position, number in zip(positions.tolist(), numbers.tolist(), strict=True):
            (group, labels, _), label_names, encoder = kinds[number]
            feature, label = divmod(position - tables[number].offset, labels)
            name = encoder.name(feature)
            name = name if isinstance(name, str) else column_name(group, name)
            if label_names or labels > 1:
                group += f" {label_names[label] if label_names else label}"
            names.append((group, name))
        return names

    def save(self) -> list[dict[str, Any]]:
        return [
            kind.labelling._asdict() | {"label_names": kind.label_names, "features": kind.encoder.save()}
            for kind in self.kinds.values()
        ]

    @classmethod
    def load(cls, saved: Sequence[Mapping[str, Any]]) -> Layout:
        kinds = []
        for one in saved:
            labelling = Labelling(str(one["kind"]), int(one["labels"]), bool(one["many"]))
            kind = Kind(labelling, tuple(one["label_names"]), load_encoder(one["features"]))
            if labelling.labels < 1 or kind.encoder.size < 0 or len(kind.label_names) not in (0, labelling.labels):
                raise InputError("its kinds of parts are inconsistent")
            kinds.append(kind)
        return cls(kinds)
