"""The learn and classify commands of SVM-multiclass, SVM-hmm and SVM-rank."""

from __future__ import annotations

import dataclasses
import itertools
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from svmstruct import InputError, Model, UsageError
from svmstruct.blocks import atomic_write, blaming, bounded, check_outputs, guarded, positive, reading_as
from svmstruct_chain import TagLoss
from svmstruct_classic import export, model_text, models, structures, training
from svmstruct_classic.advice import naming_the_command
from svmstruct_classic.flags import CLASSIFY, CLASSIFY_FILES, LEARN, LEARN_FILES, CommandLine, Program, flag
from svmstruct_classic.model_text import HMM, MULTICLASS, RANK, Header
from svmstruct_ranking import read_queries, swapped_pairs

_BATCH = 1024
_BEAM = flag("--b", bounded(int, 0), 0, "the beam width, or 0 for exact search")
_HMM_FLAGS = [
    flag("-l", int, 1, "the loss: 1 counts wrong tags, 0 is 0/1 for the whole sequence", (0, 1)),
    flag("--t", int, 1, "the order of transitions", range(4)),
    flag("--e", int, 0, "the order of emissions, at most --t", (0, 1)),
    _BEAM,
]
_CLASS_LOSS = flag("-l", int, 0, "the loss: 0 is 100 for any error, 1 the squared difference of the classes", (0, 1))
_RANK_FLAGS = [
    flag("-l", int, 1, "the loss: 1 counts swapped pairs, 2 is their share in each query", (1, 2)),
    flag("-e", positive, 0.001, "stop at a certified gap of C times this, and with -l 1 times the pairs per query"),
    flag("-o", int, 2, "2 rescales the margin", (2,)),
    flag("-w", int, 3, "the old algorithm; all have one optimum, and take the same route here", range(5)),
]


def _command(program: Program, run: Callable[[CommandLine], None]) -> Callable[..., int]:
    def work(argv: Sequence[str]) -> None:
        line = program.parse(argv)
        if line is None:
            print(program.help())
            return
        training.quieten(line)
        *inputs, output = line.files
        check_outputs([output, line.values.get("-a")], inputs)
        # These programs use only the numbers of a file, so its comments may be in any encoding.
        with naming_the_command(program.name.rpartition("_")[2]), blaming(inputs[0]), reading_as("latin-1"):
            run(line)

    return lambda argv=None: guarded(lambda: work(sys.argv[1:] if argv is None else argv))


def _write(model: Model, line: CommandLine) -> None:
    header, vectors = export.from_model(model)
    values = line.values
    as_given = {"loss": "-l", "degree": "-d", "gamma": "-g", "scale": "-s", "shift": "-r", "custom": "-u"}
    header = dataclasses.replace(header, **{name: values[letter] for name, letter in as_given.items()})
    if values["-w"] < 2 and header.program != RANK:  # their n-slack forms keep room for the slacks
        header.bound += model.summary.examples
    model_text.write(line.files[1], header, vectors)


def _kernel_options(values: dict[str, Any]) -> dict[str, Any]:
    if values["-t"] == 4:
        raise UsageError("-t 4 was a kernel compiled into the program; use `svmstruct learn --kernel-function`")
    polynomial = {"gamma": values["-s"], "coef0": values["-r"]}
    by_kernel_number = {0: {}, 1: polynomial | {"degree": values["-d"]}, 2: {"gamma": values["-g"]}, 3: polynomial}
    own = by_kernel_number[values["-t"]]
    return own | {"kernel": models.KERNELS.get(values["-t"])}


def _learn_classes(line: CommandLine) -> None:
    plugin = structures.SvmMulticlass(structures.NumberLoss({}, line.values["-l"], training.takes_root_of_loss(line)))
    examples = structures.read_classes(line.files[0], True)
    _write(training.train(examples, plugin, line, **_kernel_options(line.values)), line)


def _learn_tags(line: CommandLine) -> None:
    values = line.values
    if values["-t"]:
        raise UsageError("SVM-hmm's models cannot hold a kernel; use `svmstruct learn --plugin chain --kernel`")
    if values["--e"] > values["--t"]:
        raise UsageError("--e must not be above --t")
    name = "hamming" if values["-l"] else "zero-one"
    plugin = structures.SvmHmm(TagLoss(name, exponent=0.5 if training.takes_root_of_loss(line) else 1.0))
    options = {"order": values["--t"], "edge_features": bool(values["--e"]), "beam": values["--b"], "loss": name}
    _write(training.train(structures.read_tags(line.files[0], True), plugin, line, boundary=False, **options), line)


def _learn_ranks(line: CommandLine) -> None:
    values, examples = line.values, list(read_queries(structures.WithoutCosts(line.files[0])))
    options = {"loss": "count" if values["-l"] == 1 else "share", "qp": "auto", **_kernel_options(values)}
    pairs = sum(swapped_pairs(y, y)[1] for _, y in examples if y is not None)
    if values["-l"] == 1 and pairs:
        options["epsilon"] = values["-e"] / values["-p"] * pairs / len(examples)
    if values["-v"] > 0:
        features = max((int(query.features.indices.max(initial=0)) for query, _ in examples), default=0)
        documents = sum(len(query) for query, _ in examples)
        print(f"Training set properties: {features} features, {len(examples)} rankings, {documents} examples")
    _write(training.train(examples, "ranking", line, **options), line)


