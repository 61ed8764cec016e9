"""A model that has plainly learnt too little comes with a warning, and a sound one does not."""

import numpy as np
import pytest

import svmstruct
from helpers.plugins import plugin

RANDOM = np.random.default_rng(0)
LABELS = RANDOM.choice([-1, 1], 200, p=[0.3, 0.7])
SIGNS = plugin(psi=lambda x, y: x * y, outputs=lambda: [-1, 1])
# The first column tells the classes apart, but only with a large weight.
FAINT = [(np.array([0.1 * y, 1.0]), int(y)) for y in LABELS]


def warnings(notices):
    return " ".join(record.message for record in notices.records if record.levelname == "WARNING")


def test_a_c_that_holds_the_model_back_is_named(notices):
    svmstruct.learn(FAINT, SIGNS, C=1e-3, qp="block")
    share = (LABELS == -1).mean()
    assert f"underfits: its training loss is {share:.3g}" in warnings(notices) and "raise C (-c)" in notices.text


def test_a_strong_penalty_is_named(notices):
    svmstruct.learn(FAINT, SIGNS, learner="crf", l2=1e4)
    assert "underfits" in warnings(notices)


@pytest.mark.parametrize("psi", [lambda x: {}, lambda: np.zeros(2), lambda x: x])
def test_a_model_without_useful_features(notices, psi):
    svmstruct.learn(FAINT, plugin(psi=psi, outputs=lambda: [-1, 1]), qp="block")
    assert "no features" in warnings(notices)


def test_noisy_labels_are_no_alarm(notices):
    noisy = [(np.array([y + RANDOM.normal(), 1.0]), int(y)) for y in LABELS]
    assert svmstruct.learn(noisy, SIGNS, qp="block").summary.training_loss > 0.1
    assert not warnings(notices)
