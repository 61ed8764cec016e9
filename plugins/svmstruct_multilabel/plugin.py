"""The hooks of `multilabel`."""

from __future__ import annotations

import csv
import io
import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct import Block, Found, InputError, Option, Options, Parts, Scorer, UsageError, hookimpl
from svmstruct.blocks import (
    SCALING_OPTIONS,
    Array,
    Encoder,
    Example,
    Labels,
    ScaledFeatures,
    cached_attribute,
    check_types,
    counted,
    evened_squared_lengths,
    inputs_and_outputs,
    line_up,
    mapped,
    read_lines,
    spelling_of,
    warn_of_lookalikes,
    with_scaling,
)
from svmstruct_multilabel import upgrade
from svmstruct_multilabel.label_graph import KINDS, MOST_LABELS, LabelGraph, choose_pairs, default_kind
from svmstruct_multilabel.outputs import label_sets, row_width_of
from svmstruct_multilabel.scores import SetScorer
from svmstruct_tables import (
    LABEL_SET_OPTIONS,
    OPTIONS as RECORD_OPTIONS,
    ColumnEncoder,
    Document,
    fit_encoder,
    holds_records,
    load_encoder,
    one_line,
    read_records,
    with_prediction,
)

log = logging.getLogger("svmstruct")
_ONE = np.ones((1, 1))
_COST = 2.0
_EFFORT_PER_SCORE = 200