def _read_model(line: CommandLine, program: str, **options: Any) -> tuple[Header, Model]:
    header, vectors = model_text.read(line.files[1])
    if header.program != program:
        raise InputError(f"expected {program!r}, found {header.program!r}", line.files[1], 1)
    return header, models.to_model(header, vectors, **options)


def _classify(
    line: CommandLine, examples: Iterable[Any], answer: Callable[..., Any], loss: Callable[..., float]
) -> dict[str, Any]:
    """`answer(xs)` gives the predictions and their text."""
    totals: dict[str, Any] = Counter()
    seconds = 0.0
    examples = iter(examples)
    with atomic_write(line.files[2]) as output:
        while batch := list(itertools.islice(examples, _BATCH)):
            began = time.process_time()
            predictions, text = answer([x for x, _ in batch])
            seconds += time.process_time() - began
            output.write(text.encode())
            for (x, y), y_hat in zip(batch, predictions, strict=True):
                totals["examples"] += 1
                if y is None:
                    continue
                own_loss = loss(y, y_hat)
                totals["labelled"] += 1
                totals["loss"] += own_loss
                totals["tokens"] += len(x)
                if own_loss > 0:
                    totals["wrong"] += 1
        if not totals:
            raise InputError("there are no examples")
    if line.values["-v"] > 0:
        print("\n".join(training.classify_summary(totals["loss"], totals["wrong"], totals["labelled"], seconds)))
    return totals


def _classify_classes(line: CommandLine) -> None:
    header, model = _read_model(line, MULTICLASS)
    form = "%d" + " %f" * header.classes + "\n"

    def answer(xs: list[Any]) -> tuple[list[int], str]:
        scores = np.concatenate(list(model.state.scores(model.w, xs)))
        best = (scores.argmax(axis=1) + 1).tolist()
        return best, "".join(form % (label, *row) for label, row in zip(best, scores.tolist(), strict=True))

    _classify(line, structures.read_classes(line.files[0], False), answer, structures.NumberLoss({}, header.loss))


def _classify_tags(line: CommandLine) -> None:
    _, model = _read_model(line, HMM, beam=line.values["--b"])
    wrong_tags = 0.0

    def answer(xs: list[Any]) -> tuple[list[Any], str]:
        predictions = model.predict(xs)
        return predictions, "".join(f"{tag}\n" for tags in predictions for tag in tags)

    def loss(y: Any, y_hat: Any) -> float:
        nonlocal wrong_tags
        wrong_tags += TagLoss("hamming")(y, y_hat)
        return model.state.loss(y, y_hat)

    if tokens := _classify(line, structures.read_tags(line.files[0], False), answer, loss)["tokens"]:
        print(f"Average loss per token: {wrong_tags / tokens:.4f}")


def _classify_ranks(line: CommandLine) -> None:
    _, model = _read_model(line, RANK)
    all_swapped = 0

    def answer(xs: list[Any]) -> tuple[list[Any], str]:
        predictions = model.predict(xs)
        return predictions, "".join(f"{score:.8f}\n" for scores in predictions for score in scores.tolist())

    def loss(y: Any, y_hat: Any) -> float:
        nonlocal all_swapped
        swapped, pairs = swapped_pairs(y, y_hat)
        all_swapped += swapped
        return swapped / max(pairs, 1)

    totals = _classify(line, read_queries(structures.WithoutCosts(line.files[0])), answer, loss)
    if totals["labelled"]:
        print(f"Total Num Swappedpairs  : {all_swapped:6d}")
        print(f"Avg Swappedpairs Percent: {100 * totals['loss'] / totals['labelled']:6.2f}")


def _program(name: str, flags: Sequence[Any], takes_others: bool) -> Program:
    learns = name.endswith("learn")
    files, operands = (LEARN_FILES, "-c 100 train.dat model") if learns else (CLASSIFY_FILES, "test.dat model out")
    return Program(name, flags, files, f"{name} {operands}", takes_others)


multiclass_learn = _command(_program("svm_multiclass_learn", [*LEARN, _CLASS_LOSS], True), _learn_classes)
multiclass_classify = _command(_program("svm_multiclass_classify", CLASSIFY, True), _classify_classes)
hmm_learn = _command(_program("svm_hmm_learn", [*LEARN, *_HMM_FLAGS], False), _learn_tags)
hmm_classify = _command(_program("svm_hmm_classify", [*CLASSIFY, _BEAM], False), _classify_tags)
rank_learn = _command(_program("svm_rank_learn", [*LEARN, *_RANK_FLAGS], False), _learn_ranks)
rank_classify = _command(_program("svm_rank_classify", CLASSIFY, False), _classify_ranks)
