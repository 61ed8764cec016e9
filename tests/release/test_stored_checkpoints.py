"""A checkpoint of each release resumes with the features and defaults that it began with.

So it must end where that release ended when it resumed it, which need not be where a fresh run ends today.
"""

import json
import math
import re
import shutil

import numpy as np
import pytest

from helpers import kept_releases as kept
from helpers.kept_models import MODELS

pytestmark = pytest.mark.usefixtures("among_samples")
SAMPLES = [
    (release, name)
    for release in kept.RELEASES
    for name in kept.names_in(release, kept.CASES)
    if kept.CASES[name].has_checkpoint
]
OLDEST_SAMPLES = [(release, name) for name, release in {name: release for release, name in reversed(SAMPLES)}.items()]


def rounds_logarithms_as_usual():
    """With AVX-512, numpy has logarithms of its own, which may differ in the last bit."""
    ratios = [texts / holders for texts in range(2, 30) for holders in range(2, texts + 1)]
    return np.log(ratios).tolist() == list(map(math.log, ratios))


@pytest.fixture
def checkpoint(release, name, tmp_path):
    if "-texts" in name and not rounds_logarithms_as_usual():
        pytest.skip("a checkpoint knows its features to the last bit, and this processor gives another idf")
    return shutil.copy(MODELS / release / f"checkpoints/{name}.checkpoint", tmp_path)


def without_scores(lines):
    """Large features magnify the little that two solvers differ by."""
    return [re.sub(r"(\t-?\d[-+.e\d]*)+$", "", line) for line in lines]


def assert_ends_as_it_did(model, release, name, scratch):
    expected = json.loads((MODELS / release / f"checkpoints/{name}.json").read_text(encoding="utf-8"))
    case = kept.CASES[name]
    if name == "ner-records":
        # The finished model is today's, which knows that its records were learnt whole, and so cuts no new text.
        case = case._replace(unlabelled=None)
        expected["predictions"] = [line for line in expected["predictions"] if line.startswith("{")]
    found = kept.answers(case, model, scratch)
    assert found["weights"] == expected["weights"]
    assert found["objective"] == pytest.approx(expected["objective"], rel=1e-3)
    assert found["norm"] == pytest.approx(expected["norm"], rel=1e-2)
    kept.assert_same_lines(without_scores(found["predictions"]), without_scores(expected["predictions"]), 2e-2)


@pytest.mark.parametrize(("release", "name"), SAMPLES)
def test_a_checkpoint_ends_as_it_did_in_its_release(release, name, checkpoint, tmp_path, notices):
    model = kept.resume(kept.CASES[name], checkpoint)
    assert "resuming after pass" in notices.text
    assert_ends_as_it_did(model, release, name, tmp_path)
    model.save(tmp_path / "model")
    assert_ends_as_it_did(kept.open_model(kept.CASES[name], tmp_path / "model"), release, name, tmp_path)


@pytest.mark.parametrize(("release", "name"), OLDEST_SAMPLES)
def test_it_does_so_after_a_second_stop(release, name, checkpoint, tmp_path):
    """The checkpoint is then in today's format, but the run is still that release's."""
    kept.resume(kept.CASES[name], checkpoint, max_passes=4)
    assert_ends_as_it_did(kept.resume(kept.CASES[name], checkpoint), release, name, tmp_path)
