"""The hooks of `multiclass`."""

from __future__ import annotations

import dataclasses
import functools
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from svmstruct import (
    Block,
    Found,
    InputError,
    Layout,
    Model,
    Option,
    Options,
    PartsBatch,
    Prepared,
    Scorer,
    UsageError,
    hookimpl,
)
from svmstruct.blocks import (
    K_BEST_OPTION,
    PAIRS_OPTION,
    SCALING_OPTIONS,
    Array,
    Encoder,
    Example,
    Labels,
    PairTable,
    RankedDecisions,
    Sample,
    SparseRows,
    blaming,
    check_types,
    counted,
    inputs_and_outputs,
    keeps_all_pairs,
    line_up,
    path_or_value,
    warn_of_lookalikes,
    with_scaling,
)
from svmstruct_kernels import OPTIONS as KERNEL_OPTIONS, KernelMap, has_kernel, load_map, with_kernel
from svmstruct_multiclass import predictions_file, search
from svmstruct_multiclass.classes import Classes, ClassLoss, one_row_each
from svmstruct_multiclass.costs import cost_matrix, load_costs
from svmstruct_multiclass.dense_features import WithDense
from svmstruct_multiclass.samples import samples
from svmstruct_multiclass.scorer import ClassScorer, TwoClassScorer
from svmstruct_multiclass.thresholds import THRESHOLD_OPTION, wants_cross_validation
from svmstruct_multiclass.two_classes import POSITIVE_OPTION, TwoClasses
from svmstruct_tables import (
    OPTIONS as RECORD_OPTIONS,
    ColumnEncoder,
    UnseenCategories,
    as_example,
    fit_encoder,
    load_encoder,
    one_line,
    read_records,
)

log = logging.getLogger("svmstruct")
# C/n for documents and tables, whose features have a known scale.
_COLUMNS_COST = 1.0


def _of_records(encoder: Encoder | None) -> Encoder | None:
    """The encoder that reads x, below any kernel and dense features."""
    while isinstance(encoder, KernelMap | WithDense):
        encoder = encoder.base
    return encoder


def _seen_pairs(encoder: Encoder, labels: Labels, paths: Array, nodes: int, examples: Sequence[Example]) -> PairTable:
    xs, ys = inputs_and_outputs(examples)
    return PairTable.seen(0, encoder.size, nodes, encoder.encode(xs), *paths[labels.numbers(ys)].T)


