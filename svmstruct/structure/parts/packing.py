"""Packing the parts of many examples: `parts` is called once for each, and `chosen` once for each gold output."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from svmstruct.base import activity
from svmstruct.base.answers import Parts
from svmstruct.base.arrays import Array, Example, offsets
from svmstruct.base.errors import InputError
from svmstruct.features.parts import PartFeatures
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.parts.answers import UNUSED, Labelling, by_kind, fault, kinds_of, part_count
from svmstruct.structure.parts.encoders import DenseEncoder, PartEncoder, new_encoder
from svmstruct.structure.parts.layout import Kind, Layout


class Caller(Protocol):
    """The part of `Hooks` that is needed here."""

    def answer(self, hook: str, /, **arguments: Any) -> Any: ...

    def first(self, hook: str, /, **arguments: Any) -> Any: ...

    def bound(self, hook: str, *names: str) -> Callable[..., Any]: ...


class PackedKind(NamedTuple):
    """`costs` has one for each example, and `gold` the choices of all gold outputs, end to end."""

    labelling: Labelling
    features: PartFeatures
    costs: Array
    gold: Array

    def part_count(self, index: int) -> int:
        return int(self.features.starts[index + 1] - self.features.starts[index])

    def gold_of(self, index: int) -> Array:
        starts, per_part = self.features.starts, self.labelling.choices_per_part
        return self.gold[starts[index] * per_part : starts[index + 1] * per_part]


class PackedParts:
    """The `data` of the derived batch hooks. `before_search(1)` is called before each example is decoded."""

    def __init__(self, examples: Sequence[Example], layout: Layout, kinds: Sequence[PackedKind]) -> None:
        self.examples, self.layout, self.kinds = examples, layout, kinds
        self.before_search: Callable[[int], None] = lambda count: None


class _Collector:
    """Gathers one kind, example by example."""

    def __init__(
        self, labelling: Labelling, label_names: tuple[str, ...], encoder: PartEncoder | None, examples: int
    ) -> None:
        self.labelling, self._label_names, self._encoder = labelling, label_names, encoder
        self.counts, self._costs = np.zeros(examples, np.int64), np.zeros(examples)
        self._blocks: list[Any] = []
        self._gold = [np.empty(0, np.int32)]

    @classmethod
    def new(cls, kind: str, parts: Parts, examples: int) -> _Collector:
        names = tuple(map(str, parts.labels)) if isinstance(parts.labels, Sequence | np.ndarray) else ()
        return cls(Labelling.of(kind, parts), names, None, examples)

    def add(self, index: int, parts: Parts) -> None:
        kind = self.labelling.kind
        if (now := Labelling.of(kind, parts)) != self.labelling:
            problem = f"it has {now.labels} labels here, but had {self.labelling.labels} at first"
            raise fault("parts", kind, problem if now.many == self.labelling.many else "`many` must not change")
        self.counts[index], self._costs[index] = part_count(kind, parts.features), parts.cost
        if self.counts[index]:
            self._encoder = self._encoder or new_encoder(parts.features)
            try:
                self._blocks.append(self._encoder.block(parts.features))
            except InputError as error:
                raise fault("parts", kind, error.cause) from None

    def add_gold(self, index: int, chosen: Any) -> None:
        count = int(self.counts[index])
        if chosen is None:
            self._gold.append(np.full(count * self.labelling.choices_per_part, UNUSED, np.int32))
        else:
            self._gold.append(checked_choices(self.labelling, chosen, count).astype(np.int32))

    def finish(self) -> Kind:
        """Only now does the encoder know its size."""
        encoder = self._encoder or DenseEncoder(0)
        self._sparse, self._dense = encoder.joined(self._blocks)
        self._blocks.clear()
        return Kind(self.labelling, self._label_names, encoder)

    def packed(self, layout: Layout) -> PackedKind:
        table = layout.tables[self.labelling.kind]
        features = PartFeatures(offsets(self.counts), table, self._sparse, self._dense, table.offset)
        return PackedKind(self.labelling, features, self._costs, np.concatenate(self._gold))


def checked_choices(labelling: Labelling, chosen: Any, parts: int) -> Array:
    choices = labelling.choices(chosen, parts)
    if wrong := labelling.out_of_range(choices):
        raise wrong[1]
    return choices


def pack_parts(hooks: Caller, state: Any, examples: Sequence[Example], layout: Layout | None) -> PackedParts:
    """Without a `layout`, one is fitted on these examples."""
    known = {} if layout is None else layout.kinds
    collectors = {name: _Collector(*kind, len(examples)) for name, kind in known.items()}
    for index, (x, y) in enumerate(activity.counted("preparing", examples) if layout is None else examples):
        try:
            for name, parts in kinds_of(hooks.answer("parts", state=state, x=x)).items():
                if name not in collectors and layout is not None:
                    raise fault("parts", name, "no training example had this kind")
                if name not in collectors:
                    collectors[name] = _Collector.new(name, parts, len(examples))
                collectors[name].add(index, parts)
            chosen = None if y is None else by_kind("chosen", hooks.answer("chosen", state=state, x=x, y=y), collectors)
            for collector in collectors.values():
                collector.add_gold(index, chosen)
        except HookFailure as failure:
            failure.example = index
            raise
    kinds = [collector.finish() for collector in collectors.values()]
    layout = layout or Layout(kinds)
    return PackedParts(examples, layout, [collector.packed(layout) for collector in collectors.values()])
