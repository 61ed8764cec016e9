"""Stored summaries are brought to today's meaning."""

import pytest

import svmstruct
from helpers.reference import class_problem
from svmstruct.model.upgrade import upgraded_summary


def test_a_stopped_svm_is_no_longer_certified():
    stored = {"learner": "svm", "primal": 9.0, "dual": 4.0, "gap": 5.0, "converged": False, "certified": True}
    assert upgraded_summary(stored) == stored | {"certified": False}


def test_the_bound_of_a_crf_becomes_its_gap():
    stored = {"learner": "crf", "primal": 9.0, "dual": None, "gap": None, "certified": False}
    assert upgraded_summary(stored | {"gap_bound": 2.0}) == stored | {"gap": 2.0, "dual": 7.0}
    assert upgraded_summary(stored | {"gap_bound": None}) == stored


@pytest.mark.parametrize("options", [{"qp": "block"}, {"qp": "block", "max_passes": 1}, {"learner": "crf"}])
def test_a_summary_of_today_stays_as_it_is(options):
    summary = svmstruct.learn(class_problem(), "multiclass", **options).summary
    assert upgraded_summary(summary) == summary
