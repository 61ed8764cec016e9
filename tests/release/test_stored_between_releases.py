"""Models and checkpoints that were written between releases open too, as do the pickles made of those models."""

import pickle
import shutil

import pytest

import svmstruct
from helpers.kept_models import (
    ALL_CASES,
    CASES,
    CHECKPOINT_SUFFIXES,
    CHECKPOINTS,
    CRFS,
    DUAL_CHECKPOINT,
    MODELS,
    SAMPLES,
    assert_same_predictions,
    open_model,
    train,
)


def test_every_kept_model_has_a_case():
    assert {path.stem for path in MODELS.glob("*.model")} == set(ALL_CASES)


@pytest.mark.parametrize("name", ALL_CASES)
def test_a_kept_model_predicts_as_it_did(name, tmp_path):
    svmstruct.classify(open_model(name), SAMPLES / ALL_CASES[name].sample, tmp_path / "out")
    assert_same_predictions(tmp_path / "out", MODELS / f"{name}.expected")


@pytest.mark.parametrize("name", ALL_CASES)
def test_a_kept_model_can_be_inspected_and_saved_again(name, cli, tmp_path):
    about = cli("inspect", "--json", MODELS / f"{name}.model").json
    assert ALL_CASES[name].plugin in about["plugins"]
    assert about["summary"]["learner"] == ALL_CASES[name].options.get("learner", "svm")
    open_model(name).save(tmp_path / "again.model")
    assert cli("inspect", "--json", "again.model").json["strongest"] == about["strongest"] != {}


@pytest.mark.parametrize("name", CRFS)
def test_a_kept_crf_gives_the_probabilities_that_it_did(name, tmp_path):
    svmstruct.classify(open_model(name, probabilities=True), SAMPLES / ALL_CASES[name].sample, tmp_path / "out")
    assert_same_predictions(tmp_path / "out", MODELS / f"{name}.probabilities")


@pytest.mark.parametrize("name", CASES)
def test_a_pickled_model_is_whole_and_predicts_as_it_did(name, tmp_path):
    model = pickle.loads((MODELS / f"pickles/{name}.pickle").read_bytes())
    svmstruct.classify(model, SAMPLES / CASES[name].sample, tmp_path / "out")
    assert_same_predictions(tmp_path / "out", MODELS / f"{name}.expected")
    assert model.summary == open_model(name).summary
    model.save(tmp_path / "model")
    assert svmstruct.load(tmp_path / "model").strongest_weights() == open_model(name).strongest_weights()


@pytest.mark.parametrize("suffix", CHECKPOINT_SUFFIXES)
@pytest.mark.parametrize("name", CHECKPOINTS)
def test_a_kept_checkpoint_resumes(name, suffix, tmp_path, notices):
    checkpoint = shutil.copy(MODELS / f"{name}{suffix}", tmp_path)
    resumed = train(name, checkpoint=checkpoint, resume=True, **CHECKPOINTS[name])
    assert "resuming after pass" in notices.text
    assert resumed.summary.primal == pytest.approx(train(name, **CHECKPOINTS[name]).summary.primal, rel=0.01)


def test_the_kept_checkpoint_of_the_dual_ascent_resumes(tmp_path, notices):
    resumed = train("multiclass-crf", checkpoint=shutil.copy(DUAL_CHECKPOINT, tmp_path), resume=True, l2=1)
    assert "resuming after pass 2" in notices.text and resumed.summary.optimizer == "dual"
    assert resumed.summary.primal == pytest.approx(train("multiclass-crf", l2=1).summary.primal, rel=0.01)
