"""A chain for the OCR words as a plugin of parts, with the weights and the loss of `chain --no-boundary`.

The steps from one letter to the next are a shared kind, with a weight for each pair of tags.
"""

import numpy as np

from svmstruct import Parts, hookimpl
from svmstruct_chain import ChainSearch, read_sequences

TAGS = 26
SEARCH = ChainSearch("letter", "step")


@hookimpl
def read_examples(path):
    for letters, tags in read_sequences(path, None):
        yield letters, np.array([int(tag) - 1 for tag in tags])


@hookimpl
def parts(x):
    return {"letter": Parts(x, labels=TAGS), "step": Parts(None, labels=TAGS * TAGS)}


@hookimpl
def chosen(y):
    return {"letter": y, "step": y[:-1] * TAGS + y[1:]}


@hookimpl
def decode_batch(block):
    return SEARCH.best_batch(block)
