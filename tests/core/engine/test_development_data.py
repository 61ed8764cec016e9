"""The SVM with --dev keeps the pass that scored best there."""

import numpy as np
import pytest

import svmstruct
from helpers.reference import chain_problem

EXAMPLES = chain_problem(seed=3, count=60, features=12, longest=6)
TRAIN, DEV = EXAMPLES[:8], EXAMPLES[8:]
OPTIONS = {"C": 1000, "qp": "block", "epsilon": 1e-6, "dev": DEV, "patience": 3}


def test_the_model_is_the_best_pass_and_has_no_certificate_of_a_later_one():
    losses = []

    def watch(progress):
        losses.append(svmstruct.Model.assemble("chain", progress.state, progress.w).evaluate(DEV).metrics["loss"])

    model = svmstruct.learn(TRAIN, "chain", callback=watch, **OPTIONS)
    assert model.evaluate(DEV).metrics["loss"] == pytest.approx(min(losses)) and losses[-1] > min(losses)
    assert len(losses) == np.argmin(losses) + 1 + 3 + 1  # as after any stop, a last pass measures the gap
    assert not model.summary.certified


def test_a_resumed_run_remembers_its_best_pass(tmp_path):
    whole = svmstruct.learn(TRAIN, "chain", **OPTIONS)
    svmstruct.learn(TRAIN, "chain", checkpoint=tmp_path / "run", max_passes=2, **OPTIONS)
    assert np.array_equal(
        svmstruct.learn(TRAIN, "chain", checkpoint=tmp_path / "run", resume=True, **OPTIONS).w, whole.w
    )


def test_what_cannot_be_meant_is_refused():
    with pytest.raises(svmstruct.UsageError, match="--patience needs --dev"):
        svmstruct.learn(TRAIN, "chain", patience=3)
    with pytest.raises(svmstruct.UsageError, match="--hard-margin"):
        svmstruct.learn(TRAIN, "chain", hard_margin=True, dev=DEV)
