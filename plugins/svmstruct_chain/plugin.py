"""The hooks of `chain`."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from svmstruct import InputError, Option, Options, Scorer, Violations, hookimpl
from svmstruct.blocks import PAIRS_OPTION, Array, Labels, LabelScorer, line_up, read_lines, spelling_of
from svmstruct_chain.chains import Chains, Packed, Tags, pack_observed
from svmstruct_chain.inputs import Observed, Observer, Vectors, length_of, read_sequences
from svmstruct_chain.losses import TagLoss
from svmstruct_chain.tables import Shape, Tables

Example = tuple[Any, Any]
MAX_TAGS = 10_000
FIRST = np.arange(1)


class Chain:
    """A tag for every token of a sequence of feature vectors.

    x has one vector per token: SparseRows, a numpy or scipy matrix, or a list of mappings of named features.
    y is a sequence of tags, each a string or a number; predictions are tuples.
    """

    @hookimpl
    def add_options(self) -> list[Option]:
        return [
            Option("loss", str, "hamming", "Δ: the number of wrong tags, or 0/1", ("hamming", "zero-one")),
            Option("boundary", bool, True, "weights for starting and ending with each tag"),
            PAIRS_OPTION,
            Option("format", choices=("svmlight",), stage="both", help="the input format"),
        ]

    def fit_observer(self, examples: Sequence[Example], tags: Labels, options: Options) -> tuple[Observer, Observed]:
        return Vectors.fit([x for x, _ in examples], False)

    def load_observer(self, saved: dict[str, Any], tags: Labels, options: Options) -> Observer:
        return Vectors.load(saved)

    def new_loss(self, options: Options) -> TagLoss:
        return TagLoss(options.loss)

    def allowed_pairs(self, tags: Labels, options: Options) -> Array:
        return np.empty((0, 0), bool)

    def _state(self, tags: Labels, shape: Shape, observer: Observer, tables: Tables, options: Options) -> Chains:
        return Chains(tags, shape, observer, tables, self.new_loss(options), self.allowed_pairs(tags, options), 0)

    @hookimpl
    def read_examples(self, path: str, options: Options, state: Chains | None) -> Iterator[Example]:
        if state is None:
            return read_sequences(path, None)
        # A model that was trained from Python may have numbers as tags.
        known = {str(tag): tag for tag in state.tags.names}
        sequences = read_sequences(path, state.tags.names)
        return ((x, y and tuple(known.get(tag, tag) for tag in y)) for x, y in sequences)

    @hookimpl
    def init_state(self, examples: Sequence[Example], options: Options) -> Chains:
        xs, ys = [x for x, _ in examples], [y for _, y in examples]
        for number, (x, y) in enumerate(examples, 1):
            if not length_of(x) or not hasattr(y, "__len__"):
                raise InputError(f"sequence {number} needs at least one token, and a sequence of tags")
        tags = Labels.fit(itertools.chain.from_iterable(ys), "tag", MAX_TAGS)
        observer, observed = self.fit_observer(examples, tags, options)
        data = pack_observed(tags, xs, ys, observed)
        shape = Shape(len(tags), 1, options.boundary, *observer.sizes)
        tables = Tables.fit(shape, options.pairs, observed.features, observed.edges, data.tokens.starts, data.golds)
        state = self._state(tags, shape, observer, tables, options)
        if options.get("rescaling") == "slack" and options.loss != "zero-one":
            longest = max(map(len, ys))
            state.check_chart(longest, longest + 1, "slack rescaling on")
        values = observed.features.values
        state.token_norm = float((values**2).sum() if len(values) else len(observed.features.indices)) / len(data.golds)
        state.encoded[id(examples)] = data
        return state

    @hookimpl
    def default_c(self, state: Chains) -> float:
        """Errors are local, so what counts is the mean ‖x‖² of a token, not that of a sequence."""
        return 2 / (state.token_norm or 1.0)

    @hookimpl
    def save_state(self, state: Chains) -> dict[str, Any]:
        parts = {"observer": state.observer.save(), "tables": state.tables.save()}
        return {"tags": state.tags.names, "order": state.shape.order, "boundary": state.shape.boundary, **parts}

    @hookimpl
    def load_state(self, saved: dict[str, Any], options: Options) -> Chains:
        tags = Labels(saved["tags"])
        if not 2 <= len(tags) <= MAX_TAGS:
            raise InputError("its number of tags is out of range")
        observer = self.load_observer(saved["observer"], tags, options)
        shape = Shape(len(tags), int(saved["order"]), bool(saved["boundary"]), *observer.sizes)
        return self._state(tags, shape, observer, Tables.load(saved["tables"], shape), options)

    @hookimpl
    def psi_size(self, state: Chains) -> int:
        return state.size

    @hookimpl
    def psi(self, state: Chains, x: Any, y: Any) -> Any:
        return state.psi(state.pack([(x, y)])).to_scipy(state.size)

    @hookimpl
    def loss(self, state: Chains, y: Any, y_hat: Any) -> float:
        return state.loss(y, y_hat)

    @hookimpl
    def pack(self, state: Chains, examples: Sequence[Example]) -> Packed:
        return state.pack(examples)

    @hookimpl
    def predict_batch(self, state: Chains, w: Array, data: Packed, indices: Array) -> list[Tags]:
        return state.predictions(w, data, indices)

    @hookimpl
    def most_violated_batch(
        self, state: Chains, w: Array, data: Packed, indices: Array, power: float | None
    ) -> Violations:
        return state.violations(w, data, indices, power)

    @hookimpl
    def predict(self, state: Chains, w: Array, x: Any) -> Tags:
        return state.predictions(w, state.pack([(x, None)]), FIRST)[0]

    @hookimpl
    def k_best(self, state: Chains, w: Array, x: Any, k: int) -> list[Tags]:
        return [tags for tags, _ in state.k_best(w, state.pack([(x, None)]), 0, k)]

    @hookimpl
    def most_violated(self, state: Chains, w: Array, x: Any, y: Any) -> Any:
        return state.violations(w, state.pack([(x, y)]), FIRST, None).output(0) or y

    @hookimpl
    def most_violated_slack(self, state: Chains, w: Array, x: Any, y: Any, power: float) -> Any:
        return state.violations(w, state.pack([(x, y)]), FIRST, power).output(0) or y

    @hookimpl
    def write_predictions(self, predictions: Sequence[Tags]) -> Iterator[str]:
        return (f"{tag}\n" for tags in predictions for tag in tags)

    @hookimpl
    def read_predictions(self, gold: str, predicted: str, options: Options) -> tuple[Any, Iterable[Any]]:
        ys = [y or () for _, y in read_sequences(gold, None)]
        tags = list(itertools.chain.from_iterable(ys))
        spell = spelling_of(set(tags))
        guesses = (spell(line.split()[0]) for _, line in read_lines(predicted) if line.strip())
        flat = iter([guess for _, guess in line_up(tags, guesses, predicted, "token")])
        state = SimpleNamespace(tags=None, loss=self.new_loss(options))
        return state, ((None, y, tuple(itertools.islice(flat, len(y)))) for y in ys)

    @hookimpl
    def scorer(self, state: Chains) -> Scorer:
        return LabelScorer(state.tags, sequences=True)
