"""`--bias` and `--standardize`, against features that scikit-learn scaled beforehand."""

import numpy as np
import pytest
from hypothesis import given
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_wine
from sklearn.preprocessing import StandardScaler

import svmstruct
from helpers.uneven import uneven_problems
from svmstruct.blocks import fit_vectors, load_vectors, with_scaling
from svmstruct_classic.export import from_model

BOTH = {"bias": True, "standardize": True}
X, Y = (part[::3] for part in load_wine(return_X_y=True))


def scaled(x, **options):
    return with_scaling(*fit_vectors([x]), svmstruct.Options(options))


def examples(x, plugin):
    if plugin == "chain":
        return [(x[first::10], Y[first::10].tolist()) for first in range(10)]
    return list(zip(x, [["a/x", "a/y", "b/z"][y] for y in Y], strict=True))


@given(uneven_problems())
def test_dense_features_are_scaled_as_in_training(problem):
    encoder, rows = scaled(problem.x, **BOTH)
    peer, unseen = StandardScaler().fit(problem.x), problem.x[:3] * [[0], [2], [-1]]
    loaded = load_vectors(encoder.save())
    for ours, x in [(rows, problem.x), (loaded.encode([unseen]), unseen)]:
        assert ours.to_scipy().toarray() == pytest.approx(np.c_[peer.transform(x), np.ones(len(x))], abs=1e-8)


def test_sparse_features_stay_sparse_and_a_constant_stays():
    price, rare = np.arange(1.0, 41), np.r_[3e200, -3e200, np.zeros(38)]
    _, rows = scaled(sparse.csr_array(np.c_[np.eye(40), price, rare, np.full(40, 0.1)]), standardize=True)
    expected = np.c_[np.eye(40), (price - price.mean()) / price.std(), np.sign(rare), np.ones(40)]
    assert rows.to_scipy().toarray() == pytest.approx(expected) and len(rows.indices) == 3 * 40 + 2


def test_vectors_without_features_get_only_the_bias():
    assert scaled(np.zeros((2, 3)), **BOTH)[1].to_dicts() == [{0: 1.0}, {0: 1.0}]


@pytest.mark.parametrize("plugin", ["multiclass", "taxonomy", "chain"])
def test_the_model_is_that_of_features_scaled_beforehand(plugin, tmp_path):
    by_hand = np.c_[StandardScaler().fit_transform(X), np.ones(len(X))]
    expected = svmstruct.learn(examples(by_hand, plugin), plugin, C=5, epsilon=1e-7)
    svmstruct.learn(examples(X, plugin), plugin, C=5, epsilon=1e-7, **BOTH).save(tmp_path / "model")
    model = svmstruct.load(tmp_path / "model")
    assert model.w == pytest.approx(expected.w, abs=2e-3)
    (x, y), (x_by_hand, _) = examples(X, plugin)[1], examples(by_hand, plugin)[1]
    assert model.score(x, y) == pytest.approx(expected.score(x_by_hand, y), abs=0.02)
    assert {"<bias>", "12 (standardised)"} <= {name for _, name in model.weight_names(range(len(model.w)))}


def test_a_kernel_sees_standardised_features_and_the_bias_adds_one(tmp_path):
    def rbf_plus_one(left, right):
        return np.exp(-0.1 * ((left[:, None] - right) ** 2).sum(axis=2)) + 1

    by_hand, options = StandardScaler().fit_transform(X), {"C": 50, "epsilon": 1e-7}
    expected = svmstruct.learn(examples(by_hand, "multiclass"), "multiclass", kernel_function=rbf_plus_one, **options)
    model = svmstruct.learn(examples(X, "multiclass"), "multiclass", kernel="rbf", gamma=0.1, **options, **BOTH)
    model.save(tmp_path / "model")
    assert model.summary.primal == pytest.approx(expected.summary.primal, rel=1e-4)
    score = svmstruct.load(tmp_path / "model").score(X[0], "a/x")
    assert score == pytest.approx(expected.score(by_hand[0], "a/x"), abs=0.01)


@pytest.mark.parametrize("options", [{"bias": True}, {"standardize": True}, {"bias": True, "kernel": "poly"}])
def test_a_file_gives_the_model_of_its_array_which_is_not_exported(options, tmp_path):
    dump_svmlight_file(X, Y + 1, str(tmp_path / "train"), zero_based=False)
    model = svmstruct.learn(tmp_path / "train", "multiclass", **options)
    of_array = svmstruct.learn(zip(X, Y, strict=True), "multiclass", **options)
    assert model.summary.primal == pytest.approx(of_array.summary.primal, rel=0.011)
    with pytest.raises(svmstruct.InputError, match="no room for --bias or --standardize"):
        from_model(model)


def test_a_warm_start_keeps_raw_and_standardised_weights_apart(caplog):
    data = examples(X, "multiclass")
    old = svmstruct.learn(data, "multiclass", **BOTH)
    with caplog.at_level("INFO", "svmstruct"):
        svmstruct.learn(data, "multiclass", warm_start=old, **BOTH)
        assert "starting from 42 of the old model's 42 weights" in caplog.text
        svmstruct.learn(data, "multiclass", warm_start=old, bias=True, standardize=False)
        assert "starting from 3 of" in caplog.text


@pytest.mark.parametrize("scales", [np.zeros(13), np.ones(12), np.full(13, np.nan)])
def test_damaged_scales_are_refused(scales):
    saved = scaled(X, **BOTH)[0].save()
    with pytest.raises(svmstruct.InputError, match="scales"):
        load_vectors(saved | {"standardization": (np.zeros(13), scales)})


@pytest.mark.parametrize(("plugin", "as_y"), [("multiclass", str), ("multilabel", frozenset)])
def test_documents_say_that_the_options_are_for_vectors(plugin, as_y, caplog):
    svmstruct.learn([("good film", as_y("a")), ("dull film", as_y("b"))], plugin, standardize=False)
    assert "are for vectors" in caplog.text
