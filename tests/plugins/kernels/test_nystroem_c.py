import numpy as np
import pytest

import svmstruct

POINTS = np.random.default_rng(0).normal(size=(120, 12))
CLASSES = [(x, int(x[0] * x[1] > 0)) for x in POINTS]


@pytest.mark.parametrize("plugin", ["multiclass", "chain"])
def test_the_default_c_follows_the_length_of_the_approximate_features(plugin):
    examples = CLASSES if plugin == "multiclass" else [(x[None], [y]) for x, y in CLASSES]
    model = svmstruct.learn(examples, plugin, kernel="rbf", gamma=0.08, nystroem=20, standardize=False, qp="block")
    encoder = model.state.encoder if plugin == "multiclass" else model.state.observer.encoder
    landmarks = encoder.landmarks.to_scipy(12).toarray()

    def kernel(left, right):
        return np.exp(-0.08 * ((left[:, None] - right) ** 2).sum(axis=2))

    across = kernel(POINTS, landmarks)
    length = np.median(np.diag(across @ np.linalg.solve(kernel(landmarks, landmarks), across.T)))
    assert length < 0.7
    assert pytest.approx(2 * len(POINTS) / length, rel=0.05) == model.summary.C


def test_the_default_c_stays_bounded_where_the_landmarks_miss_most_vectors():
    model = svmstruct.learn(CLASSES, "multiclass", kernel="rbf", gamma=50, nystroem=20, standardize=False, qp="block")
    assert pytest.approx(2 * len(POINTS) * len(POINTS) / 20, rel=0.05) == model.summary.C
