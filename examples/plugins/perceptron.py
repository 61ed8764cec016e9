"""The averaged perceptron (Collins, EMNLP 2002), as a learner for any structure that has `psi` and `predict`.

    P="--plugin chain --plugin examples/plugins/perceptron.py"
    svmstruct learn $P --learner perceptron examples/data/weather.train.dat tagger.model
    svmstruct classify $P examples/data/weather.test.dat tagger.model

It stops after a pass without a mistake, or after `--max-passes` (default: 10).
"""

from itertools import count

import numpy as np

from svmstruct import Fit, Learner, Training, hookimpl
from svmstruct.blocks import Array


def correction(training: Training, w: Array, index: int) -> tuple[Array, Array]:
    """The positions and values of the non-zeros in Ψ(x, y) − Ψ(x, prediction)."""
    [y_hat] = training.predictions(w, np.array([index]))
    right, right_values = training.psi(index, training.examples[index][1])
    wrong, wrong_values = training.psi(index, y_hat)
    positions, places = np.unique(np.concatenate([right, wrong]), return_inverse=True)
    values = np.bincount(places[: len(right)], right_values, len(positions)).astype(float)
    values -= np.bincount(places[len(right) :], wrong_values, len(positions))
    return positions[values != 0], values[values != 0]


def train(training: Training) -> Fit:
    # `late` sums the updates, each times the steps before it. The mean of all w so far is then w − late / steps,
    # and no step has to touch all of w.
    w, late, steps = np.zeros(training.size), np.zeros(training.size), 0
    for passes in count(1):
        mistakes = 0
        for index in training.random(passes).permutation(len(training.examples)).tolist():
            positions, values = correction(training, w[: training.size], index)
            if training.size > len(w):  # a named Ψ grows; doubling keeps the copies rare
                w, late = (np.pad(array, (0, 2 * training.size - len(array))) for array in (w, late))
            values *= training.example_weights[index]
            w[positions] += values
            late[positions] += steps * values
            steps += 1
            mistakes += bool(values.any())
        mean = (w - late / steps)[: training.size]
        training.report(passes, mean, mistakes=mistakes)
        stopped_by = training.stop_reason(passes, default_max_passes=10) if mistakes else None
        if stopped_by or not mistakes:
            break
    return Fit(
        mean,
        {"iterations": passes, "mistakes": mistakes, "converged": None if mistakes else True, "stopped_by": stopped_by},
    )


@hookimpl
def learners() -> list[Learner]:
    return [Learner("perceptron", train, uses_loss=False)]
