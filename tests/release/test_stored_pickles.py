"""The estimators, and models of users' own plugins, that each release pickled open, and answer as they did then."""

import json
import pickle

import pytest

from helpers.kept_models import MODELS
from helpers.kept_pickles import ESTIMATORS, OWN_PLUGINS, answers
from helpers.kept_releases import RELEASES, names_in

# scikit-learn warns of any pickle from another of its versions.
pytestmark = [
    pytest.mark.filterwarnings("ignore:Trying to unpickle estimator"),
    pytest.mark.usefixtures("among_samples"),
]
KEPT = [
    *(("pickles", path.stem) for path in sorted(MODELS.glob("pickles/*.json"))),
    *((f"{release}/estimators", name) for release in RELEASES for name in OWN_PLUGINS + names_in(release, ESTIMATORS)),
]


def open_pickle(folder, name):
    return pickle.loads((MODELS / folder / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize(("folder", "name"), KEPT)
def test_a_pickled_estimator_or_own_plugin_answers_as_it_did(folder, name):
    expected = json.loads((MODELS / folder / f"{name}.json").read_text(encoding="utf-8"))
    opened = open_pickle(folder, name)
    for one in (opened, pickle.loads(pickle.dumps(opened))):
        found = answers(name, one)
        assert found["predictions"] == expected["predictions"]
        assert found["figures"] == pytest.approx(expected["figures"], rel=1e-6, abs=1e-9)


@pytest.mark.parametrize(("folder", "name"), [(folder, name) for folder, name in KEPT if name in ESTIMATORS])
def test_a_pickled_estimator_can_be_scored_and_cloned(folder, name):
    """An attribute that was added since has no value in the pickle, unless the class supplies one."""
    from sklearn.base import clone

    estimator = open_pickle(folder, name)
    X, y = ESTIMATORS[name].data()
    assert estimator.score(X, estimator.predict(X)) >= estimator.score(X, y)
    assert clone(estimator).get_params().keys() == estimator.get_params().keys()
