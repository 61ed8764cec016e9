"""A checkpoint of each release resumes with the features and defaults that it began with.

So it must end where that release ended when it resumed it, which need not be where a fresh run ends today.
"""

import json
import re
import shutil

import pytest

from helpers import kept_releases as kept
from helpers.kept_models import MODELS

REFUSED = [("fdf6c0c", "tagger-constant-column")]
pytestmark = [
    pytest.mark.usefixtures("among_samples"),
    pytest.mark.parametrize(
        ("release", "name"),
        [
            pytest.param(release, name, marks=pytest.mark.xfail((release, name) in REFUSED, reason="it is refused"))
            for release in kept.RELEASES
            for name in kept.names_in(release, kept.CASES)
            if kept.CASES[name].has_checkpoint
        ],
    ),
]


@pytest.fixture
def checkpoint(release, name, tmp_path):
    return shutil.copy(MODELS / release / f"checkpoints/{name}.checkpoint", tmp_path)


def without_scores(lines):
    """Large features magnify the little that two solvers differ by."""
    return [re.sub(r"(\t-?\d[-+.e\d]*)+$", "", line) for line in lines]


def assert_ends_as_it_did(model, release, name, scratch):
    expected = json.loads((MODELS / release / f"checkpoints/{name}.json").read_text(encoding="utf-8"))
    found = kept.answers(kept.CASES[name], model, scratch)
    assert found["weights"] == expected["weights"]
    assert found["objective"] == pytest.approx(expected["objective"], rel=1e-3)
    assert found["norm"] == pytest.approx(expected["norm"], rel=1e-2)
    kept.assert_same_lines(without_scores(found["predictions"]), without_scores(expected["predictions"]), 2e-2)


def test_a_checkpoint_ends_as_it_did_in_its_release(release, name, checkpoint, tmp_path, notices):
    model = kept.resume(kept.CASES[name], checkpoint)
    assert "resuming after pass" in notices.text
    assert_ends_as_it_did(model, release, name, tmp_path)
    model.save(tmp_path / "model")
    assert_ends_as_it_did(kept.open_model(kept.CASES[name], tmp_path / "model"), release, name, tmp_path)


def test_it_does_so_after_a_second_stop(release, name, checkpoint, tmp_path):
    """The checkpoint is then in today's format, but the run is still that release's."""
    kept.resume(kept.CASES[name], checkpoint, max_passes=4)
    assert_ends_as_it_did(kept.resume(kept.CASES[name], checkpoint), release, name, tmp_path)
