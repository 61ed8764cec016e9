"""The state of a chain model, and its sequences as parts."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct import Block, Found, InputError, Kind, Layout, PartRows, PartsBatch, UsageError
from svmstruct.blocks import Array, SparseRows, cached_attribute, offsets
from svmstruct_chain.at_most_once import AtMostOnce, Ranked, Unproven
from svmstruct_chain.inputs import Observed, Observer, Pinned, length_of, unpinned
from svmstruct_chain.losses import TagLoss
from svmstruct_chain.partly_known import PartlyKnown, filled_in
from svmstruct_chain.paths import Violation, most_violated_paths
from svmstruct_chain.search import MAX_CHART_CELLS, BlockSearch
from svmstruct_chain.steps import Rules
from svmstruct_chain.tables import Shape, Tables
from svmstruct_chain.tagset import TagSet

MAX_ARCS = 2**25

Tags = tuple[Any, ...]


@dataclass
class Chains:
    """A `beam` of 0 searches exactly. `token_norm` is the typical ‖x‖² of a training token.

    Predictions keep to `at_most_once`. Training and probabilities do not, since the data may break that rule.
    """

    tags: TagSet
    shape: Shape
    observer: Observer
    tables: Tables
    loss: TagLoss
    beam: int
    token_norm: float = 1.0
    partly_known: PartlyKnown | None = None
    at_most_once: AtMostOnce | None = None
    _last_named = (-1, False), ""

    def __post_init__(self) -> None:
        arcs = self.search.arcs_per_token
        if arcs > MAX_ARCS:
            raise InputError(
                f"searching {self.search.width} tags at order {self.shape.order} takes {arcs:,} steps per "
                f"token, above the limit of {MAX_ARCS:,}; use a smaller --beam"
            )

    @property
    def is_inexact(self) -> bool:
        return self.search.width < len(self.tags)

    @property
    def loss_adds_up(self) -> bool:
        return self.loss.name != "zero-one" and self.loss.exponent == 1

    @cached_attribute
    def search(self) -> BlockSearch:
        rules = Rules(
            tags=self.shape.tags,
            order=self.shape.order,
            boundary=self.shape.boundary,
            beam=self.beam,
            runs=(0, *self.tables.runs.arrays[1:]),
            histories=self.shape.histories,
            allowed=self.tags.allowed_pairs(),
        )
        return BlockSearch(rules, ("token", "run", "edge" if self.shape.edge_features else None))

    @cached_attribute
    def layout(self) -> Layout:
        """Each token is a part, and so is the step into it where that has features."""
        kinds = {"token": Kind(self.tables.emission, cost=self._token_cost(), name=self._emission_name)}
        if self.shape.edge_features:
            kinds["edge"] = Kind(
                self.tables.edge, "one" if self.tables.edge.is_full else "sparse", name=self._edge_name
            )
        return Layout(kinds | {"run": Kind(self.tables.runs, "shared", name=self._run_name)})

    def _token_cost(self) -> Any:
        if not self.loss_adds_up:
            return 0.0
        costs = self.loss.matrix() if self.partly_known is None else self.partly_known.costs
        return costs * self.loss.unit if costs.size else self.loss.unit

    @cached_attribute
    def _names(self) -> list[str]:
        return [*map(str, self.tags.names), "‹boundary›"]

    def _feature_name(self, feature: int, on_edge: bool) -> str:
        named = self._last_named  # a feature's weights come one after another
        if named[0] != (feature, on_edge):
            named = self._last_named = (feature, on_edge), self.observer.name(feature, on_edge)
        return named[1]

    def _emission_name(self, feature: int, tag: int) -> tuple[str, str]:
        return self._names[tag], self._feature_name(feature, False)

    def _edge_name(self, feature: int, pair: int) -> tuple[str, str]:
        previous, tag = divmod(pair, len(self.tags))
        return "transitions", f"{self._names[previous]} → {self._names[tag]} with {self._feature_name(feature, True)}"

    def _run_name(self, history: int, tag: int) -> tuple[str, str]:
        return "transitions", " → ".join(self._names[member] for member in [*self.shape.history(history), tag])

    def batch(self, examples: Sequence[tuple[Any, Any]]) -> PartsBatch:
        xs = [self.observer.tokens(unpinned(x)) for x, _ in examples]
        observed = self.observer.observe(xs)
        ys, known = [y for _, y in examples], None
        if self.partly_known is not None and all(y is not None for y in ys):
            ys, known = filled_in([self.partly_known.of(y) for y in ys])
        starts, golds = line_up_tokens(self.tags, xs, ys, observed)
        if pins := [(number, x.tags) for number, (x, _) in enumerate(examples) if isinstance(x, Pinned)]:
            observed = observed._replace(choices=self._pinned(observed.choices, starts, pins))
        return self.batch_of(observed, starts, golds, known)

    def batch_of(self, observed: Observed, starts: Array, golds: Array | None, known: Array | None) -> PartsBatch:
        """Where tags may be unknown, `golds` are some that agree with `known`, each token's row of the costs.

        The batch's data says whether some tokens may take only some tags.
        """
        longest = int((starts[1:] - starts[:-1]).max(initial=0))
        self.search.check_chart(longest, 1, "tagging")
        parts = {"token": PartRows(starts, observed.features, observed.choices, known if self.loss_adds_up else None)}
        if self.shape.edge_features:
            if self.tables.edge.is_full and longest * self.shape.edge_width > MAX_CHART_CELLS:
                raise InputError(
                    f"edge features need {self.shape.edge_width:,} scores for each of {longest:,} tokens, "
                    f"above the limit of {MAX_CHART_CELLS:,}; split the sequence, or train with --pairs seen"
                )
            parts["edge"] = PartRows(starts, observed.edges)
        return PartsBatch(
            parts, None if golds is None else self.search.chosen(starts, golds), len(observed.choices) > 0
        )

    def _pinned(self, given: SparseRows, starts: Array, pins: list[tuple[int, Mapping[int, Any]]]) -> SparseRows:
        choices = [list(row) for row in given.to_dicts()] or [[] for _ in range(starts[-1])]
        for number, pinned in pins:
            first, stop = starts[number : number + 2]
            for position, tag in pinned.items():
                if not self.tags.meanings(tag) or not 0 <= position < stop - first:
                    raise InputError(f"cannot pin {tag!r} on token {position + 1}: there is no such tag or token")
                choices[first + position] = self.tags.meanings(tag)
        return SparseRows.from_lengths(list(map(len, choices)), list(itertools.chain.from_iterable(choices)))

    def scored(self, w: Array, examples: Sequence[tuple[Any, Any]]) -> Iterator[Block]:
        return self.layout.blocks(w, self.batch(examples), len(examples))

    def named(self, path: Array) -> Tags:
        return self.tags.outward(tuple(map(self.tags.names.__getitem__, path.tolist())))

    def best(self, block: Block) -> Found:
        starts = block.starts["token"]
        if self.at_most_once is None or block.has_gold:
            return self.search.found(starts, self.search.best(block, block.data), self.named)
        scores = block.scores["token"].copy()
        tags, unproven = self.search.best(block, block.data), set()
        block.scores["token"][:] = scores  # the search has used them up, and the branches need them
        for number in self.at_most_once.offenders(starts, tags):
            ((_, path), *_), is_proven = self._legal(block, number, k=1)
            tags[starts[number] : starts[number + 1]] = path
            if not is_proven:
                unproven.add(number)
        found = self.search.found(starts, tags, self.named)
        return found._replace(output=lambda k: Unproven(found.output(k)) if k in unproven else found.output(k))

    def _legal(self, block: Block, number: int, k: int) -> tuple[Ranked, bool]:
        assert self.at_most_once is not None
        first, stop = block.starts["token"][number : number + 2]
        best = functools.partial(self.search.best_of_one, block, self.search.steps(block), number, k)
        ranked, is_proven = self.at_most_once.search(block.scores["token"][first:stop], best, k)
        if not ranked:
            raise InputError("no legal sequence of tags fits both the pinned tags and --once")
        return ranked, is_proven

    def k_best(self, block: Block, k: int) -> list[list[tuple[Tags, float]]]:
        """Up to k taggings of each sequence, with their scores."""
        if self.at_most_once is not None:
            legal = (self._legal(block, number, k)[0] for number in range(len(block)))
            return [[(self.named(np.array(path)), score) for score, path in own] for own in legal]
        ranked = self.search.k_best(block, k)
        return [list(zip(map(self.named, paths), scores.tolist(), strict=True)) for paths, scores in ranked]

    def most_violated(self, block: Block, slack_power: float | None) -> Found:
        """Where the violation is no sum over the tokens. `slack_power` is None for margin rescaling."""
        if self.partly_known is not None:
            raise UsageError("--unknown-tag needs margin rescaling, and a loss that is a sum over the tokens")
        is_zero_one, costs, starts = self.loss.name == "zero-one", self.loss.matrix(), block.starts["token"]
        power = 0.0 if is_zero_one else float(self.loss.exponent) * (1 if slack_power is None else slack_power)
        form = Violation(power, slack_power is not None, costs, int(costs.max(initial=1)))
        longest = int(np.diff(starts).max())
        paths_per_state = 2 if power == 0 else form.largest_cost * longest + 1
        self.search.check_chart(longest, paths_per_state, "exact search with this loss and rescaling on")

        golds, tags = block.gold("token"), np.empty(starts[-1], np.int32)
        most_violated_paths(
            self.search.steps(block), block.scores["token"], starts, golds, block.gold_scores(), form, tags
        )
        totals = np.diff(offsets(costs[golds, tags] if costs.size else golds != tags)[starts])
        losses = np.minimum(totals, 1.0) if is_zero_one else (totals * self.loss.unit) ** self.loss.exponent
        return self.search.found(starts, tags, self.named, paths_per_state)._replace(losses=losses)


def line_up_tokens(tags: TagSet, xs: Sequence[Any], ys: Sequence[Any], observed: Observed) -> tuple[Array, Any]:
    """Where each sequence starts, and each token's gold tag or -1. Without any y, those are None."""
    lengths = list(map(length_of, xs))
    starts = offsets(lengths)
    if len(observed.features) != starts[-1]:
        raise InputError("each x must have one feature vector per token")
    for number, (length, y) in enumerate(zip(lengths, ys, strict=True), 1):
        if y is not None and len(y) != length:
            raise InputError(f"sequence {number} has {length} tokens but {len(y)} tags")
    if all(y is None for y in ys):
        return starts, None
    each = ([None] * length if y is None else tags.inward(y) for length, y in zip(lengths, ys, strict=True))
    return starts, tags.numbers(itertools.chain.from_iterable(each)).astype(np.int32)