class Multiclass:
    """One class out of many, for vectors, tables and documents.

    x is a vector (SparseRows, numpy or scipy), a mapping of features or cells, or a text. y is a string or a number;
    labels from files are strings.
    """

    @hookimpl
    def add_options(self) -> list[Option]:
        return [
            *self.loss_options(),
            POSITIVE_OPTION,
            THRESHOLD_OPTION,
            PAIRS_OPTION,
            *RECORD_OPTIONS,
            *SCALING_OPTIONS,
            *KERNEL_OPTIONS,
            Option("scores", bool, True, "write every class's score after the predicted label", stage="classify"),
            dataclasses.replace(K_BEST_OPTION, help="write the K best classes, each with its score"),
        ]

    def loss_options(self) -> list[Option]:
        """The options that `new_loss` reads."""
        return [
            Option("loss", choices=("zero-one", "costs"), help="Δ (default: costs if --costs is given, else zero-one)"),
            Option(
                "costs", path_or_value, metavar="FILE", names_input=True, help="a matrix of costs, a row per gold class"
            ),
        ]

    def new_loss(self, labels: Sequence[Any], options: Options) -> ClassLoss:
        """Δ for these classes, in training and in `evaluate`."""
        if options.loss is not None and (options.loss == "costs") != (options.costs is not None):
            raise UsageError("--loss costs and --costs FILE go together")
        if options.costs is None:
            return ClassLoss()
        with blaming(options.costs):
            loss = ClassLoss(load_costs(options.costs, labels))
            cost_matrix(loss.costs, labels)  # refuses a matrix that lacks a pair
        return loss

    def load_loss(self, saved: dict[str, Any]) -> ClassLoss:
        """The loss of a stored model, from its attributes."""
        return ClassLoss(saved["costs"])

    def class_paths(self, labels: Sequence[Any], loss: ClassLoss) -> tuple[list[Any], Array]:
        """The names of the blocks of Ψ, and the blocks of each class."""
        return list(labels), np.arange(len(labels), dtype=np.int32)[:, None]

    def fit_labels(self, ys: Sequence[Any]) -> Labels:
        """The classes, from the training labels."""
        return Labels.fit(counted(iter, ys) if isinstance(ys, Sample) else ys, "class label")

    def dense_features(self, xs: Sequence[Any], options: Options) -> Any:
        """A matrix [input, feature] to stand beside the usual features, or None."""
        return None

    def _with_dense(self, base: Encoder, width: int, options: Options) -> WithDense:
        return WithDense(base, width, functools.partial(self.dense_features, options=options))

    def _load_encoder(self, saved: Mapping[str, Any], options: Options) -> Encoder:
        if saved["kind"] != "with dense":
            return load_encoder(saved, options)
        check_types(saved, width=int)
        if saved["width"] < 1:
            raise InputError("its number of dense features is out of range")
        return self._with_dense(load_encoder(saved["base"], options), saved["width"], options)

    @hookimpl
    def read_examples(self, path: str, options: Options, state: Classes | None) -> Iterator[Example]:
        if state is None:
            return read_records(path, options)
        records = read_records(path, options, _of_records(state.encoder), state.labels.names)
        return ((x, state.labels.as_known(y)) for x, y in records)

    @hookimpl
    def convert_examples(self, state: Classes | None, examples: Sequence[Example]) -> list[Example] | None:
        return None if state is None else [(x, state.labels.as_known(y)) for x, y in examples]

    @hookimpl
    def fits_on_sample(self, options: Options) -> bool:
        needs_all = has_kernel(options) or options.encoder or options.vectors or options.threshold == "f1"
        return type(self) is Multiclass and not needs_all

    @hookimpl
    def init_state(self, examples: Sequence[Example], options: Options) -> Prepared:
        xs, ys = inputs_and_outputs(examples)
        labels = self.fit_labels(ys)
        warn_of_lookalikes(labels.names, "classes")
        two = TwoClasses.fit(labels, ys, options)
        loss = self.new_loss(labels.names, options)
        nodes, paths = self.class_paths(labels.names, loss)
        encoder, rows = fit_encoder(xs, options)
        if not isinstance(encoder, ColumnEncoder):
            encoder, rows = with_scaling(encoder, rows, options, xs=xs)
        rows, golds = one_row_each(rows, xs), labels.numbers(ys)
        if (matrix := self.dense_features(xs, options)) is not None:
            if np.ndim(matrix) != 2 or np.shape(matrix)[1] == 0:
                raise InputError("dense_features must give a matrix with a row for each input, or None")
            encoder = self._with_dense(encoder, np.shape(matrix)[1], options)
            rows = encoder.beside(rows, matrix)
        encoder, rows = with_kernel(encoder, rows, options)
        if keeps_all_pairs(options.pairs, encoder.size * len(nodes)):
            table = PairTable.full(0, encoder.size, len(nodes))
        elif isinstance(examples, Sample):
            seen_in = functools.partial(_seen_pairs, encoder, labels, paths, len(nodes))
            table = functools.reduce(PairTable.united, examples.survey(seen_in))
        else:
            table = PairTable.seen(0, encoder.size, len(nodes), rows, *paths[golds].T)
        return Prepared(Classes(labels, nodes, paths, encoder, table, loss, two), rows)

    @hookimpl
    def default_c(self, state: Classes) -> float | None:
        if isinstance(state.encoder, KernelMap):
            # The general rule would even out the kernel's features, whose uneven sizes are what makes it smooth.
            costs = state.costs
            typical_loss = float(np.median(costs.max(axis=1))) if len(costs) else 1.0
            return 2 * typical_loss / (state.encoder.typical_squared_length or 1.0)
        return _COLUMNS_COST if isinstance(state.encoder, ColumnEncoder) and state.encoder.is_scaled else None

    @hookimpl
    def calibrate(
        self, state: Classes, w: Array | None, options: Options, folds: Iterable[tuple[Model, Sequence[Example]]]
    ) -> Classes | None:
        two = state.two
        if options.get("threshold") is None and options.class_weight is None and two.is_rare:
            log.info("the class %.60r is rare, so --threshold f1 is likely to find more of it", state.positive)
        if not wants_cross_validation(options, w):
            return None
        leads, is_positive = [], []
        for model, examples in folds:
            leads.append(model.state.leads(model.w, [x for x, _ in examples]) * (1 if two.positive else -1))
            is_positive += [y == state.positive for _, y in examples]
        threshold, f1 = RankedDecisions(np.concatenate(leads), np.array(is_positive)).best_threshold()
        log.info("using a threshold of %.3g for %.60r: F1 %.3f in the folds", threshold, state.positive, f1)
        return dataclasses.replace(state, two=two.with_chosen(threshold))

    @hookimpl
    def summarise(self, state: Classes) -> dict[str, Any]:
        return {"kernel": state.encoder.description} if isinstance(state.encoder, KernelMap) else {}

    @hookimpl
    def amend_summary(self, state: Classes, summary: Mapping[str, Any]) -> dict[str, Any]:
        return state.encoder.corrections(summary) if isinstance(state.encoder, KernelMap) else {}

    @hookimpl
    def save_state(self, state: Classes) -> dict[str, Any]:
        parts = {"encoder": state.encoder.save(), "table": state.table.save(), "loss": vars(state.loss)}
        return {
            "labels": state.labels.names,
            "nodes": state.nodes,
            "paths": state.paths,
            "two": state.two.save(),
            **parts,
        }

    @hookimpl
    def load_state(self, saved: dict[str, Any], options: Options) -> Classes:
        check_types(saved, labels=list, nodes=list[str | int | float])
        encoder = load_map(saved["encoder"], functools.partial(self._load_encoder, options=options), options)
        nodes = saved["nodes"]
        table = PairTable.load(saved["table"], 0, encoder.size, len(nodes))
        labels = Labels.load(saved["labels"])
        two = TwoClasses.load(saved.get("two"), labels, options)
        return Classes(labels, nodes, saved["paths"], encoder, table, self.load_loss(saved["loss"]), two)

    @hookimpl
    def loss(self, state: Classes, y: Any, y_hat: Any) -> float:
        return state.loss(y, y_hat)

    @hookimpl
    def outputs(self, state: Classes) -> list[Any]:
        return list(state.labels.names)

    @hookimpl
    def weight_layout(self, state: Classes) -> Layout:
        return state.layout

    @hookimpl
    def parts_batch(self, state: Classes, examples: Sequence[Example], prepared: SparseRows | None) -> PartsBatch:
        return state.batch([x for x, _ in examples], [y for _, y in examples], prepared)

    @hookimpl
    def from_chosen(self, state: Classes, chosen: Mapping[str, Array]) -> Any:
        return state.labels.names[chosen["class"][0]]

    @hookimpl
    def decode_batch(self, state: Classes, block: Block) -> Found | None:
        if state.two.threshold and not block.has_gold:
            return state.found((state.class_scores(block) + state.offsets).argmax(axis=1))
        return None if state.is_flat else state.found(state.class_scores(block).argmax(axis=1))

    @hookimpl
    def oracle_batch(self, state: Classes, block: Block, power: float | None) -> Found | None:
        return None if state.is_flat and power is None else state.most_violated(block, power)

    @hookimpl
    def marginals_batch(self, state: Classes, block: Block) -> tuple[Array, dict[str, Array]] | None:
        if state.is_flat:
            return None
        log_z, of_classes = search.normalise(state.class_scores(block))
        return log_z, {"class": search.node_sums(state.paths, of_classes, len(state.nodes))}

    @hookimpl
    def k_best_batch(self, state: Classes, block: Block, k: int) -> list[list[Any]]:
        ranked = np.argsort(-state.class_scores(block), axis=1, kind="stable")[:, :k]
        return [[state.labels.names[label] for label in own] for own in ranked.tolist()]

    @hookimpl
    def marginals(self, state: Classes, w: Array, x: Any) -> dict[Any, float]:
        _, probabilities = search.normalise(next(state.scores(w, [x]))[0])
        return dict(zip(state.labels.names, probabilities.tolist(), strict=True))

    @hookimpl
    def write_predictions(
        self,
        state: Classes,
        w: Array | None,
        xs: Sequence[Any],
        predictions: Sequence[Any],
        options: Options,
        with_inputs: bool = False,
    ) -> Iterator[str] | None:
        if with_inputs:
            names = list(map(one_line, state.labels.names))
            return (as_example(x, one_line(y), names, options) for x, y in zip(xs, predictions, strict=True))
        if w is None and options.k_best:
            raise UsageError("with a psi of your own, --k-best needs your own write_predictions")
        if w is None and options.probabilities:
            return None
        return predictions_file.lines(state, w, xs, predictions, options)

    @hookimpl
    def read_predictions(self, gold: str, predicted: str, options: Options) -> tuple[Any, Iterable[Any]]:
        ys = [y for _, y in read_records(gold, options, gold=True)]
        known = {y for y in ys if y is not None}
        guesses = list(predictions_file.read_labels(predicted, known, options))
        if not ys:
            raise InputError("there are no examples", gold)
        if guesses and known.isdisjoint(guesses):
            log.warning("%s: no prediction, such as %.40r, is among the gold labels", predicted, guesses[0])
        labels = Labels(sorted(known.union(guesses)))
        warn_of_lookalikes(labels.names, "classes")
        two = TwoClasses().under(labels, options.replace(threshold=None))
        state = SimpleNamespace(labels=labels, encoder=None, two=two, loss=self.new_loss(labels.names, options))
        return state, ((None, y, y_hat) for y, y_hat in line_up(ys, guesses, predicted, "example"))

    @hookimpl
    def scorer(self, state: Classes, options: Options, w: Array | None) -> Scorer:
        encoder = _of_records(state.encoder)
        unseen = UnseenCategories(encoder) if isinstance(encoder, ColumnEncoder) else None
        if len(state.labels) != 2:
            return ClassScorer(state.labels, unseen)
        lead = None if w is None else functools.partial(state.leads, w)
        scorer = TwoClassScorer(state.labels, unseen, state.two.positive, lead)
        is_about_one_class = state.two.is_rare or options.get("positive") is not None or options.get("threshold")
        scorer.main_metric = "f1" if is_about_one_class else "accuracy"
        return scorer

    @hookimpl
    def samples(self) -> list[tuple[str, dict[str, Any]]]:
        return samples()

    @hookimpl
    def describe(self, state: Classes) -> dict[str, Any]:
        facts = {"labels": list(state.labels.names), "features": state.encoder.size}
        if state.two.threshold:
            facts |= {"positive": state.positive, "threshold": state.two.threshold}
        if state.nodes != state.labels.names:
            facts["nodes"] = list(state.nodes)
        encoder = _of_records(state.encoder)
        if isinstance(encoder, ColumnEncoder) and encoder.names:
            facts["columns"] = [f"{name} ({kind})" for name, kind in encoder.kinds.items()]
            facts["label_column"] = encoder.label_column
        return facts
