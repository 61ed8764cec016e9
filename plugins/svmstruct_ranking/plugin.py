"""The hooks of `ranking`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from svmstruct import (
    Block,
    Found,
    Html,
    InputError,
    Layout,
    Option,
    Options,
    PartsBatch,
    Prepared,
    Scorer,
    Table,
    hookimpl,
)
from svmstruct.blocks import (
    SCALING_OPTIONS,
    Array,
    Example,
    NumberedFeatures,
    SparseRows,
    began_before,
    bounded,
    fit_vectors,
    load_vectors,
    with_scaling,
)
from svmstruct_kernels import OPTIONS as KERNEL_OPTIONS, KernelMap, load_map, with_kernel
from svmstruct_ranking import files, tables
from svmstruct_ranking.default_cost import default_cost
from svmstruct_ranking.predictions import as_examples, as_scores, as_trec_run, read_scores
from svmstruct_ranking.queries import ReadQuery, weighted
from svmstruct_ranking.ranker import MAX_DOCUMENTS, Query, Ranker, WithinMargin, most_violated, scores_of
from svmstruct_ranking.scores import USUAL_CUTOFF, RankScorer
from svmstruct_ranking.swaps import swapped_pairs


class Ranking:
    """An order for the documents of each query, from SVMlight files with qid or from tables.

    x is a matrix with a row for each document, and y their grades, of which higher is better. A prediction is a score
    for each document.
    """

    @hookimpl
    def add_options(self) -> list[Option]:
        return [
            Option("loss", str, "count", "Δ: the number of swapped pairs, or their share", ("count", "share")),
            Option(
                "query_sizes",
                os.fspath,
                stage="both",
                metavar="FILE",
                names_input=True,
                help="for data without qid, each query's number of documents (default: DATA.query, if it exists)",
                scope="file",
            ),
            Option("cutoff", bounded(int, 1), USUAL_CUTOFF, "also report NDCG@K", stage="both", metavar="K"),
            Option("output", str, "scores", "a score for each line, or a TREC run", ("scores", "trec"), "classify"),
            Option("run_name", str, "svmstruct", "the last column of a TREC run", stage="classify", metavar="NAME"),
            *tables.OPTIONS,
            *SCALING_OPTIONS,
            *KERNEL_OPTIONS,
        ]

    @hookimpl
    def read_examples(self, path: str, options: Options, state: Ranker | None) -> Iterator[Example]:
        queries: Iterable[ReadQuery] = files.read_rankings(path, options, None if state is None else state.encoder)
        if state is None and "weights" in options and not began_before(options, "0.2"):
            queries = weighted(list(queries), path, options)
        return ((query, query.grades) for query in queries)

    @hookimpl
    def convert_examples(self, examples: Sequence[Example]) -> list[Example]:
        return [_graded(x, y, number) for number, (x, y) in enumerate(examples, 1)]

    @hookimpl
    def init_state(self, examples: Sequence[Example], options: Options) -> Prepared:
        if all(y.min() == y.max() for _, y in examples):
            raise InputError("no query has two different grades, so there is nothing to learn")
        encoder, rows = fit_vectors([query.features for query, _ in examples])
        encoder, rows = with_kernel(*with_scaling(encoder, rows, options, needs_bias=False), options)
        state = Ranker(encoder, by_share=options.loss == "share")
        batch = state.batch(examples, rows)
        state.default_cost = default_cost(state, batch.data, rows)
        return Prepared(state, batch)

    @hookimpl
    def default_c(self, state: Ranker) -> float:
        return state.default_cost

    @hookimpl
    def summarise(self, state: Ranker) -> dict[str, Any]:
        return {"kernel": state.encoder.description} if isinstance(state.encoder, KernelMap) else {}

    @hookimpl
    def amend_summary(self, state: Ranker, summary: Mapping[str, Any]) -> dict[str, Any]:
        return state.encoder.corrections(summary) if isinstance(state.encoder, KernelMap) else {}

    @hookimpl
    def save_state(self, state: Ranker) -> dict[str, Any]:
        return {"encoder": state.encoder.save()}

    @hookimpl
    def load_state(self, saved: dict[str, Any], options: Options) -> Ranker:
        return Ranker(load_map(saved["encoder"], load_vectors, options), by_share=options.loss == "share")

    @hookimpl
    def loss(self, state: Ranker, y: Any, y_hat: Any) -> float:
        is_rival = isinstance(y_hat, WithinMargin)
        swapped, pairs = swapped_pairs(y, y_hat.scores, 1.0) if is_rival else swapped_pairs(y, y_hat)
        return swapped * state.unit(pairs)

    @hookimpl
    def weight_layout(self, state: Ranker) -> Layout:
        return state.layout

    @hookimpl
    def parts_batch(self, state: Ranker, examples: Sequence[Example], prepared: PartsBatch | None) -> PartsBatch:
        return state.batch(examples) if prepared is None else prepared

    @hookimpl
    def decode_batch(self, block: Block) -> Found:
        return scores_of(block)

    @hookimpl
    def oracle_batch(self, block: Block) -> Found:
        return most_violated(block)

    @hookimpl
    def part_name(self, part: int) -> str:
        return f"document {part + 1}"

    @hookimpl
    def write_predictions(
        self, xs: Sequence[Query], predictions: Sequence[Array], options: Options, with_inputs: bool = False
    ) -> Iterable[str]:
        if with_inputs:
            return (text for query, scores in zip(xs, predictions, strict=True) for text in as_examples(query, scores))
        if options.output == "scores":
            return (text for query, scores in zip(xs, predictions, strict=True) for text in as_scores(query, scores))
        run_name = "_".join(options.run_name.split()) or "_"
        return (as_trec_run(query, scores, run_name) for query, scores in zip(xs, predictions, strict=True))

    @hookimpl
    def read_predictions(self, gold: str, predicted: str, options: Options) -> tuple[Any, Iterable[Any]]:
        queries = list(files.read_rankings(gold, options, None, is_gold=True))
        scored = zip(queries, read_scores(predicted, queries), strict=True)
        state = Ranker(NumberedFeatures(np.empty(0, np.uint32)), by_share=options.loss == "share")
        return state, ((query, query.grades, scores) for query, scores in scored)

    @hookimpl
    def draw(self, x: Query, y: Array | None, y_hat: Array) -> Html:
        order = np.argsort(-y_hat, kind="stable")[:USUAL_CUTOFF].tolist()
        columns: dict[str, Any] = {
            "rank": range(1, len(order) + 1),
            "document": [place + 1 for place in order],
            "score": y_hat[order].tolist(),
        }
        if y is not None:
            columns["grade"] = [f"{grade:g}" for grade in y[order]]
            columns["best possible"] = [f"{grade:g}" for grade in np.sort(y)[::-1][:USUAL_CUTOFF]]
        title = f"qid {x.qid}, the first of {len(y_hat):,} documents"
        return Html.table(Table(title, list(columns), list(zip(*columns.values(), strict=True))))

    @hookimpl
    def scorer(self, options: Options) -> Scorer:
        return RankScorer(options.cutoff)

    @hookimpl
    def samples(self) -> list[tuple[str, dict[str, Any]]]:
        dense = "".join(f"{i % 3} qid:{i // 6} 1:{i % 3 + i % 5} 2:{i % 7}.5\n" for i in range(60))
        sparse = "".join(f"{i % 3} qid:{i // 6} {i % 17 + 1}:0.5\n" for i in range(60))
        return [(dense, {}), (sparse, {})]

    @hookimpl
    def describe(self, state: Ranker) -> dict[str, Any]:
        return {"features": state.encoder.size}


def _graded(x: Any, y: Any, number: int) -> Example:
    features = x.features if isinstance(x, Query) else x
    is_matrix = (
        len(features.shape) == 2 if hasattr(features, "shape") else isinstance(features, SparseRows | list | tuple)
    )
    if not is_matrix or not 0 < len(Query(features)) <= MAX_DOCUMENTS:
        raise InputError(f"example {number}: x must be a matrix with from 1 to {MAX_DOCUMENTS:,} documents as its rows")
    query = x if isinstance(x, Query) else Query(features)
    if y is None or isinstance(y, WithinMargin):
        return query, y
    try:
        grades = np.array(y, np.float64)
    except (TypeError, ValueError):
        grades = np.array(np.nan)
    if not np.isfinite(grades).all():
        raise InputError(f"example {number}: the grades must be finite numbers, not {y!r:.40}")
    if grades.shape != (len(query),):
        raise InputError(f"example {number} has {len(query)} documents, but {grades.size} grades")
    return Query(features, grades) if query.grades is None else query, grades
