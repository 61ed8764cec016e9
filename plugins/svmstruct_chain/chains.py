"""The state of a chain model, and the work on packed sequences."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from svmstruct import InputError, Violations
from svmstruct.blocks import Array, SparseRows, offsets
from svmstruct_chain import lattice, psi, ranked, simple_viterbi, viterbi
from svmstruct_chain.inputs import Observed, Observer, Pinned, length_of, unpinned
from svmstruct_chain.losses import TagLoss
from svmstruct_chain.tables import Shape, Tables
from svmstruct_chain.tagset import TagSet

MAX_CHART_CELLS = 2**28
MAX_ARCS = 2**25
Tags = tuple[Any, ...]


class Packed(NamedTuple):
    """`golds` has a tag number for each token, or -1. `derived` keeps what is worked out on first use."""

    tokens: lattice.Tokens
    golds: Array
    derived: dict[str, Any]

    def lengths(self, indices: Array) -> Array:
        return self.tokens.starts[indices + 1] - self.tokens.starts[indices]


@dataclass
class Chains:
    """A `beam` of 0 searches exactly. `token_norm` is the mean ‖x‖² of a training token."""

    tags: TagSet
    shape: Shape
    observer: Observer
    tables: Tables
    loss: TagLoss
    beam: int
    token_norm: float = 1.0
    # Fitting the observer has encoded the training set already; `pack` takes it from here, once.
    encoded: tuple[Any, Packed] | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.arcs_per_token > MAX_ARCS:
            raise InputError(
                f"searching {self.width} tags at order {self.shape.order} takes {self.arcs_per_token:,} steps per "
                f"token, above the limit of {MAX_ARCS:,}; use a smaller --beam"
            )

    @property
    def width(self) -> int:
        """The most tags that the search considers per token."""
        return min(self.beam or len(self.tags), len(self.tags))

    @property
    def is_inexact(self) -> bool:
        return self.width < len(self.tags)

    @property
    def arcs_per_token(self) -> int:
        return int(self.width ** (max(self.shape.order, 1) + 1))

    @property
    def size(self) -> int:
        return self.tables.runs.end

    @functools.cached_property
    def layout(self) -> lattice.Layout:
        shape, (emission, edge, runs) = self.shape, (table.arrays for table in self.tables)
        allowed = self.tags.allowed_pairs()
        return lattice.Layout(
            shape.tags, shape.order, shape.boundary, self.beam, emission, edge, runs, shape.histories, allowed
        )

    @functools.cached_property
    def _costs(self) -> Array:
        return self.loss.matrix()

    def pack(self, examples: Sequence[tuple[Any, Any]]) -> Packed:
        if self.encoded is not None and self.encoded[0] is examples:
            (_, packed), self.encoded = self.encoded, None
            return packed
        xs = [self.observer.tokens(unpinned(x)) for x, _ in examples]
        data = pack_observed(self.tags, xs, [y for _, y in examples], self.observer.observe(xs))
        pins = [(number, x.tags) for number, (x, _) in enumerate(examples) if isinstance(x, Pinned)]
        return data._replace(tokens=self._pinned(data.tokens, pins)) if pins else data

    def _pinned(self, tokens: lattice.Tokens, pins: list[tuple[int, Mapping[int, Any]]]) -> lattice.Tokens:
        choices = [list(row) for row in SparseRows(*tokens.choices).to_dicts()] or [[]] * tokens.starts[-1]
        for number, pinned in pins:
            first, stop = tokens.starts[number : number + 2]
            for position, tag in pinned.items():
                if not self.tags.meanings(tag) or not 0 <= position < stop - first:
                    raise InputError(f"cannot pin {tag!r} on token {position + 1}: there is no such tag or token")
                choices[first + position] = self.tags.meanings(tag)
        rows = SparseRows.from_lengths(list(map(len, choices)), list(itertools.chain.from_iterable(choices)))
        return tokens._replace(choices=rows.arrays)

    def is_simple(self, data: Packed) -> bool:
        """Whether `simple_viterbi` and `simple_sums` apply."""
        has_dense_edges = self.shape.edge_features and not len(self.tables.edge.starts)
        return self.shape.order == 1 and not (self.is_inexact or has_dense_edges or len(data.tokens.choices[0]) > 1)

    def check_chart(self, length: int, ranks: int, purpose: str) -> None:
        """Refuse a sequence whose chart would take too much memory, before any is taken."""
        per_token = max(self.arcs_per_token // self.width * ranks, len(self.tags))
        if length * per_token > MAX_CHART_CELLS:
            raise InputError(
                f"{purpose} a sequence of {length:,} tokens needs {length * per_token:,} chart cells, above the limit "
                f"of {MAX_CHART_CELLS:,}; split the sequence, or use margin rescaling, a lower order or a --beam"
            )

    def named(self, path: Array) -> Tags:
        return self.tags.outward(tuple(map(self.tags.names.__getitem__, path.tolist())))

    def _best_paths(self, w: Array, data: Packed, indices: Array, unit: float) -> Array:
        lengths = data.lengths(indices)
        self.check_chart(int(lengths.max()), 1, "tagging")
        paths, scores = np.empty(lengths.sum(), np.int32), np.empty(len(indices))
        # Where tags are independent, a beam of one is exact, and spares the search over pairs.
        independent = not self.shape.order and not self.layout.allowed.size
        layout = self.layout._replace(beam=1) if independent else self.layout
        search = simple_viterbi if self.is_simple(data) else viterbi
        search.best_paths(layout, w, data.tokens, indices, (data.golds, self._costs, unit), (paths, scores))
        if not scores.min() > -np.inf:
            raise InputError("no legal sequence of tags fits the pinned tags, or the scores overflow")
        return paths

    def predictions(self, w: Array, data: Packed, indices: Array) -> list[Tags]:
        paths, starts = self._best_paths(w, data, indices, 0.0), offsets(data.lengths(indices)).tolist()
        return [self.named(paths[first:stop]) for first, stop in itertools.pairwise(starts)]

    def lattice(self, w: Array, data: Packed, index: int) -> lattice.Lattice:
        scores = lattice.emission_scores(self.layout, w, data.tokens, index)
        return lattice.new_lattice(self.layout, w, scores, int(data.tokens.starts[index]))

    def k_best(self, w: Array, data: Packed, index: int, k: int) -> list[tuple[Tags, float]]:
        length = int(data.lengths(np.array(index)))
        k = min(k, len(self.tags) ** min(length, 40))
        self.check_chart(length, k, f"finding the {k} best tags for")
        paths, scores = ranked.k_best_paths(self.layout, w, data.tokens, self.lattice(w, data, index), k)
        return list(zip(map(self.named, paths), scores.tolist(), strict=True))

    def weight_names(self, positions: Array) -> list[tuple[str, str]]:
        """(tag, feature) for emissions, and ("transitions", the tags and any feature) for the rest."""
        names = [*map(str, self.tags.names), "‹boundary›"]
        emission, edge, runs = self.tables
        found: dict[int, tuple[str, str]] = {}
        feature_name = functools.cache(self.observer.name)
        for table in self.tables:
            own = positions[(table.offset <= positions) & (positions < table.end)]
            for position, row, column in zip(own.tolist(), *(part.tolist() for part in table.pairs(own)), strict=True):
                if table is emission:
                    found[position] = names[column], feature_name(row, False)
                    continue
                run = [*self.shape.history(row), column] if table is runs else divmod(column, len(self.tags))
                seeing = f" with {feature_name(row, True)}" if table is edge else ""
                found[position] = "transitions", " → ".join(names[tag] for tag in run) + seeing
        return [found[position] for position in positions.tolist()]

    def psi(self, data: Packed) -> SparseRows:
        """Of a single packed sequence."""
        positions, values = psi.path_terms(self.layout, data.tokens, 0, data.golds)
        return SparseRows.from_lengths([len(positions)], positions, values)

    def violations(self, w: Array, data: Packed, indices: Array, power: float | None) -> Violations:
        lengths, whole = data.lengths(indices), self.loss.name == "zero-one"
        ranks = 1
        if power is None and not whole and self.loss.exponent == 1:
            paths = self._best_paths(w, data, indices, self.loss.unit)
        else:
            objective = 0.0 if whole else self.loss.exponent * (1.0 if power is None else power), power is not None
            top, paths = float(self._costs.max(initial=1)), np.empty(lengths.sum(), np.int32)
            ranks = int(top * lengths.max()) + 1 if objective[0] else 2
            self.check_chart(int(lengths.max()), ranks, "exact search with this loss and rescaling on")
            ranked.worst_paths(self.layout, w, data.tokens, indices, (data.golds, self._costs, top), objective, paths)
        costs, starts = np.empty(len(indices), np.int64), offsets(lengths)
        viterbi.path_costs(data.tokens.starts, data.golds, self._costs, indices, paths, costs)
        differences = SparseRows(*psi.differences(self.layout, data.tokens, data.golds, indices, paths))
        features = len(data.tokens.features[1]) / max(len(data.golds), 1) * len(self.tags)
        features += 2 * self.arcs_per_token * bool(self.shape.edge_features)
        return Violations(
            differences,
            np.minimum(costs, 1.0) if whole else (costs * self.loss.unit) ** self.loss.exponent,
            lambda k: self.named(paths[starts[k] : starts[k + 1]]) if costs[k] else None,
            len(paths) * (features + 2 * self.arcs_per_token * ranks),
        )


def pack_observed(tags: TagSet, xs: Sequence[Any], ys: Sequence[Any], observed: Observed) -> Packed:
    lengths = list(map(length_of, xs))
    starts = offsets(lengths)
    if len(observed.features) != starts[-1]:
        raise InputError("each x must have one feature vector per token")
    for number, (length, y) in enumerate(zip(lengths, ys, strict=True), 1):
        if y is not None and len(y) != length:
            raise InputError(f"sequence {number} has {length} tokens but {len(y)} tags")
    if all(y is None for y in ys):
        golds = np.full(starts[-1], -1, np.int32)
    else:
        each = ([None] * length if y is None else tags.inward(y) for length, y in zip(lengths, ys, strict=True))
        golds = tags.numbers(itertools.chain.from_iterable(each)).astype(np.int32)
    return Packed(lattice.Tokens(starts, *(rows.arrays for rows in observed)), golds, {})
