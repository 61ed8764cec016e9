"""The chain's default C."""

import numpy as np
from sklearn.datasets import load_wine

import svmstruct


def test_it_fits_raw_measurements():
    x, y = load_wine(return_X_y=True)
    groups = np.array_split(np.random.default_rng(0).permutation(len(y)), 36)
    model = svmstruct.learn([(x[group], y[group].tolist()) for group in groups[:24]], "chain")
    predicted = np.concatenate(model.predict([x[group] for group in groups[24:]]))
    assert model.summary.converged and np.mean(predicted == y[np.concatenate(groups[24:])]) >= 0.9


def test_on_indicators_it_follows_their_mean_number():
    x = [{"the": 1}, {"dog": 1, "noun": 1, "short": 1}]
    assert svmstruct.learn([(x, ["DET", "NOUN"])] * 7, "chain").summary.C == 7 * 2 / 2