@dataclass
class LabelSets:
    """The state. `encoder` is None in `evaluate`, and `typical_length` is the usual ‖x‖² in training.

    `row_width` is the least length of a row of 0 and 1 that stands for a set, or None if no row does.
    """

    labels: Labels
    graph: LabelGraph
    encoder: Encoder | None
    typical_length: float = 1.0
    row_width: int | None = None

    def as_known(self, y: frozenset[Any] | None) -> frozenset[Any] | None:
        return y and frozenset(map(self.labels.as_known, y))

    @cached_attribute
    def prior_names(self) -> list[str]:
        names = self.labels.names
        return [*map(str, names), *(f"{names[first]} & {names[second]}" for first, second in self.graph.pairs)]

    def scores_of(self, scores: Mapping[str, Array]) -> tuple[Array, Array]:
        """Of each label, and of each pair."""
        return scores["label"] + scores["prior"][:, : len(self.labels)], scores["prior"][:, len(self.labels) :]

    def chosen(self, is_on: Array) -> dict[str, Array]:
        """From booleans [example, label]."""
        firsts, seconds = self.graph.pairs.T
        return {"label": is_on, "prior": np.concatenate([is_on, is_on[:, firsts] & is_on[:, seconds]], axis=1)}

    def named(self, is_on: Array) -> frozenset[Any]:
        return frozenset(map(self.labels.names.__getitem__, is_on.nonzero()[0].tolist()))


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
            *RECORD_OPTIONS,
            *LABEL_SET_OPTIONS,
            *SCALING_OPTIONS,
        ]

    @hookimpl
    def read_examples(self, path: str, options: Options, state: LabelSets | None) -> Iterator[Example]:
        if state is None:
            return read_records(path, options, sets=True)
        encoder = state.encoder.base if isinstance(state.encoder, ScaledFeatures) else state.encoder
        records = read_records(path, options, encoder, state.labels.names, sets=True)
        return ((x, state.as_known(y)) for x, y in records)

    @hookimpl
    def convert_examples(self, state: LabelSets | None, examples: Sequence[Example]) -> list[Example]:
        sets = label_sets([y for _, y in examples], None if state is None else state.row_width, state is None)
        return [(x, y if state is None else state.as_known(y)) for (x, _), y in zip(examples, sets, strict=True)]

    @hookimpl
    def fits_on_sample(self, options: Options) -> bool:
        return type(self) is Multilabel and not (options.encoder or options.vectors)

    @hookimpl
    def init_state(self, examples: Sequence[Example], options: Options) -> LabelSets:
        xs, ys = inputs_and_outputs(examples)
        labels = Labels.fit(counted(itertools.chain.from_iterable, ys), limit=MOST_LABELS["none"])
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
        if len(rows) != len(examples):
            raise InputError("each x must be one vector, one mapping or one text")
        typical_length = float(np.median(evened_squared_lengths(rows)))
        return LabelSets(labels, graph, encoder, typical_length, row_width_of(examples[0][1], labels))

    @hookimpl
    def default_c(self, state: LabelSets) -> float:
        return _COST / (state.typical_length or 1.0)

    @hookimpl
    def save_state(self, state: LabelSets) -> dict[str, Any]:
        assert state.encoder is not None
        return {
            "labels": state.labels.names,
            "pairs": state.graph.pairs,
            "encoder": state.encoder.save(),
            "row_width": state.row_width,
        }

    @hookimpl
    def load_state(self, saved: dict[str, Any], options: Options) -> LabelSets:
        saved = upgrade.state(saved)
        check_types(saved, labels=list, row_width=int | None)
        labels = Labels.load(saved["labels"])
        graph, encoder = LabelGraph(len(labels), saved["pairs"]), load_encoder(saved["encoder"], options)
        return LabelSets(labels, graph, encoder, row_width=saved["row_width"])

    @hookimpl
    def parts(self, state: LabelSets, x: Any) -> dict[str, Parts]:
        features = _ONE if state.encoder is None else state.encoder.encode([x])
        return {
            "label": Parts(features, state.labels.names, many=True),
            "prior": Parts(_ONE, state.prior_names, cost=0, many=True),
        }

    @hookimpl
    def feature_name(self, state: LabelSets, kind: str, feature: int) -> str:
        return state.encoder.name(feature) if kind == "label" and state.encoder else "<bias>"

    @hookimpl
    def chosen(self, state: LabelSets, y: Iterable[Any]) -> dict[str, Array]:
        is_on = np.zeros(len(state.labels) + 1, bool)  # the last place takes the labels that training never saw
        is_on[list(map(state.labels.get, y))] = True
        return state.chosen(is_on[None, :-1])

    @hookimpl
    def decode_batch(self, state: LabelSets, block: Block) -> Found:
        is_on, excesses = state.graph.best(*state.scores_of(block.scores))
        effort = _EFFORT_PER_SCORE * block.scores["prior"].size
        return Found(lambda k: state.named(is_on[k]), lambda: state.chosen(is_on), effort=effort, excesses=excesses)

    @hookimpl
    def marginals_batch(self, state: LabelSets, block: Block) -> tuple[Array, dict[str, Array]]:
        log_z, of_labels, of_pairs = state.graph.marginals(*state.scores_of(block.scores))
        return log_z, {"label": of_labels, "prior": np.concatenate([of_labels, of_pairs], axis=1)}

    @hookimpl
    def k_best(self, state: LabelSets, k: int, scores: Mapping[str, Array]) -> list[frozenset[Any]]:
        return list(map(state.named, state.graph.k_best(*state.scores_of(scores), k)))

    @hookimpl
    def write_predictions(
        self, state: LabelSets, xs: Sequence[Any], predictions: Sequence[Any], options: Options, marginals: Any
    ) -> Iterator[str]:
        names = list(map(one_line, state.labels.names))
        for x, y in zip(xs, predictions, strict=True):
            labels = [one_line(label) for label in sorted(y, key=state.labels.get)]
            cells, extras = [_joined(labels)], None
            if options.probabilities:
                found = dict(zip(names, (float(f"{one:.6g}") for one in marginals(x)["label"][0]), strict=True))
                cells += [f"{name}:{probability:.6g}" for name, probability in found.items()]
                extras = {"probabilities": found}
            if isinstance(x, Document):
                cells.append(one_line(x.name))
            yield with_prediction(x, labels, names, "\t".join(cells) + "\n", options, extras)

    @hookimpl
    def read_predictions(self, gold: str, predicted: str, options: Options) -> tuple[Any, Iterable[Any]]:
        ys = [y for _, y in read_records(gold, options, gold=True, sets=True)]
        spell = spelling_of(known := {label for y in ys for label in y or ()})
        rows: Iterable[Iterable[str]]
        if holds_records(predicted, options):
            rows = (y or () for _, y in read_records(predicted, options.replace(format=None), gold=True, sets=True))
        else:
            rows = csv.reader(line.partition("\t")[0] for _, line in read_lines(predicted))
        guesses = [frozenset(spell(one_line(cell)) for cell in row if cell.strip()) for row in rows]
        labels = Labels(sorted(known.union(*guesses)))
        state = LabelSets(labels, LabelGraph(len(labels), np.empty((0, 2), np.int64)), None)
        return state, ((None, y, y_hat) for y, y_hat in line_up(ys, guesses, predicted, "example"))

    @hookimpl
    def scorer(self, state: LabelSets) -> Scorer:
        return SetScorer(state.labels)

    @hookimpl
    def samples(self) -> list[tuple[str, dict[str, Any]]]:
        labels = ["a,b", "a", "b,c", "c"]
        return [("".join(f"{labels[i % 4]} {i % 3 + 1}:0.5 {i + 4}:1\n" for i in range(40)), {})]

    @hookimpl
    def describe(self, state: LabelSets) -> dict[str, Any]:
        return {"labels": state.labels.names, "label_pairs": len(state.graph.pairs)}


def _joined(labels: list[Any]) -> str:
    """With commas, and in quotes where a label has one itself."""
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(labels)
    return text.getvalue()
