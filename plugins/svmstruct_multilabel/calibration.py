"""Choosing the rule with the highest micro-F1, on examples that the models did not see."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from svmstruct import Model
from svmstruct.blocks import Array, Example
from svmstruct_multilabel.label_sets import LabelSets, Rule

_CANDIDATES = 60


def best_rule(folds: Iterable[tuple[Model, Sequence[Example]]]) -> tuple[Rule, float, float]:
    """With its micro-F1, and that without a rule."""
    thresholds, gold = None, 0
    counts = np.zeros((_CANDIDATES + 1, 2, 2))  # [threshold, whether it fills empty answers, right or predicted]
    for model, examples in folds:
        gold += sum(len(y) for _, y in examples)
        thresholds = _candidates(model, examples) if thresholds is None else thresholds
        graph = model.state.graph
        for alone, together, is_gold in _blocks(model, examples):
            best_is_gold = is_gold[np.arange(len(alone)), graph.leads(alone, together).argmax(axis=1)]
            for own, threshold in zip(counts, thresholds, strict=True):
                is_on, _ = graph.best(alone - threshold, together)
                is_empty = ~is_on.any(axis=1)
                own += np.count_nonzero(is_on & is_gold), np.count_nonzero(is_on)
                own[1] += np.count_nonzero(best_is_gold[is_empty]), np.count_nonzero(is_empty)
        del model  # before the next is trained
    assert thresholds is not None
    f1 = 2 * counts[..., 0] / np.maximum(counts[..., 1] + gold, 1)
    place, fills_empty = np.unravel_index(f1.argmax(), f1.shape)  # of equals, the first, which is no rule at all
    return Rule(float(thresholds[place]), bool(fills_empty)), float(f1.max()), float(f1[0, 0])


def _candidates(model: Model, examples: Sequence[Example]) -> Array:
    """0, and quantiles of the right labels' scores, since F1 rises only where the threshold passes one of those."""
    leads = [model.state.graph.leads(alone, together)[is_gold] for alone, together, is_gold in _blocks(model, examples)]
    return np.append(0.0, np.quantile(np.concatenate([[0.0], *leads]), np.linspace(0, 1, _CANDIDATES)))


def _blocks(model: Model, examples: Sequence[Example]) -> Iterator[tuple[Array, Array, Array]]:
    """The scores of the labels and of the pairs, and which labels are right."""
    state: LabelSets = model.state
    ys = iter([y for _, y in examples])
    for alone, together in state.scores(model.w, [x for x, _ in examples]):
        is_gold = np.zeros((len(alone), len(state.labels) + 1), bool)  # the last place takes the unseen labels
        for row, y in zip(is_gold, ys, strict=False):
            row[list(map(state.labels.get, y))] = True
        yield alone, together, is_gold[:, :-1]
