"""What `CRF.training_log_` holds: a record of each pass, with the scores on any development data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import confusion_matrix

from svmstruct import Model, Progress
from svmstruct.blocks import Example


class LabelScore(NamedTuple):
    """How often a tag was found rightly, was found, and was the answer. The rates are None if it never was."""

    match: int
    model: int
    ref: int
    precision: float | None
    recall: float | None
    f1: float | None


class TrainingLog:
    def __init__(self) -> None:
        self.iterations: list[dict[str, Any]] = []
        self.training_seconds = 0.0

    @property
    def last_iteration(self) -> dict[str, Any] | None:
        return self.iterations[-1] if self.iterations else None

    def add(self, progress: Progress, development: Sequence[Example]) -> str:
        """Record a pass, and return a line about it."""
        w, figures = progress.w, progress.figures
        record = {
            "num": progress.iteration,
            "time": progress.seconds - self.training_seconds,
            "loss": figures.get("objective", figures.get("primal")),
            "active_features": int(np.count_nonzero(w)),
            "feature_norm": float(np.einsum("i,i", w, w)) ** 0.5,
            "error_norm": figures.get("gradient_norm"),
            "scores": {},
        }
        if development:
            record |= _scores(Model.assemble("crfsuite", progress.state, w), development)
        self.iterations.append(record)
        self.training_seconds = progress.seconds
        shown = (name for name in ("time", "loss", "active_features", "avg_f1", "item_accuracy") if record.get(name))
        return "  ".join([f"Iter {progress.iteration}", *(f"{name}={record[name]:.6g}" for name in shown)])


def _label_score(match: int, model: int, ref: int) -> LabelScore:
    if not ref:
        return LabelScore(match, model, ref, None, None, None)
    return LabelScore(match, model, ref, match / max(model, 1), match / ref, 2 * match / (model + ref))


def _scores(model: Model, examples: Sequence[Example]) -> dict[str, Any]:
    golds, found = [tuple(y) for _, y in examples], model.predict([x for x, _ in examples])
    gold_tags, found_tags = ([str(tag) for y in ys for tag in y] for ys in (golds, found))
    tags = list(dict.fromkeys([*map(str, model.state.tags.names), *gold_tags]))
    table = confusion_matrix(gold_tags, found_tags, labels=tags)
    counts = np.column_stack([table.diagonal(), table.sum(axis=0), table.sum(axis=1)]).tolist()
    scores = {tag: _label_score(*own) for tag, own in zip(tags, counts, strict=True)}
    precision, recall, f1 = np.mean([[rate or 0.0 for rate in one[3:]] for one in scores.values()], axis=0).tolist()
    of_tokens = float(np.mean(np.array(gold_tags) == np.array(found_tags)))
    of_sequences = float(np.mean([gold == guess for gold, guess in zip(golds, found, strict=True)]))
    return {
        "scores": scores,
        "avg_precision": precision,
        "avg_recall": recall,
        "avg_f1": f1,
        **dict.fromkeys(["item_accuracy", "item_accuracy_float"], of_tokens),
        **dict.fromkeys(["instance_accuracy", "instance_accuracy_float"], of_sequences),
    }
