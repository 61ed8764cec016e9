"""The hooks of `multilabel`."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from svmstruct import (
    Block,
    Found,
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
    PAIRS_OPTION,
    SCALING_OPTIONS,
    Array,
    Encoder,
    Example,
    Labels,
    PairTable,
    Sample,
    SparseRows,
    began_before,
    bounded,
    check_types,
    counted,
    evened_squared_lengths,
    inputs_and_outputs,
    keeps_all_pairs,
    line_up,
    mapped,
    seen_pairs,
    united_pairs,
    warn_of_lookalikes,
    with_scaling,
)
from svmstruct_multiclass import THRESHOLD_OPTION, threshold_in_use, wants_cross_validation
from svmstruct_multilabel import predictions_file, upgrade
from svmstruct_multilabel.calibration import best_rule
from svmstruct_multilabel.label_graph import KINDS, MOST_LABELS, LabelGraph, choose_pairs, default_kind
from svmstruct_multilabel.label_sets import LabelSets, Rule, table_of_used
from svmstruct_multilabel.outputs import label_sets, row_width_of
from svmstruct_multilabel.scores import SetScorer
from svmstruct_tables import (
    LABEL_SET_OPTIONS,
    OPTIONS as RECORD_OPTIONS,
    ColumnEncoder,
    fit_encoder,
    load_encoder,
    read_records,
)

log = logging.getLogger("svmstruct")
# C/n for vectors of length 1.
_COST = 2.0
# With a smaller share of the labels in use, a threshold of 0 misses many of them.
_SPARSE_LABELS = 0.05


def _typical_squared_length(encoder: Encoder, rows: SparseRows) -> float:
    if isinstance(encoder, ColumnEncoder) and encoder.takes_text and encoder.is_scaled:
        return 1.0  # evening out would take the small weights of words for noise around an offset
    return float(np.median(evened_squared_lengths(rows))) or 1.0


def _seen_table(state: LabelSets, examples: Sequence[Example], rows: SparseRows) -> PairTable:
    def seen_in(own: Sequence[Example], own_rows: SparseRows | None = None) -> dict[str, Any]:
        return seen_pairs(state.kinds, state.batch(*inputs_and_outputs(own), own_rows), len(own))

    found = examples.survey(seen_in) if isinstance(examples, Sample) else [seen_in(examples, rows)]
    pairs = functools.reduce(united_pairs, found)
    return PairTable(**pairs["label"]) if "label" in pairs else state.table


class Multilabel:
    """Any number of labels out of many, for vectors, tables and documents.

    x is as for `multiclass`. y is a set or a list of labels, or a numpy row with a 0 or 1 for each. Predictions are
    frozen sets.
    """

    @hookimpl
    def add_options(self) -> list[Option]:
        return [
            Option(
                "label_pairs",
                choices=KINDS,
                help="which pairs of labels get a weight for occurring together (default: by the number of labels)",
            ),
            PAIRS_OPTION,
            THRESHOLD_OPTION,
            Option(
                "top",
                bounded(int, 1),
                stage="classify",
                metavar="K",
                help="also write the K best labels, with their scores",
            ),
            *RECORD_OPTIONS,
            *LABEL_SET_OPTIONS,
            *SCALING_OPTIONS,
        ]

    @hookimpl
    def read_examples(self, path: str, options: Options, state: LabelSets | None) -> Iterator[Example]:
        if state is None:
            return read_records(path, options, sets=True)
        records = read_records(path, options, state.encoder, state.labels.names, sets=True)
        return ((x, state.as_known(y)) for x, y in records)

    @hookimpl
    def convert_examples(self, state: LabelSets | None, examples: Sequence[Example]) -> list[Example]:
        sets = label_sets([y for _, y in examples], None if state is None else state.row_width, state is None)
        return [(x, y if state is None else state.as_known(y)) for (x, _), y in zip(examples, sets, strict=True)]

    @hookimpl
    def fits_on_sample(self, options: Options) -> bool:
        return type(self) is Multilabel and not (options.encoder or options.vectors or options.threshold == "f1")

    @hookimpl
    def init_state(self, examples: Sequence[Example], options: Options) -> Prepared:
        xs, ys = inputs_and_outputs(examples)
        counts = counted(itertools.chain.from_iterable, ys)
        labels = Labels.fit(counts, limit=MOST_LABELS["none"])
        warn_of_lookalikes(labels.names, "labels")
        kind = options.label_pairs or default_kind(len(labels))
        if options.label_pairs is None:
            log.info("using --label-pairs %s for %d labels", kind, len(labels))
        graph = LabelGraph(len(labels), choose_pairs(kind, len(labels), mapped(labels.numbers, ys)))
        if options.get("learner") == "crf" and not graph.is_exact:
            raise UsageError(f"a CRF cannot sum exactly over all pairs of {len(labels)} labels; use --label-pairs tree")
        encoder, rows = fit_encoder(xs, options)
        if not isinstance(encoder, ColumnEncoder):
            encoder, rows = with_scaling(encoder, rows, options, needs_bias=False, xs=xs)
        as_before = began_before(options, "0.2")
        has_priors = len(graph.pairs) > 0 or as_before
        table = PairTable.full(0, encoder.size + (0 if has_priors else 1), len(labels))
        state = LabelSets(labels, graph, encoder, table, row_width_of(examples[0][1], labels))
        state.cost = _COST / _typical_squared_length(encoder, rows)
        state.density = counts.total() / (len(labels) * (ys.total if isinstance(ys, Sample) else len(ys)))
        if options.threshold == "f1":
            state.chosen = Rule()
        state.rule = Rule(threshold_in_use(options, 0.0))
        if as_before:
            rows = SparseRows(*rows.arrays)
        if not as_before and not keeps_all_pairs(options.pairs, table.end):
            state.table = _seen_table(state, examples, rows)
        elif has_priors and type(rows) is SparseRows and not isinstance(examples, Sample):
            state.table = table_of_used(np.unique(rows.indices), encoder.size, len(labels))
        return Prepared(state, rows)

    @hookimpl
    def default_c(self, state: LabelSets) -> float:
        return state.cost

    @hookimpl
    def calibrate(
        self, state: LabelSets, w: Array | None, options: Options, folds: Iterable[tuple[Model, Sequence[Example]]]
    ) -> LabelSets | None:
        if options.threshold is None and state.density < _SPARSE_LABELS:
            log.info("most labels are rare, so --threshold f1 is likely to find more of them")
        if not wants_cross_validation(options, w):
            return None
        rule, f1, f1_before = best_rule(folds)
        filling = ", and the best label for an empty answer" if rule.fills_empty else ""
        log.info(
            f"using a threshold of {rule.threshold:.3g}{filling}: micro-F1 {f1:.3f} in the folds, not {f1_before:.3f}"
        )
        return dataclasses.replace(state, rule=rule, chosen=rule)

    @hookimpl
    def save_state(self, state: LabelSets) -> dict[str, Any]:
        return {
            "labels": state.labels.names,
            "pairs": state.graph.pairs,
            "encoder": state.encoder.save(),
            "table": state.table.save(),
            "row_width": state.row_width,
            "chosen": state.chosen and list(state.chosen),
        }

    @hookimpl
    def load_state(self, saved: dict[str, Any], options: Options) -> LabelSets:
        saved = upgrade.state(saved)
        check_types(saved, labels=list, row_width=int | None, chosen=list[float | bool] | None)
        labels = Labels.load(saved["labels"])
        graph, encoder = LabelGraph(len(labels), saved["pairs"]), load_encoder(saved["encoder"], options)
        if "used" in saved:
            table = table_of_used(saved["used"], encoder.size, len(labels))
        else:
            has_bias_row = saved["table"]["height"] > encoder.size and not len(graph.pairs)
            table = PairTable.load(saved["table"], 0, encoder.size + has_bias_row, len(labels))
        chosen = saved["chosen"] and Rule(*saved["chosen"])
        threshold = threshold_in_use(options, chosen and chosen.threshold)
        rule = Rule(threshold, options.threshold == "f1" and chosen.fills_empty)
        return LabelSets(labels, graph, encoder, table, saved["row_width"], rule, chosen)

    @hookimpl
    def loss(self, state: LabelSets, y: frozenset[Any], y_hat: frozenset[Any]) -> float:
        """No output can have a label that training never saw, so those do not count."""
        return sum(label in state.labels for label in {*y} ^ {*y_hat})

    @hookimpl
    def oracle_batch(self) -> None:
        """The labels' costs add up to the loss."""

    @hookimpl
    def weight_layout(self, state: LabelSets) -> Layout:
        return state.layout

    @hookimpl
    def parts_batch(self, state: LabelSets, examples: Sequence[Example], prepared: SparseRows | None) -> PartsBatch:
        return state.batch([x for x, _ in examples], [y for _, y in examples], prepared)

    @hookimpl
    def from_chosen(self, state: LabelSets, chosen: Mapping[str, Array]) -> frozenset[Any]:
        return state.named(chosen["label"][0])

    @hookimpl
    def decode_batch(self, state: LabelSets, block: Block) -> Found | None:
        """Leaving the search to the core tells it that the labels are independent."""
        return None if block.has_gold and not state.has_priors else state.best(block)

    @hookimpl
    def marginals_batch(self, state: LabelSets, block: Block) -> tuple[Array, dict[str, Array]]:
        log_z, of_labels, of_pairs = state.graph.marginals(*state.scores_of(block.scores))
        priors = {"prior": np.concatenate([of_labels, of_pairs], axis=1)} if state.has_priors else {}
        return log_z, {"label": of_labels, **priors}

    @hookimpl
    def k_best_batch(self, state: LabelSets, block: Block, k: int) -> list[list[frozenset[Any]]]:
        examples = zip(*state.scores_of(block.scores), strict=True)
        return [list(map(state.named, state.graph.k_best(alone, together, k))) for alone, together in examples]

    @hookimpl
    def write_predictions(
        self,
        state: LabelSets,
        w: Array | None,
        xs: Sequence[Any],
        predictions: Sequence[Any],
        options: Options,
        marginals: Any,
        with_inputs: bool = False,
    ) -> Iterator[str]:
        if with_inputs:
            return predictions_file.examples(state, xs, predictions, options)
        if w is None and options.top:
            raise UsageError("with a psi of your own, --top needs your own write_predictions")
        return predictions_file.lines(state, w, xs, predictions, options, marginals)

    @hookimpl
    def read_predictions(self, gold: str, predicted: str, options: Options) -> tuple[Any, Iterable[Any]]:
        ys = [y for _, y in read_records(gold, options, gold=True, sets=True)]
        known = {label for y in ys for label in y or ()}
        guesses = predictions_file.read_sets(predicted, known, options)
        state = SimpleNamespace(labels=Labels(sorted(known.union(*guesses))))
        return state, ((None, y, y_hat) for y, y_hat in line_up(ys, guesses, predicted, "example"))

    @hookimpl
    def scorer(self, state: LabelSets, w: Array | None) -> Scorer:
        return SetScorer(state.labels, None if w is None else functools.partial(state.label_scores, w))

    @hookimpl
    def samples(self) -> list[tuple[str, dict[str, Any]]]:
        labels = ["a,b", "a", "b,c", "c"]
        text = "".join(f"{labels[i % 4]} {i % 3 + 1}:0.5 {i + 4}:1\n" for i in range(40))
        return [(text, {}), (text, {"label_pairs": "none"})]

    @hookimpl
    def describe(self, state: LabelSets) -> dict[str, Any]:
        rule = {} if state.rule == Rule() else state.rule._asdict()
        return {"labels": state.labels.names, "label_pairs": len(state.graph.pairs), **rule}
