"""Getting training examples and their weights, from a file or from memory."""

from __future__ import annotations

import itertools
import numbers
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct.base import activity
from svmstruct.base.arrays import Array, Example
from svmstruct.base.errors import InputError, UsageError, blaming, path_of
from svmstruct.base.options import Options, for_other_files
from svmstruct.features.frames import is_frame
from svmstruct.io.containers import FramePath
from svmstruct.io.patterns import files_of
from svmstruct.io.weights import as_weight, read_weights
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.layers import Hooks


def stream_examples(hooks: Hooks, data: Any, options: Options, state: Any) -> Iterator[Example]:
    """From a file, a pattern or a list of files, a data frame, or pairs."""
    paths = [FramePath.of(data)] if is_frame(data) else files_of(data)
    if paths is None:
        return iter(converted(hooks, list(_pairs(data, None)), options, state))
    require_files(hooks, paths)
    return itertools.chain.from_iterable(_of_file(hooks, path, options, state) for path in paths)


def require_files(hooks: Hooks, paths: Iterable[str]) -> None:
    if not hooks.has("read_examples"):
        raise hooks.missing("reading a file", "read_examples")
    for path in paths:
        if path != "-" and not isinstance(path, FramePath) and not os.path.exists(path):
            raise InputError("no file matches this pattern" if "*" in path else "No such file or directory", path)


def _of_file(hooks: Hooks, path: str, options: Options, state: Any) -> Iterator[Example]:
    with blaming(None if isinstance(path, FramePath) else path):
        yield from _pairs(hooks.each("read_examples", path=path, options=options, state=state), path)


def converted(hooks: Hooks, examples: list[Example], options: Options, state: Any) -> list[Example]:
    """Examples from Python, as the other hooks take them."""
    try:
        answer = hooks.first("convert_examples", state=state, examples=examples, options=options)
    except HookFailure as failure:
        if any(y is None for _, y in examples):
            raise HookFailure(f"{failure}; y is None where there is no label", failure.hook) from failure.__cause__
        raise
    return examples if answer is None else list(answer)


def _pairs(data: Iterable[Any], path: str | None) -> Iterator[Example]:
    count = 0
    for count, example in enumerate(data, 1):
        if not isinstance(example, tuple | list) or len(example) != 2:
            raise InputError(f"example {count} is not a pair (x, y): {example!r:.60}", path)
        yield example[0], example[1]
    if not count:
        raise InputError("there are no examples", path)


def held_out_set(hooks: Hooks, data: Any, options: Options, state: Any) -> list[Example]:
    """Development data, read as test data is. Its format need not be that of the training data."""
    with blaming(data):
        examples = list(stream_examples(hooks, data, for_other_files(options), state))
        if all(y is None for _, y in examples):
            raise InputError("the development data has no labels")
    return examples


def training_set(hooks: Hooks, data: Any, options: Options) -> tuple[list[Example], Array]:
    """The examples that the plugin wants to train on, and their weights."""
    examples = labelled(activity.counted("reading", stream_examples(hooks, data, options, None)))
    return prepared_set(hooks, examples, options)[1:]


def prepared_set(hooks: Hooks, examples: list[Example], options: Options) -> tuple[Sequence[int], list[Example], Array]:
    """The same for examples that have been read, and before those the indices of the ones that are kept."""
    weights = given_weights(options.weights, len(examples))
    kept: Sequence[int] = range(len(examples))
    prepared = hooks.first("prepare_examples", examples=examples, options=options)
    if prepared is not None:
        kept = [index for index, example in enumerate(prepared) if example is not None]
        weights, examples = weights[kept], [prepared[index] for index in kept]
    return kept, examples, final_weights(weights, lambda: [y for _, y in examples], options)


def labelled(stream: Iterable[Example]) -> list[Example]:
    examples = list(stream)
    for number, (_, y) in enumerate(examples, 1):
        if y is None:
            raise InputError(f"example {number} has no label, and training needs one")
    return examples


def final_weights(given: Array, labels: Callable[[], list[Any]], options: Options) -> Array:
    weights = given * _balancing_weights(labels()) if options.class_weight else given
    if not weights.any():
        raise InputError("no example is left to train on" + (": every weight is 0" if len(weights) else ""))
    return weights


def given_weights(source: Any, count: int) -> Array:
    if source is None:
        return np.ones(count)
    path = path_of(source)
    if path is None:
        weights = [as_weight(entry, None, place) for place, entry in enumerate(source, 1)]
    else:
        weights = [weight for _, weight in read_weights(path)]
    if len(weights) != count:
        raise InputError(f"there are {len(weights)} weights for {count} examples", path)
    return np.array(weights)


def _balancing_weights(labels: list[Any]) -> Array:
    if not all(isinstance(label, str | numbers.Real | np.bool_) for label in labels):
        raise UsageError("--class-weight needs one class per example; for structured outputs give --weights")
    counts = Counter(labels)
    return np.array([len(labels) / (len(counts) * counts[label]) for label in labels])
