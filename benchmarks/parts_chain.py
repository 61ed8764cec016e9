"""A chain for the OCR words as a plugin of parts, with the weights and the loss of `chain --no-boundary`.

A step from one letter to the next is a part whose label is the pair of their tags. Its only feature is a constant, so
all steps share one table of transitions. Its cost is 0, so the loss counts the letters alone.
"""

import functools

import numpy as np

from svmstruct import Parts, hookimpl
from svmstruct.blocks import SparseRows
from svmstruct_chain import best_path, read_sequences

TAGS = 26


@hookimpl
def read_examples(path):
    for letters, tags in read_sequences(path, None):
        yield letters, np.array([int(tag) - 1 for tag in tags])


@functools.cache
def constant_rows(count):
    return SparseRows.from_lengths([1] * count, [0] * count)


@hookimpl
def parts(x):
    return {"letter": Parts(x, labels=TAGS), "step": Parts(constant_rows(len(x) - 1), labels=TAGS * TAGS, cost=0)}


@hookimpl
def chosen(y):
    return {"letter": y, "step": y[:-1] * TAGS + y[1:]}


@hookimpl
def decode(scores):
    steps = scores["step"].reshape(-1, TAGS, TAGS)
    # With one feature and no cost, all steps score alike, and reading a single table is quicker.
    tags, _ = best_path(scores["letter"], steps[0] if len(steps) else steps)
    return tags
