"""A layout and batches for a plugin that gives `parts` and `chosen`, which take one example at a time.

The layout is fitted on the training examples, and saved with the model.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from svmstruct.base import activity
from svmstruct.base.answers import PartRows, Parts
from svmstruct.base.arrays import NO_ROWS, Array, Example, SparseRows, offsets
from svmstruct.base.errors import InputError
from svmstruct.features.mixed import nonzeros_of
from svmstruct.features.pairs import PairTable
from svmstruct.features.surveys import Sample
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.parts.answers import UNUSED, Labelling, by_kind, checked_cost, fault, kinds_of, part_count
from svmstruct.structure.parts.encoders import DenseEncoder, PartEncoder, load_encoder, new_encoder
from svmstruct.structure.parts.kinds import Kind


class Caller(Protocol):
    """The part of `Hooks` that is needed here."""

    derived: Any

    def answer(self, hook: str, /, **arguments: Any) -> Any: ...

    def first(self, hook: str, /, **arguments: Any) -> Any: ...

    def bound(self, hook: str, *names: str) -> Callable[..., Any]: ...

    def has(self, hook: str) -> bool: ...

    def is_derived(self, hook: str) -> bool: ...

    def topmost(self, *hooks: str) -> str | None: ...

    def names(self, hook: str, argument: str) -> bool: ...


class FittedKind(NamedTuple):
    """A shared kind has no `encoder`. `costs` is the kind's matrix, if it has one."""

    labelling: Labelling
    label_names: tuple[str, ...]
    encoder: PartEncoder | None
    costs: Array | None = None

    def weight_name(self, column_name: Callable[[str, int], str], feature: int, label: int) -> tuple[str, str]:
        group, labels, _ = self.labelling
        label_name = self.label_names[label] if self.label_names else str(label)
        if self.encoder is None:
            return group, label_name
        name = self.encoder.name(feature)
        name = name if isinstance(name, str) else column_name(group, name)
        return f"{group} {label_name}" if self.label_names or labels > 1 else group, name


class Fitted:
    """`pairs` is as for `Layout`."""

    def __init__(self, kinds: Sequence[FittedKind], pairs: Mapping[str, Any]) -> None:
        self.kinds, self.pairs = {kind.labelling.kind: kind for kind in kinds}, pairs

    def __reduce__(self) -> tuple[Any, ...]:
        return Fitted.load, (self.save(),)

    def size_with_all_pairs(self) -> int:
        return sum((kind.encoder.size if kind.encoder else 1) * kind.labelling.labels for kind in self.kinds.values())

    def declared(self, column_name: Callable[[str, int], str]) -> dict[str, Kind]:
        kinds = {}
        for name, kind in self.kinds.items():
            labels, naming = kind.labelling.labels, functools.partial(kind.weight_name, column_name)
            if kind.encoder is None:
                kinds[name] = Kind(PairTable.full(0, 1, labels), "shared", name=naming)
                continue
            table = PairTable.full(0, kind.encoder.size, labels)
            cost = 1.0 if kind.costs is None else kind.costs
            kinds[name] = Kind(table, "many" if kind.labelling.many else "one", cost, naming)
        return kinds

    def save(self) -> list[dict[str, Any]]:
        saved = []
        for name, kind in self.kinds.items():
            own = {"label_names": kind.label_names, "features": kind.encoder and kind.encoder.save()}
            saved.append(kind.labelling._asdict() | own | {"costs": kind.costs, "pairs": self.pairs.get(name)})
        return saved

    @classmethod
    def load(cls, saved: Sequence[Mapping[str, Any]]) -> Fitted:
        kinds = []
        for one in saved:
            labelling = Labelling(str(one["kind"]), int(one["labels"]), bool(one["many"]))
            encoder = None if one["features"] is None else load_encoder(one["features"])
            kind = FittedKind(labelling, tuple(one["label_names"]), encoder, one.get("costs"))
            has_size = labelling.labels >= 1 and (encoder is None or encoder.size >= 0)
            if not has_size or len(kind.label_names) not in (0, labelling.labels):
                raise InputError("its kinds of parts are inconsistent")
            kinds.append(kind)
        return cls(kinds, {one["kind"]: one["pairs"] for one in saved if one.get("pairs") is not None})


