"""Models and estimators pickled by earlier releases open, and predict what they did then."""

import json
import pickle

import pytest

import svmstruct
from helpers.kept_models import CASES, MODELS, SAMPLES, assert_same_predictions, open_model
from helpers.kept_pickles import ESTIMATOR_INPUTS, OWN_PLUGINS, PICKLES, answers, open_pickle

# scikit-learn warns of any pickle from another of its versions.
pytestmark = pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
KEPT = sorted(path.stem for path in PICKLES.glob("*.pickle"))


def test_every_kept_pickle_has_a_case():
    assert sorted([*CASES, *OWN_PLUGINS, *ESTIMATOR_INPUTS]) == KEPT


@pytest.mark.parametrize("name", CASES)
def test_a_pickled_model_is_whole_and_predicts_as_it_did(name, tmp_path):
    model = open_pickle(name)
    svmstruct.classify(model, SAMPLES / CASES[name].sample, tmp_path / "out")
    assert_same_predictions(tmp_path / "out", MODELS / f"{name}.expected")
    assert model.summary == open_model(name).summary
    model.save(tmp_path / "model")
    assert svmstruct.load(tmp_path / "model").strongest_weights() == open_model(name).strongest_weights()


@pytest.mark.parametrize("name", [*OWN_PLUGINS, *ESTIMATOR_INPUTS])
def test_a_pickled_estimator_or_own_plugin_answers_as_it_did(name, monkeypatch):
    monkeypatch.chdir(PICKLES)
    monkeypatch.syspath_prepend(PICKLES)
    expected = json.loads((PICKLES / f"{name}.json").read_text(encoding="utf-8"))
    opened = open_pickle(name)
    for one in (opened, pickle.loads(pickle.dumps(opened))):
        found = answers(name, one)
        assert found["predictions"] == expected["predictions"]
        assert found["figures"] == pytest.approx(expected["figures"], rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("name", ESTIMATOR_INPUTS)
def test_a_pickled_estimator_has_every_parameter(name, monkeypatch):
    """A parameter that was added since has no value in the pickle, unless the class supplies one."""
    from sklearn.base import clone

    monkeypatch.syspath_prepend(PICKLES)
    estimator = open_pickle(name)
    assert clone(estimator).get_params().keys() == estimator.get_params().keys()
