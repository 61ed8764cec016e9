"""The parser's own tagger, which is a model of the plugin `tagger` inside the parser's."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import svmstruct
import svmstruct_words
from svmstruct import InputError, Model, Options
from svmstruct.blocks import Array, began_before, is_plain
from svmstruct_parser.upgrade import TaggerAsBefore
from svmstruct_pcfg import Sentence, Tree
from svmstruct_tagger import Tagger

log = logging.getLogger("svmstruct")
_FOLDS = 4
_FEWEST_FOR_FOLDS = 50
# Each fold holds a tagger's weights, so more at once would take too much memory.
_FOLDS_AT_ONCE = 2
_COST = 0.05
# In wrong tags per token: nearer to the optimum, the tags hardly change.
_EPSILON = 0.01
Vectors = Sequence[Array | None]


class Tagged(Sentence):
    """A training sentence, whose tags are to be kept."""


def _inputs(sentences: Sequence[Sentence | Tree], vectors: Vectors) -> list[svmstruct_words.Sentence]:
    """The parser cuts plain text itself, so `cut_by` spares the tagger finding out how."""
    pairs = zip(sentences, vectors, strict=True)
    return [svmstruct_words.Sentence(one.words, extra=own, cut_by="default") for one, own in pairs]


def train(trees: Sequence[Tree], vectors: Vectors, options: Options, jobs: int | None) -> Model:
    examples = zip(_inputs(trees, vectors), (tree.tags for tree in trees), strict=True)
    epsilon = _EPSILON * sum(len(tree.words) for tree in trees) / len(trees)
    settings: dict[str, Any] = {"C": _COST * len(trees), "epsilon": epsilon, "pairs": "seen", "qp": "block"}
    plugin = TaggerAsBefore() if began_before(options, "0.2") else "tagger"
    return svmstruct.learn(examples, plugin, seed=options.seed, jobs=jobs, **settings)


def tag(tagger: Model, sentences: Sequence[Sentence | Tree], vectors: Vectors) -> list[tuple[str, ...]]:
    return tagger.predict(_inputs(sentences, vectors))


def tags_by_cross_validation(trees: Sequence[Tree], vectors: Vectors, options: Options) -> list[tuple[str, ...]]:
    """Each sentence is tagged by a model that never saw it, so that the parser learns how far to trust the tags."""
    found = [tree.tags for tree in trees]
    if len(trees) < _FEWEST_FOR_FOLDS:
        return found
    log.info(f"tagging the training sentences by {_FOLDS}-fold cross-validation")
    folds = np.arange(len(trees)) * _FOLDS // len(trees)  # in blocks, since neighbours share their document's words

    def tag_fold(fold: int) -> None:
        held, kept = np.flatnonzero(folds == fold).tolist(), np.flatnonzero(folds != fold).tolist()
        tagger = train([trees[i] for i in kept], [vectors[i] for i in kept], options, jobs=1)
        for i, tags in zip(held, tag(tagger, [trees[i] for i in held], [vectors[i] for i in held]), strict=True):
            found[i] = tags

    with ThreadPoolExecutor(min(options.jobs or _FOLDS_AT_ONCE, _FOLDS_AT_ONCE)) as pool:
        list(pool.map(tag_fold, range(_FOLDS)))
    pairs = [pair for tree, tags in zip(trees, found, strict=True) for pair in zip(tree.tags, tags, strict=True)]
    log.info(f"{np.mean([gold == guess for gold, guess in pairs]):.1%} of those tags are right")
    return found


def save(tagger: Model) -> dict[str, Any]:
    options = {name: value for name, value in tagger.options.items() if is_plain(value) and name != "jobs"}
    return {"state": Tagger().save_state(tagger.state), "w": np.array(tagger.w), "options": options}


def load(saved: dict[str, Any]) -> Model:
    state = Tagger().load_state(saved["state"], Options(saved["options"]))
    if saved["w"].shape != (state.layout.size,) or not np.isfinite(saved["w"]).all():
        raise InputError("the weights of its tagger are damaged")
    return Model.assemble("tagger", state, saved["w"], jobs=1)
