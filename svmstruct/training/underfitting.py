"""Noticing a model that has plainly learnt too little, by comparing it with answers that ignore x."""

from __future__ import annotations

import numbers
from collections import Counter

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.structure.searches import Structure
from svmstruct.training.context import Training
from svmstruct.training.learner import Learner

_SAMPLE = 1000
_ENOUGH_MISTAKES = 10
# Shares of the trivial loss: above the first a model is useless, and above the second it is poor.
_USELESS, _POOR = 0.95, 1 / 3


def underfitting(training: Training, structure: Structure, learner: Learner, w: Array) -> str | None:
    """A warning that names the remedy, or None. It rests on a sample of the training examples."""
    if not len(w):
        return "the model has no features, so it ignores its input; check the data's format and the feature options"
    counting = np.flatnonzero(training.example_weights)
    sample = np.sort(training.random(0).permutation(counting)[:_SAMPLE])
    examples, weights = training.examples_at(sample), training.example_weights[sample]
    gold = [y for _, y in examples]

    def losses(answers: list[object]) -> Array:
        return np.array([structure.loss(y, answer, x) for (x, y), answer in zip(examples, answers, strict=True)])

    own = losses(training.predictions(w, sample))
    if own.any() and not w.any():
        return (
            "every weight is 0, so the model ignores its input: it has no features that tell the outputs apart, or "
            "the penalty is too strong; check the data's format and the feature options, or weaken the penalty"
        )
    if np.count_nonzero(own) < min(_ENOUGH_MISTAKES, max(len(sample) // 4, 2)):
        return None

    trivial_answers = [training.predictions(np.zeros(len(w)), sample)]
    if _are_classes(gold):
        trivial_answers.append([Counter(gold).most_common(1)[0][0]] * len(gold))
    elif np.count_nonzero(losses(trivial_answers[0])) < len(gold) / 2:
        return None  # the structure alone, such as a grammar, leaves little to learn
    loss = float(np.average(own, weights=weights))
    trivial = min(float(np.average(losses(answers), weights=weights)) for answers in trivial_answers)
    if loss < _POOR * trivial:
        return None
    remedy = learner.held_back(training)
    if remedy is None and loss < _USELESS * trivial:
        return None
    remedy = remedy or f"{learner.weaker_penalty}, standardise the features, add a bias, or add features that say more"
    return f"the model underfits: its training loss is {loss:.3g}, and ignoring the input gives {trivial:.3g}; {remedy}"


def _are_classes(labels: list[object]) -> bool:
    """Labels that are mostly distinct may be structures written as strings, where one y does not fit another x."""
    return all(isinstance(y, str | numbers.Real) for y in labels) and len(set(labels)) <= len(labels) / 2