class _Collector:
    """Gathers one kind, example by example."""

    def __init__(self, kind: FittedKind, is_shared: bool, examples: int) -> None:
        self.kind, self.is_shared, self._encoder = kind, is_shared, kind.encoder
        self._counts, self._scales = [0] * examples, [0.0] * examples
        self._blocks: list[Any] = []
        self._allowed: dict[int, SparseRows] = {}
        self._last: Parts | None = None

    @classmethod
    def new(cls, name: str, parts: Parts, examples: int) -> _Collector:
        names = tuple(map(str, parts.labels)) if isinstance(parts.labels, Sequence | np.ndarray) else ()
        labelling = Labelling.of(name, parts)
        cost = checked_cost("parts", name, parts.cost, labelling.labels, labelling.many)
        kind = FittedKind(labelling, names, None, cost if isinstance(cost, np.ndarray) else None)
        return cls(kind, parts.features is None, examples)

    def add(self, index: int, parts: Parts) -> None:
        name, last = self.kind.labelling.kind, self._last
        if last is None or parts.labels is not last.labels or parts.cost is not last.cost or parts.many != last.many:
            self._scale = self._checked_scale(parts)
        self._last = parts
        if (parts.features is None) != self.is_shared:
            raise fault("parts", name, "the features must be None in all examples, or in none")
        if self.is_shared:
            return
        count = self._counts[index] = part_count(name, parts.features)
        self._scales[index] = self._scale
        if count:
            self._encoder = self._encoder or new_encoder(parts.features)
            try:
                self._blocks.append(self._encoder.block(parts.features))
            except InputError as error:
                raise fault("parts", name, error.cause) from None
            if parts.allowed is not None:
                self._allowed[index] = self._checked_allowed(np.asarray(parts.allowed), count)

    def _checked_scale(self, parts: Parts) -> float:
        labelling, matrix = self.kind.labelling, self.kind.costs
        if (now := Labelling.of(labelling.kind, parts)) != labelling:
            problem = f"it has {now.labels} labels here, but had {labelling.labels} at first"
            raise fault("parts", now.kind, problem if now.many == labelling.many else "`many` must not change")
        cost = checked_cost("parts", now.kind, parts.cost, now.labels, now.many)
        if matrix is None and isinstance(cost, float):
            return cost
        if matrix is None or not np.array_equal(cost, matrix):
            raise fault("parts", now.kind, "a matrix of costs must be the same in all examples")
        return 1.0

    def _checked_allowed(self, allowed: Array, count: int) -> SparseRows:
        name, labels, _ = self.kind.labelling
        if allowed.dtype != bool or allowed.shape != (count, labels) or not allowed.any(axis=1).all():
            raise fault("parts", name, f"`allowed` must be booleans {count, labels}, with some label for each part")
        return nonzeros_of(allowed)

    def finish(self) -> tuple[FittedKind, PartRows | None]:
        """Only now does the encoder know its size."""
        if self.is_shared:
            return self.kind, None
        encoder, allowed = self._encoder or DenseEncoder(0), None
        if self._allowed:
            open_to_all = (SparseRows.from_lengths(np.zeros(count), []) for count in self._counts)
            allowed = SparseRows.concatenate([self._allowed.get(i, rows) for i, rows in enumerate(open_to_all)])
        rows = PartRows(offsets(self._counts), encoder.joined(self._blocks), allowed, None, np.array(self._scales))
        self._blocks.clear()
        return self.kind._replace(encoder=encoder), rows


def collect_parts(
    hooks: Caller, state: Any, xs: Sequence[Any], fitted: Fitted | None
) -> tuple[list[FittedKind], dict[str, PartRows]]:
    """Ask `parts` about each x. Unless the kinds are `fitted` already, they are found from these."""
    known = {} if fitted is None else fitted.kinds
    collectors = {name: _Collector(kind, kind.encoder is None, len(xs)) for name, kind in known.items()}
    ask = hooks.bound("parts", "state", "x")
    for index, x in enumerate(activity.counted("preparing", xs) if fitted is None else xs):
        try:
            for name, parts in kinds_of(ask(state, x)).items():
                if name not in collectors and fitted is not None:
                    raise fault("parts", name, "no training example had this kind")
                if name not in collectors:
                    collectors[name] = _Collector.new(name, parts, len(xs))
                collectors[name].add(index, parts)
        except HookFailure as failure:
            failure.example = index
            raise
    finished = [collector.finish() for collector in collectors.values()]
    return [kind for kind, _ in finished], {kind.labelling.kind: rows for kind, rows in finished if rows is not None}


def with_all_features(kinds: list[FittedKind], hooks: Caller, state: Any, sample: Sample) -> list[FittedKind]:
    """Kinds that were found from a sample, with the features of all the data."""
    united = {kind.labelling.kind: kind for kind in kinds}
    for found in sample.survey(lambda own: collect_parts(hooks, state, [x for x, _ in own], None)[0]):
        for kind in found:
            known = united.setdefault(kind.labelling.kind, kind)
            if known.encoder is not None:
                united[kind.labelling.kind] = known._replace(encoder=known.encoder.united(kind.encoder))
    return list(united.values())


def collect_chosen(
    hooks: Caller,
    state: Any,
    examples: Sequence[Example],
    indices: Array,
    kinds: Sequence[tuple[Labelling, Array | None]],
) -> dict[str, Any]:
    """Ask `chosen` about each example, and give the answers as `Found.chosen`.

    Each kind comes with the starts of its parts, or None if it is shared. `indices` number the examples in errors.
    """
    ask, names = hooks.bound("chosen", "state", "x", "y"), {labelling.kind: None for labelling, _ in kinds}
    counts = [None if starts is None else np.diff(starts).tolist() for _, starts in kinds]
    found: list[list[Array]] = [[] for _ in kinds]
    for k, (x, y) in enumerate(examples):
        try:
            chosen = by_kind("chosen", ask(state, x, y), names)
            for (labelling, _), own_counts, own in zip(kinds, counts, found, strict=True):
                given = chosen.get(labelling.kind)
                array = labelling.uses(given) if own_counts is None else labelling.choices(given, own_counts[k])
                own.append(array.copy())
        except HookFailure as failure:
            failure.example = int(indices[k])
            raise
    joined: dict[str, Any] = {}
    for (labelling, starts), own in zip(kinds, found, strict=True):
        flat = np.concatenate(own, dtype=np.int64, casting="unsafe")
        if starts is None:  # a negative label becomes one that is too large, and is refused as such
            joined[labelling.kind] = SparseRows.from_lengths(list(map(len, own)), flat.clip(-1, labelling.labels))
        else:
            joined[labelling.kind] = (flat != UNUSED).reshape(-1, labelling.labels) if labelling.many else flat
    return joined


def one_of(parts: Mapping[str, PartRows], index: int) -> dict[str, PartRows]:
    """One example's share of what `collect_parts` gave."""
    own = {}
    for name, (starts, features, allowed, _, scales) in parts.items():
        first, stop = starts[index : index + 2].tolist()
        rows = features.slice(first, stop) if len(features) else NO_ROWS
        assert scales is not None
        own[name] = PartRows(
            np.array([0, stop - first]), rows, allowed and allowed.slice(first, stop), None, scales[[index]]
        )
    return own
