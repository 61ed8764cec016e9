"""Unlabelled dependency parsing as a maximum spanning tree (McDonald et al., HLT/EMNLP 2005), on tagged CoNLL-U.

    svmstruct learn --plugin examples/plugins/dependencies.py examples/plugins/data/trees.train.conllu parser.model
    svmstruct classify --plugin examples/plugins/dependencies.py examples/plugins/data/trees.test.conllu parser.model

x is a `Sentence`, y a tuple with the head of each word (0 for the root), and the parts are the arcs [head, dependent].
This is for learning how parts work. To parse text, use the bundled plugin `dependencies`.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from svmstruct import Parts, Scorer, hookimpl
from svmstruct.blocks import Array
from svmstruct_spanning import best_spanning_tree
from svmstruct_words import AttachmentScorer, Sentence, read_dependencies, read_predicted_heads, with_heads

Heads = tuple[int, ...]


@hookimpl
def parts(x: Sentence) -> dict[str, Parts]:
    words, tags = ["<root>", *x.words], ["<root>", *x.columns[1]]
    features = []
    for h, d in np.ndindex(len(words), len(words)):
        distance = max(-5, min(h - d, 5))
        features.append([f"{tags[h]} {tags[d]} {distance}", f"{words[h]} {tags[d]} {h < d}", f"{tags[h]} {words[d]}"])
    return {"arc": Parts(features, cost=0.5)}  # a wrong head makes two arcs differ


@hookimpl
def chosen(y: Heads) -> dict[str, Array]:
    arcs = np.zeros((len(y) + 1, len(y) + 1), bool)
    arcs[y, np.arange(1, len(y) + 1)] = True
    return {"arc": arcs.ravel()}


@hookimpl
def decode(x: Sentence, scores: dict[str, Array]) -> Heads:
    heads, _ = best_spanning_tree(scores["arc"].reshape(len(x) + 1, -1), single_root=True)
    return tuple(heads.tolist())


@hookimpl
def read_examples(path: str) -> Iterator[tuple[Sentence, Heads | None]]:
    return read_dependencies(path)


@hookimpl
def write_predictions(xs: Sequence[Sentence], predictions: Sequence[Heads]) -> Iterator[str]:
    return map(with_heads, xs, predictions)


@hookimpl
def read_predictions(gold: str, predicted: str) -> tuple[None, list[tuple[Sentence, Heads | None, Heads]]]:
    return None, read_predicted_heads(gold, predicted)


@hookimpl
def scorer() -> Scorer:
    return AttachmentScorer()
