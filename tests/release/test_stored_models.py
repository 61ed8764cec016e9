"""The model files and pickled models of each release open, and predict what they did then."""

import json
import pickle

import pytest

from helpers import kept_releases as kept
from helpers.kept_models import MODELS

pytestmark = pytest.mark.usefixtures("among_samples")
KEPT = [(release, name) for release in kept.RELEASES for name in kept.names_in(release, kept.CASES)]


def expected_of(release, name, kind="models"):
    return json.loads((MODELS / release / kind / f"{name}.json").read_text(encoding="utf-8"))


def assert_answers_as_it_did(model, release, name, scratch):
    case, expected = kept.CASES[name], expected_of(release, name)
    found = kept.answers(case, model, scratch)
    # An encoder's vectors are rounded to 16 bits, and another processor may round one of them the other way.
    kept.assert_same_lines(found["predictions"], expected["predictions"], 1e-2 if "encoder" in case.options else 2e-5)
    assert found["weights"] == expected["weights"]
    assert found["norm"] == pytest.approx(expected["norm"])
    assert found["objective"] == expected["objective"]


@pytest.mark.parametrize(("release", "name"), KEPT)
def test_a_model_predicts_as_it_did_and_can_be_saved_again(release, name, tmp_path):
    model = kept.open_model(kept.CASES[name], MODELS / release / f"models/{name}.model")
    assert_answers_as_it_did(model, release, name, tmp_path)
    model.save(tmp_path / "again.model")
    assert_answers_as_it_did(kept.open_model(kept.CASES[name], tmp_path / "again.model"), release, name, tmp_path)


@pytest.mark.parametrize(("release", "name"), KEPT)
def test_a_pickled_model_is_whole_and_predicts_as_it_did(release, name, tmp_path):
    model = pickle.loads((MODELS / release / f"models/{name}.pickle").read_bytes())
    assert_answers_as_it_did(model, release, name, tmp_path)
    assert_answers_as_it_did(pickle.loads(pickle.dumps(model)), release, name, tmp_path)
    model.save(tmp_path / "again.model")
    saved = kept.open_model(kept.CASES[name], tmp_path / "again.model")
    assert_answers_as_it_did(saved, release, name, tmp_path)
    from_file = kept.open_model(kept.CASES[name], MODELS / release / f"models/{name}.model")
    assert saved.summary == from_file.summary
    assert saved.strongest_weights() == from_file.strongest_weights() != {}


@pytest.mark.parametrize(("release", "name"), [one for one in KEPT if kept.gives_probabilities(kept.CASES[one[1]])])
def test_a_crf_gives_the_probabilities_that_it_did(release, name, tmp_path):
    case = kept.CASES[name]
    model = kept.open_model(case, MODELS / release / f"models/{name}.model", probabilities=True)
    kept.assert_same_lines(kept.predictions(case, model, tmp_path), expected_of(release, name)["probabilities"], 2e-5)


@pytest.mark.parametrize(
    ("release", "name"),
    [(release, name) for release in kept.RELEASES for name in kept.names_in(release, kept.DROP_INS)],
)
def test_a_model_of_a_drop_in_command_predicts_as_it_did(release, name, tmp_path):
    found = kept.drop_in_predictions(name, MODELS / release / f"drop-ins/{name}.model", tmp_path)
    kept.assert_same_lines(found, expected_of(release, name, "drop-ins")["predictions"], 2e-5)
