"""Models written by earlier releases open, and predict what they did then."""

import re
import shutil

import pytest

import svmstruct
from helpers.kept_models import CASES, CHECKPOINTS, MODELS, SAMPLES, open_model, train

NUMBER = re.compile(r"(?<=\t)-?\d[-+.e\d]*")


def test_every_kept_model_has_a_case():
    assert {path.stem for path in MODELS.glob("*.model")} == set(CASES)


@pytest.mark.parametrize("name", CASES)
def test_a_kept_model_predicts_as_it_did(name, tmp_path):
    svmstruct.classify(open_model(name), SAMPLES / CASES[name].sample, tmp_path / "out")
    found, expected = (path.read_text(encoding="utf-8") for path in (tmp_path / "out", MODELS / f"{name}.expected"))
    assert NUMBER.sub("", found) == NUMBER.sub("", expected)
    scores = [list(map(float, NUMBER.findall(text))) for text in (found, expected)]
    assert scores[0] == pytest.approx(scores[1], rel=1e-4, abs=1e-9)


@pytest.mark.parametrize("name", CASES)
def test_a_kept_model_can_be_inspected_and_saved_again(name, cli, tmp_path):
    about = cli("inspect", "--json", MODELS / f"{name}.model").json
    assert CASES[name].plugin in about["plugins"]
    assert about["summary"]["learner"] == CASES[name].options.get("learner", "svm")
    open_model(name).save(tmp_path / "again.model")
    assert cli("inspect", "--json", "again.model").json["strongest"] == about["strongest"] != {}


@pytest.mark.parametrize("name", ["multiclass-crf", "chain-crf"])
def test_a_kept_crf_still_gives_probabilities(name, tmp_path):
    svmstruct.classify(open_model(name, probabilities=True), SAMPLES / CASES[name].sample, tmp_path / "out")
    shares = [float(share) for share in NUMBER.findall((tmp_path / "out").read_text(encoding="utf-8"))]
    assert shares and all(0 <= share <= 1 for share in shares)


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_a_kept_checkpoint_resumes(name, tmp_path, notices):
    checkpoint = shutil.copy(MODELS / f"{name}.checkpoint", tmp_path)
    resumed = train(name, checkpoint=checkpoint, resume=True, **CHECKPOINTS[name])
    assert "resuming after pass" in notices.text
    assert resumed.summary.primal == pytest.approx(train(name, **CHECKPOINTS[name]).summary.primal, rel=0.01)
