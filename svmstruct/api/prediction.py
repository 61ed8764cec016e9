"""`classify` and `evaluate`: predicting and scoring whole files, in constant memory."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from svmstruct.api.given import BATCH, in_batches, require_models
from svmstruct.api.report import Report
from svmstruct.base.errors import InputError, PathLike, UsageError, blaming, path_of
from svmstruct.base.haste import answering_quickly
from svmstruct.base.options import K_BEST_OPTION, Options, resolve_options, with_encoding
from svmstruct.base.scores import Evaluation
from svmstruct.features.frames import is_frame
from svmstruct.features.label_scores import line_up
from svmstruct.io.containers import write_batches
from svmstruct.io.decoding import reading_as
from svmstruct.io.files import atomic_write, check_outputs
from svmstruct.io.outputs import OutputReader, as_line
from svmstruct.io.patterns import files_of
from svmstruct.io.text import read_lines
from svmstruct.loading.plugins import PluginSpec, load_plugins
from svmstruct.model.explanation import Explanation, explanation_of
from svmstruct.model.model import Model
from svmstruct.structure.examples import stream_examples
from svmstruct.structure.layers import Hooks
from svmstruct.structure.places import Place, PlacedStream
from svmstruct.structure.registration import refuse_unmarked
from svmstruct.structure.searches import Structure, derive_state
from svmstruct.structure.shard import Shard
from svmstruct.structure.tally import Tally

_NEEDS_FILES = "this takes the paths of files; for (x, y) pairs use model.evaluate"
_WITH_PROBABILITY = re.compile(r".*\t(0|1|0\.\d+|\d(\.\d+)?e-\d+)")


@answering_quickly()
def classify(
    model: Model,
    test: Any,
    predictions: PathLike | None = None,
    *,
    encoding: str | None = None,
    report: PathLike | None = None,
    cluster: Any = None,
    explain: Callable[[Place, Explanation], Any] | None = None,
) -> Evaluation:
    """Predict every example of some files or a data frame, write the predictions, and score them if there are labels.

    "-" is standard input or output. On a pipe, each example is answered before the next is read. A terminal gets
    control characters as escapes, and a file or a pipe gets them unchanged. `encoding` is that of `test`; predictions
    are written in UTF-8. `report` is an HTML file to write, with the scores and the worst examples. `cluster` is as
    for `learn`. `explain(place, explanation)` is called for each example, as by `Model.explain` with its label.
    """
    require_models("classify(model, test) takes a Model first", model)
    paths = [] if is_frame(test) else files_of(test)
    if paths is None:
        raise UsageError(_NEEDS_FILES)
    model, structure = model._inside, model._structure
    check_outputs([predictions, report], paths)
    stream = PlacedStream(structure.hooks, test, model.options, model.state)
    size = BATCH if all(os.path.isfile(path) or os.path.isdir(path) for path in paths) else 1
    tally = Tally(structure, model.w)
    cases = None if report is None else Report(model)
    writes_ranks = model.options.get("k_best") and structure.hooks.leaves_to_core(K_BEST_OPTION)

    def predict_batches() -> Iterator[list[str]]:
        done = 0
        for batch, predicted in _predicted(model, in_batches(stream.examples, size), cluster):
            xs = [x for x, _ in batch]
            losses = tally.add_all(batch, predicted)
            if cases is not None:
                cases.add(batch, predicted, losses)
            if explain is not None:
                for index, ((x, y), y_hat) in enumerate(zip(batch, predicted, strict=True), done):
                    explain(Place.of(index, x), explanation_of(model._contents, x, y_hat, y))
            if predictions is not None:
                yield list(_ranked_texts(model, xs, done) if writes_ranks else written(model, xs, predicted, done))
            done += len(batch)

    with blaming(test), reading_as(encoding, test):
        if predictions is None:
            list(predict_batches())
        else:
            with atomic_write(predictions) as output:
                write_batches(output, os.fspath(predictions), predict_batches())
        evaluation = tally.finish()
        if report is not None and cases is not None:
            cases.page(test, stream, evaluation, tally.scorer).write(report)
    return evaluation


def _predicted(model: Model, batches: Iterator[list[Any]], cluster: Any) -> Iterator[tuple[list[Any], list[Any]]]:
    if cluster is None:
        return ((batch, model.predict([x for x, _ in batch])) for batch in batches)
    from svmstruct.api.remote_prediction import predicted_on_cluster

    return predicted_on_cluster(model, batches, cluster)


def _ranked_texts(model: Model, xs: list[Any], first: int) -> Iterator[str]:
    """Each of the k best outputs as the plugin writes a prediction, below a line with its rank and its score."""
    lists = Shard(model._structure, [(x, None) for x in xs]).k_best(model.w, np.arange(len(xs)), model.options.k_best)
    for number, (x, outputs) in enumerate(zip(xs, lists, strict=True), first):
        for rank, y in enumerate(outputs, 1):
            yield f"# rank = {rank} score = {model.score(x, y):.6g}\n"
            yield from written(model, [x], [y], number)


def written(model: Model, xs: list[Any], predicted: list[Any], first: int, with_inputs: bool = False) -> Iterable[str]:
    hooks = model._structure.hooks
    arguments = {"state": model.state, "w": model.w, "xs": xs, "predictions": predicted, "options": model.options}
    texts = hooks.first(
        "write_predictions", first=first, marginals=model.marginals, with_inputs=with_inputs, **arguments
    )
    if texts is not None:
        return hooks.guarded("write_predictions", texts)
    if model.options.probabilities:
        pairs = zip(xs, predicted, strict=True)
        return (f"{as_line(y)}\t{model._probability_of_prediction(x, y):.6g}\n" for x, y in pairs)
    return (f"{as_line(y)}\n" for y in predicted)


def evaluate(gold: PathLike, predicted: PathLike, plugin: PluginSpec, **options: Any) -> Evaluation:
    """Score a file of predictions against a gold file, without a model."""
    if not path_of(gold) or not path_of(predicted):
        raise UsageError(_NEEDS_FILES)
    hooks = Hooks(load_plugins(plugin))
    for loaded in hooks.plugins:
        refuse_unmarked(loaded)
    resolved = resolve_options(with_encoding(hooks.collect("add_options")), options)
    gold, predicted = os.fspath(gold), os.fspath(predicted)
    with blaming(gold), reading_as(resolved.encoding, gold):
        answer = hooks.first("read_predictions", gold=gold, predicted=predicted, options=resolved)
        state, triples = answer or _read_as_written(hooks, gold, predicted, resolved)
        tally = Tally(Structure(hooks, state, resolved, None))
        for x, y, y_hat in hooks.guarded("read_predictions", triples) if answer else triples:
            tally.add(x, y, y_hat)
        evaluation = tally.finish()
        if evaluation.metrics is None:
            raise InputError("there are no labelled examples to score")
    return evaluation


def _read_as_written(hooks: Hooks, gold: str, predicted: str, options: Options) -> tuple[Any, Iterator[Any]]:
    """Read back predictions that were written by `as_line`, perhaps each with its probability."""
    examples = list(stream_examples(hooks, gold, options, None))
    structure = Structure(hooks, derive_state(hooks, examples, options).state, options, None)

    lines = [line for _, line in read_lines(predicted)]
    reader = OutputReader([y for _, y in examples if y is not None], lines)
    if all(_WITH_PROBABILITY.fullmatch(line) and not reader.is_gold(line) for line in lines):
        lines = [line.rpartition("\t")[0] for line in lines]

    def triples() -> Iterator[Any]:
        for number, ((x, y), line) in enumerate(line_up(examples, lines, predicted, "example"), 1):
            candidates = structure.outputs(x) if hooks.has("outputs") else ()
            try:
                y_hat = reader.read(line, y, candidates)
            except ValueError:
                cause = "this is not a Python literal or an array, so the plugin needs the hook read_predictions"
                raise InputError(cause, predicted, number) from None
            yield x, y, y_hat

    return structure.state, triples()
