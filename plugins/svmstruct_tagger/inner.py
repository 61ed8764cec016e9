"""A tagger inside another model, such as a parser's."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import svmstruct
from svmstruct import InputError, Model, Options
from svmstruct.blocks import check_types, is_plain
from svmstruct_tagger.plugin import Tagger
from svmstruct_words import Sentence

log = logging.getLogger("svmstruct")
_FOLDS = 4
_FEWEST_FOR_FOLDS = 50
# Each fold holds a tagger's weights, so more at once would take too much memory.
_FOLDS_AT_ONCE = 2
_COST = 0.05
# Nearer to the optimum than this, the tags hardly change.
_PRECISION = 0.01
Tags = tuple[str, ...]


class InnerTagger:
    """`model` is one of the plugin `tagger`, or else the only tag that training had."""

    def __init__(self, model: Model | str) -> None:
        self.model = model

    @classmethod
    def fit(
        cls,
        sentences: Sequence[Sentence],
        tags: Sequence[Tags],
        plugin: Any = "tagger",
        precision: float = _PRECISION,
        **options: Any,
    ) -> InnerTagger:
        """`precision` is in wrong tags per token, and the options are those of `learn`."""
        distinct = {tag for own in tags for tag in own}
        if len(distinct) < 2:
            return cls(min(distinct, default="_"))
        epsilon = precision * sum(map(len, sentences)) / len(sentences)
        settings: dict[str, Any] = {"C": _COST * len(sentences), "epsilon": epsilon, "pairs": "seen", "qp": "block"}
        return cls(svmstruct.learn(zip(sentences, tags, strict=True), plugin, **settings | options))

    @property
    def tags(self) -> list[str]:
        return [self.model] if isinstance(self.model, str) else list(self.model.state.tags.names)

    def tag(self, sentences: Sequence[Sentence]) -> list[Tags]:
        if isinstance(self.model, str):
            return [(self.model,) * len(sentence) for sentence in sentences]
        return self.model.predict(sentences)

    def save(self) -> dict[str, Any]:
        if isinstance(self.model, str):
            return {"only": self.model}
        options = {name: value for name, value in self.model.options.items() if is_plain(value) and name != "jobs"}
        w, state = self.model.w, Tagger().save_state(self.model.state, self.model.w)
        return {"state": state, "is_used": np.packbits(w != 0), "w": w[w != 0], "options": options}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> InnerTagger:
        if "only" in saved:
            check_types(saved, only=str)
            return cls(saved["only"])
        state = Tagger().load_state(saved["state"], Options(saved["options"]))
        is_used = np.ones(state.layout.size, bool)
        if "is_used" in saved:  # before 0.2, the zeros were stored too
            is_used = np.unpackbits(saved["is_used"], count=state.layout.size).view(bool)
        if saved["w"].shape != (is_used.sum(),) or not np.isfinite(saved["w"]).all():
            raise InputError("the weights of its tagger are damaged")
        w = np.zeros(state.layout.size)
        w[is_used] = saved["w"]
        return cls(Model.assemble("tagger", state, w, jobs=1))


def tags_by_cross_validation(
    sentences: Sequence[Sentence], tags: Sequence[Tags], fit: Callable[..., InnerTagger], jobs: int | None = None
) -> list[Tags]:
    """Each sentence is tagged by a model that never saw it, so that a parser learns how far to trust the tags.

    `fit(sentences, tags, jobs=1)` trains one.
    """
    found = list(tags)
    if len(sentences) < _FEWEST_FOR_FOLDS:
        return found
    log.info(f"tagging the training sentences by {_FOLDS}-fold cross-validation")
    folds = np.arange(len(found)) * _FOLDS // len(found)  # in blocks, since neighbours share their document's words

    def tag_fold(fold: int) -> None:
        held, kept = np.flatnonzero(folds == fold).tolist(), np.flatnonzero(folds != fold).tolist()
        tagger = fit([sentences[i] for i in kept], [tags[i] for i in kept], jobs=1)
        for i, own in zip(held, tagger.tag([sentences[i] for i in held]), strict=True):
            found[i] = own

    with ThreadPoolExecutor(min(jobs or _FOLDS_AT_ONCE, _FOLDS_AT_ONCE)) as pool:
        list(pool.map(tag_fold, range(_FOLDS)))
    pairs = [pair for gold, own in zip(tags, found, strict=True) for pair in zip(gold, own, strict=True)]
    log.info(f"{np.mean([gold == guess for gold, guess in pairs]):.1%} of those tags are right")
    return found
