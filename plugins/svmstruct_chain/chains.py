"""The state of a chain model, and the work on packed sequences."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from svmstruct import InputError, UsageError, Violations
from svmstruct.blocks import (
    Array,
    PairTable,
    PartFeatures,
    SparseRows,
    cached_attribute,
    offsets,
    split_dense,
    stretches,
)
from svmstruct_chain import psi
from svmstruct_chain.arcs import new_arc_scorer
from svmstruct_chain.inputs import Observed, Observer, Pinned, length_of, unpinned
from svmstruct_chain.lattice import new_lattice
from svmstruct_chain.layout import Layout, Tokens, emission_scores
from svmstruct_chain.losses import TagLoss
from svmstruct_chain.partly_known import PartlyKnown, filled_in
from svmstruct_chain.paths import (
    TokenLoss,
    Violation,
    best_paths,
    first_order_best_paths,
    most_violated_paths,
    path_costs,
)
from svmstruct_chain.searches.k_best_viterbi import k_best_paths
from svmstruct_chain.tables import Shape, Tables
from svmstruct_chain.tagset import TagSet

MAX_CHART_CELLS = 2**28
MAX_ARCS = 2**25
_FORBIDDING = 1e100  # unlike ∞, it gives 0 for a cost of 0
Tags = tuple[Any, ...]


class Packed(NamedTuple):
    """`golds` has a tag number for each token, or -1. `derived` keeps what is worked out on first use.

    Where tags may be unknown, `golds` are some that agree with `known`, each token's row of `PartlyKnown.costs`.
    """

    tokens: Tokens
    golds: Array
    derived: dict[str, Any]
    known: Array | None = None

    def lengths(self, indices: Array) -> Array:
        return self.tokens.starts[indices + 1] - self.tokens.starts[indices]


@dataclass
class Chains:
    """A `beam` of 0 searches exactly. `token_norm` is the typical ‖x‖² of a training token."""

    tags: TagSet
    shape: Shape
    observer: Observer
    tables: Tables
    loss: TagLoss
    beam: int
    token_norm: float = 1.0
    partly_known: PartlyKnown | None = None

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

    @cached_attribute
    def layout(self) -> Layout:
        return Layout(
            tags=self.shape.tags,
            order=self.shape.order,
            boundary=self.shape.boundary,
            beam=self.beam,
            emission=self.tables.emission.arrays,
            edge=self.tables.edge.arrays,
            runs=self.tables.runs.arrays,
            histories=self.shape.histories,
            allowed=self.tags.allowed_pairs(),
        )

    @cached_attribute
    def _costs(self) -> Array:
        return self.loss.matrix()

    def pack(self, examples: Sequence[tuple[Any, Any]]) -> Packed:
        xs = [self.observer.tokens(unpinned(x)) for x, _ in examples]
        observed = self.observer.observe(xs)
        ys, known = [y for _, y in examples], None
        if self.partly_known is not None and all(y is not None for y in ys):
            ys, known = filled_in([self.partly_known.of(y) for y in ys])
        starts, golds = line_up_tokens(self.tags, xs, ys, observed)
        data = self.pack_observed(observed, starts, golds)._replace(known=known)
        pins = [(number, x.tags) for number, (x, _) in enumerate(examples) if isinstance(x, Pinned)]
        return data._replace(tokens=self._pinned(data.tokens, pins)) if pins else data

    def pack_observed(self, observed: Observed, starts: Array, golds: Array) -> Packed:
        sparse, dense = split_dense(observed.features, self.tables.emission)
        tokens = Tokens(starts, sparse.arrays, observed.edges.arrays, observed.choices.arrays, dense)
        return Packed(tokens, golds, derived={})

    def _pinned(self, tokens: Tokens, pins: list[tuple[int, Mapping[int, Any]]]) -> Tokens:
        choices = [list(row) for row in SparseRows(*tokens.choices).to_dicts()]
        if not choices:
            choices = [[] for _ in range(tokens.starts[-1])]
        for number, pinned in pins:
            first, stop = tokens.starts[number : number + 2]
            for position, tag in pinned.items():
                if not self.tags.meanings(tag) or not 0 <= position < stop - first:
                    raise InputError(f"cannot pin {tag!r} on token {position + 1}: there is no such tag or token")
                choices[first + position] = self.tags.meanings(tag)
        rows = SparseRows.from_lengths(list(map(len, choices)), list(itertools.chain.from_iterable(choices)))
        return tokens._replace(choices=rows.arrays)

    def part_features(self, data: Packed) -> PartFeatures:
        """Each token is a part."""
        tokens, dense = data.tokens, data.tokens.dense
        sparse = SparseRows(*tokens.features)
        return PartFeatures(tokens.starts, self.tables.emission, sparse, dense.matrix, dense.offset)

    def is_plain_first_order(self, data: Packed) -> bool:
        """Whether the first-order searches apply: every tag is open, and any edge features have only seen pairs."""
        has_dense_edges = self.shape.edge_features > 0 and len(self.tables.edge.starts) == 0
        has_choices = len(SparseRows(*data.tokens.choices)) > 0
        return self.shape.order == 1 and not (self.is_inexact or has_dense_edges or has_choices)

    def check_chart(self, length: int, cells_per_state: int, purpose: str) -> None:
        """Refuse a sequence whose chart would take too much memory, before any is taken."""
        per_token = max(self.arcs_per_token // self.width * cells_per_state, len(self.tags))
        if length * per_token > MAX_CHART_CELLS:
            raise InputError(
                f"{purpose} a sequence of {length:,} tokens needs {length * per_token:,} chart cells, above the limit "
                f"of {MAX_CHART_CELLS:,}; split the sequence, or use margin rescaling, a lower order or a --beam"
            )

    def named(self, path: Array) -> Tags:
        return self.tags.outward(tuple(map(self.tags.names.__getitem__, path.tolist())))

    def _token_loss(self, data: Packed, unit: float) -> TokenLoss:
        if self.partly_known is None or data.known is None:
            return TokenLoss(data.golds, self._costs, unit)
        return TokenLoss(data.known, self.partly_known.costs, unit)

    def _best_paths(self, w: Array, data: Packed, indices: Array, loss_unit: float) -> Array:
        """The paths with the highest score + loss, end to end."""
        lengths = data.lengths(indices)
        self.check_chart(int(lengths.max()), 1, "tagging")
        layout = self.layout
        if self.shape.order == 0 and layout.allowed.size == 0:
            # Tags are independent, so a beam of one is exact, and spares the search over pairs.
            layout = layout._replace(beam=1)
        search = first_order_best_paths if self.is_plain_first_order(data) else best_paths
        paths = np.empty(lengths.sum(), np.int32)
        scores = search(layout, w, data.tokens, indices, self._token_loss(data, loss_unit), paths)
        if not scores.min() > -np.inf:
            raise InputError("no legal sequence of tags fits the pinned tags, or the scores overflow")
        return paths

    def predictions(self, w: Array, data: Packed, indices: Array) -> list[Tags]:
        paths = self._best_paths(w, data, indices, loss_unit=0.0)
        starts = offsets(data.lengths(indices)).tolist()
        return [self.named(paths[first:stop]) for first, stop in itertools.pairwise(starts)]

    def k_best(self, w: Array, data: Packed, k: int) -> list[tuple[Tags, float]]:
        """Up to k taggings of a single packed sequence, with their scores."""
        length = len(data.golds)
        k = min(k, len(self.tags) ** min(length, 40))  # there are no more paths; the cap keeps the power small
        self.check_chart(length, k, f"finding the {k} best tags for")
        lattice = new_lattice(self.layout, w, emission_scores(self.layout, w, data.tokens, 0), 0)
        paths, totals = k_best_paths(new_arc_scorer(self.layout, w, data.tokens), lattice, k)
        return list(zip(map(self.named, paths), totals.tolist(), strict=True))

    def weight_names(self, positions: Array) -> list[tuple[str, str]]:
        """(tag, feature) for emissions, and ("transitions", the tags and any feature) for the rest."""
        names = [*map(str, self.tags.names), "‹boundary›"]
        feature_name = functools.cache(self.observer.name)
        found: dict[int, tuple[str, str]] = {}
        for position, feature, tag in _entries(self.tables.emission, positions):
            found[position] = names[tag], feature_name(feature, False)
        for position, feature, pair in _entries(self.tables.edge, positions):
            previous, tag = divmod(pair, len(self.tags))
            found[position] = "transitions", f"{names[previous]} → {names[tag]} with {feature_name(feature, True)}"
        for position, history, tag in _entries(self.tables.runs, positions):
            run = [*self.shape.history(history), tag]
            found[position] = "transitions", " → ".join(names[member] for member in run)
        return [found[position] for position in positions.tolist()]

    def psi(self, data: Packed) -> SparseRows:
        """Of a single packed sequence."""
        positions, values = psi.path_terms(self.layout, data.tokens, 0, data.golds)
        return SparseRows.from_lengths([len(positions)], positions, values)

    def violations(self, w: Array, data: Packed, indices: Array, power: float | None) -> Violations:
        """The most violated tagging of each sequence. `power` is that of slack rescaling, or None for the margin's."""
        lengths = data.lengths(indices)
        loss = self._token_loss(data, self.loss.unit)
        is_zero_one = self.loss.name == "zero-one"
        if power is None and not is_zero_one and self.loss.exponent == 1:
            paths_per_state = 1
            paths = self._best_paths(w, data, indices, loss.unit)
        elif data.known is not None:
            raise UsageError("--unknown-tag needs margin rescaling, and a loss that is a sum over the tokens")
        else:
            form = self._violation(power)
            paths_per_state = 2 if form.power == 0 else form.largest_token_cost * int(lengths.max()) + 1
            self.check_chart(int(lengths.max()), paths_per_state, "exact search with this loss and rescaling on")
            paths = np.empty(lengths.sum(), np.int32)
            most_violated_paths(self.layout, w, data.tokens, indices, loss, form, paths)

        return self._against_golds(data, indices, paths, paths_per_state)

    def imputations(self, w: Array, data: Packed, indices: Array) -> Violations:
        """The best tagging of each sequence among those that cost nothing."""
        paths = self._best_paths(w, data, indices, loss_unit=-_FORBIDDING)
        if self.is_inexact:  # a beam may lose them all
            is_lost = np.repeat(self._path_costs(data, indices, paths) > 0, data.lengths(indices))
            starts = data.tokens.starts
            paths[is_lost] = data.golds[stretches(starts[indices], starts[indices + 1])][is_lost]
        return self._against_golds(data, indices, paths, paths_per_state=1)

    def _path_costs(self, data: Packed, indices: Array, paths: Array) -> Array:
        costs = np.empty(len(indices), np.int64)
        path_costs(data.tokens.starts, indices, self._token_loss(data, self.loss.unit), paths, costs)
        return costs

    def _against_golds(self, data: Packed, indices: Array, paths: Array, paths_per_state: int) -> Violations:
        costs, starts = self._path_costs(data, indices, paths), offsets(data.lengths(indices))
        is_zero_one = self.loss.name == "zero-one"
        losses = np.minimum(costs, 1.0) if is_zero_one else (costs * self.loss.unit) ** self.loss.exponent
        differences = SparseRows(*psi.differences(self.layout, self.size, data.tokens, data.golds, indices, paths))

        def output(k: int) -> Tags | None:
            may_differ = costs[k] > 0 or data.known is not None
            return self.named(paths[starts[k] : starts[k + 1]]) if may_differ else None

        return Violations(differences, losses, output, len(paths) * self._work_per_token(data, paths_per_state))

    def _violation(self, slack_power: float | None) -> Violation:
        power = 0.0 if self.loss.name == "zero-one" else float(self.loss.exponent)
        if slack_power is not None:
            power *= slack_power
        return Violation(power, slack_power is not None, int(self._costs.max(initial=1)))

    def _work_per_token(self, data: Packed, paths_per_state: int) -> float:
        """Roughly how many operations a search takes, which learners use in place of the clock."""
        features_per_token = len(SparseRows(*data.tokens.features).indices) / max(len(data.golds), 1)
        scoring = (features_per_token + data.tokens.dense.matrix.shape[1]) * len(self.tags)
        if self.shape.edge_features > 0:
            scoring += 2 * self.arcs_per_token
        return scoring + 2 * self.arcs_per_token * paths_per_state


def _entries(table: PairTable, positions: Array) -> Iterator[tuple[int, int, int]]:
    """The position, the row and the column of those weights at `positions` that lie in the table."""
    own = positions[(table.offset <= positions) & (positions < table.end)]
    rows, columns = table.pairs(own)
    return zip(own.tolist(), rows.tolist(), columns.tolist(), strict=True)


def line_up_tokens(tags: TagSet, xs: Sequence[Any], ys: Sequence[Any], observed: Observed) -> tuple[Array, Array]:
    """Where each sequence starts, and each token's gold tag or -1."""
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
    return starts, golds
